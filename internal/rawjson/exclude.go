package rawjson

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/match"
)

// Exclude returns valid JSON without the fields at the dotted paths. As on the
// server, a path reaches into arrays, and matches `{"a.b":1}` as well as
// `{"a":{"b":1}}`, and a * stands for any text, dots included. Every other key
// and value keeps its bytes.
func Exclude(text []byte, paths []string) []byte {
	e := exclusion{paths: paths}
	for _, path := range paths {
		if start, _, wild := strings.Cut(path, "*"); wild {
			pattern := onlyStars.Replace(path)
			e.wildcards = append(e.wildcards, wildcard{start, pattern, pattern + ".*"})
		}
	}
	return e.appendWithout(make([]byte, 0, len(text)), gjson.ParseBytes(text), "")
}

// StartsAnywhere reports whether a path has a wildcard in its first key. On
// the body of an update, such a path would take the API's own keys for fields.
func StartsAnywhere(path string) bool {
	key, _, _ := strings.Cut(path, ".")
	return strings.Contains(key, "*")
}

var onlyStars = strings.NewReplacer(`?`, `\?`, `\`, `\\`)

type exclusion struct {
	paths     []string
	wildcards []wildcard
}

type wildcard struct{ start, pattern, below string }

func (e *exclusion) covers(path string) bool {
	return slices.ContainsFunc(e.paths, func(p string) bool { return path == p || isBelow(path, p) }) ||
		slices.ContainsFunc(e.wildcards, func(w wildcard) bool { return match.Match(path, w.pattern) || match.Match(path, w.below) })
}

func (e *exclusion) reachesInto(path string) bool {
	return slices.ContainsFunc(e.paths, func(p string) bool { return isBelow(p, path) }) ||
		slices.ContainsFunc(e.wildcards, func(w wildcard) bool { return strings.HasPrefix(path, w.start) })
}

func (e *exclusion) appendWithout(dst []byte, value gjson.Result, prefix string) []byte {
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
		if inObject && e.covers(path) {
			return true
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if !inObject {
			dst = e.appendWithout(dst, member, prefix)
			return true
		}
		dst = append(append(dst, key.Raw...), ':')
		if e.reachesInto(path) {
			dst = e.appendWithout(dst, member, path+".")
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
