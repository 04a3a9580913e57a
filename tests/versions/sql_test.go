package versions_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

// tableWithField has a field f, and a document for each value. Their ids count from 0, and "" leaves f out.
func tableWithField(server *rig.Server, mapping string, values ...string) string {
	index := server.CreateIndex("rows", `{"settings":{"number_of_shards":2,"number_of_replicas":0},"mappings":{"properties":{"f":`+mapping+`}}}`)
	docs := make([]rig.Doc, len(values))
	for i, value := range values {
		if docs[i] = (rig.Doc{ID: strconv.Itoa(i), Source: "{}"}); value != "" {
			docs[i].Source = `{"f":` + value + `}`
		}
	}
	server.Load(index, docs...)
	return index
}

// selectedIDs reads two rows a page.
func selectedIDs(t *testing.T, server *rig.Server, index, clauses string) string {
	result := rig.RunPipeline(t, fmt.Sprintf(`
input: {elasticsearch: {urls: [%q], sql: "SELECT f FROM %s %s", batch_size: 2, backoff: {max_elapsed_time: 5s}}}
pipeline: {processors: [{mapping: root = @_id}]}
output: {stdout: {}}`, server.URL, index, clauses))
	return strings.Join(strings.Fields(result.Succeeded().Stdout), " ")
}

func TestOrderByAStrictDateThatSomeLack(t *testing.T) {
	t.Parallel()
	server := rig.Shared(t, tools.Elasticsearch7)
	index := tableWithField(server, `{"type":"date","format":"strict_date_time"}`, `"2024-02-01T00:00:00.000Z"`, "", `"2024-01-01T00:00:00.000Z"`, "", "")
	require.Equal(t, "1 3 4 2 0", selectedIDs(t, server, index, "ORDER BY f, _id"))
	require.Equal(t, "0 2 1 3 4", selectedIDs(t, server, index, "ORDER BY f DESC, _id"))
	require.Equal(t, "2 0 1", selectedIDs(t, server, index, "ORDER BY f NULLS LAST, _id LIMIT 3"))
}

func TestOrderByAHalfFloat(t *testing.T) {
	t.Parallel()
	server := rig.Shared(t, tools.Elasticsearch8)
	var values, want []string
	for n := range 60 {
		values, want = append(values, strconv.Itoa(100-n)), append(want, strconv.Itoa(n))
	}
	index := tableWithField(server, `{"type":"half_float"}`, append(values, "")...)
	require.Equal(t, strings.Join(want, " ")+" 60", selectedIDs(t, server, index, "ORDER BY f DESC"))
	require.Equal(t, "60 59", selectedIDs(t, server, index, "ORDER BY f LIMIT 2"))
}

func TestADecimalInAWildcardField(t *testing.T) {
	t.Parallel()
	server := rig.Shared(t, tools.OpenSearch2)
	index := tableWithField(server, `{"type":"wildcard"}`, `1.50`, `"1.50"`, `1.5`)
	require.Equal(t, "0 1", selectedIDs(t, server, index, "WHERE f = '1.50' ORDER BY _id"))
}
