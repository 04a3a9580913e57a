package provision

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// ListedTemplate is what decides whether an index template applies to a name.
type ListedTemplate struct {
	Name     string
	Patterns []string
	Priority int64
	Streams  bool // it makes data streams
	BuiltIn  bool // the server or one of its integrations has brought it
}

// MakesStreams is false for a nil template.
func (t *ListedTemplate) MakesStreams() bool { return t != nil && t.Streams }

// Templates are a cluster's index templates.
type Templates []ListedTemplate

// ListTemplates leaves out those that last only while a stream is being created.
func ListTemplates(ctx context.Context, client *cluster.Client) (templates Templates, err error) {
	const each = "index_templates.index_template."
	query := url.Values{"filter_path": {"index_templates.name," + each + "index_patterns," + each + "priority," + each + "data_stream," + each + "_meta.managed"}}
	reply, err := client.Do(ctx, cluster.Request{Method: http.MethodGet, Path: "/_index_template", Query: query})
	if err != nil {
		return nil, err
	}
	for _, listed := range gjson.GetBytes(reply.Body, "index_templates").Array() {
		body := listed.Get("index_template")
		t := ListedTemplate{
			Name: listed.Get("name").Str, Priority: body.Get("priority").Int(),
			Streams: body.Get("data_stream").Exists(), BuiltIn: body.Get("_meta.managed").Bool(),
		}
		for _, pattern := range body.Get("index_patterns").Array() {
			t.Patterns = append(t.Patterns, pattern.Str)
		}
		if !strings.HasPrefix(t.Name, firstIndexPrefix) {
			templates = append(templates, t)
		}
	}
	return templates, nil
}

// Ruling is the template that applies to a name, or nil.
func (ts Templates) Ruling(name string) (best *ListedTemplate) {
	for i := range ts {
		t := &ts[i]
		matched := slices.ContainsFunc(t.Patterns, func(pattern string) bool { return cluster.Matches(pattern, name) })
		if matched && (best == nil || t.Priority > best.Priority) {
			best = t
		}
	}
	return best
}

// Has reports whether a template has this name.
func (ts Templates) Has(name string) bool {
	return slices.ContainsFunc(ts, func(t ListedTemplate) bool { return t.Name == name })
}

// templateSettings are those that the templates would give a new index of this
// name. They are nil if none applies, or if the server does not tell this user.
func (p *Provisioner) templateSettings(ctx context.Context, name string) (leaves, error) {
	reply, err := p.client.Do(ctx, cluster.Request{Method: http.MethodPost, Path: cluster.Path("_index_template", "_simulate_index", name)})
	resolved := gjson.GetBytes(reply.Body, "template")
	if cluster.Withheld(err) || err == nil && !resolved.Exists() {
		return nil, nil
	}
	return settingsIn(resolved), err
}

// inheritsKNN reports whether a template makes a new index of this name one for vector search.
func (p *Provisioner) inheritsKNN(ctx context.Context, name string) (bool, error) {
	// A simulation leaves out the legacy templates, which apply where no other does.
	legacy := make(chan []byte, 1)
	go func() {
		query := url.Values{"filter_path": {"*.order,*.index_patterns,*.settings.index.knn"}}
		reply, _ := p.client.Do(ctx, cluster.Request{Method: http.MethodGet, Path: "/_template", Query: query}) // the simulation reports an outage
		legacy <- reply.Body
	}()
	settings, err := p.templateSettings(ctx, name)
	if err != nil || settings != nil {
		return settings[cluster.KNNSetting] == "true", err
	}
	var last gjson.Result
	for _, t := range gjson.ParseBytes(<-legacy).Map() {
		matched := slices.ContainsFunc(t.Get("index_patterns").Array(), func(pattern gjson.Result) bool { return cluster.Matches(pattern.Str, name) })
		if matched && t.Get("settings").Exists() && (!last.Exists() || t.Get("order").Int() > last.Get("order").Int()) {
			last = t
		}
	}
	return last.Get("settings." + cluster.KNNSetting).Bool(), nil
}
