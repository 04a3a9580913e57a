package format

import (
	"bytes"
)

// trialCells is how long a reading that has failed twice is still tried, to
// learn whether it was those cells that were odd.
const trialCells = 100

// sighting is a cell to point the user to. Its line is zero if there is none.
type sighting struct {
	line int
	text string
}

func (s *sighting) noteFirst(line int, text []byte) {
	if s.line == 0 {
		*s = sighting{line, string(text[:min(len(text), 60)])}
	}
}

// evidence is what one column's cells say for each reading.
type evidence struct {
	filled int
	quoted int // single values in quotes that nothing in them called for
	lists  int // cells that may be JSON arrays
	trials [plainText]trial

	// For numbers: the first cell with either mark, and whether any such cell is surely one number.
	point, comma sighting
	quantity     bool

	// For dates: the first cell that is another day under the other order, and the longest.
	twoDates    sighting
	longestDate string
}

type trial struct {
	fits       int
	misfit     sighting // the first
	lastMisfit int      // its line
	field      field
}

func (e *evidence) allFit(r reading) bool { return e.trials[r].misfit.line == 0 }

// survey is the first pass over a table.
type survey struct {
	*table
	evidence []evidence // for each name of the header
	fields   fieldCount
	// bareCells says that some value has no quotes.
	bareCells bool
	// top is the cells of the first row, and bottom the first cell of the last.
	top       []placedCell
	bottom    placedCell
	converted [plainText][]byte
}

// surveyTable reads a whole table to decide the type of each column.
func surveyTable(w *window) (*table, error) {
	h, err := readHeader(w)
	if err != nil {
		return nil, err
	}
	s := survey{table: &table{header: h}, evidence: make([]evidence, len(h.names))}
	for cells := range h.filledCells(w) {
		for _, c := range cells {
			if len(s.top) == 0 || c.line == s.top[0].line {
				s.top = append(s.top, c)
			}
			if c.line != s.bottom.line {
				s.bottom = c
			}
			s.weigh(&s.evidence[c.column], c.cell, c.line)
		}
	}
	s.setMarginsAside()
	s.decide()
	return s.table, nil
}

type placedCell struct {
	cell
	column, line int
}

// filledCells splits the rows on a second core, as the load waits for the survey.
func (h header) filledCells(w *window) <-chan []placedCell {
	const chunkCells, chunkBytes = 2048, 1 << 20
	skipped := make([]bool, len(h.names))
	for i := range skipped {
		skipped[i] = h.isMetadata(i)
	}
	chunks := make(chan []placedCell, 1)
	go func() {
		defer close(chunks)
		// One is being filled, one waits, and one is being weighed.
		var buffers [3][]placedCell
		scanner := &rowScanner{w: w, separator: h.separator}
		for turn, sentUpTo := 0, int64(0); ; {
			r, err := h.nextRow(scanner)
			chunk := &buffers[turn%len(buffers)]
			if err != nil { // the second pass delivers the rows before a failure, and then reports it
				chunks <- *chunk
				return
			}
			for i, c := range r.cells {
				if r.err == nil && len(c.text) > 0 && !skipped[i] {
					*chunk = append(*chunk, placedCell{c, i, r.line})
				}
			}
			if len(*chunk) >= chunkCells || w.offset()-sentUpTo >= chunkBytes {
				chunks <- *chunk
				*chunk, turn, sentUpTo = (*chunk)[:0], turn+1, w.offset()
			}
		}
	}()
	return chunks
}

func (s *survey) weigh(e *evidence, c cell, line int) {
	e.filled++
	s.bareCells = s.bareCells || !c.quoted
	if c.text[0] == '[' {
		e.lists++
	} else if c.quoted && bytes.IndexByte(c.text, s.separator) < 0 {
		e.quoted++
	}
	var fits [plainText]bool
	for r := range plainText {
		t := &e.trials[r]
		if e.filled > trialCells && e.filled-t.fits > 2 {
			continue
		}
		if s.converted[r], fits[r] = r.convert(s.converted[r][:0], c.text); !fits[r] {
			t.misfit.noteFirst(line, c.text)
			t.lastMisfit = line
			continue
		}
		t.fits++
		t.field.observe(s.converted[r], &s.fields, 0)
	}
	switch {
	case c.text[0] == '[':
	case fits[pointNumber] || fits[commaNumber]:
		if e.point.line == 0 && bytes.IndexByte(c.text, '.') >= 0 {
			e.point.noteFirst(line, c.text)
		}
		if e.comma.line == 0 && bytes.IndexByte(c.text, ',') >= 0 {
			e.comma.noteFirst(line, c.text)
		}
		e.quantity = e.quantity || (e.point.line != 0 || e.comma.line != 0) && isQuantity(c.text)
	case fits[dayFirst] || fits[monthFirst]:
		if fits[dayFirst] && fits[monthFirst] && !bytes.Equal(s.converted[dayFirst], s.converted[monthFirst]) {
			e.twoDates.noteFirst(line, c.text)
		}
		if len(c.text) > len(e.longestDate) {
			e.longestDate = string(c.text)
		}
	}
}
