package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Types lists the column's types. There are several where indices conflict.
func (c Column) Types() []string {
	var types []string
	for _, v := range c.Variants {
		if v.Type != "" && !slices.Contains(types, v.Type) {
			types = append(types, v.Type)
		}
	}
	return types
}

func (c Column) indicesOf(fieldType string) (indices []string) {
	for _, v := range c.Variants {
		if v.Type == fieldType {
			indices = append(indices, v.Indices...)
		}
	}
	return indices
}

// Notes says what a reader should know of the column beside its type.
func (c Column) Notes() string {
	var notes []string
	note := func(applies bool, text string) {
		if applies && !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	if types := c.Types(); len(types) > 1 {
		for i, fieldType := range types {
			types[i] = fieldType + " in " + abridge(c.indicesOf(fieldType))
		}
		notes = append(notes, "conflict: "+strings.Join(types, "; "))
	}
	for _, v := range c.Variants {
		if v.Type == "" {
			note(true, "not mapped in "+abridge(v.Indices))
			continue
		}
		note(v.Role == Alias, "alias of "+v.Path)
		note(v.Role == MultiField, "multi-field of "+v.Source)
		note(v.Nested != "", "in nested "+v.Nested)
		note(v.Digits, "integers of any length")
		note(v.Format != "", "format "+v.Format)
		note(v.IgnoreAbove > 0 && v.IgnoreAbove < NoLimit, fmt.Sprint("ignore_above ", v.IgnoreAbove))
		note(!v.Searchable, "not indexed")
		note(!v.InSource, "not in _source")
	}
	return strings.Join(notes, "; ")
}

func abridge(indices []string) string {
	const shown = 3
	if len(indices) > shown+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(indices[:shown], ", "), len(indices)-shown)
	}
	return strings.Join(indices, ", ")
}

// jsonSchema is a node of a JSON Schema. What the standard has no word for starts with x-.
type jsonSchema struct {
	Dialect     string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Type        any                    `json:"type,omitempty"` // a name or a list of names
	Format      string                 `json:"format,omitempty"`
	Mapped      string                 `json:"x-mapping-type,omitempty"`
	DateFormat  string                 `json:"x-date-format,omitempty"`
	AliasOf     string                 `json:"x-alias-of,omitempty"`
	MultiFields map[string]string      `json:"x-multi-fields,omitempty"`
	Conflict    map[string][]string    `json:"x-conflict,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
}

// JSONSchema describes the documents in JSON Schema 2020-12.
func (s *Schema) JSONSchema(title string) ([]byte, error) {
	root := &jsonSchema{Dialect: "https://json-schema.org/draft/2020-12/schema", Title: title, Type: "object", Properties: map[string]*jsonSchema{}}
	nodes := map[string]*jsonSchema{"": root}
	for _, name := range s.Names() {
		column, _ := s.Column(name)
		above := parent(name)
		for nodes[above] == nil { // a mapping with subobjects: false has dots in its names
			above = parent(above)
		}
		owner, key := nodes[above], strings.TrimPrefix(name, above+".")
		if !slices.ContainsFunc(column.Variants, func(v Variant) bool { return v.Role != MultiField }) {
			owner.MultiFields = with(owner.MultiFields, key, strings.Join(column.Types(), ", "))
			continue
		}
		nodes[name] = column.jsonSchema()
		owner = cmp.Or(owner.Items, owner)
		owner.Properties = with(owner.Properties, key, nodes[name])
	}
	return json.MarshalIndent(root, "", "  ")
}

func (c Column) jsonSchema() *jsonSchema {
	mapped := c.Types()
	node := &jsonSchema{Mapped: strings.Join(mapped, ", ")}
	var types []string
	for _, v := range c.Variants {
		types = append(types, v.jsonTypes()...)
		node.DateFormat = cmp.Or(node.DateFormat, v.Format)
		if v.Role == Alias {
			node.AliasOf = v.Path
		}
		if v.Type == "nested" {
			node.Items = &jsonSchema{Type: "object"}
		}
		if len(mapped) > 1 && v.Type != "" {
			node.Conflict = with(node.Conflict, v.Type, c.indicesOf(v.Type))
		}
	}
	if !slices.ContainsFunc(c.Variants, func(v Variant) bool { return v.Kind() == Untyped }) {
		slices.Sort(types)
		node.Type = append(slices.Compact(types), "null")
	}
	if c.Kind() == Date && node.DateFormat == "" {
		node.Format = "date-time"
	}
	return node
}

func (f Field) jsonTypes() []string {
	switch kind := f.Kind(); {
	case f.Type == "nested":
		return []string{"array", "object"}
	case f.IsInteger(), f.Digits:
		return []string{"integer"}
	case kind == Date && (f.Format == "" || strings.Contains(f.Format, "epoch_")):
		return []string{"string", "number"}
	case kind == Date, kind == Text:
		return []string{"string"}
	default:
		return []string{kind.String()}
	}
}

func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}
