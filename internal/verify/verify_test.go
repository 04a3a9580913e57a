package verify

import (
	"context"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/esferry/esferry/internal/rebuilt"
)

// listed is a side in memory that, like a dump, may repeat a document.
type listed []document

func (l listed) read(_ context.Context, _ func(int64), visit func([]document) error) error {
	documents := make([]document, len(l))
	for i, doc := range l {
		doc.number = int64(i)
		documents[i] = doc
	}
	return visit(documents)
}

func (listed) describe(context.Context) (map[string]rebuilt.Index, error) { return nil, nil }

func (l listed) with([]string) Side { return l }

func (listed) fetchSize() int { return 3 }

type address struct{ index, id, routing string }

func (l listed) stored() map[address]string {
	state := map[address]string{}
	for _, doc := range l {
		state[address{doc.index, doc.id, doc.routing}] = string(doc.body)
	}
	return state
}

func TestDifferencesAgreeWithMaps(t *testing.T) {
	documents := rapid.SliceOf(rapid.Custom(func(t *rapid.T) document {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }
		return document{entry{index: pick("a", "b"), id: pick("1", "2", "3", "é\x00"), routing: pick("", "", "r")}, []byte(pick(`{"n":1}`, `{"n":1.0}`))}
	}))
	rapid.Check(t, func(t *rapid.T) {
		source, target := listed(documents.Draw(t, "source")), listed(documents.Draw(t, "target"))
		limit := rapid.SampledFrom([]int{pileBytes, pileBytes, pileBytes, 250}).Draw(t, "memory")
		c := &Comparison{Source: source, Target: target, ByName: true, pile: newPile(limit, maxDepth-2)}
		defer c.Close()
		require.NoError(t, c.Read(context.Background()))

		want, state := source.stored(), target.stored()
		listedCount, surplus := int64(0), int64(len(state)-len(want))
		require.NoError(t, c.Differences(context.Background(), func(d Difference) error {
			if listedCount++; d.target != nil {
				delete(state, address{d.target.index, d.ID, d.target.routing})
			}
			if d.source != nil {
				state[address{d.Index, d.ID, d.Routing}] = string(source[d.source.number].body)
			}
			return nil
		}))
		require.Equal(t, want, state, "the differences are all that there is to mend")
		require.Equal(t, maps.Equal(want, target.stored()), listedCount == 0)
		require.Equal(t, listedCount, c.Counts.Differences())
		require.Equal(t, surplus, c.Counts.Extra-c.Counts.Missing)
	})
}
