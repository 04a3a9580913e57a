package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"

	"github.com/esferry/esferry/internal/rawjson"
)

// The functions here take JSON that has been checked, and return slices of it.
// gjson would copy every document to walk it.

// members yields the keys, unescaped, and the values of an object.
func members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if object[0] != '{' {
			return
		}
		for i := nextToken(object, 1); object[i] != '}'; {
			keyEnd := stringEnd(object, i)
			start := nextToken(object, keyEnd)
			end := valueEnd(object, start)
			if !yield(unquote(object[i:keyEnd]), object[start:end:end]) {
				return
			}
			i = nextToken(object, end)
		}
	}
}

// elements yields the values of an array.
func elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := nextToken(array, 1); array[i] != ']'; {
			end := valueEnd(array, i)
			if !yield(array[i:end:end]) {
				return
			}
			i = nextToken(array, end)
		}
	}
}

// member returns the value of a key, or nil.
func member(object []byte, name string) []byte {
	for key, value := range members(object) {
		if string(key) == name {
			return value
		}
	}
	return nil
}

// onlyElement unwraps an array, as the server puts one around stored fields.
func onlyElement(value []byte) []byte {
	if value[0] == '[' {
		for element := range elements(value) {
			return element
		}
	}
	return value
}

func nextToken(text []byte, i int) int {
	for text[i] <= ' ' || text[i] == ',' || text[i] == ':' {
		i++
	}
	return i
}

func stringEnd(text []byte, start int) int {
	for i := start + 1; ; i++ {
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
}

func valueEnd(text []byte, i int) int {
	switch text[i] {
	case '"':
		return stringEnd(text, i)
	case '{', '[':
		for depth := 0; ; i++ {
			switch text[i] {
			case '"':
				i = stringEnd(text, i) - 1
			case '{', '[':
				depth++
			case '}', ']':
				if depth--; depth == 0 {
					return i + 1
				}
			}
		}
	}
	for text[i] > ' ' && text[i] != ',' && text[i] != '}' && text[i] != ']' {
		i++
	}
	return i
}

// unquote returns the text of a string.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // checked already
	return []byte(text)
}

func isNull(value []byte) bool { return value[0] == 'n' }

// scalarText returns a string's text or a number's digits, and "" for null.
func scalarText(value []byte) (string, error) {
	switch value[0] {
	case '"':
		return string(unquote(value)), nil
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
