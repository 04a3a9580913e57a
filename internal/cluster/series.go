package cluster

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	rolloverNumber = regexp.MustCompile(`-(\d{6,})$`)
	// The leading zero tells a generation from a month or a customer's number.
	rolloverIndex = regexp.MustCompile(`^(.+?)(?:-\d{4}\.\d\d\.\d\d)?-0\d{5}$`)
	// A lifecycle policy may replace an index by a copy with a prefix and another UUID.
	lifecycleCopy = regexp.MustCompile(`^(shrink|restored|partial|downsample)-`)
)

// Generation is an index's number in a series that rolls over, or zero.
func Generation(index string) (number int) {
	if match := rolloverNumber.FindStringSubmatch(index); match != nil {
		number, _ = strconv.Atoi(match[1])
	}
	return number
}

// SeriesOf is the data stream, or the series behind a rollover alias, that an
// index is named as a part of. It is empty for any other index.
func SeriesOf(index string) string {
	if lifecycleCopy.MatchString(index) {
		// Where the prefix ends shows only before the name of a backing index.
		_, original, _ := strings.Cut(index, "-.ds-")
		index = ".ds-" + original
	}
	if stream := StreamOrIndex(index); stream != index {
		return stream
	}
	if match := rolloverIndex.FindStringSubmatch(index); match != nil {
		return match[1]
	}
	return ""
}

// IsWholeCopy reports whether index is named as the copy, with all documents,
// by which a lifecycle policy replaces original.
func IsWholeCopy(index, original string) bool {
	prefix, found := strings.CutSuffix(index, original)
	return found && strings.HasSuffix(prefix, "-") && lifecycleCopy.MatchString(prefix) && !strings.Contains(prefix, "downsample-")
}
