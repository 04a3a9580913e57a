package chaos_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
)

// sources is one of each kind, with the same number of documents.
type sources struct {
	*rig.Server
	file, index, events string
}

const sourceSize = 600

func newSources(t *testing.T) sources {
	docs := rig.Numbered(sourceSize)
	s := sources{Server: rig.NewServer(t), file: rig.WriteFile(t, "in.jsonl", rig.Lines(docs))}
	s.index = s.CreateIndex("source", rig.Shards(2))
	s.Load(s.index, docs...)
	db, err := standin.Start(standin.Options{})
	require.NoError(t, err)
	t.Cleanup(db.Close)
	for _, doc := range docs {
		db.Append("a", standin.Event{Type: "Counted", Data: doc.Source})
	}
	s.events = db.URL()
	return s
}

// finite returns an input of each kind that reads its source to the end, from the server at url.
func (s sources) finite(url string) map[string]string {
	return map[string]string{
		"document_file": fmt.Sprintf("document_file: {paths: [%q]}", s.file),
		"elasticsearch": fmt.Sprintf("elasticsearch: {urls: [%q], index: %s, batch_size: 50}", url, s.index),
		"scroll":        fmt.Sprintf("elasticsearch: {urls: [%q], index: %s, batch_size: 50, pagination: scroll}", url, s.index),
		"sql":           fmt.Sprintf(`elasticsearch: {urls: [%q], sql: 'SELECT n FROM "%s" ORDER BY n', batch_size: 50}`, url, s.index),
		"eventstore":    fmt.Sprintf("eventstore: {connection_string: %q, follow: false}", s.events),
	}
}

const earlierContent = "{\"earlier\":true}\n"

func requireOnlyTheEarlierFile(t *testing.T, path string) {
	t.Helper()
	require.Equal(t, earlierContent, rig.ReadFile(t, path))
	files, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, files, 1)
}

func TestAnInterruptedPipelineFailsAndLeavesTheEarlierFile(t *testing.T) {
	t.Parallel()
	s := newSources(t)
	for name, input := range s.finite(s.URL) {
		out := rig.WriteFile(t, "out.jsonl", earlierContent)
		process := rig.Pipeline(t, fmt.Sprintf(`input: {%s}
pipeline: {processors: [{log: {message: under way}}, {sleep: {duration: 1ms}}]}
output: {document_file: {path: %q, mode: replace}}`, input, out)).Start(t)
		process.WaitForStderr("under way")
		process.Signal(syscall.SIGINT)
		t.Log(name)
		process.Wait().Failed("esferry: incomplete")
		requireOnlyTheEarlierFile(t, out)
	}
	require.Zero(t, s.OpenContexts(s.index))
}

// A signal may come while a command is still asking the server what to do.
func TestACommandThatIsInterruptedAtAnyRequestFailsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newSources(t)
	for _, command := range []string{"copy SOURCE OUT", "verify SOURCE SOURCE", "sql SERVER SELECT"} {
		for _, moment := range []rig.Match{rig.IsInfo, rig.IsPage, usesContext} {
			var gate rig.Gate
			proxy, out := rig.NewProxy(t, s.URL, rig.When(moment, gate.Hold)), rig.WriteFile(t, "out.jsonl", earlierContent)
			args := strings.Fields(command)
			for i := range args {
				args[i] = strings.NewReplacer("SERVER", proxy.URL, "SOURCE", proxy.IndexURL(s.index), "OUT", out, "SELECT", `SELECT n FROM "`+s.index+`"`).Replace(args[i])
			}
			process := rig.Start(t, args...)
			process.WaitUntil("its moment", gate.Reached)
			process.Stop().Failed("interrupted", "read ")
			requireOnlyTheEarlierFile(t, out)
			require.Zero(t, s.OpenContexts(s.index))
		}
	}
}

func TestAStoppedFollowerDrainsSavesAndSucceeds(t *testing.T) {
	t.Parallel()
	s := newSources(t)
	for name, source := range map[string]place{"index": {index: s.index}, "events": {events: s.events}} {
		for _, viaCopy := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s copy=%t", name, viaCopy), func(t *testing.T) {
				t.Parallel()
				tr := newTrial(t, nil, 0, nil)
				r := route{source: source, target: place{index: tr.createIndex("target", 1)}, checkpoint: true, follow: true, batchSize: 100, viaCopy: viaCopy}
				var gate rig.Gate
				tr.proxy.Use(rig.When(rig.IsBulk, gate.Hold))
				process := r.command(tr, patience{}).Start(t)
				process.WaitUntil("a write", gate.Reached)
				process.Signal(syscall.SIGTERM)
				gate.Open()
				process.Wait().Succeeded()
				require.NotZero(t, tr.Count(r.target.index))

				r.follow = false
				r.command(tr, patience{}).Run(t).Succeeded()
				require.Equal(t, sourceSize, tr.Count(r.target.index))
				require.Len(t, tr.proxy.Items(), sourceSize, "nothing is sent twice")
			})
		}
	}
}

func TestAFollowerThatCannotDrainFailsWithItsCounts(t *testing.T) {
	t.Parallel()
	s := newSources(t)
	var gate rig.Gate
	proxy := rig.NewProxy(t, s.URL, rig.When(rig.IsBulk, gate.Hold))
	follow := fmt.Sprintf("shutdown_timeout: 3s\ninput: {elasticsearch: {urls: [%q], index: %s, follow: true}}\n", s.URL, s.index)
	toIndex := rig.Pipeline(t, follow+fmt.Sprintf("output: {elasticsearch: {urls: [%q], index: %s}}", proxy.URL, s.Name("target"))).Start(t)

	unread, pipe, err := os.Pipe()
	require.NoError(t, err)
	defer unread.Close()
	defer pipe.Close()
	command := rig.Pipeline(t, follow+"pipeline: {processors: [{mapping: 'root.pad = range(0, 1000)'}]}\noutput: {document_file: {path: '-'}}")
	command.Stdout = pipe
	toPipe := command.Start(t)
	_, err = unread.Read(make([]byte, 1))
	require.NoError(t, err)
	toIndex.WaitUntil("a write", gate.Reached)

	toIndex.Signal(syscall.SIGTERM)
	toPipe.Signal(syscall.SIGTERM)
	toIndex.Wait().Failed("stopped before", "esferry: incomplete")
	toPipe.Wait().Failed("stopped before", "esferry: incomplete")
}

func TestAClosedPipeAndAFullDiskEndEveryCommand(t *testing.T) {
	t.Parallel()
	s := newSources(t)
	reader, closed, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	defer closed.Close()
	outputs := map[string]*os.File{"broken pipe": closed}
	if full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0); err == nil { // macOS has none
		defer full.Close()
		outputs["no space left"] = full
	}
	source, query := s.IndexURL(s.index), `SELECT n FROM "`+s.index+`"`
	for cause, stdout := range outputs {
		for _, args := range [][]string{
			{"copy", source, "-"},
			{"copy", s.file, "-", "--format", "csv"},
			{"copy", s.events, "-"},
			{"copy", source, "-", "--print-config"},
			{"sql", s.URL, query, "--format", "table"},
			{"sql", s.URL, query, "--format", "ndjson"},
			{"sql", s.URL, query, "--explain"},
			{"schema", source},
			{"verify", source, rig.WriteFile(t, "dump.jsonl", `{"_index":"a","_id":"a","_source":{}}`)},
		} {
			t.Log(args)
			rig.Command{Args: args, Stdout: stdout}.Run(t).Failed(cause)
		}
	}
	require.Zero(t, s.OpenContexts(s.index))
}
