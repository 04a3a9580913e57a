package scan

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Wherever a read stops, its last mark has every write up to there behind it.
func TestAMarkNeverPassesAHitThatIsStillToCome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seqNos := rapid.SliceOf(rapid.Int64Range(0, 20)).Draw(t, "seq_nos") // with repeats, as in a shrunk index
		slices.Sort(seqNos)
		page := reply{total: int64(len(seqNos))}
		for _, seqNo := range seqNos[:rapid.IntRange(0, len(seqNos)).Draw(t, "returned")] {
			page.hits = append(page.hits, Hit{SeqNo: seqNo})
		}
		hits, reached := wholeWrites(page, seqRange{after: beginning, end: 20})
		require.True(t, len(hits) == 0 || hits[len(hits)-1].SeqNo <= reached)

		rest, passed := fetched{hits: hits, mark: &Mark{seqNo: reached}}, 0
		for more := true; more; more = len(rest.hits) > 0 {
			next := rest.cut(rapid.IntRange(1, 5).Draw(t, "page"))
			if passed += len(next.Hits); passed < len(seqNos) {
				require.Less(t, next.Mark.seqNo, seqNos[passed])
			}
		}
		require.Len(t, hits, passed)
	})
}

// Checkpoints of earlier releases hold positions within these very shares.
func TestSharesNeverChange(t *testing.T) {
	for id, share := range map[string]int{"a": 907, "123456789": 262} {
		require.True(t, Partition{Index: share, Count: 1000}.Holds(id), id)
	}
}

func TestSharesAreEvenForSerialIDs(t *testing.T) {
	for _, count := range []int{2, 3, 8, 10} {
		held := 0
		for id := range 10000 {
			if (Partition{Index: 1, Count: count}).Holds(strconv.Itoa(id)) {
				held++
			}
		}
		require.InEpsilon(t, 10000/count, held, 0.1)
	}
}

func TestParsePartition(t *testing.T) {
	p, err := ParsePartition("2/5")
	require.NoError(t, err)
	require.Equal(t, Partition{Index: 2, Count: 5}, p)
	for _, text := range []string{"", "2", "5/5", "-1/5", "0/0", "1/2/3", "1/2x"} {
		_, err := ParsePartition(text)
		require.Error(t, err, text)
	}
}
