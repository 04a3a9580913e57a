package format

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func numbered(from, to int) (bodies []string) {
	for n := from; n < to; n++ {
		bodies = append(bodies, fmt.Sprintf(`{"text":"a\nb %d","n":%d}`, n, n))
	}
	return bodies
}

// writeOn writes batches and stops as a kill would. It returns the end before each, and after the last.
func writeOn(t *testing.T, config WriterConfig, batches ...[]string) (ends []End) {
	config.Begin = func(end End) error {
		ends = append(ends, end)
		return nil
	}
	w, err := NewWriter(config)
	require.NoError(t, err)
	defer w.Close()
	for _, batch := range batches {
		require.NoError(t, w.Write(documents(batch...)))
		end, err := w.End()
		require.NoError(t, err)
		ends = append(ends, end)
	}
	return ends
}

var resumableNames = []string{"out.jsonl", "out.gz", "out.zst", "out.csv", "out.csv.gz"}

func TestGoingBackFromAKillAtAnyByte(t *testing.T) {
	t.Parallel()
	for _, name := range resumableNames {
		config := WriterConfig{Path: filepath.Join(t.TempDir(), name), Format: ForName(name, Dump), Mode: Create}
		ends := writeOn(t, config, numbered(0, 2), numbered(2, 3), numbered(3, 4))
		whole := contentOf(t, config.Path)
		for _, end := range ends[:2] {
			for size := max(end.Size, end.Opening.Size); size <= int64(len(whole)); size += 5 {
				require.NoError(t, os.WriteFile(config.Path, []byte(whole[:size]), 0o600))
				config.From = &end
				after := writeOn(t, config, numbered(int(end.Count), 5))
				got := readPaths(Auto, config.Path)
				require.NoError(t, got.err)
				require.Equal(t, numbered(0, 5), got.bodies(), "%s cut at %d", name, size)
				require.EqualValues(t, 5, after[1].Count)
			}
		}
	}
}

func TestAnotherFileIsNeverCut(t *testing.T) {
	config := WriterConfig{Path: filepath.Join(t.TempDir(), "out"), Format: NDJSON, Mode: Create}
	ends := writeOn(t, config, numbered(0, 3))
	whole := contentOf(t, config.Path)
	for _, c := range []struct {
		from          End
		content, want string
	}{
		{ends[0], "precious\n", "already holds data"},
		{ends[0], "x" + whole, "already holds data"},
		{End{}, whole, "already holds data"},
		{ends[1], whole[:20], "has been shortened"},
		{ends[1], strings.Replace(whole, "1", "9", 1) + "{}\n", "has been edited or replaced"},
		{End{Format: Dump, Sample: ends[1].Sample}, whole, "is in the format dump"},
	} {
		require.NoError(t, os.WriteFile(config.Path, []byte(c.content), 0o600))
		config.From = &c.from
		_, err := NewWriter(config)
		require.ErrorContains(t, err, c.want)
		require.Equal(t, c.content, contentOf(t, config.Path))
	}
}

// takeCut returns, and removes, what was moved out of a file.
func takeCut(t *testing.T, path string) string {
	cuts, err := filepath.Glob(path + ".cut-*")
	require.NoError(t, err)
	if len(cuts) == 0 {
		return ""
	}
	defer os.Remove(cuts[0])
	return contentOf(t, cuts[0])
}

func TestWhatOthersAddedIsNotDestroyed(t *testing.T) {
	for mode, stays := range map[Mode]bool{Append: true, Create: false} {
		config := WriterConfig{Path: filepath.Join(t.TempDir(), "out"), Format: NDJSON, Mode: mode}
		left := writeOn(t, config, []string{`{"n":1}`})[1]
		left.Writing, config.From = false, &left
		grow(t, config.Path, "{}\n")
		writeOn(t, config, []string{`{"n":2}`})
		require.Equal(t, stays, slices.Contains(readPaths(Auto, config.Path).bodies(), "{}"))
		require.Equal(t, stays, takeCut(t, config.Path) != "{}\n")
	}
}

func TestAppendingToAFileTornAtAnyByte(t *testing.T) {
	t.Parallel()
	for name, format := range map[string]Format{"a": Rejects, "b": Bulk, "c.gz": Dump, "d.zst": NDJSON, "e.csv": CSV} {
		config := WriterConfig{Path: filepath.Join(t.TempDir(), name), Format: format, Mode: Append}
		ends := writeOn(t, config, numbered(0, 1), numbered(1, 2))
		whole := contentOf(t, config.Path)
		first := int64(1)
		if format == CSV {
			first = int64(len("text,n\n")) // a torn header cannot be told from a whole one
		}
		for size := first; size < int64(len(whole)); size++ {
			if format == CSV && whole[size-1] == ',' {
				continue // nor a last cell that was lost from one that is empty
			}
			require.NoError(t, os.WriteFile(config.Path, []byte(whole[:size]), 0o600))
			require.NoError(t, errors.Join(writeRecords(t, config, documents(numbered(2, 3)...))...))

			got, place := readPaths(Auto, config.Path), fmt.Sprintf("%s cut at %d", name, size)
			require.Empty(t, got.problems(), place)
			kept := len(got.records) - 1
			require.Equal(t, append(numbered(0, kept), numbered(2, 3)...), got.bodies(), place)
			require.True(t, kept > 0 || size < ends[1].Size, place)
			cut := takeCut(t, config.Path)
			require.Equal(t, whole[:size], contentOf(t, config.Path)[:int(size)-len(cut)]+cut, place)
		}
	}
}
