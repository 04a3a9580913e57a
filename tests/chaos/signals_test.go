package chaos_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestAHangupIsAnOrderlyStop(t *testing.T) {
	t.Parallel()
	s := newSources(t)
	for _, viaCopy := range []bool{true, false} {
		t.Run(fmt.Sprintf("copy=%t", viaCopy), func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t, nil, 0, nil)
			r := route{source: place{index: s.index}, target: place{index: tr.createIndex("target", 1)}, checkpoint: true, batchSize: 100, viaCopy: viaCopy}
			var write, page rig.Gate
			tr.proxy.Use(rig.When(rig.IsBulk, write.Hold), rig.When(func(r *rig.Request) bool { return r.Get("search_after").Exists() }, page.Hold))
			process := r.command(tr, patience{}).Start(t)
			process.WaitUntil("a write", write.Reached)
			process.Signal(syscall.SIGHUP)
			process.WaitForStderr("SIGHUP")
			process.Signal(syscall.SIGHUP) // the shell's, after the kernel's
			write.Open()
			process.Wait().Failed("interrupted", "esferry: incomplete")

			page.Open()
			r.command(tr, patience{}).Run(t).Succeeded()
			require.Equal(t, sourceSize, tr.Count(r.target.index))
			require.Len(t, tr.proxy.Items(), sourceSize, "nothing is sent twice")
		})
	}
}

func TestAHangupLeavesNothingBehindUnlessItIsIgnored(t *testing.T) {
	t.Parallel()
	s := newSources(t)
	for _, under := range [][]string{nil, {"nohup"}} {
		var gate rig.Gate
		proxy, out := rig.NewProxy(t, s.URL, rig.When(rig.IsPage, gate.Hold)), rig.WriteFile(t, "out.jsonl", earlierContent)
		process := rig.Command{Under: under, Args: []string{"copy", proxy.IndexURL(s.index), out}}.Start(t)
		process.WaitUntil("a search", gate.Reached)
		process.Signal(syscall.SIGHUP)
		if under == nil {
			process.Wait().Failed("SIGHUP", "interrupted", "wrote 0")
			requireOnlyTheEarlierFile(t, out)
		} else {
			gate.Open()
			require.NotContains(t, process.Wait().Succeeded("wrote 600").Stderr, "SIGHUP")
		}
		require.Zero(t, s.OpenContexts(s.index))
	}
}

func TestASignalEndsTheWaitForASilentPipe(t *testing.T) {
	t.Parallel()
	s := newSources(t)
	for _, command := range []string{"copy PIPE SERVER/new", "verify PIPE SERVER/" + s.index, "run PIPE"} {
		t.Run(strings.Fields(command)[0], func(t *testing.T) {
			t.Parallel()
			pipe := filepath.Join(t.TempDir(), "pipe")
			require.NoError(t, syscall.Mkfifo(pipe, 0o600))
			command = strings.NewReplacer("PIPE", pipe, "SERVER/new", s.IndexURL(s.Name("new")), "SERVER", s.URL).Replace(command)
			process := rig.Start(t, strings.Fields(command)...)
			process.WaitUntil("a read of the pipe", func() bool {
				writer, err := os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
				if err == nil {
					t.Cleanup(func() { _ = writer.Close() })
				}
				return err == nil
			})
			process.Stop().Failed("interrupted", "read ")
		})
	}
}
