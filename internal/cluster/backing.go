package cluster

import (
	"regexp"
	"strings"
)

// BackingIndexPattern captures the stream in a backing index's name.
// Elasticsearch puts a date before the generation, and OpenSearch does not.
const BackingIndexPattern = `^\.ds-(.+?)(?:-\d{4}\.\d\d\.\d\d)?-\d{6,}$`

var backingIndex = regexp.MustCompile(BackingIndexPattern)

// StreamOrIndex is the data stream that a backing index is named after, and
// for any other index its own name.
func StreamOrIndex(index string) string {
	if strings.HasPrefix(index, ".ds-") {
		if match := backingIndex.FindStringSubmatch(index); match != nil {
			return match[1]
		}
	}
	return index
}
