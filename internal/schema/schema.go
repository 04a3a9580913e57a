// Package schema reads the mappings of an index or pattern as the columns of a table.
package schema

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
)

// ErrNoIndex is for a reply that describes no index, as for a pattern that matches none.
var ErrNoIndex = errors.New("no such index")

// Schema is the columns of one or more indices.
type Schema struct {
	mappings []*mapping
}

// Column is a name with all that the indices say of it.
type Column struct {
	Name     string
	Variants []Variant // several if the indices map it differently
	// Shadowed lists the indices that lack this column, but have a field that could pass for it:
	// the one behind an alias or multi-field, or a.b for a.
	Shadowed []string
}

// Variant is a definition with the indices that share it.
type Variant struct {
	Definition
	Indices []string
}

// Fetch reads the schema of an index, alias, data stream, pattern, or a list of them.
func Fetch(ctx context.Context, client *cluster.Client, index string) (*Schema, error) {
	index = strings.Join(cluster.SplitNames(index), ",")
	if index == "" || (index[0] == '_' && index != "_all") { // the path would be that of another API
		return nil, fmt.Errorf("%q is not the name of an index", index)
	}
	server, err := client.Server(ctx)
	if err != nil {
		return nil, err
	}
	// Unlike _mapping, this also gives the settings on which a mapping's meaning depends.
	req := cluster.Request{Method: http.MethodGet, Path: cluster.Path(index), Query: url.Values{"allow_no_indices": {"false"}}}
	reply, err := client.DoChecked(ctx, req, func(reply cluster.Response) error {
		if err := rawjson.CheckObject(reply.Body); err != nil {
			return cluster.Garbled(req, err)
		}
		return nil
	})
	if cluster.Forbidden(err) {
		return nil, fmt.Errorf("reading the mapping of %s takes the privilege %s: %w", index, server.Privilege(cluster.ViewMetadata), err)
	}
	if err == nil { // security leaves out an index whose mapping the user may not see, although a search reads it
		var omitted []string
		if omitted, err = client.Omitted(ctx, index, slices.Collect(maps.Keys(gjson.ParseBytes(reply.Body).Map()))); len(omitted) > 0 {
			err = server.Lacks(cluster.ViewMetadata, omitted)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("reading the mapping of %s: %w", index, err)
	}
	s, err := Parse(reply.Body, server.Flavor)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", index, err)
	}
	return s, nil
}

// Parse reads the server's reply to GET /INDEX.
func Parse(reply []byte, flavor cluster.Flavor) (*Schema, error) {
	type identity struct {
		mappings string
		defaults defaults
	}
	indices := gjson.ParseBytes(reply).Map()
	if len(indices) == 0 {
		return nil, ErrNoIndex
	}
	s, seen := &Schema{}, map[identity]*mapping{}
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		root := indices[name].Get("mappings")
		id := identity{root.Raw, readDefaults(indices[name].Get("settings.index"), flavor)}
		if seen[id] == nil {
			seen[id] = readMapping(root, id.defaults)
			s.mappings = append(s.mappings, seen[id])
		}
		seen[id].indices = append(seen[id].indices, name)
	}
	return s, nil
}

// Names lists every mapped name, sorted, with each object just before its fields.
func (s *Schema) Names() []string {
	var names []string
	for _, m := range s.mappings {
		names = slices.AppendSeq(names, maps.Keys(m.columns))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	slices.SortFunc(names, func(a, b string) int { return slices.Compare(strings.Split(a, "."), strings.Split(b, ".")) })
	return names
}

// Column returns the column of that name, and whether any document can hold
// it. Indices in which none can are in no variant.
func (s *Schema) Column(name string) (Column, bool) {
	c := Column{Name: name}
	for _, m := range s.mappings {
		definition, found := m.lookup(name)
		if !found {
			continue
		}
		at := slices.IndexFunc(c.Variants, func(v Variant) bool { return v.Definition == definition })
		if at < 0 {
			at, c.Variants = len(c.Variants), append(c.Variants, Variant{Definition: definition})
		}
		c.Variants[at].Indices = append(c.Variants[at].Indices, m.indices...)
	}
	for _, m := range s.mappings {
		hasSource := func(v Variant) bool { return m.has(v.Source) }
		if len(c.Variants) > 0 && !m.has(name) && (slices.ContainsFunc(c.Variants, hasSource) || m.flat && m.hasFieldsBelow(name)) {
			c.Shadowed = append(c.Shadowed, m.indices...)
		}
	}
	return c, len(c.Variants) > 0
}

// Kind is the kind that all mappings agree on, or else Untyped.
func (c Column) Kind() Kind {
	kind := c.Variants[0].Kind()
	if slices.ContainsFunc(c.Variants, func(v Variant) bool { return v.Kind() != kind }) {
		return Untyped
	}
	return kind
}

// Header lists the columns of a flat table that holds whole documents, or
// what the source filter of the given patterns leaves of them. A nested object
// is one column, as is an object whose fields are not all mapped.
func (s *Schema) Header(patterns ...string) []string {
	var all []string
	for _, name := range s.Names() {
		inLast := len(all) > 0 && strings.HasPrefix(name, all[len(all)-1]+".") && s.mayHoldObjects(all[len(all)-1])
		if !inLast && slices.ContainsFunc(s.mappings, func(m *mapping) bool { return m.isCell(name) }) {
			all = append(all, name)
		}
	}
	if len(patterns) == 0 {
		return all
	}
	var header []string
	for _, pattern := range patterns {
		chosen := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !selects(pattern, name) })
		if len(chosen) == 0 && !strings.Contains(pattern, "*") {
			chosen = []string{pattern}
		}
		header = append(header, slices.DeleteFunc(chosen, func(name string) bool { return slices.Contains(header, name) })...)
	}
	return header
}

// KnownHeader is Header, or nil if whole documents may hold fields outside it.
func (s *Schema) KnownHeader(patterns ...string) []string {
	if len(patterns) == 0 && slices.ContainsFunc(s.mappings, func(m *mapping) bool { return m.open[""] || m.mayBeFull() }) {
		return nil
	}
	return s.Header(patterns...)
}

func (s *Schema) mayHoldObjects(name string) bool {
	column, _ := s.Column(name)
	return column.Kind() == Object || column.Kind() == Untyped
}

func (m *mapping) isCell(name string) bool {
	column, mapped := m.columns[name]
	if !mapped || column.Role != Stored || !column.InSource {
		return false
	}
	return column.Type != "object" || m.open[name] || !m.hasFieldsBelow(name)
}
