package follow_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// stopInFirstPass stops a follower of 50 documents that has brought 20, after a last change to its source.
func (f *fixture) stopInFirstPass(change func()) rig.Result {
	var gate rig.Gate
	f.proxy.Use(rig.When(rig.IsPage, rig.After(3, gate.Hold)))
	process := f.copy(f.source, "-", "--follow", "--batch-size", "10").Start(f.t)
	process.WaitUntil("a later page", func() bool { return gate.Reached() && len(strings.Fields(process.Stdout())) == 20 })
	change()
	return process.Stop()
}

func TestAFollowerThatIsStoppedWithWritesUnread(t *testing.T) {
	t.Run("fails if the source cannot give them", func(t *testing.T) {
		f := newFixture(t, 1, 50)
		f.stopInFirstPass(f.proxy.Down).Failed("stopped before")
	})
	t.Run("leaves them to the next run", func(t *testing.T) {
		f := newFixture(t, 1, 50)
		f.stopInFirstPass(func() {}).Succeeded("up to 30 writes")
		f.proxy.Use()
		f.copy(f.source, "-").Run(t).Succeeded("wrote 30")
	})
}

func TestOneRunAtATimeHoldsACheckpointFile(t *testing.T) {
	f := newFixture(t, 1, 5)
	dump := f.checkpoint + ".jsonl"
	holder := f.copy(f.source, dump, "--follow").Start(t)
	holder.WaitUntil("the first pass", func() bool { return f.confirmed() == 5 })
	written := rig.ReadFile(t, dump)

	f.copy(f.source, dump).Run(t).Failed(f.checkpoint, "in use by another run")
	f.run().Failed(f.checkpoint, "in use by another run")
	require.Equal(t, written, rig.ReadFile(t, dump))

	holder.Kill()
	f.put(f.source, "late", "{}")
	f.copy(f.source, dump).Run(t).Succeeded("wrote 1")
}
