package format

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/esferry/esferry/internal/rawjson"
)

var errNotUTF8 = errors.New("the text is not UTF-8: save the file as UTF-8")

// documentDecoder reads plain documents.
type documentDecoder struct {
	s *splitter
	// first is the file's first document, lifted. Unless it has metadata, the others are not searched for any.
	first Meta
}

func newDocumentDecoder(s *splitter) *documentDecoder {
	var first Record
	if v, err := s.peek(0); err == nil && v.err == nil {
		first.Body = v.text
		first.lift()
	}
	return &documentDecoder{s, first.Meta}
}

func (d *documentDecoder) next() (Record, error) {
	v, err := d.s.next()
	if err != nil {
		return Record{}, err
	}
	if v.err == nil && !utf8.Valid(v.text) {
		v.err = errNotUTF8
	}
	if v.err != nil {
		r := d.s.malformed(v, v.err)
		if d.first.ID != "" {
			r.IDField = "_id"
		}
		return r, nil
	}
	r := Record{Body: rawjson.OneLine(v.text)}
	if d.first.Lifted != "" || bytes.HasPrefix(r.Body, []byte(`{"_id"`)) {
		r.lift()
	}
	return r, nil
}

// wholeDocument returns the body of a record for a format that holds
// documents and not operations.
func wholeDocument(r *Record) ([]byte, error) {
	switch {
	case r.Err != nil:
		return nil, r.Err
	case r.holdsDocument():
		return objectLine(r.Body)
	}
	return nil, fmt.Errorf("the action %q is not a whole document, and only the bulk format can hold it", r.Action)
}

// objectLine checks that body is a JSON object and puts it on one line.
func objectLine(body []byte) ([]byte, error) {
	if err := rawjson.CheckObject(body); err != nil {
		return nil, err
	}
	return rawjson.OneLine(rawjson.Trim(body)), nil
}

func appendDocument(dst []byte, r *Record) ([]byte, error) {
	body, err := plainDocument(r)
	if err != nil {
		return dst, err
	}
	return append(append(dst, body...), '\n'), nil
}
