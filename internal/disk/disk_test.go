package disk

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAScratchFileCanBeReadBackAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	scratch, err := NewScratch(dir)
	require.NoError(t, err)
	_, err = scratch.WriteString("kept")
	require.NoError(t, err)
	text, err := io.ReadAll(io.NewSectionReader(scratch, 0, 4))
	require.NoError(t, err)
	require.Equal(t, "kept", string(text))

	scratch.Discard()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestSyncNameTellsAFailureFromAFileSystemThatCannotSync(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a directory that is sure to refuse a sync")
	}
	require.NoError(t, SyncName(filepath.Join(t.TempDir(), "file")))
	require.NoError(t, SyncName("/proc/version"))
	require.ErrorIs(t, SyncName(filepath.Join(t.TempDir(), "gone", "file")), fs.ErrNotExist)
}
