// Package rawjson works on JSON as bytes, so that key order, long integers
// and the spelling of numbers and strings survive.
package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	fastjson "github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

// MaxDepth is the deepest nesting that Check accepts: encoding/json's limit.
const MaxDepth = 10000

// Check returns nil if text is one valid JSON value, and otherwise says what
// is wrong and at which byte.
func Check(text []byte) error {
	// This one is several times as fast as encoding/json, but recurses without limit.
	shallow := len(text) <= MaxDepth || bytes.Count(text, []byte{'{'})+bytes.Count(text, []byte{'['}) <= MaxDepth
	if shallow && fastjson.Valid(text) {
		return nil
	}
	err := json.Unmarshal(text, &skipped{})
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("invalid JSON at byte %d: %w", syntax.Offset, err)
	}
	return err
}

type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// ErrNotObject is the error for a document that is not a JSON object.
var ErrNotObject = errors.New("a document must be a JSON object")

// CheckObject is Check for a value that must be an object.
func CheckObject(text []byte) error {
	if err := Check(text); err != nil {
		return err
	}
	if Trim(text)[0] != '{' {
		return ErrNotObject
	}
	return nil
}

// Trim removes the whitespace that JSON allows around a value.
func Trim(text []byte) []byte {
	if n := len(text); n > 0 && text[0] > ' ' && text[n-1] > ' ' {
		return text
	}
	return bytes.Trim(text, " \t\r\n")
}

// IsOneLine reports whether text holds no line break.
func IsOneLine(text []byte) bool {
	return bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0
}

// OneLine returns valid JSON as it is if it has no line break, and otherwise
// a copy without the whitespace between its tokens.
func OneLine(text []byte) []byte {
	if IsOneLine(text) {
		return text
	}
	return pretty.Ugly(text)
}

// AppendString appends text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendString(dst []byte, text string) []byte {
	return gjson.AppendJSONString(dst, text)
}

// Decode reads the first value of text, with its numbers as they are spelled.
func Decode(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}
