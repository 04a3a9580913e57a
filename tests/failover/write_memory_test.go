package failover_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

func TestWritesShrinkToTheServersMemory(t *testing.T) {
	const documents = 300
	var lines strings.Builder
	for id := range documents {
		fmt.Fprintf(&lines, "{\"id\":%d,\"text\":%q}\n", id, strings.Repeat("x", 10_000))
	}
	file := rig.WriteFile(t, "documents.jsonl", lines.String())
	outputs := map[string]string{
		"elasticsearch": `{elasticsearch: {urls: [%q], index: %s, backoff: {max_elapsed_time: 15s}}}`,
		"elasticsearch_request": `{elasticsearch_request: {urls: [%q], path: /%s/_bulk, format: ndjson, backoff: {max_elapsed_time: 15s}},
  processors: [{mapping: 'root = "{\"index\":{}}\n" + content().string()'}]}`,
	}
	for _, kind := range []tools.Kind{tools.OpenSearch3, tools.Elasticsearch9} {
		t.Run(string(kind), func(t *testing.T) {
			cluster := rig.StartCluster(t, tools.Search{Kind: kind, Settings: []string{"indexing_pressure.memory.limit=700kb"}})
			// The breaker counts each byte twice, so at 1 MB it is the tighter of the two.
			for limit, breaker := range map[string]string{"indexing pressure": "100%", "circuit breaker": "1mb"} {
				cluster.Must("PUT", "/_cluster/settings", fmt.Sprintf(`{"persistent":{"network.breaker.inflight_requests.limit":%q}}`, breaker))
				for name, output := range outputs {
					t.Run(limit+" "+name, func(t *testing.T) {
						server := cluster.For(t)
						index := server.CreateIndex("docs", `{"settings":{"number_of_replicas":0},"mappings":{"dynamic":false}}`)
						rig.RunPipeline(t, fmt.Sprintf("input: {document_file: {paths: [%q]}}\noutput: "+output, file, server.URL, index)).Succeeded()
						require.Equal(t, documents, server.Count(index))
					})
				}
			}
		})
	}
}
