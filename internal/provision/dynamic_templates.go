package provision

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// AddDynamicTemplates puts rules behind those that an index or a data stream has,
// which therefore still win. A rule whose name is there already is left out.
func AddDynamicTemplates(ctx context.Context, client *cluster.Client, name string, rules []json.RawMessage) error {
	path := cluster.Path(name, "_mapping")
	reply, err := client.Do(ctx, cluster.Request{Method: http.MethodGet, Path: path})
	if err != nil {
		return err
	}
	var all []json.RawMessage
	named := map[string]bool{}
	keep := func(rule json.RawMessage) {
		if name := gjson.GetBytes(rule, "@keys.0").Str; !named[name] {
			all, named[name] = append(all, rule), true
		}
	}
	for _, index := range gjson.ParseBytes(reply.Body).ForEach {
		for _, rule := range index.Get("mappings.dynamic_templates").Array() {
			keep(json.RawMessage(rule.Raw))
		}
	}
	for _, rule := range rules {
		keep(rule)
	}
	body, err := json.Marshal(map[string][]json.RawMessage{"dynamic_templates": all}) // the list replaces the earlier one
	if err == nil {
		_, err = client.Do(ctx, cluster.Request{Method: http.MethodPut, Path: path, Body: body})
	}
	return err
}
