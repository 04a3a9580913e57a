package esfront

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

const templatePath = "/_index_template/"

// template is an index template with what OpenSearch could not be given of it.
type template struct {
	sent      string
	lifecycle map[string]string // the JSON of each index.lifecycle setting
}

// Template returns the body that last stored an index template, or "".
func (f *Front) Template(name string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.templates[name].sent
}

// define translates a request that carries settings or mappings.
func (f *Front) define(r *rig.Request) *rig.Reply {
	if len(r.Body) == 0 {
		return nil
	}
	record := template{sent: string(r.Body), lifecycle: map[string]string{}}
	if r.Get("template.lifecycle").Exists() && !f.version.atLeast(8, 11) || r.Get("data_stream").Exists() && f.version == OSS7 {
		return f.refuse(r, "[index_template] unknown field [lifecycle] or [data_stream]")
	}
	r.Body = rig.SetJSON(r.Body, "template.lifecycle", "")
	if r.Get("data_stream").Exists() {
		r.Body = rig.SetJSON(r.Body, "data_stream", "{}")
	}

	for _, path := range []string{"settings", "template.settings"} {
		if !r.Get(path).IsObject() {
			continue
		}
		shared := map[string]json.RawMessage{}
		for name, value := range flatten(r.Get(path)) {
			switch {
			case !f.version.knowsSetting(name):
				return f.refuse(r, "unknown or unavailable setting [%s]", name)
			case strings.HasPrefix(name, "index.lifecycle."):
				record.lifecycle[name] = value
			default:
				shared[name] = json.RawMessage(value)
			}
		}
		settings, _ := json.Marshal(shared) // The values have been parsed.
		r.Body = rig.SetJSON(r.Body, path, string(settings))
	}

	var unknownType string
	r.Body = rewriteObjects(gjson.ParseBytes(r.Body), func(object []byte) []byte {
		switch kind := gjson.GetBytes(object, "type").Str; {
		case kind == "flat_object", kind == "knn_vector", kind == "flattened" && f.version == OSS7:
			unknownType = kind
		case kind == "flattened":
			return []byte(`{"type":"flat_object"}`)
		}
		return object
	})
	if unknownType != "" {
		return f.refuse(r, "No handler for type [%s]", unknownType)
	}

	reply := r.Forward()
	if escaped, ok := strings.CutPrefix(r.Path, templatePath); ok && reply.OK() {
		name, _ := url.PathUnescape(escaped)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.templates[name] = record
	}
	return reply
}

func (v Version) knowsSetting(name string) bool {
	group, _, _ := strings.Cut(strings.TrimPrefix(name, "index."), ".")
	switch group {
	case "replication", "knn", "plugins", "opendistro":
		return false
	case "lifecycle":
		return v != OSS7 && v != Serverless
	case "number_of_shards", "number_of_replicas":
		return v != Serverless
	default:
		return true
	}
}

// describe translates a reply that shows settings, mappings or templates.
func (f *Front) describe(r *rig.Request) *rig.Reply {
	reply := r.Forward()
	if !reply.OK() {
		return reply
	}
	body := bytes.ReplaceAll(reply.Body, []byte(`"flat_object"`), []byte(`"flattened"`))
	reply.Body = rewriteObjects(gjson.ParseBytes(body), func(object []byte) []byte {
		if gjson.GetBytes(object, "index_template").IsObject() {
			return f.restoreTemplate(object)
		}
		if settings := gjson.GetBytes(object, "settings"); settings.IsObject() {
			return rig.SetJSON(object, "settings", f.version.knownSettings(settings, ""))
		}
		return object
	})
	return reply
}

// restoreTemplate takes one element of index_templates.
func (f *Front) restoreTemplate(entry []byte) []byte {
	f.mu.Lock()
	record := f.templates[gjson.GetBytes(entry, "name").Str]
	f.mu.Unlock()
	for name, value := range record.lifecycle {
		entry = rig.SetJSON(entry, "index_template.template.settings."+name, value)
	}
	entry = rig.SetJSON(entry, "index_template.template.lifecycle", gjson.Get(record.sent, "template.lifecycle").Raw)
	if gjson.GetBytes(entry, "index_template.data_stream").Exists() {
		entry = rig.SetJSON(entry, "index_template.data_stream", `{"hidden":false,"allow_custom_routing":false}`)
	}
	return entry
}

// knownSettings returns settings, flat or nested, without those that v lacks.
func (v Version) knownSettings(settings gjson.Result, prefix string) string {
	if !settings.IsObject() {
		return settings.Raw
	}
	var members []string
	settings.ForEach(func(key, value gjson.Result) bool {
		if v.knowsSetting(prefix + key.Str) {
			members = append(members, key.Raw+":"+v.knownSettings(value, prefix+key.Str+"."))
		}
		return true
	})
	return "{" + strings.Join(members, ",") + "}"
}

// flatten returns the JSON of each setting by its full name, however it was spelled.
func flatten(settings gjson.Result) map[string]string {
	flat := map[string]string{}
	var walk func(string, gjson.Result)
	walk = func(name string, value gjson.Result) {
		if !value.IsObject() {
			flat["index"+strings.TrimPrefix(name, ".index")] = value.Raw
		}
		for key, child := range value.Map() {
			walk(name+"."+key, child)
		}
	}
	walk("", settings)
	return flat
}

// rewriteObjects passes each object in value through change, inner ones first.
func rewriteObjects(value gjson.Result, change func([]byte) []byte) []byte {
	if !value.IsObject() && !value.IsArray() {
		return []byte(value.Raw)
	}
	var parts []string
	value.ForEach(func(key, child gjson.Result) bool {
		part := string(rewriteObjects(child, change))
		if value.IsObject() {
			part = key.Raw + ":" + part
		}
		parts = append(parts, part)
		return true
	})
	if value.IsArray() {
		return []byte(rig.JSONArray(parts))
	}
	return change(fmt.Appendf(nil, "{%s}", strings.Join(parts, ",")))
}
