package format

import (
	"errors"

	"github.com/esferry/esferry/internal/rawjson"
)

// The functions here take JSON that has been checked.

// onlyElement unwraps an array, as the server puts one around stored fields.
func onlyElement(value []byte) []byte {
	if value[0] == '[' {
		for element := range rawjson.Elements(value) {
			return element
		}
	}
	return value
}

func isNull(value []byte) bool { return value[0] == 'n' }

// scalarText returns a string's text or a number's digits, and "" for null.
func scalarText(value []byte) (string, error) {
	switch value[0] {
	case '"':
		return string(rawjson.Unquote(value)), nil
	case 'n':
		return "", nil
	case '{', '[', 't', 'f':
		return "", errors.New("must be a string or a number")
	}
	return string(value), nil
}

// idText refuses an empty id, which would otherwise pass for none.
func idText(value []byte) (string, error) {
	if string(value) == `""` {
		return "", errors.New("is empty")
	}
	return scalarText(value)
}

// appendKey starts the next member of the open object that dst ends in.
func appendKey(dst []byte, key string) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return append(appendString(dst, key), ':')
}

// appendText adds a member with a string, unless that is empty.
func appendText(dst []byte, key, text string) []byte {
	if text == "" {
		return dst
	}
	return appendString(appendKey(dst, key), text)
}

// appendString quotes UTF-8 text, by a plain copy where nothing needs an escape.
func appendString[T string | []byte](dst []byte, text T) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			return rawjson.AppendString(dst, string(text))
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}
