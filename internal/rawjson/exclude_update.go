package rawjson

import (
	"slices"
	"strings"
)

var updateKeys = []string{"doc", "upsert", "script", "doc_as_upsert", "scripted_upsert", "detect_noop", "_source"}

// ExcludeFromUpdate is Exclude for the body of an update, which holds its
// documents under doc and upsert. What the API itself reads stays.
func ExcludeFromUpdate(text []byte, paths []string) []byte {
	var inBody []string
	for _, path := range paths {
		inBody = append(inBody, "doc."+path, "upsert."+path)
		key, _, _ := strings.Cut(path, ".")
		beside := !StartsAnywhere(path) && !slices.Contains(updateKeys, key)
		if beside || isBelow(path, "doc") || isBelow(path, "upsert") || isBelow(path, "script.params") {
			inBody = append(inBody, path)
		}
	}
	return Exclude(text, inBody)
}
