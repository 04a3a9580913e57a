package schema

import (
	"strings"

	"github.com/xrash/smetrics"
)

// Nearest returns the one of names that is most like name, and whether name could be a slip for it.
func Nearest(name string, names []string) (nearest string, alike bool) {
	const compared = 100 // bytes; the distance takes quadratic time
	name = strings.ToLower(name[:min(len(name), compared)])
	least := 0
	for _, other := range names {
		lower := strings.ToLower(other)
		distance := smetrics.WagnerFischer(name, lower, 1, 1, 1)
		if strings.HasSuffix(lower, "."+name) || strings.HasPrefix(lower, name+" ") {
			distance = 1
		}
		if nearest == "" || distance < least {
			nearest, least = other, distance
		}
	}
	return nearest, least <= len(name)/2
}
