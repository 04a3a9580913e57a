package versions_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

func inEachDialect(t *testing.T, test func(*testing.T, *rig.Server, tools.Kind)) {
	t.Parallel()
	for _, kind := range []tools.Kind{tools.ElasticsearchOSS, tools.Elasticsearch7, tools.Elasticsearch8, tools.Elasticsearch9, tools.OpenSearch2} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, rig.Shared(t, kind), kind)
		})
	}
}

func TestEveryVersionIsReadInItsOwnDialect(t *testing.T) {
	inEachDialect(t, func(t *testing.T, server *rig.Server, kind tools.Kind) {
		index, docs, proxy := server.CreateIndex("docs", rig.Shards(3)), rig.Numbered(60), rig.NewProxy(t, server.URL)
		server.Load(index, docs...)
		want := strings.Fields(rig.Lines(docs))
		run := func(fields string) rig.Result {
			const pipeline = "input: {elasticsearch: {urls: [%q], index: %q, batch_size: 7, %s}}\noutput: {stdout: {}}"
			return rig.RunPipeline(t, fmt.Sprintf(pipeline, proxy.URL, index, fields))
		}
		read := func(fields string) []string { return strings.Fields(run(fields).Succeeded().Stdout) }

		require.ElementsMatch(t, want, read(""))
		hasPIT := kind != tools.ElasticsearchOSS
		require.Equal(t, hasPIT, len(proxy.Requests(rig.IsOpenPIT)) > 0)
		require.Equal(t, hasPIT, len(proxy.Requests(rig.IsScroll)) == 0)
		for _, fields := range []string{
			"pagination: scroll", "checkpoint: {file: checkpoint}", "query: {range: {n: {gte: 0}}}, fields: [id, n], include_version: true",
		} {
			require.ElementsMatch(t, want, read(fields), fields)
		}
		require.Equal(t, want, read("sort: [{n: asc}]"))
		if afterSorted := run("sort: [{n: asc}], pagination: search_after"); hasPIT {
			require.Equal(t, want, strings.Fields(afterSorted.Succeeded().Stdout))
		} else {
			afterSorted.Failed("set pagination to auto or scroll")
		}
		require.Zero(t, server.OpenContexts(index))
	})
}

func TestEveryVersionTakesOurWrites(t *testing.T) {
	inEachDialect(t, func(t *testing.T, server *rig.Server, _ tools.Kind) {
		index := server.CreateIndex("docs", "")
		file := rig.WriteFile(t, "operations.ndjson", strings.Join([]string{
			`{"index":{"_id":"a"}}`, `{"n":1}`,
			`{"create":{"_id":"b"}}`, `{"n":2}`,
			`{"update":{"_id":"a","retry_on_conflict":3}}`, `{"doc":{"m":9007199254740993}}`,
			`{"update":{"_id":"c"}}`, `{"doc":{"n":4},"doc_as_upsert":true}`,
			`{"index":{"_id":"e","version":3,"version_type":"external"}}`, `{}`,
			`{"delete":{"_id":"e"}}`,
			`{"delete":{"_id":"never"}}`,
			`{"create":{"_id":"b"}}`, `{"n":2}`,
		}, "\n"))
		rig.Run(t, "copy", file, server.IndexURL(index)).Succeeded("wrote 6, rejected 0, already so 2")
		require.Equal(t, map[string]string{"a": `{"n":1,"m":9007199254740993}`, "b": `{"n":2}`, "c": `{"n":4}`}, server.Sources(index))
	})
}

func TestTheBuildWithoutXPackIsToldThatItHasNoDataStreams(t *testing.T) {
	t.Parallel()
	server := rig.Shared(t, tools.ElasticsearchOSS)
	const pipeline = "input: {generate: {count: 1, mapping: 'root = {}'}}\noutput: {elasticsearch: {urls: [%q], index: %q, data_stream: {enabled: true}}}"
	rig.RunPipeline(t, fmt.Sprintf(pipeline, server.URL, server.Name("events"))).Failed("has no data streams")
}

func TestWhatTheOtherProductCannotTakeIsNamedFirst(t *testing.T) {
	t.Parallel()
	elastic, open := rig.Shared(t, tools.Elasticsearch9), rig.Shared(t, tools.OpenSearch3)
	const mappings = `{"mappings":{"properties":{"a":{"type":"%[1]s"},"b":{"properties":{"c":{"type":"%[1]s"}}}}}}`
	flattened, flat := elastic.CreateIndex("odd", fmt.Sprintf(mappings, "flattened")), open.CreateIndex("odd", fmt.Sprintf(mappings, "flat_object"))

	rig.Run(t, "copy", elastic.IndexURL(flattened), open.IndexURL(open.Name("target"))).Failed("field a has the type flattened", "field b.c", "flat_object")
	plan := rig.Run(t, "copy", open.IndexURL(flat), elastic.IndexURL(elastic.Name("target")), "--dry-run").Failed("flat_object").Stdout
	require.Contains(t, plan, "cannot be copied: the field a")
	for _, server := range []*rig.Server{elastic, open} {
		require.Equal(t, 404, server.Do("HEAD", "/"+server.Name("target"), "").Status)
	}

	// A target that exists is used as it is, also by a user who may not look at it.
	looks := func(r *rig.Request) bool { return r.Method == "GET" && !rig.IsInfo(r) }
	prepared, writeOnly := open.CreateIndex("prepared", ""), rig.NewProxy(t, open.URL, rig.When(looks, rig.Status(403)))
	rig.Run(t, "copy", elastic.IndexURL(flattened), writeOnly.IndexURL(prepared)).Succeeded()
}
