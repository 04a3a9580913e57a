//go:build linux

package files_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestFullDisk(t *testing.T) {
	t.Parallel()
	in := rig.WriteFile(t, "in", rig.Lines(rig.Numbered(50_000)))
	convert(t, in, "path: /dev/full").Run(t).Failed("no space left on device", "wrote 0")

	// A limit on the size of files cuts a write short, as a full disk does.
	out := rig.WriteFile(t, "out", "{}\n")
	args := append([]string{"-c", `ulimit -f 600; exec "$@"`, "sh", rig.Binary(t)}, convert(t, in, to(out, "mode: append")).Args...)
	stderr, err := exec.CommandContext(t.Context(), "sh", args...).CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(stderr), "file too large")
	require.True(t, strings.HasSuffix(rig.ReadFile(t, out), "}\n"), "a line is torn")
	require.Less(t, len(rig.ReadFile(t, out)), 600*512)
}

func TestFIFOIsWrittenNotReplaced(t *testing.T) {
	t.Parallel()
	fifo := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, syscall.Mkfifo(fifo, 0o600))
	process := convert(t, rig.WriteFile(t, "in", "{}"), to(fifo, "mode: replace")).Start(t)
	require.Equal(t, "{}\n", rig.ReadFile(t, fifo))
	process.Wait().Succeeded()
	info, err := os.Stat(fifo)
	require.NoError(t, err)
	require.Equal(t, os.ModeNamedPipe, info.Mode().Type())
}
