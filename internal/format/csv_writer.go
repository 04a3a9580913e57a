package format

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// tableWriter writes CSV. A header must come first and cover every field, so
// where nothing need be seen before the end, the documents wait in a spool
// until all their fields are known.
type tableWriter struct {
	out       *target
	encoder   rowEncoder
	columns   *columnSet
	announced func() []string
	// chosen says that the user listed the columns, and wants no other field.
	chosen  bool
	started bool
	headed  bool // the header is in the file
	spool   *spool
	lines   []byte
}

func newTableWriter(out *target, config WriterConfig) (*tableWriter, error) {
	t := &tableWriter{out: out, columns: newColumnSet(), announced: config.Announced, chosen: len(config.Columns) > 0}
	if t.encoder.separator = ','; extension(config.Path) == ".tsv" {
		t.encoder.separator = '\t'
	}
	if t.columns.add(config.Columns...); len(t.columns.names) < len(config.Columns) {
		return nil, errors.New("the columns name a field twice")
	}
	if out.size > 0 {
		return t, t.adoptHeader()
	}
	return t, nil
}

// adoptHeader goes on with the columns of the file that is appended to.
func (t *tableWriter) adoptHeader() error {
	f, err := os.Open(t.out.path)
	if err != nil {
		return cannot("read", t.out.name, err)
	}
	defer f.Close()
	w, err := newWindow(t.out.name, io.NewSectionReader(f, 0, t.out.size))
	if err != nil {
		return err
	}
	h, err := readHeader(w)
	if err != nil || h.names == nil {
		return err
	}
	for i := range h.names {
		h.names[i] = h.nameOf(i)
	}
	if t.chosen && !slices.Equal(h.names, t.columns.names) {
		return fmt.Errorf("cannot append to %s: its columns are %q, not %q", t.out.name, h.names, t.columns.names)
	}
	t.columns.add(h.names...)
	t.encoder.separator, t.headed = h.separator, true
	return nil
}

// start runs when the input has had its chance to announce columns.
func (t *tableWriter) start() (err error) {
	if t.started || t.chosen || t.headed {
		return nil
	}
	if t.started = true; t.announced != nil {
		t.columns.announce(t.announced())
	}
	switch {
	case t.out.mode != Replace:
	case !t.out.stream:
		t.spool, err = newSpool(filepath.Dir(t.out.path))
	case len(t.columns.names) == 0:
		t.spool, err = newSpool("")
	}
	return err
}

func (t *tableWriter) write(records []Record) error {
	if err := t.start(); err != nil {
		return err
	}
	documents := make([][]byte, len(records))
	for i := range records {
		r := &records[i]
		if documents[i], r.Err = plainDocument(r); r.Err == nil && !t.chosen && !t.headed {
			r.Err = t.columns.gather(documents[i], true)
		}
	}

	t.lines = t.lines[:0]
	for i, document := range documents {
		switch r := &records[i]; {
		case r.Err != nil:
		case t.spool != nil:
			t.lines = append(append(t.lines, document...), '\n')
		default:
			r.Err = t.addRow(document)
		}
	}
	if t.spool != nil {
		return t.spool.write(t.lines)
	}
	return t.flush()
}

func (t *tableWriter) addHeader() {
	if !t.headed && len(t.columns.names) > 0 {
		t.columns = t.columns.settled()
		t.lines, t.headed = t.encoder.appendHeader(t.lines, t.columns.names), true
	}
}

func (t *tableWriter) addRow(document []byte) error {
	if t.addHeader(); !t.headed {
		return errors.New("the document has no field to make a column of")
	}
	if err := t.columns.gather(document, false); err != nil && !t.chosen {
		return err
	}
	t.lines = t.encoder.appendRow(t.lines, t.columns.cells)
	return nil
}

func (t *tableWriter) flush() error {
	if len(t.lines) == 0 {
		return nil
	}
	err := t.out.write(t.lines)
	t.lines = t.lines[:0]
	return err
}

// finish writes the header of an empty table, or all of a spooled one.
func (t *tableWriter) finish() error {
	if err := t.start(); err != nil {
		return err
	}
	t.lines = t.lines[:0]
	if t.addHeader(); t.spool == nil {
		return t.flush()
	}
	w := &window{name: t.out.name, src: t.spool.reader(), limit: maxRejectSize}
	for {
		end, err := w.lineEnd(0)
		if err != nil {
			return err
		}
		if end == 0 {
			return t.flush()
		}
		if err := t.addRow(w.take(end + 1)[:end]); err != nil {
			return fmt.Errorf("cannot write %s: %w", t.out.name, err)
		}
		if len(t.lines) >= blockSize {
			if err := t.flush(); err != nil {
				return err
			}
		}
	}
}

func (t *tableWriter) close() {
	if t.spool != nil {
		t.spool.close()
		t.spool = nil
	}
}
