package format

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/esferry/esferry/internal/rawjson"
)

const (
	// rejectMark is the key that tells a line of rejects from a document. Its
	// value is the version of the format.
	rejectMark    = "esferry_reject"
	rejectVersion = "1"
	// maxRejectText is the most that is kept as a JSON string, whose escapes
	// can make it six times as long, and still fit in maxRejectSize.
	maxRejectText = 32 << 20
	maxRejectSize = 2 * MaxRecordSize
)

func isRejectLine(object []byte) bool { return rawjson.Member(object, rejectMark) != nil }

// rejectsDecoder reads rejected records back, to try them again.
type rejectsDecoder struct{ s *splitter }

func (d rejectsDecoder) next() (Record, error) {
	v, err := d.s.next()
	if err != nil {
		return Record{}, err
	}
	if v.err != nil {
		return d.unreadable(v, v.err), nil
	}
	switch version := rawjson.Member(v.text, rejectMark); {
	case version == nil:
		return d.unreadable(v, errors.New("the line is not a reject: it has no "+rejectMark)), nil
	case string(version) != rejectVersion:
		return Record{}, lineError(d.s.w.name, v.line, fmt.Errorf("rejects of version %s need a later release", version))
	}
	r, err := unwrapReject(v.text)
	if err != nil {
		return d.unreadable(v, err), nil
	}
	if err := rawjson.CheckObject(r.Body); err == nil {
		r.findID()
	} else if r.Action != actionDelete {
		r.Err = lineError(d.s.w.name, v.line, fmt.Errorf("the rejected document: %w", err))
	}
	return r, nil
}

// findID gives a reject the id that its document has been mended to hold.
func (r *Record) findID() {
	id := r.ID
	if r.lift(); r.IDField == "" {
		return
	}
	if r.ID = cmp.Or(id, idAt(rawjson.Trim(r.Body), strings.TrimSuffix(r.IDField, ".$oid"))); r.ID != "" {
		r.IDField = ""
	}
}

func (d rejectsDecoder) unreadable(v value, cause error) Record {
	r := d.s.malformed(v, cause)
	r.Action = actionUnknown
	return r
}

func unwrapReject(line []byte) (Record, error) {
	var r Record
	for key, value := range rawjson.Members(line) {
		var text string
		var err error
		switch string(key) {
		case "index":
			r.Index, err = scalarText(value)
		case "id":
			r.ID, err = scalarText(value)
		case "id_field":
			r.IDField, err = scalarText(value)
		case "routing":
			r.Routing, err = scalarText(value)
		case "action":
			r.Action, err = scalarText(value)
		case "options":
			r.Options = string(rawjson.OneLine(value))
		case "document":
			r.Body = rawjson.OneLine(value)
		case "text":
			text, err = scalarText(value)
			r.Body = []byte(text)
		case "base64":
			if text, err = scalarText(value); err == nil {
				if r.Body, err = base64.StdEncoding.DecodeString(text); err != nil {
					err = fmt.Errorf("is damaged: %w", err)
				}
			}
		}
		if err != nil {
			return r, fmt.Errorf("%s %w", key, err)
		}
	}
	return r, nil
}

// appendReject takes any record: it is the last place where one can be kept.
func appendReject(dst []byte, r *Record) ([]byte, error) {
	dst = append(dst, `{"`+rejectMark+`":`+rejectVersion...)
	if r.Err != nil {
		dst = appendText(dst, "reason", r.Err.Error())
	}
	id := r.ID
	if r.needsID() {
		id = rand.Text() // so that a second replay does not double the document
	}
	dst = appendText(dst, "index", r.Index)
	dst = appendText(dst, "id", id)
	dst = appendText(dst, "id_field", r.IDField)
	dst = appendText(dst, "routing", r.Routing)
	dst = appendText(dst, "action", r.Action)
	if r.Options != "" || r.Pipeline != "" {
		if options, err := appendOptions([]byte{'{'}, &r.Meta); err == nil {
			dst = append(append(appendKey(dst, "options"), options...), '}')
		} else {
			dst = appendText(dst, "options", r.Options)
		}
	}
	return append(appendRejectBody(dst, r.Body), "}\n"...), nil
}

// appendRejectBody picks the most readable spelling that gives back the very
// same bytes.
func appendRejectBody(dst, body []byte) []byte {
	if len(body) == 0 {
		return dst
	}
	if utf8.Valid(body) {
		// The line around the document must not take it past the limit on nesting.
		shallow := bytes.Count(body, []byte{'{'})+bytes.Count(body, []byte{'['}) < rawjson.MaxDepth
		if shallow && len(rawjson.Trim(body)) == len(body) && rawjson.IsOneLine(body) && rawjson.CheckObject(body) == nil {
			return append(appendKey(dst, "document"), body...)
		}
		if len(body) <= maxRejectText {
			return appendText(dst, "text", string(body))
		}
	}
	dst = append(appendKey(dst, "base64"), '"')
	return append(base64.StdEncoding.AppendEncode(dst, body), '"')
}
