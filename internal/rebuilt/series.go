package rebuilt

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/match"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
)

const timestamp = "@timestamp"

// Dimensions are the fields by which, with its time, a time series index tells one document
// from another. The ids that it makes of them differ from one version to the next.
type Dimensions struct {
	fields map[string]*field // by path
	// patterns match dimensions that may not be mapped yet.
	patterns []string
}

func dimensionsOf(settings, mappings object) *Dimensions {
	d := &Dimensions{fields: map[string]*field{}, patterns: texts(settings["index.routing_path"])}
	d.add(timestamp, object{"type": "date"})
	d.collect("", mappings, false)
	return d
}

func (d *Dimensions) collect(path string, mapping object, inherited bool) {
	isDimension := inherited || text(mapping["time_series_dimension"]) == "true"
	properties, _ := mapping["properties"].(object)
	switch {
	case isDimension && text(mapping["type"]) == "passthrough":
		d.patterns = append(d.patterns, path+".*")
	case properties == nil && (isDimension || path == timestamp):
		d.add(path, mapping)
	}
	for _, key := range texts(mapping["time_series_dimensions"]) { // of a flattened field
		d.patterns = append(d.patterns, below(path, key))
	}
	for name, property := range properties {
		inner, _ := property.(object)
		d.collect(below(path, name), inner, isDimension)
	}
}

func (d *Dimensions) add(path string, mapping object) {
	// The id is made of what is indexed, whatever _source keeps.
	indexed := object{"type": mapping["type"], "format": mapping["format"]}
	d.fields[path] = defaults{Storage: cluster.Storage{RebuildsSource: true}}.fieldOf(indexed)
}

// texts reads a parameter that is a list, or may be one text with commas.
func texts(value any) (list []string) {
	elements, isList := value.([]any)
	if !isList {
		return cluster.SplitNames(text(value))
	}
	for _, element := range elements {
		list = append(list, strings.TrimSpace(text(element)))
	}
	return list
}

// With gives the dimensions of both, of which either may be nil.
func (d *Dimensions) With(other *Dimensions) *Dimensions {
	if d == nil {
		return other
	} else if other == nil {
		return d
	}
	both := &Dimensions{fields: maps.Clone(other.fields), patterns: slices.Concat(d.patterns, other.patterns)}
	maps.Copy(both.fields, d.fields)
	slices.Sort(both.patterns)
	both.patterns = slices.Compact(both.patterns)
	return both
}

// Series is a JSON object with the time and the dimensions of a document, in one spelling.
func (d *Dimensions) Series(document []byte) string {
	var members []member
	var visit func(path []byte, value []byte)
	visit = func(path, value []byte) {
		switch value[0] {
		case '{':
			if len(path) > 0 {
				path = append(path, '.')
			}
			for name, inner := range rawjson.Members(value) {
				visit(append(path, name...), inner)
			}
		case '[':
			for element := range rawjson.Elements(value) {
				visit(path, element)
			}
		default:
			if d.field(path) != nil {
				members = append(members, member{bytes.Clone(path), value})
			}
		}
	}
	if rawjson.CheckObject(document) == nil {
		visit(make([]byte, 0, 128), rawjson.Trim(document))
	}
	var w writer
	w.members(members, func(path []byte, values [][]byte) { w.field(d.field(path), values) })
	return string(w.out)
}

// field is nil for what is no dimension.
func (d *Dimensions) field(path []byte) *field {
	if f := d.fields[string(path)]; f != nil {
		return f
	}
	if slices.ContainsFunc(d.patterns, func(pattern string) bool { return match.Match(string(path), pattern) }) {
		return flatLeaf
	}
	return nil
}
