package provision

import (
	"encoding/json"
	"maps"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// DefaultPriority is above the templates that Elasticsearch and Fleet bring, which reach 200.
const DefaultPriority = 501

// DefaultTemplate is the template of a user who has set nothing.
func DefaultTemplate() Template { return Template{Priority: DefaultPriority, Shards: 1, Replicas: 1} }

// Over returns t laid over settings, whose names have no "index." before them,
// and mappings. Its own top-level fields replace theirs, and its own dynamic
// templates are tried first.
func (t Template) Over(settings, mappings string) (Template, error) {
	var err error
	if t.Settings, err = json.Marshal(withIndexSettings(t.Settings, members(gjson.Parse(settings)))); err != nil {
		return t, err
	}
	own, base := gjson.ParseBytes(t.Mappings), gjson.Parse(mappings)
	overlaid := func(own, base gjson.Result) cluster.Object {
		merged := members(base)
		maps.Copy(merged, members(own))
		return merged
	}
	merged := overlaid(own, base)
	merged["properties"] = overlaid(own.Get("properties"), base.Get("properties"))
	rules := []json.RawMessage{}
	for _, rule := range append(own.Get("dynamic_templates").Array(), base.Get("dynamic_templates").Array()...) {
		rules = append(rules, json.RawMessage(rule.Raw))
	}
	merged["dynamic_templates"] = rules
	t.Mappings, err = json.Marshal(merged)
	return t, err
}
