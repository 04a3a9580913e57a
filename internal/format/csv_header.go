package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"
)

const (
	// sampleRows is how many rows show the separator and the header.
	sampleRows = 200
	// maxTitleRows is the most that is looked for above the header.
	maxTitleRows = 30
)

// header is the top of a table.
type header struct {
	file      string // its name in messages
	separator byte
	names     []string // "" where a column has none
	line      int
	// bare says that the header does not quote every name, so that quotes further
	// down may mean something.
	bare  bool
	notes []string
}

// readHeader finds the separator and the header. It leaves the rows, the
// header's included, in the window.
func readHeader(w *window) (header, error) {
	_, _ = w.has(blockSize - 1) // a failure is met again when the rows are read
	h := header{file: w.name, separator: ','}
	candidates := separators
	declared := declaredSeparator(w.data)
	if declared != 0 {
		h.separator, candidates = declared, string(declared)
	}
	var best shape
	for _, separator := range []byte(candidates) {
		if s := shapeOf(sampleOf(w, separator, declared != 0)); cmp.Or(cmp.Compare(s.share, best.share), s.width-best.width) > 0 {
			h.separator, best = separator, s
		}
	}
	rows := sampleOf(w, h.separator, declared != 0)
	first := slices.IndexFunc(rows, func(r row) bool { return !r.blank() })
	if first < 0 {
		return h, explainNone(w, h.separator)
	}
	at := first + titleRows(rows[first:], best.width)
	if at > first {
		if declared == 0 && h.separator != '\t' && mayBeOneColumn(rows[first:at], rows[at:], h.separator) {
			return h, lineError(h.file, rows[at].line, fmt.Errorf("this may be the header below a title, or a cell with %q in it below the header of one column: "+
				"put a blank line below the title, or quotes around such cells", h.separator))
		}
		h.note(rows[at].line, "this is taken for the header, and what stands above it for a title")
	}
	return h, h.take(rows[at])
}

// declaredSeparator reads the line "sep=;" with which a file may instruct Excel.
func declaredSeparator(text []byte) byte {
	if len(text) > 5 && bytes.EqualFold(text[:4], []byte("sep=")) && (text[5] == '\r' || text[5] == '\n') {
		return text[4]
	}
	return 0
}

// sampleOf returns the first rows that the window holds.
func sampleOf(w *window, separator byte, skipFirst bool) []row {
	end := w.err
	if end == nil {
		end = errWouldWait
	}
	scanner := rowScanner{w: &window{data: w.data, line: w.line, err: end}, separator: separator}
	var rows []row
	for len(rows) < sampleRows {
		r, err := scanner.next()
		if err != nil {
			break
		}
		if r.cells = slices.Clone(r.cells); !skipFirst || r.line > 1 {
			rows = append(rows, r)
		}
	}
	return rows
}

// shape is the commonest number of cells, above one, and the share of the rows
// that have it. A count would favour the wrong separator, under which each line
// of a quoted cell is a row.
type shape struct {
	width int
	share float64
}

// shapeOf is zero where the separator seems to be mere text.
func shapeOf(sample []row) shape {
	counts := map[int]int{}
	commonest, filled, firstSplits := 0, 0, false
	for _, r := range sample {
		if r.blank() {
			continue
		}
		width := len(r.cells)
		if filled++; width == 1 || errors.Is(r.err, errAfterQuote) {
			continue
		}
		firstSplits = firstSplits || filled == 1
		if counts[width]++; counts[width] > counts[commonest] {
			commonest = width
		}
	}
	if commonest == 0 || !firstSplits && 2*counts[commonest] < filled {
		return shape{}
	}
	return shape{commonest, float64(counts[commonest]) / float64(filled)}
}

// titleRows counts the rows above the header. They are sparse beside the table's.
func titleRows(rows []row, width int) int {
	fullest := 0
	for _, r := range rows {
		if len(r.cells) == width {
			fullest = max(fullest, r.filled())
		}
	}
	top := rows[:min(len(rows), maxTitleRows)]
	gap := slices.IndexFunc(top, func(r row) bool { return r.blank() })
	for at, r := range top {
		filled := r.filled()
		// pandas leaves the first name out.
		unnamedFirst := len(r.cells) == width && len(r.cells[0].text) == 0 && filled == width-1
		sparse := 2*filled <= fullest && !unnamedFirst
		detail := at < gap && filled <= 2 && filled < fullest
		if r.blank() || sparse || detail {
			continue
		}
		// Values are data under a header that is too short, and not a header,
		// unless they are set apart as the years of a report would be.
		setApart := at > 0 && rows[at-1].filled() <= 1 && !isValue(r.cells[0].text)
		if r.hasValue() && !setApart {
			return 0
		}
		return at
	}
	return 0
}

// mayBeOneColumn reports whether nothing shows that the rows of a table are more
// than cells with a separator in them, such as Smith, John, under the title as their name.
func mayBeOneColumn(title, rows []row, separator byte) bool {
	remark := title[0].text[0] == '#' || bytes.Contains(title[0].text, []byte(": "))
	if remark || slices.ContainsFunc(title, func(r row) bool { return len(r.cells) > 1 || r.blank() }) {
		return false
	}
	names := rows[0].cells
	// Prose has a space after its commas, and a header has none.
	if separator != '|' && !bytes.Contains(rows[0].text, []byte{separator, ' '}) && !slices.ContainsFunc(rows, func(r row) bool { return !r.blank() && len(r.cells) != len(names) }) {
		return false
	}
	values := make([]int, len(names))
	for _, r := range rows {
		for i, c := range r.cells[:min(len(r.cells), len(names))] {
			if c.quoted && len(r.cells) > 1 {
				return false
			}
			if isValue(c.text) && !isValue(names[i].text) {
				values[i]++
			}
		}
	}
	return 2*slices.Max(values) < len(rows) // or else a name stands above values
}

// explainNone says why a sample has no row, unless the text is simply blank.
func explainNone(w *window, separator byte) error {
	scanner := rowScanner{w: w, separator: separator}
	for {
		r, err := scanner.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !r.blank():
			return lineError(w.name, r.line, cmp.Or(r.err, errors.New("no header ends within the limit of 1 MiB")))
		}
	}
}

func (h *header) take(r row) error {
	h.line = r.line
	if r.err == nil && !utf8.Valid(r.text) {
		r.err = errNotUTF8
	}
	if r.err != nil {
		return lineError(h.file, r.line, r.err)
	}
	seen := map[string]int{}
	for i, c := range r.cells {
		name := string(unguard(c.text))
		if earlier, twice := seen[name]; twice && name != "" {
			return lineError(h.file, r.line, fmt.Errorf("duplicate header %q, in columns %d and %d: rename one", name, earlier+1, i+1))
		}
		seen[name] = i
		h.names = append(h.names, name)
		h.bare = h.bare || !c.quoted && name != ""
	}
	if r.hasValue() {
		h.note(r.line, "this is taken for the header, though it holds numbers or dates: if it is data, add a header above it")
	}
	return nil
}

func (h *header) remark(line int, text string) string {
	return lineError(h.file, line, errors.New(text)).Error()
}

func (h *header) note(line int, text string) { h.notes = append(h.notes, h.remark(line, text)) }

// nameOf makes up a name for a column that has none.
func (h *header) nameOf(column int) string {
	if h.names[column] != "" {
		return h.names[column]
	}
	name := "column_" + strconv.Itoa(column+1)
	for slices.Contains(h.names, name) {
		name += "_"
	}
	return name
}

// nextRow returns the next row of data. If that does not fit the header, its err says so.
func (h *header) nextRow(scanner *rowScanner) (row, error) {
	for {
		r, err := scanner.next()
		if err != nil {
			return r, err
		}
		if r.line <= h.line || r.blank() {
			continue
		}
		if r.err == nil && len(r.cells) != len(h.names) && !h.differsInPadding(r) {
			r.err = fmt.Errorf("ragged row: the number of cells is %d, and the header's is %d", len(r.cells), len(h.names))
		}
		if r.err == nil && !utf8.Valid(r.text) {
			r.err = errNotUTF8
		}
		return r, nil
	}
}

// differsInPadding reports whether the row or the header merely ends in more
// separators than the other.
func (h *header) differsInPadding(r row) bool {
	common := min(len(r.cells), len(h.names))
	return !slices.ContainsFunc(r.cells[common:], func(c cell) bool { return len(c.text) > 0 }) &&
		!slices.ContainsFunc(h.names[common:], func(name string) bool { return name != "" })
}
