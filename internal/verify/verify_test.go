package verify

import (
	"context"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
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

func (l listed) fetch(ctx context.Context, _ []string, visit func([]document) error) error {
	return l.read(ctx, nil, visit)
}

func (listed) fetchSize() int { return 3 }

type address struct{ index, id, routing string }

func (l listed) stored() map[address]string {
	state := map[address]string{}
	for _, doc := range l {
		state[address{doc.index, doc.id, doc.routing}] = string(doc.body)
	}
	return state
}

func TestDifferencesAndRepairsAgreeWithMaps(t *testing.T) {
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

		listedCount := int64(0)
		require.NoError(t, c.Differences(context.Background(), func(Difference) error { listedCount++; return nil }))
		want, state := source.stored(), target.stored()
		require.Equal(t, maps.Equal(want, state), listedCount == 0)
		require.Equal(t, listedCount, c.Counts.Differences())
		require.EqualValues(t, len(want)-len(state), c.Counts.Missing-c.Counts.Extra)

		require.NoError(t, c.Repairs(context.Background(), func(changes []Change) error {
			for _, change := range changes {
				if at := (address{change.Index, change.ID, change.Routing}); change.Body == nil {
					delete(state, at)
				} else {
					state[at] = string(change.Body)
				}
			}
			return nil
		}))
		require.Equal(t, want, state)
	})
}
