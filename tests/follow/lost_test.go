package follow_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// series is a data stream or a rollover alias.
type series struct {
	*fixture
	name    string
	written int
}

func newStream(t *testing.T) *series {
	f := newFixture(t, 1, 0)
	s := &series{fixture: f, name: f.Name("stream")}
	f.Must("PUT", "/_index_template/"+s.name, fmt.Sprintf(`{"index_patterns":[%q],"priority":2,"data_stream":{},"template":%s}`, s.name, rig.Shards(1)))
	f.Must("PUT", "/_data_stream/"+s.name, "")
	return s
}

func newRolloverAlias(t *testing.T) *series {
	f := newFixture(t, 1, 0)
	s := &series{fixture: f, name: f.Name("alias")}
	f.CreateIndex("logs-000001", fmt.Sprintf(`{"aliases":{%q:{"is_write_index":true}}}`, s.name))
	return s
}

func (s *series) write() {
	s.written++
	s.Load(s.name, rig.Doc{Source: fmt.Sprintf(`{"@timestamp":%d}`, s.written)})
}

// roll returns the index that took the writes so far.
func (s *series) roll() string {
	return s.Must("POST", "/"+s.name+"/_rollover", "").Get("old_index").Str
}

func (s *series) export(flags ...string) rig.Result {
	return s.copy(s.name, "-", append(flags, "--format", "ndjson")...).Run(s.t)
}

func TestRetentionThatOvertakesACheckpointIsALoss(t *testing.T) {
	for name, newSeries := range map[string]func(*testing.T) *series{"stream": newStream, "alias": newRolloverAlias} {
		t.Run(name, func(t *testing.T) {
			s := newSeries(t)
			s.write()
			s.export().Succeeded("wrote 1")
			s.write()
			first := s.roll()
			s.write()
			second := s.roll()
			s.write()
			s.Must("DELETE", "/"+first+","+second, "")

			require.Empty(t, s.export().Failed("nothing is left", "--accept-lost "+first).Stdout)
			s.export("--dry-run").Failed(first)
			s.export("--accept-lost", "another").Failed(first)
			require.Equal(t, "{\"@timestamp\":4}\n", s.export("--accept-lost", first).Succeeded("Going on without", first).Stdout)
			s.export().Succeeded("wrote 0")
		})
	}
}

func TestAnIndexThatWasReadToItsEndMayGoAndAGenerationMayBeSkipped(t *testing.T) {
	s := newStream(t)
	s.write()
	first := s.roll()
	s.export().Succeeded("wrote 1") // which sees the second index, still empty

	s.write()
	s.roll()
	skipped := s.roll()
	s.write()
	s.Must("DELETE", "/"+first+","+skipped, "")
	s.export().Succeeded("wrote 2", first+" is no longer part of")
}

func TestAnIndexThatGoesDuringTheFirstPassIsALoss(t *testing.T) {
	for name, fields := range map[string]string{"finite": "concurrency: 1", "following": "concurrency: 1, " + following} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1, 5)
			doomed, pattern := f.CreateIndex("source-doomed", ""), f.source+"*"
			f.Load(doomed, rig.Numbered(7)...)
			var gate rig.Gate
			f.proxy.Use(rig.When(func(r *rig.Request) bool { return strings.HasPrefix(r.Path, "/"+doomed+"/") }, gate.Hold))
			process := f.pipeline(pattern, toStdout, fields).Start(t)
			process.WaitUntil("the turn of the second index", func() bool { return gate.Reached() && f.confirmed() == 5 })

			f.Must("DELETE", "/"+doomed, "")
			gate.Open()
			process.Wait().Failed(doomed + ", with up to 7 writes unread")
			f.pipeline(pattern, toStdout).Run(t).Failed(doomed + ", with up to 7 writes unread")
			f.pipeline(pattern, toStdout, `accept_lost: ["*-doomed"]`).Run(t).Succeeded("Going on without")
			require.Empty(t, f.pipeline(pattern, toStdout).Run(t).Succeeded().Stdout)
		})
	}
}

// A lifecycle policy shrinks an index under a new name, and puts that in its place.
func TestAnIndexThatIsReplacedByItsShrunkCopyIsNoLoss(t *testing.T) {
	s := newRolloverAlias(t)
	s.write()
	s.export().Succeeded("wrote 1")
	s.write()
	first := s.roll()
	s.Must("PUT", "/"+first+"/_settings", `{"index.blocks.write":true}`)
	s.Must("POST", "/"+first+"/_clone/shrink-ab12-"+first+"?wait_for_active_shards=1", fmt.Sprintf(`{"aliases":{%q:{}}}`, s.name))
	s.Must("DELETE", "/"+first, "")
	require.Contains(t, s.export().Succeeded().Stdout, `{"@timestamp":2}`)

	s.Must("DELETE", "/shrink-ab12-"+first, "")
	s.export().Succeeded("wrote 0")
}
