package failover_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

func TestPlainReadsOnThreeNodes(t *testing.T) {
	for _, kind := range []tools.Kind{tools.OpenSearch3, tools.Elasticsearch8} {
		t.Run(string(kind), func(t *testing.T) {
			// In so small a heap, garbage alone would trip the breaker under the test's own requests.
			cluster := rig.StartCluster(t, tools.Search{Kind: kind, Nodes: 3, Heap: "384m", Settings: []string{"indices.breaker.total.use_real_memory=false"}})
			run := func(name string, test func(*testing.T, *rig.Cluster)) {
				t.Run(name, func(t *testing.T) {
					c := cluster.For(t)
					c.Heal()
					test(t, c)
				})
			}
			run("low limits on contexts", plainReadUnderLowLimits)
			if kind == tools.OpenSearch3 {
				run("lagging replicas", plainReadPastLaggingReplicas)
				// Elasticsearch refuses such a page.
				run("a page kills its node", func(t *testing.T, c *rig.Cluster) { readOfHugeDocuments(t, c, "") })
				run("a page kills its node, with a checkpoint", func(t *testing.T, c *rig.Cluster) { readOfHugeDocuments(t, c, "checkpoint: {file: checkpoint}") })
			}
			run("a node is lost", plainReadLosesANode)
		})
	}
}

// plainExport writes the documents to stdout. rest is more of the pipeline.
func plainExport(t *testing.T, urls, index, fields, rest string) rig.Command {
	const pipeline = "input: {elasticsearch: {urls: [%q], index: %q, %s}}\noutput: {stdout: {}}\n%s"
	command := rig.Pipeline(t, fmt.Sprintf(pipeline, urls, index, fields, rest))
	command.Timeout = 5 * time.Minute
	return command
}

func requireExported(t *testing.T, docs []rig.Doc, result rig.Result) {
	t.Helper()
	want, got := strings.Fields(rig.Lines(docs)), strings.Fields(result.Succeeded().Stdout)
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(got))), len(want), "different documents")
	require.Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
}

// createReplicated waits for the replicas. settings end with a comma.
func createReplicated(c *rig.Cluster, shards int, settings, mappings string) string {
	index := c.CreateIndex("docs", fmt.Sprintf(`{"settings":{%s"number_of_shards":%d,"number_of_replicas":1},"mappings":{%s}}`, settings, shards, mappings))
	c.Must("GET", "/_cluster/health/"+index+"?wait_for_status=green&wait_for_no_relocating_shards=true&timeout=3m", "")
	return index
}

// withClusterSetting holds for the length of test.
func withClusterSetting(c *rig.Cluster, settings map[string]string, test func()) {
	var set, unset []string
	for name, value := range settings {
		set, unset = append(set, fmt.Sprintf("%q:%q", name, value)), append(unset, fmt.Sprintf("%q:null", name))
	}
	c.Must("PUT", "/_cluster/settings", `{"persistent":{`+strings.Join(set, ",")+`}}`)
	defer c.Must("PUT", "/_cluster/settings", `{"persistent":{`+strings.Join(unset, ",")+`}}`)
	test()
}

func plainReadUnderLowLimits(t *testing.T, c *rig.Cluster) {
	index, docs := c.CreateIndex("docs", rig.Shards(6)), rig.Numbered(120)
	c.Load(index, docs...)
	// The output holds up the first shards for longer than a refusal is waited out.
	const impatient = "batch_size: 5, backoff: {initial_interval: 10ms, max_elapsed_time: 200ms}, "
	const slowStart = `pipeline: {threads: 1, processors: [{sleep: {duration: '${! if counter() == 1 { "1s" } else { "0s" } }'}}]}`
	read := func(fields ...string) func() {
		return func() {
			for _, field := range fields {
				requireExported(t, docs, plainExport(t, c.URLs(), index, impatient+field, slowStart).Run(t))
			}
		}
	}
	withClusterSetting(c, map[string]string{"search.default_keep_alive": "1m", "search.max_keep_alive": "1m"}, read("pagination: auto", "pagination: scroll"))
	withClusterSetting(c, map[string]string{"search.max_open_scroll_context": "1"}, read("pagination: scroll"))
	if c.IsOpenSearch() {
		withClusterSetting(c, map[string]string{"search.default_keep_alive": "1m", "point_in_time.max_keep_alive": "1m"}, read("pagination: auto"))
		withClusterSetting(c, map[string]string{"search.max_open_pit_context": "1"}, read("pagination: auto"))
		withClusterSetting(c, map[string]string{"search.max_open_pit_context": "0"}, read("pagination: search_after", "sort: [n]"))
	}
}

func plainReadPastLaggingReplicas(t *testing.T, c *rig.Cluster) {
	index, docs := createReplicated(c, 2, `"replication.type":"SEGMENT",`, ""), rig.Numbered(600)
	stale := c.CreateIndex("stale", rig.Shards(1))
	c.Load(stale, docs[:1]...)
	c.Load(index, docs[:1]...)
	withClusterSetting(c, map[string]string{"indices.recovery.max_bytes_per_sec": "100b"}, func() {
		c.Load(index, docs[1:]...)
		// Each node prefers other copies.
		for _, node := range c.Nodes {
			for _, fields := range []string{"batch_size: 100", "pagination: scroll", "sort: [n]", "sort: [n], pagination: scroll"} {
				requireExported(t, docs, plainExport(t, node.URL, index, fields, "").Run(t))
			}
			requireExported(t, docs[595:], plainExport(t, node.URL, index, "query: {range: {n: {gte: 595}}}", "").Run(t))
			require.Contains(t, rig.Run(t, "sql", node.URL, fmt.Sprintf(`SELECT COUNT(*) FROM %q`, index)).Succeeded().Stdout, "600")
			rig.Run(t, "verify", node.URL+"/"+index, node.URL+"/"+stale).Failed("599")
		}
		require.Less(t, c.Must("GET", "/"+index+"/_count?preference=_replica", "").Get("count").Int(), int64(len(docs)), "the replicas should still lag")
	})
}

func plainReadLosesANode(t *testing.T, c *rig.Cluster) {
	index, docs := createReplicated(c, 3, "", `"properties":{"tie":{"type":"long"}}`), rig.Numbered(900)
	// Writers that run side by side tend to leave each copy in an order of its own.
	t.Run("loading", func(t *testing.T) {
		for share := range slices.Chunk(docs, 50) {
			t.Run("share", func(t *testing.T) {
				t.Parallel()
				c.For(t).Load(index, share...)
			})
		}
	})
	var gate rig.Gate
	isLaterPage := func(r *rig.Request) bool { return rig.IsScroll(r) || r.Get("search_after").Exists() }
	var urls []string
	for _, node := range c.Nodes {
		urls = append(urls, rig.NewProxy(t, node.URL, rig.When(isLaterPage, gate.Hold)).URL)
	}
	// No document has the field tie, so each copy breaks that sort's ties in its own way.
	plans := []string{"pagination: auto", "pagination: scroll", "sort: [tie]", "sort: [tie], pagination: scroll", "sort: [n]"}
	var exports []*rig.Process
	for _, plan := range plans {
		exports = append(exports, plainExport(t, strings.Join(urls, ","), index, "batch_size: 100, "+plan, "").Start(t))
	}
	exports[0].WaitUntil("a second page of each cursor", func() bool { return gate.Arrived() >= 3+3+1+1+1 })

	nodes := c.Must("GET", "/_nodes/stats/indices/search", "").Get("nodes|@values").Array()
	busiest := slices.MaxFunc(nodes, func(a, b gjson.Result) int {
		return int(a.Get("indices.search.open_contexts").Int() - b.Get("indices.search.open_contexts").Int())
	})
	number, err := strconv.Atoi(strings.TrimPrefix(busiest.Get("name").Str, "node-"))
	require.NoError(t, err)
	c.Nodes[number].Kill()
	gate.Open()

	var results []rig.Result
	for _, export := range exports {
		results = append(results, export.Wait())
		requireExported(t, docs, results[len(results)-1])
	}
	require.Equal(t, rig.Lines(docs), results[len(plans)-1].Stdout)
	require.True(t, slices.ContainsFunc(results, func(r rig.Result) bool { return strings.Contains(r.Stderr, "Restarting") }))
}

func readOfHugeDocuments(t *testing.T, c *rig.Cluster, fields string) {
	index, small := createReplicated(c, 1, `"translog.durability":"async",`, `"enabled":false`), rig.Numbered(2000)
	c.Load(index, small...)
	// Together these are larger than a node's heap.
	const count = 40
	huge := `{"text":"` + strings.Repeat("x", 10<<20) + `"}`
	for i := range count {
		c.Load(index, rig.Doc{ID: fmt.Sprint("huge", i), Source: huge})
	}
	var output byteCounter
	command := plainExport(t, c.URLs(), index, fields, "")
	command.Stdout = &output
	result := command.Run(t).Succeeded()
	require.Equal(t, len(rig.Lines(small))+count*(len(huge)+1), int(output))

	dead := slices.DeleteFunc(slices.Clone(c.Nodes), (*tools.Daemon).Running)
	require.LessOrEqual(t, len(dead), 1, result.Stderr)
	if len(dead) > 0 {
		require.Contains(t, result.Stderr, "was lost under a page of")
	}
	c.Must("DELETE", "/"+index, "")
}

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}
