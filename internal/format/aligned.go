package format

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/esferry/esferry/internal/rawjson"
)

const (
	// Columns are fitted to this much of a table at a time. They only ever widen.
	alignedRows  = 1000
	alignedBytes = 4 << 20
	// widestPadding keeps one long text from stretching every other row.
	widestPadding = 100
)

// Aligned writes a table for people to read.
type Aligned struct {
	out     io.Writer
	columns *columnSet
	header  []string // as last written
	widths  []int

	documents [][]byte
	bytes     int
}

// NewAligned starts a table with these columns, which are dotted paths. A field outside them gets one too.
func NewAligned(out io.Writer, columns []string) *Aligned {
	a := &Aligned{out: out, columns: newColumnSet()}
	a.columns.announce(columns)
	return a
}

// Add takes a JSON object as a row.
func (a *Aligned) Add(document []byte) error {
	if err := a.columns.gather(document, true); err != nil {
		return err
	}
	a.documents, a.bytes = append(a.documents, slices.Clone(document)), a.bytes+len(document)
	if len(a.documents) < alignedRows && a.bytes < alignedBytes {
		return nil
	}
	return a.Flush()
}

// Flush writes the rows so far.
func (a *Aligned) Flush() error {
	columns := a.columns.settled()
	rows := make([][]string, len(a.documents))
	for i, document := range a.documents {
		if err := columns.gather(document, false); err != nil {
			return err
		}
		for _, cell := range columns.cells {
			rows[i] = append(rows[i], cell.display())
		}
	}
	a.documents, a.bytes = nil, 0
	return a.write(columns.names, rows)
}

// WriteAligned writes a whole table of text.
func WriteAligned(out io.Writer, header []string, rows [][]string) error {
	return (&Aligned{out: out}).write(header, rows)
}

func (a *Aligned) write(header []string, rows [][]string) error {
	headed := slices.Equal(header, a.header)
	if !headed {
		a.header, a.widths = header, make([]int, len(header))
		rows = slices.Insert(rows, 0, slices.Clone(header))
	}
	for _, row := range rows {
		for i := range row {
			row[i] = harmless(row[i])
			a.widths[i] = max(a.widths[i], min(uniseg.StringWidth(row[i]), widestPadding))
		}
	}
	if !headed {
		var rule []string
		for _, width := range a.widths {
			rule = append(rule, strings.Repeat("-", width))
		}
		rows = slices.Insert(rows, 1, rule)
	}
	var text bytes.Buffer
	for _, row := range rows {
		padding := 0
		for i, cell := range row {
			if cell != "" {
				text.WriteString(strings.Repeat(" ", padding) + cell)
				padding = 0
			}
			padding += max(a.widths[i]-uniseg.StringWidth(cell), 0) + 2
		}
		text.WriteByte('\n')
	}
	_, err := text.WriteTo(a.out)
	return err
}

func (c gathered) display() string {
	if len(c.values) == 0 {
		return "NULL"
	}
	value := c.json()
	if value[0] == '"' {
		value = rawjson.Unquote(value)
	}
	return string(value)
}

// harmless spells out the characters that a terminal would obey.
func harmless(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
