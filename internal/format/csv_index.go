package format

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Index stands for the index that a table's rows go to as they are. It creates
// one that is missing with the properties that guess returns.
type Index = func(guess func() (json.RawMessage, error)) (WantsText, error)

// WantsText reports whether an index needs a field's cells as they are written.
// date is one of them in ISO 8601, or empty if they are no dates.
type WantsText = func(field, date string) bool

// fitToIndex suits the table that has just been opened to the Reader's Index.
func (r *Reader) fitToIndex() (err error) {
	if r.wantsText == nil {
		if r.wantsText, err = r.Index(r.LookAhead); err != nil {
			return err
		}
	}
	s := r.current
	t := s.table
	for i, field := range t.fieldNames() {
		c := &t.columns[i]
		if field != c.name {
			t.note(t.line, fmt.Sprintf("column %q becomes the field %q, since an index cannot hold that name", c.name, field))
			c.name = field
		}
		if c.field.declared && !c.holdsJSON && r.wantsText(field, c.isoDate()) {
			if c.reading = plainText; !r.guessed { // otherwise the doubt is why the index has text there
				c.doubt = ""
			}
		}
	}
	s.decodeRows()
	return nil
}

func (c *column) isoDate() string {
	order := dayFirst
	if c.reading == monthFirst {
		order = monthFirst
	}
	date, _ := appendDate(nil, []byte(c.longestDate), order)
	return strings.Trim(string(date), `"`)
}

var punctuation = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|\s)\.+|\.+(\s|$)`) })

// fieldNames returns each column's name in an index. A server takes every dot
// for a level, so it mangles "No." and refuses "price.1" beside "price".
func (t *table) fieldNames() []string {
	taken, values := map[string]bool{}, map[string]bool{}
	for _, c := range t.columns {
		values[c.name] = c.reading != structured
	}
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		keys := strings.Split(c.name, ".")
		mangled := strings.TrimSpace(c.name) == "" || len(keys) > 1 && slices.ContainsFunc(keys, isPunctuated)
		if len(keys) > maxFieldDepth || !mangled && !isReserved(keys[0]) && !liesBelow(keys, values) {
			names[i], taken[keys[0]] = c.name, true
		}
	}
	for i, c := range t.columns {
		if names[i] != "" {
			continue
		}
		name := strings.ReplaceAll(strings.TrimSpace(punctuation().ReplaceAllString(c.name, "$1$2")), ".", "_")
		for name == "" || taken[name] || isReserved(name) {
			name += "_"
		}
		names[i], taken[name] = name, true
	}
	return names
}

// isReserved leaves out _type, which only old servers keep for themselves.
func isReserved(name string) bool { return name != "_type" && slices.Contains(metadataFields, name) }

// Table is the header of one CSV file.
type Table struct {
	Name string
	// Columns includes those that are metadata. Fields is what an index calls each.
	Columns, Fields []string
}

// Tables comes before Next, and describes those of the files that are tables with a header.
func (r *Reader) Tables() (tables []Table, err error) {
	if r.format != Auto && r.format != CSV {
		return nil, nil
	}
	for _, f := range r.files {
		s, err := r.open(f, nil)
		if err != nil {
			return nil, err
		}
		if t := s.table; t != nil && t.names != nil {
			found := Table{f.name(), slices.Clone(t.names), slices.Clone(t.names)}
			for i, field := range t.fieldNames() {
				c := t.columns[i]
				found.Columns[c.at], found.Fields[c.at] = c.name, field
			}
			tables = append(tables, found)
		}
		r.putBack(s)
	}
	return tables, nil
}
