package format

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// table is what a first pass has learnt about a CSV file.
type table struct {
	header
	// columns are those that become fields.
	columns []column
	// unused are the places of the columns that an earlier run found empty and without a name.
	unused []int
	asides []aside
}

// column is a column that has a name or values.
type column struct {
	name      string
	at        int // its place in a row
	reading   reading
	field     field // what its values are in JSON
	holdsJSON bool
	// longestDate shows how the column spells its dates.
	longestDate string
	// doubt says why it is text, where the user may have expected more.
	doubt string
}

// aside is a row that is no data.
type aside struct {
	line  int
	cause error
}

// allNotes are the header's and the columns'.
func (t *table) allNotes() []string {
	notes := slices.Clone(t.notes)
	for _, c := range t.columns {
		if c.doubt != "" {
			notes = append(notes, c.doubt)
		}
	}
	return notes
}

const (
	// typeLetters spells each reading in a Bookmark, in the order of the constants.
	typeLetters = "jbpcdmt" + string(noField)
	noField     = '_'
)

// types is what a later run needs to read the table alike.
func (t *table) types() string {
	letters := bytes.Repeat([]byte{noField}, len(t.names))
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
		if types[i] != noField {
			t.columns = append(t.columns, column{name: h.nameOf(i), at: i, reading: reading(strings.IndexByte(typeLetters, types[i]))})
		} else if name == "" {
			t.unused = append(t.unused, i)
		}
	}
	return t, nil
}
