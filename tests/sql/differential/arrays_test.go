package differential

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// unindexed leaves every condition but MATCH, and every order, to esferry.
var unindexed = fmt.Sprintf(`{"properties":{"w":{"type":"text"},"s":{"type":"keyword",%[1]s},"o":{"properties":{"k":{"type":"keyword",%[1]s}}},
	"n":{"type":"double",%[1]s},"i":{"type":"double",%[1]s},"f":{"type":"double",%[1]s},"d":{"type":"date",%[1]s},"b":{"type":"boolean",%[1]s}}}`,
	`"index":false,"doc_values":false`)

// SQLite has no arrays, so for those the reference is a result that owes nothing to an index.
func TestPushdownChangesNoResultOnArrays(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		for i, layout := range slices.Sorted(maps.Keys(layouts)) {
			t.Run(fmt.Sprintf("seed %d %s", seed, layout), func(t *testing.T) {
				t.Parallel()
				g, server := generator{rand.New(rand.NewPCG(seed, uint64(i)))}, rig.NewServer(t)
				docs := make([]rig.Doc, *rowCount/2)
				for n := range docs {
					docs[n] = rig.Doc{ID: strconv.Itoa(n), Source: g.rowWithArrays(strconv.Itoa(n))}
				}
				indexed, plain := createIndex(server, g, "indexed", layouts[layout]), createIndex(server, g, "plain", unindexed)
				server.Load(indexed, docs...)
				server.Load(plain, docs...)
				tb := tables{client: connect(t, server)}
				for range *statements / 3 {
					selected := "SELECT COUNT(*) FROM "
					clauses := " WHERE " + g.condition(g.IntN(3)).ours
					if !g.oneIn(4) {
						selected = "SELECT id FROM "
						clauses += " ORDER BY " + g.order().ours + ", id" + pick(g, "", " LIMIT 5")
					}
					want, _ := tb.run(t, g, selected+plain+clauses)
					got, about := tb.run(t, g, selected+indexed+clauses)
					require.Equal(t, want, got, about)
				}
			})
		}
	}
}
