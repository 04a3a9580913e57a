package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/rawjson"
	"github.com/esferry/esferry/internal/scan"
	"github.com/esferry/esferry/internal/schema"
)

// pathTree holds the paths that a statement reads, so that one pass over a document finds them all.
type pathTree struct {
	slot int // its place in a row, from 1; zero if only fields below it are read
	// valueSlot is the same for an index that maps no object here. To that, a.b is no part of a.
	valueSlot int
	children  map[string]*pathTree
}

// slot is what a document holds at one path.
type slot struct {
	found   []gjson.Result
	inArray bool
}

// row is a hit, opened for reading. One is reused for the hits of a page.
type row struct {
	hit   *scan.Hit
	slots []slot

	// respelled is set when a decimal was read as text: a source filter may have rewritten it.
	respelled bool
	err       error

	values []gjson.Result
	keys   []key
}

func (r *row) open(hit *scan.Hit, paths *pathTree) {
	r.hit, r.respelled = hit, false
	for i := range r.slots {
		r.slots[i] = slot{found: r.slots[i].found[:0]}
	}
	if len(paths.children) > 0 {
		r.gather(gjson.ParseBytes(hit.Source), paths, false)
	}
}

// gather reads as the server does: through arrays, and with {"a.b":1} the same as {"a":{"b":1}}.
func (r *row) gather(value gjson.Result, tree *pathTree, inArray bool) {
	switch {
	case value.IsArray():
		for _, element := range value.ForEach {
			r.gather(element, tree, true)
		}
	case value.IsObject():
		for name, member := range value.ForEach {
			r.gatherMember(name.Str, member, tree, inArray)
		}
	}
}

func (r *row) gatherMember(name string, member gjson.Result, tree *pathTree, inArray bool) {
	first, rest, dotted := strings.Cut(name, ".")
	if tree = tree.children[first]; tree == nil {
		return
	}
	if dotted {
		member = gjson.Parse("{" + string(rawjson.AppendString(nil, rest)) + ":" + member.Raw + "}")
	} else {
		r.put(tree.valueSlot, member, inArray)
	}
	r.put(tree.slot, member, inArray)
	if len(tree.children) > 0 {
		r.gather(member, tree, inArray)
	}
}

func (r *row) put(slot int, value gjson.Result, inArray bool) {
	if slot > 0 {
		s := &r.slots[slot]
		s.found, s.inArray = append(s.found, value), s.inArray || inArray
	}
}

// column is a schema's column, ready to be read from rows.
type column struct {
	schema.Column
	kind     schema.Kind
	metadata func(*scan.Hit) string // of _id and _index
	readers  []*reader              // one a variant
	byIndex  map[string]*reader     // nil if all indices are read alike
	hiding   hiding
}

// reader reads a column from the documents of the indices that map it alike.
type reader struct {
	schema.Field
	kind schema.Kind
	slot int
	view view
}

func (c *column) reader(r *row) *reader {
	if found := c.byIndex[r.hit.Index]; found != nil {
		return found
	}
	return c.readers[0]
}

// appendJSON appends the column's value as it is stored. Values in an array of objects make an array.
func (c *column) appendJSON(dst []byte, r *row) []byte {
	if c.metadata != nil {
		return rawjson.AppendString(dst, c.metadata(r.hit))
	}
	s := r.slots[c.reader(r).slot]
	switch {
	case len(s.found) == 0:
		return append(dst, "null"...)
	case len(s.found) == 1 && !s.inArray:
		return append(dst, s.found[0].Raw...)
	}
	// Dotted keys leave an object in pieces.
	pieces := !s.inArray && !slices.ContainsFunc(s.found, func(v gjson.Result) bool { return !v.IsObject() })
	var parts []string
	for _, value := range s.found {
		if pieces {
			value.Raw = strings.TrimSpace(value.Raw[1 : len(value.Raw)-1])
		}
		if value.Raw != "" {
			parts = append(parts, value.Raw)
		}
	}
	if pieces {
		return append(dst, "{"+strings.Join(parts, ",")+"}"...)
	}
	return append(dst, "["+strings.Join(parts, ",")+"]"...)
}

// values lists the column's values that are not NULL, until the next call.
func (c *column) values(r *row) []gjson.Result {
	r.values = r.values[:0]
	if c.metadata != nil {
		r.values = append(r.values, gjson.Result{Type: gjson.String, Str: c.metadata(r.hit)})
		return r.values
	}
	reader := c.reader(r)
	for _, value := range r.slots[reader.slot].found {
		r.values = reader.appendValues(r.values, value)
	}
	return r.values
}

func (d *reader) appendValues(dst []gjson.Result, value gjson.Result) []gjson.Result {
	switch {
	case value.IsArray():
		for _, element := range value.ForEach {
			dst = d.appendValues(dst, element)
		}
	case value.Type == gjson.Null, d.kind == schema.Number && value.Type == gjson.String && value.Str == "":
	default:
		dst = append(dst, value)
	}
	return dst
}

// keys is values, each read as the given kind; if that is Untyped, as its own index maps it.
func (c *column) keys(r *row, kind schema.Kind) []key {
	r.keys = r.keys[:0]
	for _, value := range c.values(r) {
		r.keys = append(r.keys, c.reader(r).key(r, value, kind))
	}
	return r.keys
}

func (d *reader) text(r *row, value gjson.Result) string {
	if value.Type != gjson.Number || !strings.ContainsAny(value.Raw, ".eE") {
		return scalar(value)
	}
	if d.kind != schema.Number {
		r.respelled = true
		return value.Raw
	}
	// In a number column a decimal has one spelling, whatever a source filter made of it.
	text := strconv.FormatFloat(value.Num, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

func (d *reader) key(r *row, value gjson.Result, kind schema.Kind) key {
	if value.Type == gjson.JSON {
		return otherKey
	}
	kind = cmp.Or(kind, d.kind, kindOf(value))
	switch kind {
	case schema.Text:
		return textKey(d.text(r, value))
	case schema.Number:
		if n, ok := parseNumber(scalar(value)); ok {
			return n.key()
		}
	case schema.Boolean:
		if text := scalar(value); text == "true" || text == "false" || text == "" { // the server takes "" for false
			return booleanKey(text == "true")
		}
	case schema.Date:
		if t, ok := d.view.dates.Parse(scalar(value)); ok {
			return dateKey(t)
		}
		if d.kind == schema.Date && !d.IgnoreMalformed {
			r.err = fmt.Errorf("document %s in %s: cannot read %s of %s as a date: the format %q is not supported in this statement",
				r.hit.ID, r.hit.Index, value.Raw, d.Source, d.Format)
		}
	}
	return otherKey
}

func scalar(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

func kindOf(value gjson.Result) schema.Kind {
	switch value.Type {
	case gjson.String:
		return schema.Text
	case gjson.Number:
		return schema.Number
	default:
		return schema.Boolean
	}
}
