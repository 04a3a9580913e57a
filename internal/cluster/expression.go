package cluster

import "strings"

// MatchedByChance reports whether index is a system index that only a leading * has brought in.
func MatchedByChance(expression, index string) (byChance bool) {
	if !strings.HasPrefix(StreamOrIndex(index), ".") {
		return false
	}
	for _, part := range SplitNames(expression) {
		if Matches(part, StreamOrIndex(index)) {
			if byChance = part[0] == '*'; !byChance {
				return false
			}
		}
	}
	return byChance
}

// TakesIn reports whether the expression would take in an index of this name.
func TakesIn(expression, name string) (matched bool) {
	for _, part := range SplitNames(expression) {
		if pattern, excluded := strings.CutPrefix(part, "-"); Matches(pattern, name) {
			matched = !excluded
		}
	}
	return matched
}
