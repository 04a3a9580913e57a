package versions_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

func exportWith(t *testing.T, address, index, fields string) []string {
	t.Helper()
	const pipeline = "input: {elasticsearch: {urls: [%q], index: %q, %s}}\noutput: {stdout: {}}"
	return strings.Fields(rig.RunPipeline(t, fmt.Sprintf(pipeline, address, index, fields)).Succeeded().Stdout)
}

func TestAHiddenVersionCostsNoVector(t *testing.T) {
	t.Parallel()
	for kind, vector := range map[tools.Kind]string{
		tools.Elasticsearch7: `{"type":"float"}`,
		tools.Elasticsearch8: `{"type":"dense_vector","dims":2,"similarity":"l2_norm"}`,
		tools.Elasticsearch9: `{"type":"dense_vector","dims":2,"similarity":"l2_norm"}`,
	} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := rig.Shared(t, kind)
			index := server.CreateIndex("vectors", `{"settings":{"number_of_replicas":0},"mappings":{"properties":{"v":`+vector+`}}}`)
			var docs []rig.Doc
			for i := range 20 {
				docs = append(docs, rig.Doc{ID: fmt.Sprint(i), Source: fmt.Sprintf(`{"v":[%d.5,0.25]}`, i)})
			}
			server.Load(index, docs...)
			hidden := rig.NewProxy(t, server.URL, rig.ForbidInfo).URL
			for _, plan := range []string{"pagination: auto", "pagination: scroll", "fields: [v]", "checkpoint: {file: checkpoint}"} {
				require.ElementsMatch(t, strings.Fields(rig.Lines(docs)), exportWith(t, hidden, index, "flavor: elasticsearch, "+plan), plan)
			}

			// A repeated create is compared with the stored document, which a multi-get fetches.
			const create = `{input: {generate: {count: 1, interval: "", mapping: 'root.v = [3.5, 0.25]'}},
				output: {elasticsearch: {urls: [%q], flavor: elasticsearch, index: %q, id: "3", action: create}}}`
			rig.RunPipeline(t, fmt.Sprintf(create, hidden, index)).Succeeded()
		})
	}
}

func TestASortByADateThatSomeDocumentsLack(t *testing.T) {
	t.Parallel()
	for _, kind := range []tools.Kind{tools.Elasticsearch7, tools.Elasticsearch8} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := rig.Shared(t, kind)
			index := server.CreateIndex("dates", `{"settings":{"number_of_shards":2,"number_of_replicas":0},
				"mappings":{"properties":{"at":{"type":"date","format":"strict_date_time"}}}}`)
			var docs []rig.Doc
			for i := range 60 {
				if docs = append(docs, rig.Doc{ID: fmt.Sprint(i), Source: `{}`}); i < 20 {
					docs[i].Source = fmt.Sprintf(`{"at":"%d-01-01T00:00:00.001Z"}`, 1960+i)
				}
			}
			server.Load(index, docs...)
			ascending := strings.Fields(rig.Lines(docs))
			descending := slices.Clone(ascending)
			slices.Reverse(descending[:20])
			for _, pagination := range []string{"auto", "scroll"} {
				fields := "batch_size: 7, pagination: " + pagination
				require.Equal(t, ascending, exportWith(t, server.URL, index, fields+", sort: [at]"))
				require.Equal(t, descending, exportWith(t, server.URL, index, fields+", sort: [{at: desc}]"))
			}
		})
	}
}

func TestASortByAHalfFloat(t *testing.T) {
	t.Parallel()
	server := rig.Shared(t, tools.Elasticsearch8)
	index := server.CreateIndex("halves", `{"settings":{"number_of_replicas":0},"mappings":{"properties":{"f":{"type":"half_float"}}}}`)
	docs := []rig.Doc{{ID: "none", Source: `{}`}}
	for i := range 500 {
		docs = append(docs, rig.Doc{ID: fmt.Sprint(i), Source: fmt.Sprintf(`{"f":%d.5}`, 500-i)})
	}
	server.Load(index, docs...)
	slices.Reverse(docs)
	for _, pagination := range []string{"auto", "scroll"} {
		require.Equal(t, strings.Fields(rig.Lines(docs)), exportWith(t, server.URL, index, "sort: [f], batch_size: 70, pagination: "+pagination))
	}
}
