package rawjson

import (
	"bytes"
	"encoding/json"
	"iter"
)

// The functions here return slices of JSON that has passed Check. gjson would
// copy every document to walk it.

// Members yields the keys, unescaped, and the values of an object.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if object[0] != '{' {
			return
		}
		for i := nextToken(object, 1); object[i] != '}'; {
			keyEnd := StringEnd(object, i)
			start := nextToken(object, keyEnd)
			end := valueEnd(object, start)
			if !yield(Unquote(object[i:keyEnd]), object[start:end:end]) {
				return
			}
			i = nextToken(object, end)
		}
	}
}

// Elements yields the values of an array.
func Elements(array []byte) iter.Seq[[]byte] {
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

// Member returns the value of a key, or nil.
func Member(object []byte, name string) []byte {
	for key, value := range Members(object) {
		if string(key) == name {
			return value
		}
	}
	return nil
}

func nextToken(text []byte, i int) int {
	for text[i] <= ' ' || text[i] == ',' || text[i] == ':' {
		i++
	}
	return i
}

func valueEnd(text []byte, i int) int {
	switch text[i] {
	case '"':
		return StringEnd(text, i)
	case '{', '[':
		for depth := 0; ; i++ {
			switch text[i] {
			case '"':
				i = StringEnd(text, i) - 1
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

// Unquote returns the text of a string.
func Unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // checked already
	return []byte(text)
}

// IsEmptyObject reports whether value is an object with no members.
func IsEmptyObject(value []byte) bool { return value[0] == '{' && value[nextToken(value, 1)] == '}' }

// StringEnd is the offset after the string that opens at start, or beyond the text if it never closes.
func StringEnd(text []byte, start int) int {
	for at := start + 1; ; at++ {
		distance := bytes.IndexByte(text[at:], '"')
		if distance < 0 {
			return len(text) + 1
		}
		at += distance
		escapes := 0
		for text[at-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return at + 1
		}
	}
}
