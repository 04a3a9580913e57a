// Package copy_test drives esferry copy.
package copy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func newServer(t *testing.T) *rig.Server {
	t.Parallel()
	return rig.NewServer(t)
}

const unmapped = `{"settings":{"number_of_shards":2,"number_of_replicas":0},"mappings":{"dynamic":false}}`

func TestFileToIndexToIndexToFileChangesNothing(t *testing.T) {
	server := newServer(t)
	docs := []string{
		`{"z":1,"id":"a","n":9007199254740993,"m":9223372036854775807,"huge":99926275868403174266}`,
		`{"id":"b", "price":1.10,"e":1E3,"text":"\u00e9 é \"<&>\" \ud83d\ude00","none":null}`,
		`{"id":"c","nested":{"list":[1.0,{"k":-0}]}}`,
	}
	pretty := strings.NewReplacer(`{"`, "{\r\n  \"", `,"`, ",\r\n  \"").Replace(docs[2])
	file := rig.WriteFile(t, "in.json", docs[0]+"\n"+pretty+"\r\n"+docs[1])
	first, second := server.CreateIndex("first", unmapped), server.CreateIndex("second", unmapped)

	rig.Run(t, "copy", "--id", "id", file, server.IndexURL(first)).Succeeded("read 3, wrote 3, rejected 0")
	require.EqualValues(t, 3, server.Must("GET", "/"+first+"/_count", "").Get("count").Int(), "the target is refreshed")
	rig.Run(t, "copy", server.IndexURL(first), server.IndexURL(second)+"/").Succeeded()
	exported := rig.Run(t, "copy", server.IndexURL(second), "-", "--format", "ndjson").Succeeded().Stdout

	require.ElementsMatch(t, docs, strings.Split(strings.TrimSpace(exported), "\n"))
}

func TestIDsAndRoutingAreKeptAndTheDefaultPipelineIsSkipped(t *testing.T) {
	server := newServer(t)
	server.NeedsModule("ingest-common")
	stamp := server.Name("stamp")
	server.Must("PUT", "/_ingest/pipeline/"+stamp, `{"processors":[{"set":{"field":"stamped","value":true}}]}`)
	stamping := func(hint string) string {
		return server.CreateIndex(hint, `{"settings":{"number_of_shards":3,"number_of_replicas":0,"default_pipeline":"`+stamp+`"}}`)
	}
	source, dump := server.CreateIndex("source", ""), filepath.Join(t.TempDir(), "dump.jsonl.gz")
	server.Load(source, rig.Doc{ID: "a/1", Routing: "tenant", Source: `{"n":1}`})
	rig.Run(t, "copy", server.IndexURL(source), dump).Succeeded()

	for hint, from := range map[string]string{"from-index": server.IndexURL(source), "from-dump": dump} {
		target := stamping(hint)
		rig.Run(t, "copy", from, server.IndexURL(target)).Succeeded()
		require.Equal(t, []rig.Doc{{Index: target, ID: "a/1", Routing: "tenant", Source: `{"n":1}`}}, server.All(target))
	}
	target := stamping("from-plain")
	rig.Run(t, "copy", rig.WriteFile(t, "plain.jsonl", `{"n":1}`), server.IndexURL(target)).Succeeded()
	require.JSONEq(t, `{"n":1,"stamped":true}`, server.All(target)[0].Source)
}

func TestABadDocumentDoesNotStopTheOthers(t *testing.T) {
	server := newServer(t)
	index := server.CreateIndex("docs", `{"mappings":{"properties":{"n":{"type":"long"}}}}`)
	file := rig.WriteFile(t, "in.jsonl", `{"id":"x","n":"text"}`+"\n{broken\n"+`{"n":1}`+"\n"+rig.Lines(rig.Numbered(12000)))
	rejects := filepath.Join(t.TempDir(), "rejects.jsonl")

	rig.Run(t, "copy", file, server.IndexURL(index), "--id", "id").
		Failed("parsing_exception", "in.jsonl", "line 2", "finds no value", "read 12003, wrote 12000, rejected 3")
	require.Equal(t, 12000, server.Count(index))

	for run := 1; run <= 2; run++ {
		rig.Run(t, "copy", file, server.IndexURL(index), "--id", "id", "--rejects", rejects).Failed("3 documents were rejected")
		require.Equal(t, 3*run, strings.Count(rig.ReadFile(t, rejects), "\n"), "earlier rejects are kept")
	}
}

func TestRejectsAreKeptWhenTheRunFailsLater(t *testing.T) {
	server := newServer(t)
	index := server.CreateIndex("docs", `{"mappings":{"properties":{"n":{"type":"long"}}}}`)
	proxy := rig.NewProxy(t, server.URL, rig.When(rig.IsBulk, rig.After(1, rig.Status(401))))
	file := rig.WriteFile(t, "in.jsonl", `{"id":"x","n":"text"}`+"\n"+rig.Lines(rig.Numbered(100)))
	rejects := filepath.Join(t.TempDir(), "rejects.jsonl")

	rig.Run(t, "copy", file, proxy.IndexURL(index), "--id", "id", "--rejects", rejects, "--batch-size", "10", "--concurrency", "1").
		Failed("401", "wrote 9, rejected 1")
	require.Equal(t, 1, strings.Count(rig.ReadFile(t, rejects), "\n"), "what was never tried is no reject")
}

func TestAnInterruptedCopyFailsAndLeavesTheEarlierFile(t *testing.T) {
	server := newServer(t)
	index := server.CreateIndex("docs", "")
	server.Load(index, rig.Numbered(50)...)
	var gate rig.Gate
	proxy := rig.NewProxy(t, server.URL, rig.When(rig.IsPage, rig.After(3, gate.Hold)))
	file := rig.WriteFile(t, "dump.jsonl", "earlier")

	process := rig.Start(t, "copy", proxy.IndexURL(index), file, "--batch-size", "5")
	process.WaitUntil("a later page", gate.Reached)
	process.Stop().Failed("interrupted")

	require.Equal(t, "earlier", rig.ReadFile(t, file))
	entries, err := os.ReadDir(filepath.Dir(file))
	require.NoError(t, err)
	require.Len(t, entries, 1)
	require.Zero(t, server.OpenContexts(index))
}

func TestThePrintedPipelineDoesTheSameCopy(t *testing.T) {
	server := newServer(t)
	source, target := server.CreateIndex("source", ""), server.CreateIndex("target", "")
	server.Load(source, rig.Doc{ID: "a", Source: `{"user":{"name":"${HOME}"}}`}, rig.Doc{ID: "b", Source: `{"user":{"name":"other"}}`})
	proxy := rig.NewProxyWith(t, server.URL, rig.ProxyOptions{Authorization: "Bearer token"})
	env := []string{"ESFERRY_SOURCE_BEARER_TOKEN=token", "ESFERRY_TARGET_BEARER_TOKEN=token"}

	printed := rig.Command{Env: env, Args: []string{
		"copy", proxy.IndexURL(source), proxy.IndexURL(target), "--print-config",
		"--id", "user.name", "--query", `{"term":{"user.name.keyword":"${HOME}"}}`,
	}}.Run(t).Succeeded().Stdout
	require.Zero(t, server.Count(target))

	pipeline := rig.Pipeline(t, printed)
	pipeline.Env = env
	pipeline.Run(t).Succeeded()
	require.Equal(t, map[string]string{"${HOME}": `{"user":{"name":"${HOME}"}}`}, server.Sources(target))
}

func TestAFieldNamedLikeTheIDLeavesTheDocument(t *testing.T) {
	server := newServer(t)
	for hint, text := range map[string]string{"in.jsonl": `{"_id":"a","n":1.10}`, "in.csv": "_id,n\na,1.10\n"} {
		target := server.Name(hint)
		rig.Run(t, "copy", rig.WriteFile(t, hint, text), server.IndexURL(target), "--id", "_id").Succeeded()
		require.Equal(t, map[string]string{"a": `{"n":1.10}`}, server.Sources(target))
	}
}

func TestMistakesAreNamed(t *testing.T) {
	server := newServer(t)
	file, index := rig.WriteFile(t, "in.jsonl", "{}"), server.IndexURL(server.CreateIndex("docs", ""))
	for cause, args := range map[string][]string{
		"takes a SOURCE and a TARGET": {file},
		"not defined: -idd":           {file, index, "--idd", "id"},
		"with its scheme":             {file, "localhost:9200/docs"},
		"ftp:// is not a kind":        {"ftp://localhost/a", file},
		"--query needs an index":      {file, index, "--query", "{}"},
		"query: invalid JSON":         {index, "-", "--query", "{match"},
		"end the target's URL with":   {file, server.URL},
		"esferry: cannot write":       {file, t.TempDir()},
		`"xml" is not one of`:         {index, "-", "--format", "xml"},
		"names no index":              {server.URL, "-"},
		"missing.jsonl":               {"missing.jsonl", index},
		server.Name("absent"):         {server.IndexURL(server.Name("absent")), "-"},
		"a password needs a user":     {file, "http://localhost/docs", "--target-password", "x"},
		filepath.Join("no", "such"):   {file, index, "--rejects", filepath.Join("no", "such", "rejects.jsonl")},
	} {
		require.Empty(t, rig.Run(t, append([]string{"copy"}, args...)...).Failed(cause).Stdout)
	}
	rig.Run(t, "copy", rig.WriteFile(t, "empty.jsonl", ""), server.URL).Succeeded()
	rig.Run(t, "sql", index, "SELECT * FROM docs").Failed("must not name an index")
	rig.Run(t, "verify", index, server.IndexURL(server.Name("absent"))).Failed("reading the target: the index")
}

func TestProcessDefaults(t *testing.T) {
	t.Parallel()
	result := rig.RunPipeline(t, `
input: {generate: {count: 2000, interval: '', mapping: 'root = counter()'}}
pipeline: {processors: [{mapping: 'root.n = this'}]}
output: {document_file: {path: '-'}}`).Succeeded("is now active")

	var want strings.Builder
	for n := 1; n <= 2000; n++ {
		fmt.Fprintf(&want, "{\"n\":%d}\n", n)
	}
	require.Equal(t, want.String(), result.Stdout, "stdout has the data, in order, and no log")
	require.NotContains(t, result.Stderr, "Listening")

	rig.RunPipeline(t, `
http: {address: '127.0.0.1:0'}
input: {generate: {count: 2, interval: 100ms, mapping: 'root = 1'}}
output: {drop: {}}`).Succeeded("Listening")
}
