package rebuilt

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf16"

	"github.com/esferry/esferry/internal/rawjson"
)

// Sieve takes from documents whatever some indices do not keep. It is empty if they keep the bytes.
type Sieve []*Form

// Between is the sieve for the documents of two indices, either of whose forms may be nil.
func Between(a, b *Form) Sieve {
	switch joint, same := Join(a, b); {
	case a == nil && b == nil:
		return nil
	case same:
		return Sieve{joint}
	case a == nil || b == nil:
		return Sieve{cmp.Or(a, b)}
	case a.drifts: // its vectors are set apart last, once b has rounded them
		return Sieve{a, b, a}
	}
	return Sieve{a, b}
}

// Kept is what is left of a document.
type Kept struct {
	Text     []byte // JSON, in one spelling
	Drifting Vectors
}

// Same reports whether nothing that is kept tells two documents apart.
func (k Kept) Same(other Kept) bool {
	return bytes.Equal(k.Text, other.Text) && k.Drifting.Near(other.Drifting)
}

// Contains reports whether k has every field of part, with the same value.
func (k Kept) Contains(part Kept) bool {
	return rawjson.Contains(k.Text, part.Text) && (len(part.Drifting) == 0 || k.Drifting.Near(part.Drifting))
}

// Keep leaves as it is what is no JSON object.
func (s Sieve) Keep(document []byte) Kept {
	if len(s) == 0 || rawjson.CheckObject(document) != nil {
		return Kept{Text: document}
	}
	w := writer{out: rawjson.Trim(document)}
	for i, form := range s {
		document, w.out, w.setsApart = w.out, make([]byte, 0, len(w.out)+len(w.out)/4), i > 0 || len(s) == 1
		if form.root.asItIs {
			w.asItIs(form.root, document)
		} else {
			w.object(form.root, [][]byte{document})
		}
	}
	return Kept{w.out, w.drifting}
}

// writer spells a document so that it and its rebuilt self come out alike.
type writer struct {
	out       []byte
	setsApart bool // vectors that drift go to drifting
	drifting  Vectors
}

type member struct{ name, value []byte }

// members writes an object, with the values of each name together. A name goes if write gives it no value.
func (w *writer) members(members []member, write func(name []byte, values [][]byte)) {
	slices.SortStableFunc(members, func(a, b member) int { return bytes.Compare(a.name, b.name) })
	w.out = append(w.out, '{')
	first := len(w.out)
	var values [][]byte
	for i, m := range members {
		if values = append(values, m.value); i+1 < len(members) && bytes.Equal(m.name, members[i+1].name) {
			continue
		}
		start := len(w.out)
		if start > first {
			w.out = append(w.out, ',')
		}
		w.out = append(appendString(w.out, m.name), ':')
		named := len(w.out)
		if write(m.name, values); len(w.out) == named {
			w.out = w.out[:start]
		}
		values = values[:0]
	}
	w.out = append(w.out, '}')
}

// list writes one value alone, and several as an array.
func (w *writer) list(values [][]byte, write func([]byte)) {
	if len(values) == 1 {
		write(values[0])
	} else if len(values) > 1 {
		w.array(values, write)
	}
}

func (w *writer) array(values [][]byte, write func([]byte)) {
	w.out = append(w.out, '[')
	for i, value := range values {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		write(value)
	}
	w.out = append(w.out, ']')
}

func (w *writer) raw(value []byte) { w.out = append(w.out, value...) }

// object merges objects into one, and takes a dotted name for an object with the rest of it.
func (w *writer) object(f *field, objects [][]byte) {
	members := make([]member, 0, 16)
	for _, object := range objects {
		for name, value := range rawjson.Members(object) {
			if first, rest, dotted := bytes.Cut(name, []byte{'.'}); dotted {
				name, value = first, slices.Concat(appendString([]byte{'{'}, rest), []byte{':'}, value, []byte{'}'})
			}
			members = append(members, member{name, value})
		}
	}
	w.members(members, func(name []byte, values [][]byte) { w.field(cmp.Or(f.fields[string(name)], f.other()), values) })
}

var (
	unmapped = &field{rule: rule{asItIs: true}}
	// flatLeaf is any key inside a flattened field.
	flatLeaf = &field{rule: rule{kind: "flattened"}, convert: asKeyword}
)

// other is the field for a name that the mapping does not have.
func (f *field) other() *field {
	if f.kind == "flattened" {
		return flatLeaf
	}
	return unmapped
}

// field writes all that an object says for one field, or nothing if the index keeps none of it.
func (w *writer) field(f *field, written [][]byte) {
	stored := f.asItIs || f.storesArrays && slices.ContainsFunc(written, f.isStoredArray)
	var values [][]byte
	for _, value := range written {
		if stored {
			values = unmapped.appendValues(values, value)
		} else {
			values = f.appendValues(values, value)
		}
	}
	switch {
	case f.kind == "constant_keyword": // it is the same for every document, whether that says it or not
	case f.isVector():
		w.vector(f, written)
	case f.kind == "nested":
		w.list(values, func(value []byte) { w.object(f, [][]byte{value}) })
	case stored:
		w.list(values, func(value []byte) { w.asItIs(f, value) })
	default:
		// The server joins what is said in several places in its own order.
		w.list(w.rebuild(f, values, f.keepsArrays && len(written) == 1), w.raw)
	}
}

func (f *field) isStoredArray(value []byte) bool {
	if !isArray(value) || !f.unwraps {
		return isArray(value)
	}
	elements := slices.Collect(rawjson.Elements(value))
	return len(elements) != 1 || elements[0][0] == '{'
}

// appendValues takes arrays apart, as an index does, and leaves out what stands for no value.
func (f *field) appendValues(values [][]byte, value []byte) [][]byte {
	switch {
	case isArray(value) && (f.kind != "geo_point" || !startsWithNumber(value)):
		for element := range rawjson.Elements(value) {
			values = f.appendValues(values, element)
		}
		return values
	case value[0] != 'n' && (string(value) != `""` || !f.isNumber()):
		return append(values, value)
	case f.nullValue != "":
		return append(values, []byte(f.nullValue))
	}
	return values
}

// rebuild gives the values as the index would give them back.
func (w *writer) rebuild(f *field, values [][]byte, inOrder bool) (kept [][]byte) {
	holdsObjects := f.kind == "" || f.kind == "flattened" || len(f.fields) > 0
	var objects [][]byte
	for _, value := range values {
		if holdsObjects && value[0] == '{' {
			objects = append(objects, value)
			continue
		}
		var converted []byte
		if f.convert != nil {
			converted = f.convert(value)
		}
		// What the index ignores is stored aside, and comes back after the rest.
		if inOrder = inOrder && (converted != nil || f.convert == nil) && !f.isTooLong(converted); converted == nil {
			converted = w.aside(func() { w.asItIs(unmapped, value) })
		}
		kept = append(kept, converted)
	}
	if !inOrder && len(kept) > 1 {
		if slices.SortFunc(kept, compareValues); !f.keepsRepeats() {
			kept = slices.CompactFunc(kept, bytes.Equal)
		}
	}
	if objects != nil {
		if merged := w.aside(func() { w.object(f, objects) }); !rawjson.IsEmptyObject(merged) {
			kept = append(kept, merged)
		}
	}
	return kept
}

// aside returns what write writes, which then is not part of the output.
func (w *writer) aside(write func()) []byte {
	start := len(w.out)
	write()
	written := slices.Clone(w.out[start:])
	w.out = w.out[:start]
	return written
}

func (f *field) isTooLong(value []byte) bool {
	return f.longest > 0 && len(value) > f.longest && len(utf16.Encode(bytes.Runes(rawjson.Unquote(value)))) > f.longest
}

// asItIs writes JSON that the server has only parsed and printed again, but for the vectors in it.
func (w *writer) asItIs(f *field, value []byte) {
	switch value[0] {
	case '{':
		var members []member
		for name, value := range rawjson.Members(value) {
			members = append(members, member{name, value})
		}
		w.members(members, func(name []byte, values [][]byte) {
			if inner := f.at(name); inner.isVector() {
				w.vector(inner, values)
			} else {
				w.list(values, func(value []byte) { w.asItIs(inner, value) })
			}
		})
	case '[':
		w.array(slices.Collect(rawjson.Elements(value)), func(value []byte) { w.asItIs(f, value) })
	default:
		w.out = appendScalar(w.out, value)
	}
}

func (f *field) at(path []byte) *field {
	for name := range bytes.SplitSeq(path, []byte{'.'}) {
		if f = f.fields[string(name)]; f == nil {
			return unmapped
		}
	}
	return f
}

func isArray(value []byte) bool { return value[0] == '[' }
