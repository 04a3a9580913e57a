package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Grant is one entry of an Elasticsearch role that lets its user search some indices.
type Grant struct {
	Names []string
	// Fields is empty if the entry shows every field.
	Fields []FieldRule
	Query  string // as JSON; empty if the entry shows every document
}

// FieldRule shows the fields that Grant matches and Except does not.
type FieldRule struct{ Grant, Except []string }

// Covers reports whether the entry is for an index, an alias or a data stream of this name.
func (g Grant) Covers(name string) bool {
	return slices.ContainsFunc(g.Names, func(pattern string) bool {
		expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		if strings.HasPrefix(pattern, "/") {
			expression = strings.Trim(pattern, "/")
		}
		matched, _ := regexp.MatchString("^(?:"+expression+")$", name) // Lucene's further operators match nothing
		return matched
	})
}

// Grants returns what the client's roles let it search, or none if the server does not tell.
func (c *Client) Grants(ctx context.Context) (grants []Grant, err error) {
	if server, err := c.Server(ctx); err != nil || server.Flavor != Elasticsearch {
		return nil, err
	}
	reply, err := c.Do(ctx, Request{Method: http.MethodGet, Path: "/_security/user/_privileges"})
	entries := gjson.GetBytes(reply.Body, "indices")
	if key := c.User(ctx).apiKey; Withheld(err) && key != "" { // as for a key that has roles of its own
		reply, err = c.Do(ctx, Request{Method: http.MethodGet, Path: "/_security/api_key", Query: url.Values{"id": {key}}})
		entries = gjson.GetBytes(reply.Body, "api_keys.0.role_descriptors.@values.#.indices|@flatten")
	}
	if Withheld(err) {
		return nil, nil
	}
	for _, entry := range entries.Array() {
		if !slices.ContainsFunc(texts(entry.Get("privileges")), allowsSearch) {
			continue
		}
		grant := Grant{Names: texts(entry.Get("names")), Query: entry.Get("query").Raw}
		for _, rule := range entry.Get("field_security").Array() {
			grant.Fields = append(grant.Fields, FieldRule{Grant: texts(rule.Get("grant")), Except: texts(rule.Get("except"))})
		}
		grants = append(grants, grant)
	}
	return grants, err
}

func allowsSearch(privilege string) bool {
	return privilege == "all" || privilege == string(Read) || Matches(privilege, "indices:data/read/search")
}

func texts(list gjson.Result) (texts []string) {
	for _, text := range list.Array() {
		texts = append(texts, text.Str)
	}
	return texts
}

// PartlyReadable returns the patterns under which the client could not read
// every index there might be, or none if the server does not tell.
func (c *Client) PartlyReadable(ctx context.Context, patterns []string) (partly []string, err error) {
	if server, err := c.Server(ctx); err != nil || server.Flavor != Elasticsearch || len(patterns) == 0 {
		return nil, err
	}
	body, err := json.Marshal(Object{"index": []Object{{"names": patterns, "privileges": []Privilege{Read}}}})
	if err != nil {
		return nil, err
	}
	var has struct{ Index map[string]map[Privilege]bool }
	err = c.Decode(ctx, Request{Method: http.MethodPost, Path: "/_security/user/_has_privileges", Body: body}, &has)
	if Withheld(err) {
		return nil, nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(has.Index)), func(pattern string) bool { return has.Index[pattern][Read] }), err
}
