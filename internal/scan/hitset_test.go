package scan

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAHitSetHasWhatWasAddedBeforeItWasPrepared(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set hitSet
		defer set.close()
		hit := func(n int) Hit {
			return Hit{Index: strconv.Itoa(n % 2), Routing: strconv.Itoa(n / 2 % 2), ID: strconv.Itoa(n / 4)}
		}
		added, prepared := 0, 0
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for range rapid.IntRange(1, 20).Draw(t, "hits") {
					set.add([]Hit{hit(added)})
					added++
				}
			},
			"spill": func(t *rapid.T) {
				if added == 0 {
					t.Skip("an empty set never spills")
				}
				set.spill()
			},
			"prepare": func(t *rapid.T) {
				require.NoError(t, set.prepare())
				prepared = added
			},
			"ask": func(t *rapid.T) {
				n := rapid.IntRange(0, added+5).Draw(t, "n")
				has, err := set.has(new(hit(n)))
				require.NoError(t, err)
				require.Equal(t, n < prepared, has)
			},
		})
	})
}
