package format

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/esferry/esferry/internal/rawjson"
)

const (
	// maxFieldDepth and maxFields bound what a look-ahead keeps. The server's
	// own default limits are 20 and 1,000.
	maxFieldDepth = 20
	maxFields     = 50_000
	// maxKeywordLength is the most characters that always fit in a Lucene term.
	maxKeywordLength = 8191
	// doubleDigits is the most digits that a double always keeps.
	doubleDigits = 15
)

// kinds is a set of the sorts of value that the server maps differently.
type kinds uint16

const (
	kindBoolean kinds = 1 << iota
	kindInteger
	kindBigInteger // past 64 bits
	kindDecimal
	kindWideDecimal // may be past the range of a float
	kindDate
	kindDateLike // text that the server may take for a date
	kindText
	kindObject

	numberKinds = kindInteger | kindBigInteger | kindDecimal | kindWideDecimal
)

// field is what has been seen under one name.
type field struct {
	name     string
	kinds    kinds
	children []*field
	byName   map[string]*field
	// declared marks a column of a table, which is mapped even if the server
	// would guess right.
	declared bool
	// long says that some number has more digits than a double keeps.
	long bool
}

// fieldCount is how many fields a tree has.
type fieldCount int

// child returns nil once there are too many fields.
func (f *field) child(name []byte, count *fieldCount) *field {
	c := f.byName[string(name)]
	if c == nil && *count < maxFields {
		*count++
		if f.byName == nil {
			f.byName = map[string]*field{}
		}
		c = &field{name: string(name)}
		f.byName[c.name], f.children = c, append(f.children, c)
	}
	return c
}

// observe takes note of a JSON value.
func (f *field) observe(value []byte, count *fieldCount, depth int) {
	if depth > maxFieldDepth {
		return
	}
	switch value[0] {
	case 'n':
	case 't', 'f':
		f.kinds |= kindBoolean
	case '"':
		f.kinds |= textKind(value[1 : len(value)-1])
	case '[':
		for element := range rawjson.Elements(value) {
			f.observe(element, count, depth+1)
		}
	case '{':
		f.kinds |= kindObject
		place := 0
		for key, member := range rawjson.Members(value) {
			// Keys mostly come in the same order, which saves hashing them.
			if place < len(f.children) && f.children[place].name == string(key) {
				f.children[place].observe(member, count, depth+1)
			} else if c := f.child(key, count); c != nil {
				c.observe(member, count, depth+1)
			}
			place++
		}
	default:
		f.kinds |= numberKind(value)
		f.long = f.long || len(value) > doubleDigits
	}
}

func textKind(text []byte) kinds {
	switch {
	case len(text) < len("2024-01") || text[4] != '-' && text[4] != '/' || fixedNumber(text[:4]) < 0:
		return kindText
	case isISODate(text):
		return kindDate
	}
	return kindDateLike
}

func numberKind(number []byte) kinds {
	const safeDigits, floatDigits = 18, 38
	switch whole, rest := cutDigits(bytes.TrimPrefix(number, []byte("-"))); {
	case len(rest) == 0 && len(whole) <= safeDigits:
		return kindInteger
	case len(rest) == 0:
		if _, err := strconv.ParseInt(string(number), 10, 64); err != nil {
			return kindBigInteger
		}
		return kindInteger
	case len(whole) > floatDigits || bytes.ContainsAny(rest, "eE"):
		return kindWideDecimal
	}
	return kindDecimal
}

// merge adds what other has seen at a dotted name. The server takes a dot in
// a key for a level.
func (f *field) merge(name string, other *field, count *fieldCount) {
	keys := strings.Split(name, ".")
	if len(keys) > maxFieldDepth || slices.ContainsFunc(keys, func(key string) bool { return strings.TrimSpace(key) == "" }) {
		return // the server's verdict on such a name is clearer for one document than for the index
	}
	for _, key := range keys {
		f.kinds |= kindObject
		if f = f.child([]byte(key), count); f == nil {
			return
		}
	}
	f.kinds |= other.kinds
	f.declared, f.long = f.declared || other.declared, f.long || other.long
	for _, c := range other.children {
		f.merge(c.name, c, count)
	}
}

// textMapping serves full-text search and, under .keyword, exact filters.
var textMapping = `{"type":"text","fields":{"keyword":{"type":"keyword","ignore_above":` + strconv.Itoa(maxKeywordLength) + `}}}`

// mapping returns the field's mapping, or nil to leave it to the server.
func (f *field) mapping() []byte {
	seen := f.kinds
	if seen == kindObject {
		if properties := f.properties(); properties != nil {
			return slices.Concat([]byte(`{"properties":`), properties, []byte("}"))
		}
	}
	if seen == 0 && f.declared {
		seen = kindText // which takes whatever a later file has in the column
	}
	// No searchable type takes both objects and values.
	if seen == 0 || seen&kindObject != 0 {
		return nil
	}
	// With one kind it does not matter which document comes first.
	guessed := seen&(seen-1) == 0 && seen&(kindBigInteger|kindWideDecimal) == 0
	switch {
	case guessed && !f.declared:
		return nil
	case seen == kindBoolean:
		return []byte(`{"type":"boolean"}`)
	case seen == kindDate:
		return []byte(`{"type":"date"}`)
	case seen == kindInteger:
		return []byte(`{"type":"long","coerce":false}`) // or a later 2.5 would be indexed as 2
	case seen&^(kindInteger|kindBigInteger) == 0:
		return []byte(`{"type":"keyword","meta":{"values":"integers"}}`) // the one type that keeps every digit; SQL reads the mark
	case seen&^numberKinds == 0:
		return []byte(`{"type":"double"}`)
	}
	return []byte(textMapping)
}

// properties returns the mappings of the children, or nil if none has one.
func (f *field) properties() []byte {
	properties := []byte{'{'}
	for _, c := range f.children {
		if mapping := c.mapping(); mapping != nil {
			properties = append(appendKey(properties, c.name), mapping...)
		}
	}
	if len(properties) == 1 {
		return nil
	}
	return append(properties, '}')
}
