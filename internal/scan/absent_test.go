package scan

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Whatever retention deletes between two runs, no unread write goes without a word.
func TestRetentionNeverTakesAWriteInSilence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout := rapid.SampledFrom([]string{".ds-s-%06d", ".ds-s-2026.01.01-%06d", "s-%06d"}).Draw(t, "layout")
		writes, position, generation := map[string]int64{}, Position{}, 0
		var present []string
		roll := func() {
			generation += rapid.IntRange(1, 3).Draw(t, "step")
			present = append(present, fmt.Sprintf(layout, generation))
		}
		read := func() {
			for _, name := range present {
				position.Advance(&Mark{surveyed: []shardState{{part: part{index: name}, uuid: name, newest: writes[name] - 1}}})
				position.Advance(&Mark{index: name, seqNo: writes[name] - 1})
			}
		}
		roll()
		read()
		lost, lastKnown := false, present[0]
		for _, step := range rapid.SliceOf(rapid.SampledFrom([]string{"write", "roll", "delete", "run"})).Draw(t, "steps") {
			switch step {
			case "write":
				writes[present[len(present)-1]]++
			case "roll":
				roll()
			case "delete":
				if len(present) > 1 {
					lost = lost || position.seqNo(present[0], 0) < writes[present[0]]-1
					present = present[1:]
				}
			case "run":
				found := position.absences(present)
				named := slices.ContainsFunc(found, func(gone absence) bool { return gone.loss != "" })
				require.True(t, named || !lost)
				require.Equal(t, !slices.Contains(present, lastKnown), named)
				for _, gone := range found {
					if gone.forget {
						delete(position, gone.index)
					}
				}
				read()
				lost, lastKnown = false, present[len(present)-1]
			}
		}
	})
}

func TestOnlyARangeWithAHitForEachNumberIsGapless(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seqNos := rapid.SliceOf(rapid.Int64Range(1, 4)).Draw(t, "seq_nos") // with repeats, as in a shrunk index
		slices.Sort(seqNos)
		var hits []Hit
		for _, seqNo := range seqNos {
			hits = append(hits, Hit{SeqNo: seqNo})
		}
		require.Equal(t, len(slices.Compact(seqNos)) == 4, isGapless(hits, 0, 4))
	})
}
