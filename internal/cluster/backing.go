package cluster

import (
	"regexp"
	"strings"
)

// Elasticsearch puts a date before the generation, and OpenSearch does not.
var backingIndex = regexp.MustCompile(`^\.ds-(.+?)(?:-\d{4}\.\d\d\.\d\d)?-\d{6,}$`)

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
