package follow_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestAKilledCopyGoesOnAfterMergesAndUpdates(t *testing.T) {
	const documents, kills = 6000, 4
	f := newFixture(t, 3, documents)
	target := f.CreateIndex("target", "")
	var fetched atomic.Int64
	// The output asks the source too, where the ids that it has replaced are.
	isPage := func(r *rig.Request) bool { return rig.IsPage(r) && r.Get("_source").Raw != "false" }
	count := rig.When(isPage, rig.Rewrite(func(r *rig.Reply) { fetched.Add(r.Get("hits.hits.#").Int()) }))
	random := rand.New(rand.NewPCG(1, 2))

	for kill := range kills {
		// However late the kill comes, a run gets only so far.
		var never rig.Gate
		fetched.Store(0)
		f.proxy.Use(rig.When(func(r *rig.Request) bool { return isPage(r) && fetched.Load() >= 900 }, never.Hold), count)
		goal := f.confirmed() + 200 + random.Int64N(400)
		process := f.pipeline(f.source, f.toIndex(target), "batch_size: 100").Start(t)
		process.WaitUntil("the checkpoint to move", func() bool { return f.confirmed() >= goal })
		process.Kill()
		require.Empty(t, slices.Concat(f.proxy.Requests(rig.IsOpenPIT), f.proxy.Requests(rig.IsScroll)), "there should be no context to lose")
		require.Less(t, f.Count(target), documents)

		for range 20 {
			f.put(f.source, strconv.Itoa(random.IntN(documents)), fmt.Sprintf(`{"updated":%d}`, kill))
		}
		f.put(f.source, fmt.Sprint("new-", kill), `{"new":true}`)
		f.Must("POST", "/"+f.source+"/_forcemerge?max_num_segments=1", "")
	}

	fetched.Store(0)
	f.proxy.Use(count)
	passed := f.confirmed()
	f.pipeline(f.source, f.toIndex(target)).Run(t).Succeeded()
	require.Equal(t, f.Sources(f.source), f.Sources(target))
	require.Less(t, fetched.Load(), documents-passed+200, "the last run should not have started over")
}

func TestTheCheckpointNeverPassesAnUnconfirmedDocument(t *testing.T) {
	f := newFixture(t, 1, 500)
	target := f.CreateIndex("target", "")
	var gate rig.Gate
	// Requests overtake each other, so they are told by their ids.
	pastTheFirstHundred := func(r *rig.Request) bool {
		return rig.IsBulk(r) && slices.ContainsFunc(r.Items(), func(item rig.Item) bool { return len(item.ID) > 2 })
	}
	stalling := rig.NewProxy(t, f.URL, rig.When(pastTheFirstHundred, gate.Hold))
	output := fmt.Sprintf("{elasticsearch: {urls: [%q], index: %s, batching: {count: 10}}}", stalling.URL, target)
	process := f.pipeline(f.source, output, "batch_size: 20").Start(t)
	process.WaitUntil("a stall, and a checkpoint", func() bool { return gate.Reached() && f.confirmed() > 0 })
	process.Kill()
	require.LessOrEqual(t, f.confirmed(), int64(f.Count(target)))

	f.pipeline(f.source, f.toIndex(target)).Run(t).Succeeded()
	require.Equal(t, f.Sources(f.source), f.Sources(target))
}

func TestAFinishedReadBringsOverOnlyWhatHasChanged(t *testing.T) {
	f := newFixture(t, 2, 100)
	require.ElementsMatch(t, sources(rig.Numbered(100)), f.read())
	require.Empty(t, f.read())
	f.put(f.source, "7", `{"n":-7}`)
	f.put(f.source, "new", `{"n":-1}`)
	f.Must("DELETE", "/"+f.source+"/_doc/8", "")
	result := f.run().Succeeded("deletes cannot be seen", "verify --repair")
	require.ElementsMatch(t, []string{`{"n":-7}`, `{"n":-1}`}, strings.Fields(result.Stdout))
	require.Empty(t, f.read())
}

// Under an asynchronous translog the global checkpoint trails the writes.
func TestEveryWriteBeforeTheStartArrivesThoughItIsNotSyncedYet(t *testing.T) {
	f := newFixture(t, 1, 30, `"translog.durability":"async"`, `"translog.sync_interval":"2s"`)
	require.ElementsMatch(t, sources(rig.Numbered(30)), f.read())
	f.put(f.source, "last", `{"n":-1}`)
	require.Equal(t, []string{`{"n":-1}`}, f.read())
	require.Empty(t, f.read())
}

func TestADocumentThatKeepsMovingAheadOfTheReadIsCaught(t *testing.T) {
	f := newFixture(t, 1, 30)
	var version atomic.Int64
	// Before each search it is updated, and so leaves the range that is about to be read.
	f.proxy.Use(rig.When(rig.IsSearch, func(*rig.Request) *rig.Reply {
		f.Must("PUT", "/"+f.source+"/_doc/29?refresh=true", fmt.Sprintf(`{"moving":%d}`, version.Add(1)))
		return nil
	}))
	read := f.read("batch_size: 10")
	require.Len(t, read, 30)
	require.Contains(t, read[29], "moving")
	require.Zero(t, f.OpenContexts(f.source))

	f.proxy.Use()
	require.Equal(t, []string{fmt.Sprintf(`{"moving":%d}`, version.Load())}, f.read())
}

func TestALargeShardFromParallelWritersIsReadInOrderThroughAMerge(t *testing.T) {
	f := newFixture(t, 1, 0)
	docs := rig.Numbered(12000)
	var writers sync.WaitGroup
	for part := range 4 {
		writers.Go(func() { f.Load(f.source, docs[part*3000:(part+1)*3000]...) })
	}
	writers.Wait()
	// Between two requests for one stretch, the documents get other places.
	f.proxy.Use(rig.When(func(r *rig.Request) bool { return r.Get("search_after").Exists() }, rig.Nth(1, func(*rig.Request) *rig.Reply {
		f.Must("POST", "/"+f.source+"/_forcemerge?max_num_segments=1", "")
		f.Refresh(f.source)
		return nil
	})))
	const withSeqNo = `{stdout: {}, processors: [{mapping: 'root = @_seq_no'}]}`
	seqNos := strings.Fields(f.pipeline(f.source, withSeqNo, "batch_size: 1500", "include_version: true").Run(t).Succeeded().Stdout)
	require.Len(t, seqNos, len(docs))
	for i, seqNo := range seqNos {
		require.Equal(t, strconv.Itoa(i), seqNo)
	}
	require.NotEmpty(t, f.proxy.Requests(func(r *rig.Request) bool { return r.Get("search_after").Exists() }))
}

func TestAShrunkIndexWhoseDocumentsShareSequenceNumbers(t *testing.T) {
	f := newFixture(t, 4, 40)
	shrunk := f.Name("shrunk")
	f.Must("PUT", "/"+f.source+"/_settings", `{"index.blocks.write":true}`)
	f.Must("POST", "/"+f.source+"/_shrink/"+shrunk+"?wait_for_active_shards=1", rig.Shards(1))
	for _, size := range []string{"2", "7"} {
		result := f.pipeline(shrunk, toStdout, "batch_size: "+size).Run(t).Succeeded()
		require.ElementsMatch(t, sources(rig.Numbered(40)), strings.Fields(result.Stdout))
		require.NoError(t, os.Remove(f.checkpoint))
	}
}

func TestARareMatchAmongManyWritesTakesFewSearches(t *testing.T) {
	f := newFixture(t, 1, 3000)
	require.ElementsMatch(t, []string{`{"id":"5","n":5}`, `{"id":"2990","n":2990}`}, f.read("batch_size: 5", "query: {terms: {n: [5, 2990]}}"))
	require.Less(t, len(f.proxy.Requests(rig.IsSearch)), 10)
}

func TestACheckpointOfSomethingElseIsRefused(t *testing.T) {
	f := newFixture(t, 1, 20)
	f.read("query: {range: {n: {gte: 0, lt: 10}}}")
	require.Empty(t, f.read(`query: '{"range": {"n": {"lt": 10, "gte": 0}}}'`, "batch_size: 3"), "the same query, written otherwise")
	f.run("query: {range: {n: {gte: 0, lt: 11}}}").Failed("checkpoint", "query")
	f.run("query: {range: {n: {gte: 0, lt: 10}}}", "partition: {index: 0, count: 2}").Failed("checkpoint", "partition")

	f.Must("DELETE", "/"+f.source, "")
	f.Load(f.source, rig.Numbered(50)...)
	require.Empty(t, f.run("query: {range: {n: {gte: 0, lt: 10}}}").Failed("checkpoint", "deleted and made anew").Stdout)
}

func TestAChangedAliasFilterAndAShorterHistoryAreRefused(t *testing.T) {
	f := newFixture(t, 1, 20)
	alias := f.Name("alias")
	f.Must("PUT", "/"+f.source+"/_alias/"+alias, `{"filter":{"term":{"n":1}}}`)
	f.pipeline(alias, toStdout).Run(t).Succeeded()

	f.proxy.Use(rig.When(rig.Endpoint("_stats"), rig.Rewrite(func(r *rig.Reply) {
		r.Body = []byte(strings.ReplaceAll(string(r.Body), ":19", ":9"))
	})))
	f.pipeline(alias, toStdout).Run(t).Failed("has lost writes")

	f.proxy.Use()
	f.Must("PUT", "/"+f.source+"/_alias/"+alias, `{"filter":{"term":{"n":2}}}`)
	f.pipeline(alias, toStdout).Run(t).Failed("filter has changed")
}

// This is the stored form, which every later release must go on from.
func TestACheckpointOfTheFirstReleaseIsRead(t *testing.T) {
	f := newFixture(t, 1, 20)
	uuid := f.Must("GET", "/"+f.source+"/_settings", "").Get("*.settings.index.uuid").Str
	stored := fmt.Sprintf(`{"version":1,"source":{"input":"elasticsearch","index":%[1]q,"partition":"1/2"},"position":{%[1]q:{"uuid":%[2]q,"seq_nos":[9]}}}`, f.source, uuid)
	require.NoError(t, os.WriteFile(f.checkpoint, []byte(stored), 0o600))
	require.Equal(t, sources(rig.Numbered(20)[10:14]), f.read("partition: {index: 1, count: 2}")[:4])
}

func TestAServerThatCannotSupportItSaysSoAtTheStart(t *testing.T) {
	f := newFixture(t, 1, 20)
	for _, endpoint := range []string{"_stats", "_search_shards", "_refresh"} {
		f.proxy.Use(rig.When(rig.Endpoint(endpoint), rig.Status(403)))
		start := time.Now()
		require.Empty(t, f.run().Failed("cannot be read with a checkpoint", "privilege", endpoint).Stdout)
		require.Less(t, time.Since(start), 10*time.Second)
	}
}

func TestAnIndexWithoutSequenceNumbersIsRefusedBeforeItsTargetIsMade(t *testing.T) {
	f := newFixture(t, 1, 0)
	source, target := f.Name("columnar"), f.Name("target")
	if f.NeedsElasticsearch("columnar modes"); f.Must("GET", "/", "").Get("version.number").Str < "9.5" {
		t.Skip("the columnar modes came with Elasticsearch 9.5")
	}
	f.Must("PUT", "/"+source, `{"settings":{"mode":"logsdb_columnar","number_of_replicas":0}}`)
	f.Load(source, rig.Doc{Source: `{"@timestamp":"2026-01-01T00:00:00Z"}`})

	f.copy(source, f.IndexURL(target), "--dry-run").Run(t).Failed(source, "keeps no sequence numbers")
	f.copy(source, f.IndexURL(target)).Run(t).Failed(source, "keeps no sequence numbers")
	require.Equal(t, 404, f.Do("GET", "/"+target, "").Status)
	f.pipeline(source, toStdout).Run(t).Failed(source, "keeps no sequence numbers")
}
