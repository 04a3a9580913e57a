package format

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
)

const (
	batchBytes = 1 << 20
	// BatchRecords is the most records in a batch, unless a Reader says otherwise.
	BatchRecords = 5000
)

// source is one file being read.
type source struct {
	file    file
	handle  *os.File
	spool   *spool // holds a table that came through a pipe
	read    atomic.Int64
	w       *window
	decoder decoder
	table   *table // nil unless the file is CSV

	cursor  cursor
	tracker *tracker // nil unless the file is read from a bookmark
	repeats bool     // the next record is the bookmark's last one, grown

	// early yields the batches that a look-ahead took, until it gives false.
	early   func() (fetched, bool)
	records []Record
	err     error
}

// openSource takes a tracker and an earlier survey of the file's table, or nil for either.
func openSource(f file, format Format, t *tracker, surveyed *table) (*source, error) {
	s := &source{file: f, handle: os.Stdin, tracker: t, table: surveyed}
	if f.path != Stdio {
		var err error
		if s.handle, err = os.Open(f.path); err != nil {
			return nil, cannot("read", f.path, err)
		}
	}
	err := s.start(format)
	if err == nil && t != nil {
		err = s.resume()
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// rewind opens the text from its start. A pipe's can be opened again only
// once it is spooled.
func (s *source) rewind() (err error) {
	var raw io.Reader
	switch {
	case s.spool != nil:
		raw = s.spool.reader()
	case s.file.stream:
		raw = s.handle
	case s.file.size == 0 && compressionForName(s.file.path) != uncompressed:
		// An archive of nothing has a header. This is what a failed download or a full disk leaves.
		return fmt.Errorf("%s: %w", s.file.name(), compressionForName(s.file.path).explain(io.ErrUnexpectedEOF))
	default:
		raw = wholeSection{io.NewSectionReader(s.handle, 0, s.file.size)}
	}
	s.read.Store(0)
	s.w, err = newWindow(s.file.name(), countingReader{raw, &s.read})
	return err
}

func (s *source) start(format Format) error {
	if err := s.rewind(); err != nil {
		return err
	}
	head, err := readHead(s.w)
	if err != nil {
		return err
	}
	if format == CSV || format == Auto && isTable(s.file.path, head) {
		return s.startTable()
	}
	values := &splitter{w: s.w, arrays: holdsArray(head)}
	if format == Auto {
		if err := refuseReply(values); err != nil {
			return err
		}
	}
	s.decoder, s.cursor = jsonDecoder(values, format), values
	return nil
}

// startTable reads the file once for its column types, and sets out to read it again.
func (s *source) startTable() (err error) {
	if s.file.stream {
		if err := s.spoolText(); err != nil {
			return err
		}
	}
	if s.tracker != nil && s.tracker.types != none {
		if s.table, err = knownTable(s.w, s.tracker.types); err != nil {
			return err
		}
	} else if s.table == nil {
		if s.table, err = surveyTable(s.w); err != nil {
			return err
		}
		if err := s.rewind(); err != nil {
			return err
		}
	}
	s.decodeRows()
	return nil
}

func (s *source) decodeRows() {
	rows := newTableDecoder(s.w, s.table)
	s.w.notes, s.decoder, s.cursor = s.table.allNotes(), rows, &rows.scanner
}

func (s *source) spoolText() (err error) {
	if s.spool, err = newSpool(""); err != nil {
		return err
	}
	for more := true; more; {
		if err := s.spool.write(s.w.take(len(s.w.data))); err != nil {
			return err
		}
		if more, err = s.w.has(0); err != nil {
			return err
		}
	}
	return s.rewind()
}

// fetched is some records, or else an error.
type fetched struct {
	records []Record
	notes   []string
	err     error
}

func (s *source) batch(most int) fetched {
	if s.early != nil {
		if taken, ok := s.early(); ok {
			return taken
		}
		s.early = nil
	}
	return s.fetch(most)
}

func (s *source) fetch(most int) (f fetched) {
	f.records, f.err = s.decode(most)
	f.notes, s.w.notes = s.w.notes, nil
	return f
}

func (s *source) decode(most int) ([]Record, error) {
	clear(s.records)
	s.records = s.records[:0]
	next := s.decoder.next
	if s.tracker != nil {
		next = s.nextTracked
	}
	live := s.file.stream && s.spool == nil
	for size := 0; s.err == nil && size < batchBytes && len(s.records) < most; {
		s.w.impatient = live && len(s.records) > 0
		record, err := next()
		if errors.Is(err, errWouldWait) {
			break
		}
		if s.err = err; err == nil {
			s.records = append(s.records, record)
			size += len(record.Body)
		}
	}
	if len(s.records) == 0 {
		return nil, s.err
	}
	return s.records, nil
}

func (s *source) close() {
	if s.file.path != Stdio {
		s.handle.Close()
	}
	if s.spool != nil {
		s.spool.close()
	}
}

// wholeSection fails where a file ends before the size that it had at the start.
type wholeSection struct{ section *io.SectionReader }

func (w wholeSection) Read(p []byte) (int, error) {
	n, err := w.section.Read(p)
	if errors.Is(err, io.EOF) {
		if at, _ := w.section.Seek(0, io.SeekCurrent); at < w.section.Size() {
			err = fmt.Errorf("the file had %d bytes at the start, and has been shortened since", w.section.Size())
		}
	}
	return n, err
}

type countingReader struct {
	r     io.Reader
	count *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.count.Add(int64(n))
	return n, err
}
