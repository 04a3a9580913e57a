package rawjson

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Exclude returns valid JSON without the fields at the dotted paths. As on the
// server, a path reaches into arrays, and matches `{"a.b":1}` as well as
// `{"a":{"b":1}}`. Every other key and value keeps its bytes.
func Exclude(text []byte, paths []string) []byte {
	return appendWithout(make([]byte, 0, len(text)), gjson.ParseBytes(text), "", paths)
}

func appendWithout(dst []byte, value gjson.Result, prefix string, paths []string) []byte {
	var closer byte
	switch {
	case value.IsObject():
		dst, closer = append(dst, '{'), '}'
	case value.IsArray():
		dst, closer = append(dst, '['), ']'
	default:
		return append(dst, value.Raw...)
	}
	start := len(dst)
	value.ForEach(func(key, member gjson.Result) bool {
		path := prefix + key.Str
		inObject := closer == '}'
		if inObject && slices.ContainsFunc(paths, func(p string) bool { return path == p || isBelow(path, p) }) {
			return true
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if !inObject {
			dst = appendWithout(dst, member, prefix, paths)
			return true
		}
		dst = append(append(dst, key.Raw...), ':')
		if slices.ContainsFunc(paths, func(p string) bool { return isBelow(p, path) }) {
			dst = appendWithout(dst, member, path+".", paths)
		} else {
			dst = append(dst, member.Raw...)
		}
		return true
	})
	return append(dst, closer)
}

func isBelow(path, parent string) bool {
	return len(path) > len(parent) && path[len(parent)] == '.' && strings.HasPrefix(path, parent)
}
