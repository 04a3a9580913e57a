package resume_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
)

// marked is the length of the file that the checkpoint knows.
func (j *job) marked() int64 {
	data, _ := os.ReadFile(j.checkpoint) // none yet is nothing marked
	return gjson.GetBytes(data, "marks.*.size").Int()
}

// tear leaves a file as a kill in the middle of a write would, which chance seldom hits.
func (j *job) tear(name string) {
	if unmarked := j.size(name) - j.marked(); unmarked > 1 {
		require.NoError(j.t, os.Truncate(j.path(name), j.marked()+1+j.random.Int64N(unmarked-1)))
	} else {
		j.addBytes(name, rig.ReadFile(j.t, j.path(name))[:1+j.random.IntN(30)])
	}
}

// dumped returns the sources of a dump's lines by id, oldest first.
func (j *job) dumped(name string) map[string][]string {
	sources := map[string][]string{}
	for line := range strings.Lines(j.text(name)) {
		require.True(j.t, gjson.Valid(line) && strings.HasSuffix(line, "\n"), "torn line %q", line)
		id := gjson.Get(line, "_id").Str
		sources[id] = append(sources[id], gjson.Get(line, "_source").Raw)
	}
	return sources
}

func TestKilledExport(t *testing.T) {
	t.Parallel()
	for _, suffix := range suffixes {
		t.Run(suffix, func(t *testing.T) {
			j, server, name := newJob(t), rig.NewServer(t), "dump"+suffix
			docs, index := rig.Numbered(3000), server.CreateIndex("source", rig.Shards(2))
			server.Load(index, docs...)
			export := func(flags ...string) rig.Command {
				return j.copy(append(flags, server.IndexURL(index), j.path(name))...)
			}
			restore := func(index string) rig.Result { return rig.Run(t, "copy", j.path(name), server.IndexURL(index)) }

			for range 3 {
				require.True(t, j.killOnce(export("--rate", "250"), j.marked))
				j.tear(name)
			}
			restore(server.Name("early")).Failed("unfinished")
			require.NotContains(t, export().Run(t).Succeeded().Stderr, "read 3000")
			want := map[string][]string{}
			for _, doc := range docs {
				want[doc.ID] = []string{doc.Source}
			}
			require.Equal(t, want, j.dumped(name))

			finished := rig.ReadFile(t, j.path(name))
			export().Run(t).Succeeded("wrote 0")
			require.Equal(t, finished, rig.ReadFile(t, j.path(name)))

			server.Load(index, rig.Doc{ID: "7", Source: `{"n":-7}`}, rig.Doc{ID: "new", Source: `{}`})
			export().Run(t).Succeeded("wrote 2")
			want["7"], want["new"] = append(want["7"], `{"n":-7}`), []string{`{}`}
			require.Equal(t, want, j.dumped(name))
			require.EqualValues(t, 3002, gjson.Get(rig.ReadFile(t, j.path(name+".meta.json")), "documents").Int())

			rig.Run(t, "verify", server.IndexURL(index), j.path(name)).Succeeded()
			restore(server.Name("restored")).Succeeded()
			require.Equal(t, server.Sources(index), server.Sources(server.Name("restored")))
		})
	}
}

// The split and the batcher end no write where a batch of the input ends.
func TestKilledPipelineThatRegroupsItsBatches(t *testing.T) {
	j, lines := newJob(t), rig.Lines(rig.Numbered(60_000))
	pipeline := j.fromFiles(j.add("in.jsonl", lines), `
pipeline: {processors: [{split: {size: 700}}]}
output:
  document_file:
    path: `+j.path("out.gz")+`
    batching: {count: 1900, period: 20ms, processors: [{sleep: {duration: '${! if batch_index() == 0 { "60ms" } else { "0s" } }'}}]}`)
	require.True(t, j.killOnce(pipeline, j.marked))
	j.tear("out.gz")
	j.killOnce(pipeline, j.marked)
	pipeline.Run(t).Succeeded()
	require.True(t, lines == j.text("out.gz"))
}

func TestTableExportResumesUnderItsHeader(t *testing.T) {
	j, server := newJob(t), rig.NewServer(t)
	index := server.CreateIndex("source", "")
	server.Load(index, rig.Numbered(500)...)
	args := []string{server.IndexURL(index), j.path("out.csv"), "--include-metadata"}
	require.True(t, j.killOnce(j.copy(append(args, "--rate", "200")...), j.marked))
	j.tear("out.csv")
	j.copy(args...).Run(t).Succeeded()
	require.Equal(t, 501, strings.Count(j.text("out.csv"), "\n"))

	rig.Run(t, "copy", j.path("out.csv"), server.IndexURL(server.Name("back"))).Succeeded()
	require.Equal(t, server.Sources(index), server.Sources(server.Name("back")))
}

func TestFollowIntoAFile(t *testing.T) {
	j, server := newJob(t), rig.NewServer(t)
	index := server.CreateIndex("source", "")
	follow := j.copy(server.IndexURL(index), j.path("dump.jsonl"), "--follow")
	for i, doc := range rig.Numbered(3) {
		process := follow.Start(t)
		server.Load(index, doc)
		process.WaitUntil("the document", func() bool {
			return j.size("dump.jsonl") > 0 && strings.Contains(j.text("dump.jsonl"), doc.Source)
		})
		if i == 1 {
			process.Kill()
		} else {
			process.Stop().Succeeded()
		}
	}
	require.Len(t, strings.Fields(j.text("dump.jsonl")), 3)
	rig.Run(t, "copy", j.path("dump.jsonl"), server.IndexURL(server.Name("restored"))).Succeeded("wrote 3")
}

func TestEventsIntoAFile(t *testing.T) {
	j := newJob(t)
	db, err := standin.Start(standin.Options{})
	require.NoError(t, err)
	t.Cleanup(db.Close)
	export := j.copy(db.URL(), j.path("events.jsonl.zst"))
	for n := range 3 {
		db.Append("s", standin.Event{Type: "Counted", Data: fmt.Sprintf(`{"n":%d}`, n)})
		earlier, _ := os.ReadFile(j.checkpoint)
		export.Run(t).Succeeded()
		if n == 1 { // as if the run had ended between the file's sync and the checkpoint's save
			require.NoError(t, os.WriteFile(j.checkpoint, earlier, 0o600))
		}
	}
	text := j.text("events.jsonl.zst")
	require.Equal(t, 3, strings.Count(text, "\n"))
	require.Regexp(t, `(?s)"n":0.*"n":1.*"n":2`, text)
}

func TestExportRefusesAFileThatIsNotItsOwn(t *testing.T) {
	j, lines := newJob(t), rig.Lines(rig.Numbered(10))
	in, out := j.add("in.jsonl", lines), j.path("out.jsonl")
	refused := func(content, reason string) {
		t.Helper()
		require.NoError(t, os.WriteFile(out, []byte(content), 0o600))
		j.copy(in, out).Run(t).Failed(reason)
		require.Equal(t, content, j.text("out.jsonl"))
	}
	refused("precious\n", "already holds data")
	refused("precious\n", "already holds data") // also now that there may be a checkpoint
	require.NoError(t, os.Remove(out))
	j.copy(in, out).Run(t).Succeeded()

	j.add("in.jsonl", "{}\n")
	refused(lines[:len(lines)-1], "shortened")
	refused(strings.ReplaceAll(lines, "5", "6"), "edited or replaced")
	j.copy(in, j.path("other.jsonl")).Run(t).Failed("belongs to another target")
	j.copy(in, "-").Run(t).Failed("belongs to another target")
	require.NoFileExists(t, j.path("other.jsonl"))
	require.NoError(t, os.Remove(out))
	j.copy(in, out).Run(t).Failed("is gone")

	j.copy(in, j.add("moved.jsonl", lines)).Run(t).Succeeded("wrote 1")
	require.Equal(t, lines+"{}\n", j.text("moved.jsonl"))
}

func TestPipelinesThatCannotResumeAreRefused(t *testing.T) {
	j := newJob(t)
	in, out := j.add("in.jsonl", "{}\n"), j.path("out")
	j.fromFiles(in, toFile(out, "mode: replace")).Run(t).Failed("does not go with a checkpoint")
	j.fromFiles(in, "buffer: {memory: {}}\n"+toFile(out, "batching: {period: 200ms}")).Run(t).Failed("remove the buffer")
	require.NoFileExists(t, out)
}

func TestAnEmptyExportIsExtended(t *testing.T) {
	j := newJob(t)
	pipeline := j.fromFiles(j.add("in.jsonl", ""), toFile(j.path("out.gz")))
	for _, text := range []string{"", "", "{}\n"} {
		j.add("in.jsonl", text)
		pipeline.Run(t).Succeeded()
		require.Equal(t, text, j.text("out.gz"))
	}
}

func TestTheSamePipelineGoesOnWithItsRejects(t *testing.T) {
	j := newJob(t)
	pipeline := j.fromFiles(j.path("in.jsonl"), fmt.Sprintf(
		"output: {fallback: [{document_file: {path: %q}}, {document_file: {path: %q, format: rejects}}]}", j.path("out"), j.path("rejects")))
	j.add("in.jsonl", "{}\nbad\n")
	pipeline.Run(t).Succeeded()
	j.add("rejects", `{"esferry_reject":1,"rea`)
	j.add("in.jsonl", "worse\n{}\n")
	pipeline.Run(t).Succeeded("have been moved to " + j.path("rejects.cut-"))
	require.Equal(t, "{}\n{}\n", j.text("out"))
	require.Equal(t, `["bad","worse"]`, gjson.Get(j.text("rejects"), "..#.text").Raw)
}

func TestDeadLettersMayBeDeletedBetweenRuns(t *testing.T) {
	j := newJob(t)
	pipeline := j.fromFiles(j.path("in.jsonl"), fmt.Sprintf("output: {fallback: [{reject: full}, {document_file: {path: %q}}]}", j.path("dead")))
	for _, line := range []string{"{\"n\":1}\n", "{\"n\":2}\n"} {
		j.add("in.jsonl", line)
		pipeline.Run(t).Succeeded()
		require.Equal(t, line, j.text("dead"))
		require.NoError(t, os.Remove(j.path("dead")))
	}
}

func TestEachStreamHasItsOwnCheckpoint(t *testing.T) {
	j := newJob(t)
	args := []string{"streams", "--no-api"}
	for _, name := range []string{"a", "b", "c"} {
		input := fmt.Sprintf("input: {document_file: {paths: [%q], checkpoint: {file: %q}}}\n", j.path(name+".in"), j.path(name+".checkpoint"))
		args = append(args, j.add(name+".yaml", input+toFile(j.path(name+".out"))))
	}
	for run := 1; run <= 2; run++ {
		for _, name := range []string{"a", "b", "c"} {
			j.add(name+".in", `{"`+name+`":1}`+"\n")
		}
		process := rig.Start(t, args...)
		process.WaitUntil("every file", func() bool { return j.size("a.out")+j.size("b.out")+j.size("c.out") >= int64(run*3*8) })
		process.Stop()
		for _, name := range []string{"a", "b", "c"} {
			require.Equal(t, j.text(name+".in"), j.text(name+".out"))
			require.Len(t, gjson.Get(j.text(name+".checkpoint"), "marks").Map(), 1)
		}
	}
}

func TestExample(t *testing.T) {
	j, server := newJob(t), rig.NewServer(t)
	index := server.CreateIndex("source", "")
	example := rig.Command{
		Args: []string{"run", rig.Path("config/incremental-export.yaml")}, Dir: j.dir,
		Env: []string{"ESFERRY_URL=" + server.URL, "ESFERRY_INDEX=" + index},
	}
	for _, doc := range rig.Numbered(2) {
		server.Load(index, doc)
		example.Run(t).Succeeded()
	}
	require.Len(t, strings.Fields(j.text("export.jsonl.zst")), 2)
	require.NoFileExists(t, j.path("export.jsonl.zst.meta.json"))
}
