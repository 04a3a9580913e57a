package format

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/rawjson"
)

// columnSet lays documents out in columns, which are dotted paths.
type columnSet struct {
	names   []string
	at      map[string]int
	parents map[string]bool // the paths that have columns below them
	// hollow holds the columns that were found with nothing but null or {}.
	hollow map[string]bool
	// whole holds the announced columns, which keep an object in one cell.
	whole map[string]bool

	cells []gathered
	found []foundValue // in the current document, so far
	path  []byte
	// stray is a field of the current document that no column holds.
	stray string
}

// gathered is what one document has for one column. Dotted or repeated keys can give it several values.
type gathered struct{ values [][]byte }

// json is the one value, or an array of several.
func (c gathered) json() []byte {
	switch len(c.values) {
	case 0:
		return []byte("null")
	case 1:
		return c.values[0]
	}
	return slices.Concat([]byte("["), bytes.Join(c.values, []byte(",")), []byte("]"))
}

type foundValue struct {
	column int
	value  []byte
}

func newColumnSet() *columnSet {
	return &columnSet{at: map[string]int{}, parents: map[string]bool{}, hollow: map[string]bool{}, whole: map[string]bool{}}
}

func (s *columnSet) announce(names []string) {
	s.add(names...)
	for _, name := range names {
		s.whole[name] = true
	}
}

func (s *columnSet) add(names ...string) {
	for _, name := range names {
		if _, known := s.at[name]; known {
			continue
		}
		s.at[name] = len(s.names)
		s.names, s.cells = append(s.names, name), append(s.cells, gathered{})
		for i := range len(name) {
			if name[i] == '.' {
				s.parents[name[:i]] = true
			}
		}
	}
}

// settled returns the set without the hollow columns that turned out to be objects.
func (s *columnSet) settled() *columnSet {
	final := newColumnSet()
	final.whole = s.whole
	final.add(slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return s.hollow[name] && s.parents[name] })...)
	return final
}

// gather sorts a document's values into cells. With grow, a field that has no
// column gets one. It returns an error for a value that is left over.
func (s *columnSet) gather(document []byte, grow bool) error {
	for i := range s.cells {
		s.cells[i] = gathered{values: s.cells[i].values[:0]}
	}
	s.found, s.path, s.stray = s.found[:0], s.path[:0], ""
	s.gatherObject(document, grow, 0)
	for _, f := range s.found {
		s.cells[f.column].values = append(s.cells[f.column].values, f.value)
	}
	switch {
	case s.stray == "":
		return nil
	case grow:
		return fmt.Errorf("the field %q would take the table over the limit of %d columns", s.stray[1:], MaxColumns)
	}
	return fmt.Errorf("the field %q has no column, and the header is already written: list the columns, or use the mode replace without a checkpoint", s.stray[1:])
}

func (s *columnSet) gatherObject(object []byte, grow bool, depth int) {
	prefix := len(s.path)
	for key, value := range rawjson.Members(object) {
		s.path = append(s.path[:prefix], key...)
		s.gatherValue(value, grow, depth)
	}
}

func (s *columnSet) gatherValue(value []byte, grow bool, depth int) {
	at, known := s.at[string(s.path)]
	empty := isNull(value) || rawjson.IsEmptyObject(value)
	parent := (value[0] == '{' || value[0] == '[' || empty) && s.parents[string(s.path)] && !s.whole[string(s.path)]
	// A hollow column does not settle whether its field is an object.
	open := !known || grow && s.hollow[string(s.path)]
	length := len(s.path)

	placed := parent && empty
	switch {
	case value[0] == '{' && !empty && (parent || open && grow && depth < maxFieldDepth):
		s.path = append(s.path, '.')
		s.gatherObject(value, grow, depth+1)
		placed = true
	case value[0] == '[' && parent && holdsObjects(value):
		s.gatherArray(value, grow, depth+1)
		placed = true
	}
	s.path = s.path[:length]

	if !known && !placed && grow && len(s.names) < MaxColumns {
		at, known = len(s.names), true
		s.add(string(s.path))
		s.hollow[string(s.path)] = true
	}
	switch {
	case known && !isNull(value):
		if grow && open && !empty && !placed {
			delete(s.hollow, string(s.path))
		}
		s.found = append(s.found, foundValue{at, value})
	case !known && !placed && !empty:
		s.stray = "." + string(s.path) // the dot tells an empty name from none
	}
}

// gatherArray gives each column below an array of objects one array, with a place
// for every object, so that the row still tells which values belong together.
func (s *columnSet) gatherArray(array []byte, grow bool, depth int) {
	objects, start, length := slices.Collect(rawjson.Elements(array)), len(s.found), len(s.path)
	places := map[int][]gathered{} // by column
	for i, object := range objects {
		s.path = append(s.path[:length], '.')
		s.gatherObject(object, grow, depth)
		for _, f := range s.found[start:] {
			if places[f.column] == nil {
				places[f.column] = make([]gathered, len(objects))
			}
			places[f.column][i].values = append(places[f.column][i].values, f.value)
		}
		s.found = s.found[:start]
	}
	for column, cells := range places {
		list := []byte{'['}
		for _, c := range cells {
			list = append(append(list, c.json()...), ',')
		}
		list[len(list)-1] = ']'
		s.found = append(s.found, foundValue{column, list})
	}
}

func holdsObjects(array []byte) bool {
	for element := range rawjson.Elements(array) {
		if element[0] != '{' && !isNull(element) {
			return false
		}
	}
	return true
}

// rowEncoder spells cells so that the reader gives back the same values.
type rowEncoder struct {
	separator byte
	scratch   []byte
}

func (e *rowEncoder) appendHeader(dst []byte, names []string) []byte {
	for i, name := range names {
		if i > 0 {
			dst = append(dst, e.separator)
		}
		// Other separators in a name would make the reader doubt which one counts.
		dst = e.appendText(dst, []byte(name), strings.ContainsAny(name, separators))
	}
	return append(dst, '\n')
}

func (e *rowEncoder) appendRow(dst []byte, cells []gathered) []byte {
	start := len(dst)
	for i, c := range cells {
		if i > 0 {
			dst = append(dst, e.separator)
		}
		if len(c.values) == 0 {
			continue
		}
		if value := c.json(); value[0] == '"' {
			text := rawjson.Unquote(value)
			// In a table of one column, any separator could be taken for the table's.
			dst = e.appendText(dst, text, e.passesForValue(text) || len(cells) == 1 && bytes.ContainsAny(text, separators))
		} else {
			dst = e.appendCell(dst, value, len(cells) == 1 && bytes.ContainsAny(value, separators))
		}
	}
	if len(dst)-start < len(cells) { // or it would be a blank row
		dst = slices.Insert(dst, start, '"', '"')
	}
	return append(dst, '\n')
}

// passesForValue reports whether the reader would make something else of text without quotes.
func (e *rowEncoder) passesForValue(text []byte) bool {
	if len(text) == 0 || isISODate(text) || isFormula(text) {
		return false
	}
	for r := boolean; r < plainText; r++ {
		var fits bool
		if e.scratch, fits = r.convert(e.scratch[:0], text); fits {
			return true
		}
	}
	return false
}

func (e *rowEncoder) appendText(dst, text []byte, quote bool) []byte {
	if isFormula(text) {
		text = append([]byte{'\''}, text...)
	}
	return e.appendCell(dst, text, quote)
}

func (e *rowEncoder) appendCell(dst, text []byte, quote bool) []byte {
	if len(text) == 0 {
		return dst
	}
	quote = quote || text[0] == ' ' || text[len(text)-1] == ' '
	for i := 0; i < len(text) && !quote; i++ {
		// A spreadsheet set to semicolons or tabs would start a cell after one,
		// and run a formula there.
		c := text[i]
		quote = c == e.separator || c == '"' || c == ';' || c <= '\r'
	}
	if !quote {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for {
		before, after, found := bytes.Cut(text, []byte{'"'})
		if dst = append(dst, before...); !found {
			return append(dst, '"')
		}
		dst, text = append(dst, '"', '"'), after
	}
}
