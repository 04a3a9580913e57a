package format

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
)

// trialCells is how long a reading that has failed is still tried, to learn
// whether it was the cell that was odd.
const trialCells = 100

// table is what a first pass has learnt about a CSV file.
type table struct {
	header
	columns []column
	// unused are the places of the columns that an earlier run found empty and without a name.
	unused []int
	// lifted are the places of the columns that are metadata.
	lifted      []int
	liftedNames string
}

// column is a column that has a name or values.
type column struct {
	name    string
	at      int // its place in a row
	reading reading
	field   field // what its values are in JSON
}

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
	// For numbers: the first cell with either mark.
	point, comma sighting
	// twoDates is the first cell that is another day under the other order.
	twoDates sighting
}

type trial struct {
	fits   int
	misfit sighting
	field  field
}

func (e *evidence) allFit(r reading) bool { return e.trials[r].misfit.line == 0 }

// surveyTable reads a whole table to decide the type of each column.
func surveyTable(w *window) (*table, error) {
	h, err := readHeader(w)
	if err != nil {
		return nil, err
	}
	s := survey{table: &table{header: h}, w: w, columns: make([]evidence, len(h.names))}
	metadata := make([]bool, len(h.names))
	for i := range metadata {
		metadata[i] = h.isMetadata(i)
	}
	for cells := range h.filledCells(w, metadata) {
		for _, c := range cells {
			s.weigh(&s.columns[c.column], c.cell, c.line)
		}
	}
	s.decide()
	s.liftMetadata()
	return s.table, nil
}

type placedCell struct {
	cell
	column, line int
}

// filledCells splits the rows on a second core, as the load waits for the survey.
func (h header) filledCells(w *window, skipped []bool) <-chan []placedCell {
	const chunkCells, chunkBytes = 2048, 1 << 20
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

type survey struct {
	*table
	w       *window
	columns []evidence
	fields  fieldCount
	// bareCells says that some value has no quotes.
	bareCells bool
	converted [plainText][]byte
}

func (s *survey) weigh(e *evidence, c cell, line int) {
	e.filled++
	if s.bareCells = s.bareCells || !c.quoted; c.text[0] == '[' {
		e.lists++
	} else if c.quoted && bytes.IndexByte(c.text, s.separator) < 0 {
		e.quoted++
	}
	for r := range plainText {
		t := &e.trials[r]
		if t.misfit.line != 0 && e.filled > trialCells {
			continue
		}
		var fits bool
		if s.converted[r], fits = r.convert(s.converted[r][:0], c.text); !fits {
			t.misfit.noteFirst(line, c.text)
			continue
		}
		t.fits++
		t.field.observe(s.converted[r], &s.fields, 0)
	}
	if (e.allFit(pointNumber) || e.allFit(commaNumber)) && c.text[0] != '[' {
		if e.point.line == 0 && bytes.IndexByte(c.text, '.') >= 0 {
			e.point.noteFirst(line, c.text)
		}
		if e.comma.line == 0 && bytes.IndexByte(c.text, ',') >= 0 {
			e.comma.noteFirst(line, c.text)
		}
	}
	if e.allFit(dayFirst) && e.allFit(monthFirst) && !bytes.Equal(s.converted[dayFirst], s.converted[monthFirst]) {
		e.twoDates.noteFirst(line, c.text)
	}
}

// proofs says for which readings some column leaves no doubt. One program
// saved the whole file, so they speak for the other columns too.
type proofs [plainText]bool

// only returns the one of two readings that is proven, or else plainText.
func (p *proofs) only(a, b reading) reading {
	switch {
	case p[a] == p[b]:
		return plainText
	case p[a]:
		return a
	}
	return b
}

func (s *survey) decide() {
	var proven proofs
	for i := range s.columns {
		e := &s.columns[i]
		point, comma := e.allFit(pointNumber), e.allFit(commaNumber)
		proven[pointNumber] = proven[pointNumber] || point && !comma && e.point.line != 0
		// Between commas, a quoted 1,2 is as likely a list.
		proven[commaNumber] = proven[commaNumber] || comma && !point && e.comma.line != 0 && (s.separator != ',' || e.point.line != 0)
		proven[dayFirst] = proven[dayFirst] || e.allFit(dayFirst) && !e.allFit(monthFirst)
		proven[monthFirst] = proven[monthFirst] || e.allFit(monthFirst) && !e.allFit(dayFirst)
	}
	for i, name := range s.names {
		e := &s.columns[i]
		if name == "" && e.filled == 0 {
			continue
		}
		if name == "" {
			name = s.placeholder(i)
		}
		c := column{name: name, at: i, reading: s.choose(name, e, &proven)}
		if c.reading != plainText {
			c.field = e.trials[c.reading].field
		} else if e.filled > 0 {
			c.field.kinds = kindText
		}
		s.table.columns = append(s.table.columns, c)
	}
}

// choose falls back on text, which changes no value, and says why where the
// user may have expected more.
func (s *survey) choose(name string, e *evidence, proven *proofs) reading {
	asText := func(cause sighting, why string) reading {
		s.note(s.w, cause.line, fmt.Sprintf("column %q is kept as text, because %q %s", name, cause.text, why))
		return plainText
	}
	switch {
	case e.filled == 0:
		return plainText
	case e.allFit(structured):
		return structured
	case s.bare && s.bareCells && e.quoted+e.lists == e.filled:
		return plainText // the file quotes only what it means as text
	case e.allFit(boolean):
		return boolean

	case e.allFit(pointNumber) || e.allFit(commaNumber):
		if r := s.chooseNumber(e, proven); r != plainText {
			return r
		}
		cause := e.comma
		if cause.line == 0 {
			cause = e.point
		}
		return asText(cause, "is ambiguous: its mark may stand for decimals, thousands or a list; write numbers as 1234.50")

	case e.allFit(dayFirst) && e.allFit(monthFirst) && e.twoDates.line != 0:
		if r := proven.only(dayFirst, monthFirst); r != plainText {
			return r
		}
		return asText(e.twoDates, "is ambiguous: the day or the month may come first; write dates as 2024-01-31")
	case e.allFit(dayFirst):
		return dayFirst
	case e.allFit(monthFirst):
		return monthFirst
	}

	first := e.trials[pointNumber].misfit
	if amount := strings.TrimFunc(first.text, isUnit); amount != strings.TrimSpace(first.text) && isValue(cell{text: []byte(amount)}) {
		return asText(first, "has a unit beside its number")
	}
	likeliest := pointNumber
	for r := commaNumber; r < plainText; r++ {
		if e.trials[r].fits > e.trials[likeliest].fits {
			likeliest = r
		}
	}
	t := &e.trials[likeliest]
	if _, rest := cutDigits([]byte(t.misfit.text)); len(rest) == 0 || 2*t.fits <= min(e.filled, trialCells) {
		return plainText // codes such as 00501, or ordinary text
	}
	if likeliest == dayFirst || likeliest == monthFirst {
		return asText(t.misfit, "is not a date like the other cells")
	}
	return asText(t.misfit, "is not a number like the other cells")
}

func isUnit(r rune) bool { return r == '%' || unicode.Is(unicode.Sc, r) || r == '\u00a0' || r == ' ' }

// chooseNumber settles what points and commas mean, or returns plainText.
func (s *survey) chooseNumber(e *evidence, proven *proofs) reading {
	hasPoint, hasComma := e.point.line != 0, e.comma.line != 0
	switch {
	case !hasPoint && !hasComma:
		return pointNumber
	case !e.allFit(commaNumber) && proven[pointNumber]:
		return pointNumber
	case !e.allFit(pointNumber) && proven[commaNumber]:
		return commaNumber
	case !e.allFit(commaNumber) || !e.allFit(pointNumber):
		return plainText
	}
	// Every mark is followed by three digits.
	if r := proven.only(pointNumber, commaNumber); r != plainText {
		return r
	}
	// Spreadsheets separate with semicolons where the comma is the decimal mark.
	switch semicolons := s.separator == ';'; {
	case semicolons && !hasPoint:
		return commaNumber
	case !semicolons && !hasComma:
		return pointNumber
	}
	return plainText
}
