package format

import (
	"fmt"
	"slices"
	"strings"
)

// slot is a column's place in the document.
type slot struct {
	column *column
	before []byte // the JSON between the previous value and this one
}

// tableDecoder makes a document of each row.
type tableDecoder struct {
	table    *table
	scanner  rowScanner
	metadata metadataColumns
	slots    []slot
	closing  []byte
	// block is the memory that the next documents go into.
	block     []byte
	blockSize int
}

func newTableDecoder(w *window, t *table) *tableDecoder {
	d := &tableDecoder{table: t, metadata: t.metadataColumns(), scanner: rowScanner{w: w, separator: t.separator}}
	d.closing = d.layOut(nil, nest(t.columns))
	return d
}

// branch is a column, or an object that holds the columns with its prefix.
type branch struct {
	key      string
	column   *column
	children []*branch
}

// nest makes objects of dotted names, as the server would. A name stays whole
// where that is impossible or where the dot is punctuation, as in "No. 5".
func nest(columns []column) *branch {
	taken := map[string]bool{}
	for _, c := range columns {
		taken[c.name] = true
	}
	root := &branch{}
	objects := map[string]*branch{}
	for i := range columns {
		c := &columns[i]
		keys := strings.Split(c.name, ".")
		if len(keys) > maxFieldDepth || slices.ContainsFunc(keys, isPunctuated) || liesBelow(keys, taken) {
			keys = []string{c.name}
		}
		parent := root
		for n, key := range keys[:len(keys)-1] {
			path := strings.Join(keys[:n+1], ".")
			if objects[path] == nil {
				objects[path] = &branch{key: key}
				parent.children = append(parent.children, objects[path])
			}
			parent = objects[path]
		}
		parent.children = append(parent.children, &branch{key: keys[len(keys)-1], column: c})
	}
	return root
}

func isPunctuated(key string) bool { return key == "" || key != strings.TrimSpace(key) }

// liesBelow reports whether a path leads through one of the names.
func liesBelow(keys []string, names map[string]bool) bool {
	for n := 1; n < len(keys); n++ {
		if names[strings.Join(keys[:n], ".")] {
			return true
		}
	}
	return false
}

// layOut adds the slots of an object. pending is the JSON since the last slot.
func (d *tableDecoder) layOut(pending []byte, object *branch) []byte {
	pending = append(pending, '{')
	for i, child := range object.children {
		if i > 0 {
			pending = append(pending, ',')
		}
		if pending = append(appendString(pending, child.key), ':'); child.column == nil {
			pending = d.layOut(pending, child)
			continue
		}
		d.slots, pending = append(d.slots, slot{child.column, pending}), nil
	}
	return append(pending, '}')
}

func (d *tableDecoder) next() (Record, error) {
	r, err := d.table.nextRow(&d.scanner)
	if err != nil {
		return Record{}, err
	}
	if cap(d.block) <= d.blockSize/16 {
		d.blockSize = nextBlockSize(d.blockSize)
		d.block = make([]byte, 0, d.blockSize)
	}
	for _, a := range d.table.asides {
		if a.line == r.line {
			r.err = a.cause
		}
	}
	body := d.block
	if r.err == nil {
		body, r.err = d.appendRow(body, r.cells)
	}
	if r.err != nil {
		return Record{Body: r.text, Err: lineError(d.table.file, r.line, r.err)}, nil
	}
	d.block = body[len(body):]
	return Record{Body: slices.Clip(body), Meta: d.metadata.read(r.cells)}, nil
}

func (d *tableDecoder) appendRow(dst []byte, cells []cell) ([]byte, error) {
	for _, at := range d.table.unused {
		if at < len(cells) && len(cells[at].text) > 0 {
			return dst, fmt.Errorf("%.60q stands in column %d, which has no name and was empty when the load began", cells[at].text, at+1)
		}
	}
	for _, s := range d.slots {
		dst = append(dst, s.before...)
		c := s.column
		if c.at >= len(cells) || len(cells[c.at].text) == 0 {
			dst = append(dst, "null"...)
			continue
		}
		var fits bool
		if dst, fits = c.reading.convert(dst, cells[c.at].text); !fits {
			return dst, fmt.Errorf("%.60q does not fit the column %q, whose type was decided before this row was written", cells[c.at].text, c.name)
		}
	}
	return append(dst, d.closing...), nil
}
