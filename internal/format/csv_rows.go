package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// separators are those that a table may use, in the order that settles a tie.
const separators = "\t;,|"

type cell struct {
	// text has no quotes, or, if it had none, no spaces around it.
	text   []byte
	quoted bool
}

// row is one record of a table.
type row struct {
	cells []cell // valid until the next row is read
	text  []byte // as it stands in the file
	line  int
	err   error // why the cells cannot be trusted
}

func (r *row) filled() (count int) {
	for _, c := range r.cells {
		if len(c.text) > 0 {
			count++
		}
	}
	return count
}

func (r *row) hasValue() bool {
	return slices.ContainsFunc(r.cells, func(c cell) bool { return isValue(c.text) })
}

// blank reports whether the row is mere spacing. A row that starts with the
// only quoted cell is how a writer keeps a record that has no values.
func (r *row) blank() bool {
	for _, c := range r.cells {
		if len(c.text) > 0 {
			return false
		}
	}
	marked := r.cells[0].quoted && (len(r.cells) == 1 || !r.cells[1].quoted)
	return r.err == nil && !marked
}

// rowScanner cuts text into rows. encoding/csv does not say which cells were
// quoted, keep a row's bytes, or take a lone CR for the end of a line.
type rowScanner struct {
	w         *window
	separator byte
	cells     []cell
	// start is the offset of the last row, whole or not.
	start int64
	// unended says that the text ends with the last row, and no line break.
	unended bool
}

var (
	errOpenQuote      = errors.New("a quote is never closed")
	errAfterQuote     = errors.New("text follows a closing quote: a quote inside a quoted cell must be doubled")
	errTooManyColumns = fmt.Errorf("the row is over the limit of %d columns", MaxColumns)
)

// next returns the next row, blank or not, and io.EOF after the last.
func (s *rowScanner) next() (row, error) {
	w := s.w
	for s.start = w.offset(); ; {
		atEnd := errors.Is(w.err, io.EOF)
		if len(w.data) == 0 && atEnd {
			return row{}, io.EOF
		}
		end, whole, err := s.split(w.data, atEnd)
		// A CR at the end of the window may be half of a CRLF.
		if whole && (atEnd || end+1 < len(w.data) || w.data[end] == '\n') {
			r := row{cells: s.cells, line: w.line, err: err}
			r.text = w.take(end)
			s.unended = len(w.data) == 0
			s.takeLineBreak()
			return r, nil
		}
		switch {
		case atEnd:
			return row{}, w.errorAt(0, errOpenQuote)
		case w.err != nil:
			return row{}, w.err
		}
		// Doubling keeps the rescans of a long row linear. A failure shows in w.err.
		_, _ = w.has(max(len(w.data), min(2*len(w.data), w.limit)))
	}
}

func (s *rowScanner) takeLineBreak() {
	w := s.w
	if bytes.HasPrefix(w.data, []byte("\r\n")) {
		w.data = w.data[1:]
	}
	if len(w.data) > 0 {
		w.data, w.line = w.data[1:], w.line+1
	}
}

// split fills s.cells from the first row of data, and returns where the row
// ends. whole is false if data ends first.
func (s *rowScanner) split(data []byte, atEnd bool) (end int, whole bool, err error) {
	s.cells = s.cells[:0]
	separator := s.separator
	for i := 0; ; i++ {
		for i < len(data) && data[i] == ' ' {
			i++
		}
		var c cell
		if i < len(data) && data[i] == '"' {
			if c, i, whole = quotedCell(data, i); !whole {
				return 0, false, nil
			}
			if i < len(data) && data[i] != separator && data[i] != '\n' && data[i] != '\r' {
				// The quote may have been a stray one that ran on into later rows.
				s.cells = append(s.cells, c)
				if end = bytes.IndexAny(data, "\r\n"); end < 0 {
					return len(data), atEnd, errAfterQuote
				}
				return end, true, errAfterQuote
			}
		} else {
			start := i
			for i < len(data) && data[i] != separator && (data[i] > '\r' || data[i] != '\n' && data[i] != '\r') {
				i++
			}
			stop := i
			for stop > start && data[stop-1] == ' ' {
				stop--
			}
			c.text = data[start:stop]
		}
		if len(s.cells) < MaxColumns {
			s.cells = append(s.cells, c)
		} else {
			err = errTooManyColumns
		}
		if i == len(data) {
			return i, atEnd, err
		}
		if data[i] != separator {
			return i, true, err
		}
	}
}

// quotedCell reads the cell that opens at data[start], and the spaces after it.
func quotedCell(data []byte, start int) (c cell, end int, closed bool) {
	doubled := false
	for end = start + 1; ; end++ {
		n := bytes.IndexByte(data[end:], '"')
		if n < 0 {
			return c, 0, false
		}
		if end += n + 1; end == len(data) || data[end] != '"' {
			break
		}
		doubled = true
	}
	c = cell{text: data[start+1 : end-1], quoted: true}
	if doubled {
		c.text = bytes.ReplaceAll(c.text, []byte(`""`), []byte(`"`))
	}
	for end < len(data) && data[end] == ' ' {
		end++
	}
	return c, end, true
}
