package clash

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAListFindsWhatAMapWould(t *testing.T) {
	documents := rapid.Custom(func(t *rapid.T) Document {
		return Document{
			Index:   rapid.SampledFrom([]string{"a", "b"}).Draw(t, "index"),
			Routing: rapid.StringMatching(`[a-z]?`).Draw(t, "routing"),
			ID:      rapid.StringMatching(`[0-5é]`).Draw(t, "id"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		var list List
		list.Add(Document{Type: "another kind", ID: "other"}, false)
		held := map[Document]bool{}
		for range rapid.IntRange(1, 5).Draw(t, "rounds") {
			for _, d := range rapid.SliceOfN(documents, 0, 60).Draw(t, "added") {
				held[d] = rapid.IntRange(0, 3).Draw(t, "stays") > 0
				list.Add(d, !held[d])
			}
			asked := documents.Draw(t, "asked")
			var want []Document
			for d, there := range held {
				if there && d.ID == asked.ID {
					want = append(want, d)
				}
			}
			found, err := list.Find([]Document{asked})
			require.NoError(t, err)
			require.ElementsMatch(t, want, found)
		}
	})
}

func TestAListNeedsADiskOnlyForDocumentsOfSeveralKinds(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	var list List
	for id := range bufferBytes / 4 {
		list.Add(Document{Index: "a", ID: strconv.Itoa(id)}, false)
	}
	require.Less(t, len(list.unwritten), bufferBytes)
	_, err := list.Find([]Document{{Index: "a", ID: "1"}})
	require.NoError(t, err)
	_, err = list.Find([]Document{{Index: "b", ID: "1"}})
	require.ErrorContains(t, err, "TMPDIR")
}
