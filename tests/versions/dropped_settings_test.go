package versions_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/rig/sample"
	"github.com/esferry/esferry/tests/tools"
)

func TestWhatElasticsearch8DroppedIsTranslatedOrLeftOut(t *testing.T) {
	t.Parallel()
	for name, kinds := range map[string][2]tools.Kind{
		"7 to 8": {tools.Elasticsearch7, tools.Elasticsearch8}, "7 to 9": {tools.Elasticsearch7, tools.Elasticsearch9},
		"OpenSearch to 9": {tools.OpenSearch2, tools.Elasticsearch9},
	} {
		t.Run(name, func(t *testing.T) {
			old, target := copyEnds(t, kinds[0], kinds[1])
			index := old.CreateIndex("old", `{
				"settings": {"number_of_replicas":0, "translog.retention.size":"1gb", "translog.retention.age":"2h", "search.slowlog.level":"info",
					"indexing.slowlog.level":"info", "max_adjacency_matrix_filters":5, "force_memory_term_dictionary":true},
				"mappings": {"_field_names":{"enabled":false}, "dynamic_date_formats":["strictDateHour"],
					"dynamic_templates":[{"days":{"match":"day_*","mapping":{"type":"date","format":"basicDate"}}}],
					"properties": {"at":{"type":"date","format":"yyyyMMdd||dateOptionalTime||epoch_millis"}, "o":{"properties":{"k":{"type":"keyword","boost":2}}}}}}`)
			old.Load(index, rig.Doc{ID: "1", Source: `{"at":"2020-1-2","o":{"k":"a"}}`})
			notes := []string{
				"index.translog.retention.size: 1gb is left out", "index.search.slowlog.level: info is left out", "boost is left out",
				"becomes yyyyMMdd||date_optional_time||epoch_millis", "basicDate becomes basic_date", "_field_names is left out",
			}

			plan := rig.Run(t, "copy", old.IndexURL(index), target.URL, "--dry-run").Succeeded().Stdout
			for _, note := range notes {
				require.Contains(t, plan, note)
			}
			rig.Run(t, "copy", old.IndexURL(index), target.URL).Succeeded(notes...)
			require.Equal(t, old.Sources(index), target.Sources(index))
			require.Equal(t, `["strict_date_hour"]`, sample.Definition(target, index).Get("mappings.dynamic_date_formats").Raw)
		})
	}
}

func TestWhatOnlyOpenSearch2SpellsSoIsRenamed(t *testing.T) {
	old, target := copyEnds(t, tools.OpenSearch2, tools.OpenSearch3)
	grams := old.CreateIndex("grams", `{"settings":{"analysis":{"tokenizer":{"t":{"type":"edgeNGram"}}}}}`)
	rig.Run(t, "copy", old.IndexURL(grams), target.URL).Succeeded("edgeNGram becomes edge_ngram")

	packed, elastic := old.CreateIndex("packed", `{"settings":{"codec":"zlib"}}`), old.NamesOn(rig.Shared(t, tools.Elasticsearch9))
	rig.Run(t, "copy", old.IndexURL(packed), elastic.URL).Succeeded("zlib becomes best_compression")
}

func TestOpenSearchTakesWhatLogsdbTook(t *testing.T) {
	source, target := copyEnds(t, tools.Elasticsearch9, tools.OpenSearch3)
	const definition = `{"settings":{"number_of_replicas":0,"mode":"logsdb","mapping.total_fields.limit":5},
		"mappings":{"properties":{"n":{"type":"long"},"k":{"type":"keyword","synthetic_source_keep":"all"}}}}`
	index, stream := source.CreateIndex("all-index", definition), source.Name("all-stream")
	source.Must("PUT", "/_index_template/"+stream+"-template", `{"index_patterns":["`+stream+`"],"priority":600,"data_stream":{},"template":`+definition+`}`)
	for _, name := range []string{index, stream} {
		for _, fields := range []string{`"n":"many"`, `"k":"` + strings.Repeat("k", 40000) + `"`, `"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1`} {
			source.Load(name, rig.Doc{Source: fmt.Sprintf(`{"@timestamp":"2026-01-01T00:00:00Z",%s}`, fields)})
		}
	}

	rig.Run(t, "copy", source.IndexURL(source.Name("all-*")), target.URL).Succeeded("wrote 6", "index.mode: logsdb is left out", "dynamic: false")
	for _, name := range []string{index, stream} {
		require.Equal(t, source.Sources(name), target.Sources(name))
	}
}

func TestAStoredSourceStaysSoFrom8To9(t *testing.T) {
	source, target := copyEnds(t, tools.Elasticsearch8, tools.Elasticsearch9)
	index, dump := source.Name("logs"), rig.WriteFile(t, "dump.jsonl", "")
	// An index from before 8.18 has the mode in its mapping, where 9 ignores it.
	const document = `{"z":1.50,"@timestamp":"2026-01-01T00:00:00Z"}`
	source.Must("PUT", "/"+index, `{"settings":{"mode":"logsdb","mapping.source.mode":"stored"}}`)
	source.Load(index, rig.Doc{ID: "1", Source: document})
	rig.Run(t, "copy", source.IndexURL(index), dump).Succeeded()
	manifest := []byte(rig.ReadFile(t, dump+".meta.json"))
	manifest = rig.SetJSON(manifest, "indices", `[{"name":"`+index+`","settings":{"index.mode":"logsdb"},"mappings":{"_source":{"mode":"stored"}}}]`)
	require.NoError(t, os.WriteFile(dump+".meta.json", manifest, 0o600))

	rig.Run(t, "copy", dump, target.URL).Succeeded()
	require.Equal(t, map[string]string{"1": document}, target.Sources(index))
}
