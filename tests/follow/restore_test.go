package follow_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// copy is the command that copies with the checkpoint, from behind the proxy.
func (f *fixture) copy(source, target string, flags ...string) rig.Command {
	return rig.Command{Args: append([]string{"copy", f.proxy.IndexURL(source), target, "--checkpoint", f.checkpoint}, flags...)}
}

func TestASourceThatWasRestoredInPlaceIsRefused(t *testing.T) {
	f := newFixture(t, 1, 100)
	docs, snapshot := rig.Numbered(210), f.Snapshot(f.source)
	f.Load(f.source, docs[100:150]...)
	command := f.copy(f.source, f.IndexURL(f.Name("target")))
	command.Run(t).Succeeded("wrote 150")
	saved := rig.ReadFile(t, f.checkpoint)

	f.Restore(snapshot)
	f.Load(f.source, docs[150:]...) // which takes the shard past the position again
	command.Run(t).Failed(f.checkpoint, f.source, "restored from a snapshot")
	f.copy(f.source, f.IndexURL(f.Name("target")), "--dry-run").Run(t).Failed(f.checkpoint, "restored from a snapshot")
	require.Equal(t, saved, rig.ReadFile(t, f.checkpoint))

	// A checkpoint from after the restore is as good as any.
	require.NoError(t, os.Remove(f.checkpoint))
	command.Run(t).Succeeded("wrote 160")
	command.Run(t).Succeeded("wrote 0")
}

func TestASourceThatIsRestoredDuringARunFailsIt(t *testing.T) {
	for name, fields := range map[string]string{"finite": "batch_size: 10", "following": "batch_size: 10, " + following} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1, 5)
			docs, snapshot := rig.Numbered(110), f.Snapshot(f.source)
			f.Load(f.source, docs[5:50]...)
			var gate rig.Gate
			f.proxy.Use(rig.When(rig.IsPage, rig.After(3, gate.Hold)))
			process := f.pipeline(f.source, toStdout, fields).Start(t)
			process.WaitUntil("a later page", func() bool { return gate.Reached() && f.confirmed() > 5 })

			f.Restore(snapshot)
			f.Load(f.source, docs[50:]...)
			gate.Open()
			process.Wait().Failed(f.source, "restored from a snapshot")
			f.run().Failed(f.checkpoint, "restored from a snapshot")
		})
	}
}

func TestATargetThatWasRestoredInPlaceIsRefused(t *testing.T) {
	for name, byName := range map[string]bool{"named": false, "by name": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1, 0)
			target, docs := f.CreateIndex("target", ""), rig.Numbered(8)
			file := rig.WriteFile(t, "dump.jsonl", "")
			add := func(docs []rig.Doc) {
				text := rig.ReadFile(t, file)
				for _, doc := range docs {
					text += `{"_index":"` + target + `","_id":"` + doc.ID + `","_source":` + doc.Source + "}\n"
				}
				require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
			}
			args := []string{"copy", file, f.IndexURL(target), "--checkpoint", f.checkpoint}
			if byName {
				args[2] = f.URL
			}
			add(docs[:5])
			rig.Run(t, args...).Succeeded("wrote 5")
			snapshot := f.Snapshot(target)
			add(docs[5:])
			rig.Run(t, args...).Succeeded("wrote 3")

			f.Restore(snapshot)
			rig.Run(t, args...).Failed(f.checkpoint, target, "restored from a snapshot")

			require.NoError(t, os.Remove(f.checkpoint))
			rig.Run(t, args...).Succeeded("wrote 8")
			rig.Run(t, args...).Succeeded("wrote 0")
			f.Restore(snapshot)
			rig.Run(t, args...).Failed("restored from a snapshot")
		})
	}
}

func TestATargetThatIsRestoredUnderAFollowerFailsIt(t *testing.T) {
	f := newFixture(t, 1, 5)
	target := f.CreateIndex("target", "")
	snapshot := f.Snapshot(target)
	process := f.copy(f.source, f.IndexURL(target), "--follow").Start(t)
	process.WaitUntil("the first pass", func() bool { return f.confirmed() == 5 })

	f.Restore(snapshot)
	process.Stop().Failed(target, "restored from a snapshot")
	f.copy(f.source, f.IndexURL(target)).Run(t).Failed(f.checkpoint, "restored from a snapshot")
}

func TestAPipelineKnowsItsTargetBetweenRuns(t *testing.T) {
	for name, index := range map[string]string{"named": "%s", "interpolated": `${! "%s" + @missing.or("") }`} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1, 5)
			target := f.CreateIndex("target", "")
			snapshot := f.Snapshot(target)
			command := f.pipeline(f.source, f.toIndex(fmt.Sprintf(index, target)))
			command.Run(t).Succeeded()
			command.Run(t).Succeeded() // which writes nothing, and must not forget the target

			f.Restore(snapshot)
			f.put(f.source, "late", "{}")
			command.Run(t).Failed(f.checkpoint, target, "restored from a snapshot")
			command.Run(t).Failed(f.checkpoint, target, "restored from a snapshot")
			require.Zero(t, f.Count(target))

			f.Must("DELETE", "/"+target, "")
			f.CreateIndex("target", "")
			command.Run(t).Failed(f.checkpoint, target, "made anew")
		})
	}
}

func TestAPipelinesTargetMayBeReindexedBehindAnAliasButNotDeleted(t *testing.T) {
	f := newFixture(t, 1, 5)
	target := f.Name("target")
	command := f.pipeline(f.source, f.toIndex(target))
	command.Run(t).Succeeded()

	f.Must("DELETE", "/"+target, "")
	command.Run(t).Failed(f.checkpoint, target, "was deleted")

	successor := f.CreateIndex("successor", fmt.Sprintf(`{"aliases":{%q:{}}}`, target))
	f.put(f.source, "late", "{}")
	command.Run(t).Succeeded()
	require.Equal(t, map[string]string{"late": "{}"}, f.Sources(successor))
}
