package cluster

import (
	"net/http"
	"regexp"
	"strings"
)

// NoPipeline is the pipeline's name that skips the index's default one.
const NoPipeline = "_none"

// ClosedSetting is one that an index has only while it is closed.
const ClosedSetting = "index.verified_before_close"

// BackingIndexPattern captures the stream in a backing index's name.
// Elasticsearch puts a date before the generation, and OpenSearch does not.
const BackingIndexPattern = `^\.ds-(.+?)(?:-\d{4}\.\d\d\.\d\d)?-\d{6,}$`

var backingIndex = regexp.MustCompile(BackingIndexPattern)

// IsBackingIndex reports whether an index is named as those of data streams are.
func IsBackingIndex(index string) bool { return strings.HasPrefix(index, ".ds-") }

// StreamOrIndex is the data stream that a backing index is named after, and
// for any other index its own name.
func StreamOrIndex(index string) string {
	if IsBackingIndex(index) {
		if match := backingIndex.FindStringSubmatch(index); match != nil {
			return match[1]
		}
	}
	return index
}

// SplitNames returns the parts of an index expression. No name holds a space, so one beside a comma is only typing.
func SplitNames(expression string) []string {
	return strings.FieldsFunc(expression, func(r rune) bool { return r == ',' || r == ' ' })
}

var dateMath = regexp.MustCompile(`<[^>]*>`)

// NamesRemote reports whether an index expression reaches into another cluster.
// A colon inside date math belongs to a time or a zone.
func NamesRemote(expression string) bool {
	return strings.Contains(dateMath.ReplaceAllString(expression, ""), ":")
}

// Matches reports whether name fits a pattern in which * stands for any text.
func Matches(pattern, name string) bool {
	expression := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	matched, _ := regexp.MatchString("^"+expression+"$", name) // fails only on broken UTF-8, which names nothing
	return matched
}

// Resolve is the request that tells whether a name is an index, an alias or a data stream.
func Resolve(name string) Request {
	return Request{Method: http.MethodGet, Path: Path("_resolve", "index", name)}
}
