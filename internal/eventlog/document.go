package eventlog

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/rawjson"
)

// fieldUnindexed holds, as text, the parts of an event that cannot be stored as
// fields, and why. Its own fields are mapped in advance, so it fits any index
// that has run out of fields.
const (
	fieldUnindexed = "unindexed"
	fieldReason    = "reason"
	base64Suffix   = "Base64"
)

// longestReason bounds a server's reason, which may quote the value at fault.
const longestReason = 1000

var byteOrderMark = []byte("\uFEFF")

// asObject returns data as a JSON object on one line, or says what it is
// instead. The content type is not asked: it is only the writer's claim.
func asObject(data []byte) (object []byte, problem string) {
	data = rawjson.Trim(bytes.TrimPrefix(data, byteOrderMark))
	switch {
	case len(data) == 0:
		return nil, "is empty"
	case !utf8.Valid(data) || rawjson.Check(data) != nil:
		return nil, "is not JSON"
	case data[0] != '{':
		return nil, "is not a JSON object"
	}
	return rawjson.OneLine(data), ""
}

// Document returns the event with its envelope, as a JSON object. indexed is
// false if the payload or the metadata is no JSON object, and is kept as text.
func (e Event) Document() (document []byte, indexed bool) {
	record := e.record
	const envelopeSize = 280
	out := make([]byte, 0, envelopeSize+len(record.EventType)+len(record.StreamID)+e.size())
	out = append(appendKey(append(out, '{'), fieldTimestamp), '"')
	out = append(record.CreatedDate.AppendFormat(out, time.RFC3339Nano), '"')
	out = appendText(out, fieldMessageID, record.EventID.String())
	out = appendText(out, fieldMessageType, record.EventType)
	out = appendText(out, fieldContentType, record.ContentType)
	out = appendText(out, fieldStream, record.StreamID)
	out = strconv.AppendUint(appendKey(out, fieldStreamPosition), record.EventNumber, 10)
	if position, known := e.globalPosition(); known {
		out = strconv.AppendInt(appendKey(out, fieldGlobalPosition), position, 10)
	}

	var aside setAside
	payload, problem := asObject(record.Data)
	if problem != "" {
		payload = []byte("null")
		aside.add(fieldMessage, record.Data, "the payload "+problem)
	}
	out = append(appendKey(out, fieldMessage), payload...)

	out = appendKey(out, fieldMetadata)
	if metadata, problem := asObject(record.UserMetadata); problem == "" {
		out = appendFlattened(out, metadata)
	} else {
		out = append(out, "null"...)
		if text := rawjson.Trim(record.UserMetadata); len(text) > 0 && string(text) != "null" {
			aside.add(fieldMetadata, record.UserMetadata, "the metadata "+problem)
		}
	}
	return append(aside.appendTo(out), '}'), aside.reasons == nil
}

// appendFlattened appends an object with every value but null as a string, so
// that the metadata of different writers cannot disagree on a type.
func appendFlattened(out, object []byte) []byte {
	out = append(out, '{')
	for key, value := range gjson.ParseBytes(object).ForEach {
		out = appendRawKey(out, key.Raw)
		if value.Type == gjson.String || value.Type == gjson.Null {
			out = append(out, value.Raw...)
		} else {
			out = rawjson.AppendString(out, value.Raw)
		}
	}
	return append(out, '}')
}

// Simplify returns a form of an event's document that asks less of the index
// than the one that it refused: the payload as text, and if that is not enough
// the metadata too. It returns nil if there is none, or this is no such document.
//
// It works from the document, not from the event, so that what a processor has
// removed does not come back.
func Simplify(document []byte, reason string) []byte {
	root := gjson.ParseBytes(document)
	if !root.Get(fieldMessageID).Exists() || !root.Get(fieldMessageType).Exists() {
		return nil
	}
	candidates := []string{fieldMessage, fieldMetadata}
	if strings.Contains(reason, "["+fieldMetadata+".") {
		candidates = []string{fieldMetadata, fieldMessage}
	}
	for _, field := range candidates {
		if root.Get(field).Type != gjson.Null {
			return setFieldAside(root, field, strings.ToValidUTF8(reason[:min(len(reason), longestReason)], ""))
		}
	}
	return nil
}

// HasUnindexed reports whether a document has a part that is kept as text.
func HasUnindexed(document []byte) bool { return gjson.GetBytes(document, fieldUnindexed).Exists() }

func setFieldAside(root gjson.Result, field, reason string) []byte {
	var aside setAside
	for key, value := range root.Get(fieldUnindexed).ForEach {
		if key.Str == fieldReason {
			aside.reasons = append(aside.reasons, value.Str)
		} else {
			aside.members = append(append(aside.members, ","+key.Raw+":"...), value.Raw...)
		}
	}
	out := []byte{'{'}
	for key, value := range root.ForEach {
		switch key.Str {
		case fieldUnindexed:
		case field:
			aside.add(field, []byte(value.Raw), reason)
			out = append(appendRawKey(out, key.Raw), "null"...)
		default:
			out = append(appendRawKey(out, key.Raw), value.Raw...)
		}
	}
	return append(aside.appendTo(out), '}')
}

// setAside gathers the content of fieldUnindexed.
type setAside struct {
	reasons []string
	members []byte // each with a comma before it
}

func (a *setAside) add(field string, data []byte, reason string) {
	if !slices.Contains(a.reasons, reason) {
		a.reasons = append(a.reasons, reason)
	}
	if utf8.Valid(data) {
		a.members = appendText(a.members, field, string(data))
	} else {
		a.members = appendText(a.members, field+base64Suffix, base64.StdEncoding.EncodeToString(data))
	}
}

func (a *setAside) appendTo(out []byte) []byte {
	if a.reasons == nil {
		return out
	}
	out = appendText(append(appendKey(out, fieldUnindexed), '{'), fieldReason, strings.Join(a.reasons, "; "))
	return append(append(out, a.members...), '}')
}

func appendText(out []byte, field, text string) []byte {
	return rawjson.AppendString(appendKey(out, field), text)
}

// appendKey is for our own field names, which need no escaping.
func appendKey(out []byte, field string) []byte {
	return append(append(append(appendComma(out), '"'), field...), '"', ':')
}

func appendRawKey(out []byte, quoted string) []byte {
	return append(append(appendComma(out), quoted...), ':')
}

// appendComma separates a member from the one before it, unless it is the first.
func appendComma(out []byte) []byte {
	if len(out) > 0 && out[len(out)-1] == '{' {
		return out
	}
	return append(out, ',')
}
