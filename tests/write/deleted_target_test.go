package write_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

const wasDeleted = "was deleted during the run"

// before makes a call of its own before the bulk request with this number.
func (f *fixture) before(request int, method, path, body string) {
	f.proxy.Use(rig.When(rig.IsBulk, rig.Nth(request, func(*rig.Request) *rig.Reply {
		f.Do(method, path, body)
		return nil
	})))
}

func TestATargetThatIsDeletedUnderAPipelineFailsIt(t *testing.T) {
	const oneByOne = "batching: {count: 1}, concurrency: 1, max_in_flight: 1"
	lines := rig.Lines(rig.Numbered(3))
	for name, index := range map[string]string{"named": "%s", "interpolated": `'${! "%s" + "" }'`} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.before(2, "DELETE", "/"+f.index, "")
			f.run(lines, f.output(oneByOne, "index: "+fmt.Sprintf(index, f.index))).Failed(f.index + " " + wasDeleted)
		})
	}
	t.Run("made by the first write", func(t *testing.T) {
		f := newFixture(t)
		f.index = f.Name("new")
		f.before(2, "DELETE", "/"+f.index, "")
		f.generate(3, "root = {}", f.output(oneByOne)).Run(t).Failed(wasDeleted)
	})
	t.Run("and its checkpoint", func(t *testing.T) {
		f := newFixture(t)
		f.before(2, "DELETE", "/"+f.index, "")
		load := f.between(fmt.Sprintf("{document_file: {paths: [%q], batch_size: 1, checkpoint: {file: %q}}}",
			rig.WriteFile(t, "in", lines), filepath.Join(t.TempDir(), "checkpoint")), f.output(oneByOne))
		load.Run(t).Failed(wasDeleted)
		load.Run(t).Failed(wasDeleted, "delete the checkpoint")
	})
	t.Run("that follows", func(t *testing.T) {
		f := newFixture(t)
		source := f.CreateIndex("source", rig.Shards(1))
		f.Load(source, rig.Numbered(1)...)
		follower := f.between(f.reading(source, "follow: true"), f.output()).Start(t)
		follower.WaitUntil("the first pass", func() bool { return f.Count(f.index) == 1 })
		f.Must("DELETE", "/"+f.index, "")
		follower.Wait().Failed(wasDeleted)
	})
}

func TestAPipelineGoesOnWhenItsAliasMoves(t *testing.T) {
	f := newFixture(t)
	alias, next := f.Name("alias"), f.CreateIndex("next", rig.Shards(1))
	move := func(from, to string) string {
		return fmt.Sprintf(`{"actions":[{"remove":{"index":%q,"alias":%q}},{"add":{"index":%q,"alias":%[2]q}}]}`, from, alias, to)
	}
	f.Must("PUT", "/"+f.index+"/_alias/"+alias, "")
	f.before(2, "POST", "/_aliases", move(f.index, next))
	lines := rig.Lines(rig.Numbered(3))
	f.run(lines, f.output("batching: {count: 1}, concurrency: 1, index: "+alias)).Succeeded()
	require.Equal(t, []int{1, 2}, []int{f.Count(f.index), f.Count(next)})

	f.before(2, "POST", "/_aliases", move(next, f.index))
	rig.Run(t, "copy", rig.WriteFile(t, "in", lines), f.proxy.IndexURL(alias), "--batch-size", "1", "--concurrency", "1").Failed("was moved to another index")
}
