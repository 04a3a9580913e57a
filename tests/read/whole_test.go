package read_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestADefaultSearchPipelineNeitherFiltersNorRewrites(t *testing.T) {
	f := newFixture(t, 2, 100)
	f.NeedsOpenSearch("search pipelines")
	complete, pipeline := f.CreateIndex("complete", rig.Shards(1)), f.Name("pipeline")
	f.Load(complete, f.docs...)
	f.Must("PUT", "/_search/pipeline/"+pipeline, `{"request_processors":[{"filter_query":{"query":{"range":{"n":{"gte":5}}}}}],
		"response_processors":[{"rename_field":{"field":"id","target_field":"renamed","ignore_missing":true}}]}`)
	defer f.Must("DELETE", "/_search/pipeline/"+pipeline, "")
	f.Must("PUT", "/"+f.index+"/_settings", `{"index.search.default_pipeline":"`+pipeline+`"}`)
	require.EqualValues(t, 95, f.Must("GET", "/"+f.index+"/_count", "").Get("count").Int())

	for _, plan := range plans(t) {
		f.requireAll(f.read(plan...))
	}
	require.ElementsMatch(t, sources(f.docs[:8]), lines(f.read("query: {range: {n: {lt: 8}}}").Succeeded()))
	require.Contains(t, rig.Run(t, "sql", f.URL, fmt.Sprintf(`SELECT COUNT(*) FROM %q`, f.index)).Succeeded().Stdout, "100")
	rig.Run(t, "verify", f.URL+"/"+f.index, f.URL+"/"+complete, "--repair").Succeeded()
	require.Equal(t, rig.Sources(f.docs), f.Sources(complete))

	f.proxy.Use(rig.ForbidInfo)
	f.requireAll(f.read("flavor: opensearch"))
}

// hideFive is a gateway that adds a filter of its own to searches.
func hideFive(r *rig.Request) *rig.Reply {
	if rig.IsSearch(r) {
		r.Body = rig.SetJSON(r.Body, "post_filter", `{"range":{"n":{"gte":5}}}`)
	}
	return nil
}

func TestAReadIsHeldAgainstTheStatisticsOfItsShards(t *testing.T) {
	f := newFixture(t, 2, 15, hideFive)
	for _, plan := range []string{"pagination: auto", "pagination: scroll", "sort: [n]", "query: {range: {n: {lt: 12}}}"} {
		require.Empty(t, f.read(plan).Failed("hold 15 documents, but a search finds 10", "allow_partial_source").Stdout)
	}
	require.Len(t, lines(f.read("allow_partial_source: true").Succeeded()), 10)

	// A reply that is wrong only once is replaced.
	f.proxy.Use(rig.When(rig.IsSearch, rig.Nth(1, hideFive)))
	f.requireAll(f.read())
}

func TestCursorsAreHeldAgainstACount(t *testing.T) {
	f := newFixture(t, 2, 50, rig.When(func(r *rig.Request) bool { return r.Get("pit").Exists() }, hideFive))
	f.read("batch_size: 7").Failed("45 documents of", "but the server counts 50")
}

func TestFiguresThatDifferForAReasonFailNoRead(t *testing.T) {
	f := newFixture(t, 1, 30)
	nested := f.CreateIndex("nested", `{"settings":{"number_of_replicas":0},"mappings":{"properties":{"parts":{"type":"nested"}}}}`)
	f.Load(nested, rig.Doc{ID: "1", Source: `{"parts":[{"a":1},{"a":2}]}`})
	require.Len(t, lines(f.command(nested).Run(t).Succeeded()), 1)

	// A document is written before each search, and before the point in time is opened.
	f.proxy.Use(rig.When(func(r *rig.Request) bool { return rig.IsSearch(r) || rig.IsOpenPIT(r) }, func(*rig.Request) *rig.Reply {
		f.Must("POST", "/"+f.index+"/_doc?refresh=true", `{}`)
		return nil
	}))
	require.Subset(t, lines(f.read().Succeeded()), sources(f.docs))
}

func TestARestartSkipsWhatWasReadInWhateverOrderItComes(t *testing.T) {
	// More documents are read before the restart than are remembered in memory.
	f := newFixture(t, 1, 24_000)
	reorder := func() { f.Load(f.index, slices.Concat(f.docs[19_000:21_000], f.docs[:1000])...) }
	f.proxy.Use(rig.When(isLaterPage, rig.Nth(4, f.expire(reorder))))
	read := lines(f.read().Succeeded("skipping the 20000 documents"))
	require.Len(t, read, len(f.docs))
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(read))), len(f.docs))

	// Only a restart needs the scratch file.
	command := f.command(f.index)
	command.Env = []string{"TMPDIR=" + filepath.Join(t.TempDir(), "missing")}
	f.proxy.Use()
	require.Len(t, lines(command.Run(t).Succeeded()), len(f.docs))
	f.proxy.Use(rig.When(isLaterPage, rig.Nth(4, f.expire(func() {}))))
	command.Run(t).Failed("set TMPDIR")
}

func TestARestartNeverSpoilsASort(t *testing.T) {
	f := newFixture(t, 2, 50)
	f.proxy.Use(rig.When(isLaterPage, rig.Nth(2, f.expire(func() { f.Load(f.index, f.docs[5:30]...) }))))
	require.Equal(t, sources(f.docs), lines(f.read("batch_size: 10", "sort: [n]").Succeeded("Restarting")))

	f.proxy.Use(rig.When(isLaterPage, rig.Nth(2, f.expire(func() { f.Load(f.index, rig.Doc{ID: "40", Source: `{"n":-1}`}) }))))
	f.read("batch_size: 10", "sort: [n]").Failed("would skip or repeat")
}

func TestARestartNoticesAnIndexThatIsGoneOrNew(t *testing.T) {
	f := newFixture(t, 1, 50)
	f.proxy.Use(rig.When(isLaterPage, rig.Nth(1, f.expire(func() {
		f.Must("DELETE", "/"+f.index, "")
		f.Must("PUT", "/"+f.index, rig.Shards(1))
		f.Load(f.index, f.docs[:20]...)
	}))))
	f.read("batch_size: 10", "pagination: scroll").Failed("was made anew")

	later := f.CreateIndex("docs-later", rig.Shards(1))
	f.Load(later, rig.Doc{ID: "last", Source: `{"n":99}`})
	f.proxy.Use(rig.When(isLaterPage, rig.Nth(1, f.expire(func() { f.Must("DELETE", "/"+later, "") }))))
	f.command(f.index+"*", "batch_size: 10", "sort: [n]", "pagination: scroll").Run(t).Failed("an index has left it")

	f.Must("PUT", "/"+later, rig.Shards(1))
	f.Load(later, rig.Doc{ID: "last", Source: `{"n":99}`})
	f.proxy.Use(rig.When(isLaterPage, rig.Nth(1, f.expire(func() {
		f.Must("DELETE", "/"+later, "")
		f.Must("PUT", "/"+later+"-next", rig.Shards(1))
		f.Load(later+"-next", rig.Doc{ID: "next", Source: `{"n":100}`})
	}))))
	f.command(f.index+"*", "batch_size: 10", "sort: [n]", "pagination: scroll").Run(t).Failed(later + " was deleted")
}

func TestAPageUnderWhichANodeWasLostIsNotAskedForAgain(t *testing.T) {
	f := newFixture(t, 1, 300)
	disconnected := rig.Answer(500, `{"error":{"type":"node_disconnected_exception","reason":"[node-1] disconnected"}}`)
	for _, plan := range []string{"pagination: auto", "pagination: scroll", "checkpoint: {file: checkpoint}"} {
		for _, loss := range []rig.Rule{disconnected, rig.DropReply} {
			f.proxy = rig.NewProxy(t, f.URL, rig.When(rig.IsPage, rig.Nth(3, loss)))
			f.requireAll(f.read(plan, "batch_size: 100").Succeeded("was lost under a page of 100 documents"))
			later := f.proxy.Requests(rig.IsPage)[3:]
			for i, page := range later {
				require.Less(t, page.Get("size").Int(), int64(100), plan)
				require.True(t, i >= 25 || page.Get("size").Int() <= 4, "%s asks for %s", plan, page.Body)
			}
		}
	}
}

func TestAPointInTimeThatMayNotBeSearchedGivesWayToAScroll(t *testing.T) {
	f := newFixture(t, 2, 50, forbid(func(r *rig.Request) bool { return r.Get("pit").Exists() }))
	f.requireAll(f.read("batch_size: 7"))
	require.Equal(t, sources(f.docs), lines(f.read("batch_size: 7", "sort: [n]").Succeeded()))
}

func TestASortOnWhichTheServerBreaksIsNotRetried(t *testing.T) {
	f := newFixture(t, 1, 50)
	for _, pagination := range paginations {
		f.proxy.Use(rig.When(isLaterPage, rig.Answer(500, `{"error":{"type":"class_cast_exception","reason":"Long cannot be cast to Integer"}}`)))
		result := f.read("batch_size: 10", "sort: [n]", "backoff: {}", "pagination: "+pagination).Failed("cannot sort this way", "cannot be cast")
		require.NotContains(t, strings.ToLower(result.Stderr), "restarting")
	}
}
