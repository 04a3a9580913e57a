package format

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"strconv"
)

// RewrittenError says that a file no longer starts with what was read from it.
type RewrittenError struct{ Path string }

func (e *RewrittenError) Error() string {
	return e.Path + " is not the file that was read: it has been replaced, shortened or edited"
}

var errUnfinished = errors.New("the file ends inside a record, and the checkpoint stays before it: complete or remove the record, and run again")

// cursor is what cuts a text into values or rows.
type cursor interface {
	// place is the end of the last one that was consumed.
	place() place
	// restart goes on in another window, which starts at a place.
	restart(w *window, at place)
	// openEnded reports whether the text ends with r, the last record, in such
	// a way that more text could belong to it.
	openEnded(r *Record) bool
}

// tracker keeps the bookmark of a file while it is read, and numbers its records.
type tracker struct {
	Bookmark
	seed string
	// idPrefix is the same for a file in every run of a load, and for no other.
	idPrefix []byte
}

// resume moves a source that has just started to its bookmark.
func (s *source) resume() error {
	t := s.tracker
	limit, notes := s.w.limit, s.w.notes
	if err := s.rewind(); err != nil {
		return err
	}
	w, start := s.w, t.after
	start.offset -= t.again
	passed := crc32.NewIEEE()
	if _, err := io.CopyN(passed, w.src, start.offset); errors.Is(err, io.EOF) {
		return &RewrittenError{w.name}
	} else if err != nil {
		return cannot("read", w.name, err)
	}
	w.limit, w.notes, w.read, w.line = limit, notes, start.offset, start.line
	w.sum = &textSum{value: passed.Sum32(), offset: start.offset}

	_, _ = w.has(int(t.again)) // a failure is met again by the decoder
	if w.read < t.after.offset || w.sum.upTo(t.after.offset) != t.sum {
		return &RewrittenError{w.name}
	}
	// A last row that has grown is read again, under the same number.
	if rest := w.data[t.again:]; t.again > 0 && len(rest) > 0 && rest[0] != '\n' && rest[0] != '\r' {
		s.repeats = true
	} else {
		w.take(int(t.again))
	}
	s.cursor.restart(w, start)
	return nil
}

// nextTracked is the decoder's next, for a source that has a tracker.
func (s *source) nextTracked() (Record, error) {
	t, before := s.tracker, s.cursor.place()
	record, err := s.decoder.next()
	if err != nil {
		return record, err
	}
	open := s.cursor.openEnded(&record)
	if open && record.Err != nil {
		return record, lineError(s.w.name, s.cursor.place().line, errUnfinished)
	}
	if t.after, t.again = s.cursor.place(), 0; open {
		t.after.line, t.again = before.line, t.after.offset-before.offset
	}
	if t.records == 0 {
		t.first = s.w.sum.upTo(t.after.offset)
		if s.table != nil {
			t.types = s.table.types()
		}
	}
	if !s.repeats {
		t.records++
	}
	if s.repeats = false; record.needsID() {
		record.ID = t.id()
	}
	return record, nil
}

// id is that of the last record. Like those that the output generates, it is a
// prefix and a counter, which a server stores and looks up fastest.
func (t *tracker) id() string {
	if t.idPrefix == nil {
		// The first record tells files apart that had the same name before any was confirmed.
		t.idPrefix = []byte(digest(t.seed, t.file, strconv.FormatUint(uint64(t.first), 16)))
	}
	var number [8]byte
	var id [20]byte
	binary.BigEndian.PutUint64(number[:], uint64(t.records))
	return string(base64.RawURLEncoding.AppendEncode(append(id[:0], t.idPrefix...), number[2:]))
}

// bookmark returns the place after the records that were decoded.
func (s *source) bookmark() Bookmark {
	t := s.tracker
	if t.sum, t.stamp = s.w.sum.upTo(t.after.offset), none; errors.Is(s.err, io.EOF) {
		t.stamp = s.file.stamp()
	}
	return t.Bookmark
}

func (s *splitter) place() place { return s.last.end }

func (s *splitter) restart(w *window, at place) {
	*s = splitter{w: w, arrays: s.arrays, state: at.state, last: value{end: at}}
}

func (s *splitter) openEnded(r *Record) bool {
	if s.last.err == nil || s.last.end.state != topLevel {
		return errors.Is(r.Err, errNoDocument)
	}
	if _, err := s.peek(0); !errors.Is(err, io.EOF) {
		return false
	}
	text := s.last.text
	pretty := string(text) == "{" || bytes.HasPrefix(text, []byte("{")) && s.last.line < s.last.end.line
	return s.w.line == s.last.end.line || pretty && !bytes.HasSuffix(text, []byte("\n}"))
}

func (s *rowScanner) place() place { return place{offset: s.w.offset(), line: s.w.line} }

func (s *rowScanner) restart(w *window, _ place) { s.w = w }

func (s *rowScanner) openEnded(*Record) bool { return s.unended }
