package rawjson

import (
	"encoding/json"

	fastjson "github.com/segmentio/encoding/json"
)

// Value is what Decode makes of UTF-8 that has passed Check and has no
// whitespace around it, in a third of the time. It keeps nothing of text.
func Value(text []byte) any {
	if text[0] != '{' && text[0] != '[' {
		return scalar(text)
	}
	value, _ := valueAt(text, 0)
	return value
}

func valueAt(text []byte, i int) (value any, end int) {
	switch text[i] {
	case '{':
		object := map[string]any{}
		for i = nextToken(text, i+1); text[i] != '}'; i = nextToken(text, end) {
			keyEnd := StringEnd(text, i)
			value, end = valueAt(text, nextToken(text, keyEnd))
			object[string(Unquote(text[i:keyEnd]))] = value
		}
		return object, i + 1
	case '[':
		array := []any{}
		for i = nextToken(text, i+1); text[i] != ']'; i = nextToken(text, end) {
			value, end = valueAt(text, i)
			array = append(array, value)
		}
		return array, i + 1
	}
	end = valueEnd(text, i)
	return scalar(text[i:end]), end
}

func scalar(text []byte) any {
	switch text[0] {
	case '"':
		return string(Unquote(text))
	case 't', 'f':
		return text[0] == 't'
	case 'n':
		return nil
	}
	return json.Number(text)
}

// AppendValue encodes value with sorted keys and no escapes for HTML, as Benthos does.
func AppendValue(dst []byte, value any) ([]byte, error) {
	return fastjson.Append(dst, value, fastjson.SortMapKeys)
}

// IsPlain reports whether value is made only of what JSON has, and so means the
// same once it is encoded and decoded again. A time or a []byte does not.
func IsPlain(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			if !IsPlain(member) {
				return false
			}
		}
		return true
	case []any:
		for _, element := range value {
			if !IsPlain(element) {
				return false
			}
		}
		return true
	case nil, bool, string, json.Number, int64, float64:
		return true
	}
	return false
}
