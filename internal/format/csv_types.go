package format

import (
	"cmp"
	"strings"
)

// typeLetters spells each reading in a Bookmark, in the order of the constants,
// and last a column that is no field.
const typeLetters = "jbpcdmt_"

const unused = plainText + 1

// types is what a later run needs to read the table alike.
func (t *table) types() string {
	letters := []byte(strings.Repeat(typeLetters[unused:], len(t.names)))
	for _, c := range t.columns {
		letters[c.at] = typeLetters[c.reading]
	}
	return cmp.Or(string(letters), none)
}

// knownTable is surveyTable for a table whose types an earlier run has decided.
func knownTable(w *window, types string) (*table, error) {
	h, err := readHeader(w)
	if err != nil {
		return nil, err
	}
	if len(h.names) != len(types) {
		return nil, &RewrittenError{w.name}
	}
	t := &table{header: h}
	for i, name := range h.names {
		if r := reading(strings.IndexByte(typeLetters, types[i])); r != unused {
			t.columns = append(t.columns, column{name: cmp.Or(name, h.placeholder(i)), at: i, reading: r})
		} else if name == "" {
			t.unused = append(t.unused, i)
		}
	}
	t.liftMetadata()
	return t, nil
}
