package read_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

// plans are the fields that lead to each way of reading.
func plans(t *testing.T) [][]string {
	return [][]string{
		{"batch_size: 7"},
		{"batch_size: 7", "pagination: scroll"},
		{"batch_size: 7", "sort: [{n: asc}]"},
		{"batch_size: 7", "sort: [{n: asc}]", "pagination: scroll"},
		{"batch_size: 7", "checkpoint: {file: " + t.TempDir() + "/checkpoint}"},
	}
}

func TestEveryPlanReadsEachDocumentOfSeveralIndicesOnce(t *testing.T) {
	f := newFixture(t, 3, 60)
	other := f.CreateIndex("docs-other", rig.Shards(2))
	f.Load(other, f.docs...) // the same ids and sort values
	f.docs = slices.Concat(f.docs, f.docs)
	for _, plan := range plans(t) {
		f.requireAll(f.command(f.Name("docs-*")+", "+f.index, plan...).Run(t))
	}
	f.proxy.Use(onlySearch)
	f.requireAll(f.command(f.index+","+other, "batch_size: 7").Run(t))
}

func TestAnAliasKeepsItsFilterAndRouting(t *testing.T) {
	f := newFixture(t, 3, 90)
	alias := f.Name("alias")
	f.Must("PUT", "/"+f.index+"/_alias/"+alias, `{"filter":{"range":{"n":{"gte":10}}},"routing":"a"}`)
	var want []string
	for _, hit := range f.Must("POST", "/"+alias+"/_search", `{"size":100,"query":{"range":{"n":{"lt":80}}}}`).Get("hits.hits").Array() {
		want = append(want, hit.Get("_source").Raw)
	}
	require.True(t, len(want) > 7 && len(want) < 60, "the alias should hide most documents")
	const query = "query: {range: {n: {lt: 80}}}"
	for _, plan := range plans(t) {
		require.ElementsMatch(t, want, lines(f.command(alias, append(plan, query)...).Run(t).Succeeded()), plan)
	}

	// A user may have rights to the alias alone.
	f.proxy.Use(forbid(func(r *rig.Request) bool { return strings.Contains(r.Path, f.index) }))
	require.ElementsMatch(t, want, lines(f.command(alias, "batch_size: 7", query).Run(t).Succeeded()))
}

func TestADataStreamIsReadAcrossItsBackingIndices(t *testing.T) {
	f := newFixture(t, 1, 0)
	stream := f.Name("stream")
	f.Must("PUT", "/_index_template/"+stream, fmt.Sprintf(`{"index_patterns":[%q],"data_stream":{},"template":%s}`, stream, rig.Shards(2)))
	for i := range 60 {
		f.docs = append(f.docs, rig.Doc{Source: fmt.Sprintf(`{"@timestamp":%d,"n":%d}`, 1e12+int64(i), i)})
	}
	f.Load(stream, f.docs[:30]...)
	f.Must("POST", "/"+stream+"/_rollover", "")
	f.Load(stream, f.docs[30:]...)
	for _, plan := range append(plans(t), []string{"batch_size: 7", "sort: [{'@timestamp': desc}]"}) {
		f.requireAll(f.command(stream, plan...).Run(t))
	}
}

func TestQueryAsPeopleWriteIt(t *testing.T) {
	f := newFixture(t, 1, 30)
	for _, query := range []string{`{range: {n: {lt: 20}}}`, `'{"range":{"n":{"lt":20}}}'`, `'{"query": {"range":{"n":{"lt":20}}}}'`} {
		require.ElementsMatch(t, sources(f.docs[:20]), lines(f.read("query: "+query).Succeeded()))
	}
	f.requireAll(f.read("query: {}"))
	require.Empty(t, f.read("query: {term: {n: -1}}").Succeeded().Stdout)
}

func TestSortHoldsAcrossShardsWithTiesGapsAndLongIntegers(t *testing.T) {
	f := newFixture(t, 3, 0)
	var want []string
	for i := range 60 {
		// Neighbours differ by less than a double can tell, and come in pairs.
		n := strconv.FormatInt(9007199254740993+int64(i/2), 10)
		doc := rig.Doc{ID: strconv.Itoa(i), Source: fmt.Sprintf(`{"n":%s,"m":9223372036854775807,"t":"2026-01-01T00:00:%02dZ","i":%d}`, n, i, i)}
		if i >= 40 {
			n, doc.Source = "", fmt.Sprintf(`{"i":%d}`, i)
		}
		f.docs, want = append(f.docs, doc), append(want, n)
	}
	f.Load(f.index, f.docs...)
	for _, pagination := range paginations {
		for _, sort := range []string{"[{n: asc}]", "[{t: asc}]", "[{m: desc}, {n: {order: asc}}]"} {
			result := f.read("batch_size: 7", "sort: "+sort, "pagination: "+pagination)
			f.requireAll(result)
			require.Equal(t, want, column(lines(result), "n"), "%s by %s", pagination, sort)
		}
		f.requireAll(f.read("batch_size: 7", "sort: [{t: desc}]", "pagination: "+pagination))
	}
}

func TestLimitAndFields(t *testing.T) {
	f := newFixture(t, 3, 100)
	require.Equal(t, []string{`{"n":99}`, `{"n":98}`}, lines(f.read("limit: 2", "sort: [{n: desc}]", "fields: [n]").Succeeded()))
	for _, pagination := range paginations {
		sorted := f.read("limit: 30", "batch_size: 7", "sort: [{n: asc}]", "pagination: "+pagination).Succeeded()
		require.Equal(t, sources(f.docs[:30]), lines(sorted))
		some := lines(f.read("limit: 30", "batch_size: 7", "pagination: "+pagination).Succeeded())
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(some))), 30)
		require.Len(t, some, 30)
		require.Zero(t, f.OpenContexts(f.index))
	}
	f.requireAll(f.read("limit: 1000"))
}

func TestMetadata(t *testing.T) {
	f := newFixture(t, 2, 0)
	const id = `a "b"/ü`
	f.Load(f.index, rig.Doc{ID: id, Routing: "r 1", Source: `{"text":"old"}`}, rig.Doc{ID: id, Routing: "r 1", Source: `{"text":"fox"}`})
	quoted := strconv.Quote(id)
	require.JSONEq(t, fmt.Sprintf(`{"_id":%s,"_index":%q,"_routing":"r 1","_pipeline":"_none"}`, quoted, f.index), f.metadata(f.index)[0])

	for _, pagination := range append([]string{"auto"}, paginations...) {
		meta := gjson.Parse(f.metadata(f.index, "query: {match: {text: fox}}", "include_version: true", "pagination: "+pagination)[0])
		require.Positive(t, meta.Get("_score").Float())
		require.Equal(t, `[2,1,1]`, meta.Get("[_version,_seq_no,_primary_term]").Raw)
	}

	f.Load(f.index, rig.Doc{ID: "empty", Source: `{ }`}, rig.Doc{ID: "own", Source: `{"_score":1.50}`})
	require.ElementsMatch(t, []string{
		fmt.Sprintf(`{"_id":%s,"_index":%q,"_score":1.0,"text":"fox"}`, quoted, f.index),
		fmt.Sprintf(`{"_id":"empty","_index":%q,"_score":1.0}`, f.index),
		fmt.Sprintf(`{"_id":"own","_index":%q,"_score":1.50}`, f.index),
	}, lines(f.read("include_metadata: true").Succeeded()))
}

func TestOddDocumentsDoNotStopARead(t *testing.T) {
	f := newFixture(t, 1, 0)
	index := f.CreateIndex("odd", `{"settings":{"number_of_replicas":0},"mappings":{"enabled":false}}`)
	const exact = `{"z":1.10,"a":1E2,"big":123456789012345678901234567890,"s":"\\\"}]\u00e9\\","hits":{"_id":[]}}`
	var want strings.Builder
	for i, doc := range []struct{ stored, read string }{
		{exact, exact},
		{"{\r\n  \"a\": 1\r\n}\r\n", "{\r\n  \"a\": 1\r\n}"},
		{"{\"a\":\"\xed\xa0\xbd\xc0\x80\"}", "{\"a\":\"\xed\xa0\xbd\xc0\x80\"}"},
		{"\xef\xbb\xbf{\"a\":2}", `{"a":2}`},
		{"{\"a\":3/* \" } */,\"b\":\"//\"// ] \"\n}", "{\"a\":3,\"b\":\"//\"\n}"},
		{`{"a":4} // the end`, `{"a":4}`},
		{"{\x00\"\x00\x22\x7d\"\x00:\x005\x00}\x00", "{\"\u7d22\":5}"},
		{`{}`, `{}`},
	} {
		// Servers differ in what they take, but each takes the first two.
		if reply := f.Do("PUT", fmt.Sprintf("/%s/_doc/%d", index, i), doc.stored); reply.OK() {
			want.WriteString(doc.read + "\n")
		} else {
			require.Greater(t, i, 1, string(reply.Body))
		}
	}
	require.Equal(t, want.String(), f.command(index, "batch_size: 3").Run(t).Succeeded().Stdout)
}

func TestWritesThatAreNotRefreshedYetAreRead(t *testing.T) {
	f := newFixture(t, 1, 0)
	f.Must("PUT", "/"+f.index+"/_settings", `{"refresh_interval":"-1"}`)
	f.Must("PUT", "/"+f.index+"/_doc/1", `{"n":1}`)
	require.Empty(t, f.read("refresh: false").Succeeded().Stdout)
	f.proxy.Use(forbid(rig.Endpoint("_refresh")))
	f.read().Failed("could not be refreshed", "not searchable yet")
	f.read("allow_partial_source: true").Succeeded("could not be refreshed")
	f.proxy.Use()
	require.Equal(t, "{\"n\":1}\n", f.read().Succeeded().Stdout)
}

func TestAReadOnlyIndexIsRead(t *testing.T) {
	f := newFixture(t, 1, 30)
	f.Must("PUT", "/"+f.index+"/_settings", `{"index.blocks.read_only":true}`)
	defer f.Must("PUT", "/"+f.index+"/_settings", `{"index.blocks.read_only":false}`)
	for _, plan := range plans(t) {
		f.requireAll(f.read(plan...))
	}
}

func TestAPrunedSourceIsRefusedUnlessAccepted(t *testing.T) {
	f := newFixture(t, 1, 0)
	for i, c := range []struct{ mapping, named, left string }{
		{`{"excludes":["secret","blob.*"]}`, "secret, blob.*", `{"n":1}`},
		{`{"includes":["n"]}`, "keeps only n", `{"n":1}`},
		{`{"enabled":false}`, "disables _source", `{}`},
	} {
		index := f.CreateIndex(fmt.Sprint("pruned.", i), `{"settings":{"number_of_replicas":0},"mappings":{"_source":`+c.mapping+`}}`)
		f.Load(index, rig.Doc{ID: "1", Source: `{"n":1,"secret":2}`})
		require.Empty(t, f.command(f.index+","+index).Run(t).Failed(index, c.named, "allow_partial_source").Stdout)
		f.command(index, "fields: [secret]").Run(t).Failed(c.named)
		f.command(index, "follow: true").Run(t).Failed(c.named)
		require.Equal(t, []string{c.left}, lines(f.command(index, "allow_partial_source: true").Run(t).Succeeded()))
	}
	f.command(f.Name("pruned.0"), "fields: [n]").Run(t).Succeeded()
	f.proxy.Use(onlySearch)
	f.command(f.Name("pruned.2")).Run(t).Failed("has no _source")
}

func TestWhatCannotSucceedEndsTheRunAtOnce(t *testing.T) {
	f := newFixture(t, 2, 5)
	// With the default backoff, a retry would outlast the test.
	const patient = "backoff: {}"
	for _, mode := range []string{"follow: false", "follow: true"} {
		f.command(f.Name("missing"), patient, mode).Run(t).Failed(f.Name("missing"), "check its name")
		f.read(patient, mode, "query: {no_such_query: {}}").Failed("no_such_query", "check the query")
		f.read(patient, mode, "query: {range: {n: {gt: many}}}").Failed("many", "check the query")
	}
	f.command(f.Name("missing-*"), patient).Run(t).Failed("each pattern matches")
	f.read(patient, "sort: [{nowhere: asc}]").Failed("nowhere", "check the query and the sort")
	f.read(`query: '{"match":'`).Failed("query", "invalid JSON")
	f.read("query: {query: {match_all: {}}, size: 5}").Failed("whole search request")
	f.read("partition: {index: 2, count: 2}").Failed("numbered from 0")
	f.read("follow: true", "limit: 1").Failed("neither sort nor limit")
	f.command("").Run(t).Failed("index: name the index")

	f.proxy.Use(rig.When(rig.IsSearch, rig.Status(403)))
	f.read(patient).Failed("403", "privilege")
	f.proxy.Use(rig.Status(401))
	f.read(patient).Failed("401", "check the user name")
}

func TestAnEmptyIndexIsASuccess(t *testing.T) {
	f := newFixture(t, 2, 0)
	for _, fields := range []string{"pagination: auto", "pagination: scroll", "pagination: search_after", "checkpoint: {file: checkpoint}"} {
		f.requireAll(f.read(fields))
	}
}

func TestPartitionsAreDisjointCompleteAndTheSameEverywhere(t *testing.T) {
	f := newFixture(t, 2, 200)
	other := f.CreateIndex("other", rig.Shards(3))
	f.Load(other, f.docs...)
	for _, count := range []int{1, 2, 5} {
		var all []string
		for index := range count {
			partition := fmt.Sprintf("partition: {index: %d, count: %d}", index, count)
			share := lines(f.read(partition).Succeeded())
			require.InDelta(t, 200/count, len(share), 20)
			require.ElementsMatch(t, share, lines(f.command(other, partition, "checkpoint: {file: checkpoint}").Run(t).Succeeded()))
			all = append(all, share...)
		}
		require.ElementsMatch(t, sources(f.docs), all)
	}
}

func TestASortByNanosecondsThatSomeDocumentsLack(t *testing.T) {
	f := newFixture(t, 2, 40)
	f.Must("PUT", "/"+f.index+"/_mapping", `{"properties":{"at":{"type":"date_nanos"}}}`)
	const early, late = `{"at":"2024-01-01T00:00:00.000000001Z"}`, `{"at":"2024-01-01T00:00:00.000000002Z"}`
	f.Load(f.index, rig.Doc{ID: "early", Source: early}, rig.Doc{ID: "late", Source: late})
	// OpenSearch 3.5 would never answer these, and keep their tasks for good.
	f.proxy.Use(rig.When(func(r *rig.Request) bool {
		key := r.Get("sort.#.at|0")
		return key.Exists() && key.Get("missing").Raw != "0"
	}, rig.Status(400)))

	for sort, want := range map[string][]string{
		`[{at: desc}]`:                        slices.Concat([]string{late, early}, sources(f.docs)),
		`[{at: {order: DESC}}]`:               slices.Concat([]string{late, early}, sources(f.docs)),
		`[_index, {at: {missing: "_first"}}]`: append(sources(f.docs), early, late),
	} {
		got := lines(f.read("sort: "+sort, "batch_size: 7").Succeeded())
		require.ElementsMatch(t, want, got)
		require.Equal(t, column(want, "at"), column(got, "at"), sort)
	}
}
