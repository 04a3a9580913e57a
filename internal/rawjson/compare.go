package rawjson

import (
	"bytes"
	"reflect"
)

// Same reports whether two JSON texts differ at most in key order, whitespace and escapes.
func Same(a, b []byte) bool {
	return bytes.Equal(a, b) || (Contains(a, b) && Contains(b, a))
}

// Contains reports whether the object whole has every field of part, with the same value.
func Contains(whole, part []byte) bool {
	var wholeValue, partValue any
	return Decode(whole, &wholeValue) == nil && Decode(part, &partValue) == nil && containsValue(wholeValue, partValue)
}

func containsValue(whole, part any) bool {
	wholeObject, wholeIsObject := whole.(map[string]any)
	partObject, partIsObject := part.(map[string]any)
	if !wholeIsObject || !partIsObject {
		return reflect.DeepEqual(whole, part)
	}
	for key, value := range partObject {
		if other, ok := wholeObject[key]; !ok || !containsValue(other, value) {
			return false
		}
	}
	return true
}
