package rebuilt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/esferry/esferry/internal/cluster"
)

// Form is the way in which an index rebuilds its documents. It never changes.
type Form struct {
	root   *field
	drifts bool // some vector does
}

// field is a node of a mapping. Under `subobjects: false` one may have both a type and fields.
type field struct {
	rule
	convert conversion // nil for an object
	fields  map[string]*field
}

// rule is all of a field's mapping that bears on _source.
type rule struct {
	kind string // the mapping's type, and empty for an object
	// asItIs says that the server stores the field's JSON, and so changes only vectors and the spelling of numbers.
	asItIs bool
	// keepsArrays says that arrays keep their order and their repeats.
	keepsArrays bool
	// storesArrays says that this is done by storing their JSON, and not only their order.
	storesArrays bool
	// unwraps says that an array of one scalar is taken for that.
	unwraps bool

	format, nullValue, element       string
	lowercase, drifts, directionOnly bool
	longest                          int // of the strings that keep their place in an array
	dimensions                       int
	scale                            float64
}

// defaults are what an index says for all its fields.
type defaults struct {
	cluster.Storage
	keep    string
	longest int
	// Elasticsearch 8 and 9 differ in details. A manifest may not tell which it was, and then the looser rule holds.
	maybe8, maybe9 bool
	nested         bool // the field is inside a nested one
}

const (
	// logsLongest is ignore_above in a logsdb index that does not set it.
	logsLongest = 8191
	// elasticsearch9 is the least index.version.created of that version.
	elasticsearch9 = 9_000_000
)

func formOf(storage cluster.Storage, settings, mappings object) *Form {
	if !storage.RebuildsSource && !storage.RebuildsVectors {
		return nil
	}
	d := defaults{Storage: storage, keep: text(settings["index.mapping.synthetic_source_keep"]), longest: whole(settings["index.mapping.ignore_above"])}
	if storage.Mode == cluster.LogsMode {
		d.keep, d.longest = cmp.Or(d.keep, "arrays"), cmp.Or(d.longest, logsLongest)
	}
	created := whole(settings["index.version.created"])
	d.maybe8, d.maybe9 = created < elasticsearch9 && !storage.RebuildsVectors, created == 0 || created >= elasticsearch9

	form := &Form{root: d.fieldOf(mappings)}
	hasVector := false
	form.root.each("", func(_ string, f *field) {
		hasVector, form.drifts = hasVector || f.isVector(), form.drifts || f.drifts
	})
	if !storage.RebuildsSource && !hasVector {
		return nil
	}
	return form
}

func (d defaults) fieldOf(mapping object) *field {
	f := &field{rule: d.ruleOf(mapping)}
	f.convert = f.conversion()
	if text(mapping["subobjects"]) == "false" || text(mapping["type"]) == "passthrough" {
		d.keep = "none" // as the objects in an array are taken apart
	}
	d.nested = d.nested || f.kind == "nested"
	properties, _ := mapping["properties"].(object)
	for path, property := range properties {
		mapping, _ := property.(object)
		f.add(path, d.fieldOf(mapping), rule{asItIs: !d.RebuildsSource})
	}
	return f
}

// add puts a field at a dotted path, with objects that follow the rule between.
func (f *field) add(path string, added *field, between rule) {
	if f.fields == nil {
		f.fields = map[string]*field{}
	}
	name, rest, dotted := strings.Cut(path, ".")
	switch known := f.fields[name]; {
	case dotted && known == nil:
		f.fields[name] = &field{rule: between}
		fallthrough
	case dotted:
		f.fields[name].add(rest, added, between)
	case known != nil:
		known.rule, known.convert = added.rule, added.convert
	default:
		f.fields[name] = added
	}
}

func (d defaults) ruleOf(mapping object) rule {
	is := func(name, value string) bool { return text(mapping[name]) == value }
	r := rule{kind: text(mapping["type"])}
	if r.kind == "object" || r.kind == "passthrough" {
		r.kind = ""
	}
	if r.isVector() {
		r.element = cmp.Or(text(mapping["element_type"]), text(mapping["data_type"]), "float")
		r.dimensions = whole(mapping["dims"])
		r.drifts = is("similarity", "cosine") && !is("index", "false") && strings.Contains(r.element, "float")
		r.directionOnly = r.drifts && d.RebuildsSource && d.maybe8
		// A dense vector that is not indexed stays in a stored _source. A sparse one must have been asked for.
		if sparse := r.kind == "sparse_vector"; sparse && (d.RebuildsVectors || is("store", "true")) || !sparse && (d.RebuildsSource || !is("index", "false")) {
			return r
		}
	}
	keep := cmp.Or(text(mapping["synthetic_source_keep"]), d.keep)
	r.lowercase = is("normalizer", "lowercase") && d.maybe9 && !is("normalizer_skip_store_original_value", "false")
	if !d.RebuildsSource || keep == "all" || r.isVector() || is("enabled", "false") ||
		is("doc_values", "false") && !is("store", "true") && r.kind != "binary" || mapping["normalizer"] != nil && !r.lowercase {
		return rule{asItIs: true}
	}
	r.keepsArrays = keep == "arrays" && r.kind != "geo_point" && !r.lowercase
	notesOrder := r.isNumber() || slices.Contains([]string{"keyword", "boolean", "ip"}, r.kind)
	r.storesArrays = r.keepsArrays && (d.nested || !notesOrder)
	r.unwraps = r.storesArrays && d.maybe8
	r.format = text(mapping["format"])
	r.scale, _ = strconv.ParseFloat(text(mapping["scaling_factor"]), 64)
	if r.kind == "keyword" || r.kind == "wildcard" {
		r.longest = cmp.Or(whole(mapping["ignore_above"]), d.longest)
	}
	if value := mapping["null_value"]; value != nil {
		encoded, _ := json.Marshal(value) // it has been decoded from JSON
		r.nullValue = string(encoded)
	}
	return r
}

func (r rule) isVector() bool {
	return r.kind == "dense_vector" || r.kind == "knn_vector" || r.kind == "sparse_vector"
}

// each visits f and every field below it, with their paths.
func (f *field) each(path string, visit func(string, *field)) {
	visit(path, f)
	for name, inner := range f.fields {
		inner.each(below(path, name), visit)
	}
}

func below(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

// Join gives one form for two indices, unless they treat some field differently.
func Join(a, b *Form) (joint *Form, ok bool) {
	if a == nil || b == nil {
		return nil, a == b
	}
	root := joinFields(a.root, b.root)
	return &Form{root: root, drifts: a.drifts || b.drifts}, root != nil
}

func joinFields(a, b *field) *field {
	if a.rule != b.rule {
		return nil
	}
	joint := &field{rule: a.rule, convert: a.convert, fields: map[string]*field{}}
	maps.Copy(joint.fields, a.fields)
	for name, inner := range b.fields {
		if known := a.fields[name]; known != nil {
			if inner = joinFields(known, inner); inner == nil {
				return nil
			}
		}
		joint.fields[name] = inner
	}
	return joint
}

// text reads a parameter, which a server may give as a string or as what it is.
func text(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func whole(value any) int {
	n, _ := strconv.Atoi(text(value))
	return n
}
