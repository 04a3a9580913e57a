package versions_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/rig/sample"
	"github.com/esferry/esferry/tests/tools"
)

// vectorIndex is an index whose server would by default change the document.
type vectorIndex struct{ settings, mappings, document, rebuilds string }

var (
	elasticVectors = vectorIndex{
		settings: `{"number_of_replicas":0}`,
		mappings: `{"properties":{"v":{"type":"dense_vector","dims":2},"s":{"type":"sparse_vector"}}}`,
		document: `{"v":[0.123456789012,1],"s":{"a":7.77},"@timestamp":"2026-01-01T00:00:00Z","n":1.10}`,
		rebuilds: "index.mapping.exclude_source_vectors",
	}
	knnVectors = vectorIndex{
		settings: `{"number_of_replicas":0,"index.knn":true}`,
		mappings: `{"properties":{"v":{"type":"knn_vector","dimension":2,"method":{"name":"hnsw","engine":"lucene"}}}}`,
		document: `{"v":[0.123456789012,1],"@timestamp":"2026-01-01T00:00:00Z","n":1.10}`,
		rebuilds: "index.knn.derived_source.enabled",
	}
)

func (v vectorIndex) definition() string {
	return `{"settings":` + v.settings + `,"mappings":` + v.mappings + `}`
}

func (v vectorIndex) requireKeptIn(t *testing.T, server *rig.Server, name string) {
	t.Helper()
	server.Must("POST", "/"+name+"/_flush", "")
	require.Equal(t, v.document, server.All(name)[0].Source, name)
}

func TestVectorsKeepTheirBytesFrom8To9(t *testing.T) {
	source, target := copyEnds(t, tools.Elasticsearch8, tools.Elasticsearch9)
	v, dump := elasticVectors, filepath.Join(t.TempDir(), "dump.jsonl")
	index, stream := source.CreateIndex("all-index", v.definition()), source.Name("all-stream")
	source.Must("PUT", "/_index_template/"+stream, `{"index_patterns":["`+stream+`"],"priority":600,"data_stream":{},"template":`+v.definition()+`}`)
	for _, name := range []string{index, stream} {
		source.Load(name, rig.Doc{Source: v.document})
	}
	rig.Run(t, "copy", source.IndexURL(source.Name("all-*")), target.URL).Succeeded()
	rig.Run(t, "copy", source.IndexURL(index), dump).Succeeded()
	rig.Run(t, "copy", dump, target.IndexURL(target.Name("restored"))).Succeeded()
	hiding := rig.NewProxy(t, target.URL, rig.ForbidInfo)
	rig.Run(t, "copy", dump, hiding.IndexURL(target.Name("hidden")), "--target-flavor", "elasticsearch").Succeeded()
	for _, name := range []string{index, stream, target.Name("restored"), target.Name("hidden")} {
		v.requireKeptIn(t, target, name)
	}

	// A server that hides its version may also be one without the setting.
	rig.Run(t, "copy", dump, rig.NewProxy(t, source.URL, rig.ForbidInfo).IndexURL(source.Name("hidden")), "--target-flavor", "elasticsearch").Succeeded()
	v.requireKeptIn(t, source, source.Name("hidden"))
}

func TestWhateverCreatesAnIndexKeepsItsVectors(t *testing.T) {
	t.Parallel()
	for kind, v := range map[tools.Kind]vectorIndex{tools.Elasticsearch9: elasticVectors, tools.OpenSearch3KNN: knnVectors} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server, file := rig.Shared(t, kind), rig.WriteFile(t, "in.jsonl", v.document+"\n")
			for hint, block := range map[string]string{"block-index": "create_index: " + v.definition(), "block-stream": "data_stream: {template: " + v.definition() + "}"} {
				const pipeline = "input: {document_file: {paths: [%q]}}\noutput: {elasticsearch: {urls: [%q], index: %q, %s}}"
				run := rig.Pipeline(t, fmt.Sprintf(pipeline, file, server.URL, server.Name(hint), block))
				run.Run(t).Succeeded()
				v.requireKeptIn(t, server, server.Name(hint))
				require.NotContains(t, run.Run(t).Succeeded().Stderr, "differs")
			}
			for hint, stream := range map[string]string{"template-index": "", "template-stream": `"data_stream":{},`} {
				name := server.Name(hint)
				server.Must("PUT", "/_index_template/"+name, `{"index_patterns":["`+name+`"],"priority":600,`+stream+`"template":`+v.definition()+`}`)
				rig.Run(t, "copy", file, server.IndexURL(name)).Succeeded()
				v.requireKeptIn(t, server, name)
				require.Equal(t, `["`+name+`"]`, server.Must("GET", "/_index_template/*"+name, "").Get("index_templates.#.name").Raw)
			}

			legacy := server.Name("legacy")
			server.Must("PUT", "/_template/"+legacy, `{"index_patterns":["`+legacy+`"],`+v.definition()[1:])
			// Here the index is named only by a line in a pipe.
			piped := strings.NewReader(`{"_index":"` + legacy + `","_id":"1","_source":` + v.document + "}\n")
			rig.Command{Args: []string{"copy", "-", server.URL}, Stdin: piped}.Run(t).Succeeded()
			v.requireKeptIn(t, server, legacy)

			chosen := server.CreateIndex("chosen", `{"settings":`+v.settings[:len(v.settings)-1]+`,"`+v.rebuilds+`":true},"mappings":`+v.mappings+`}`)
			rig.Run(t, "copy", server.IndexURL(chosen), server.IndexURL(server.Name("heir"))).Succeeded()
			require.Contains(t, string(server.Must("GET", "/"+server.Name("heir")+"/_settings?flat_settings", "").Body), `"`+v.rebuilds+`":"true"`)
		})
	}
}

func TestCosineVectorsDoNotDriftFrom9To9(t *testing.T) {
	t.Parallel()
	server, dump := rig.Shared(t, tools.Elasticsearch9), filepath.Join(t.TempDir(), "dump.jsonl")
	source, target := server.CreateIndex("source", `{"mappings":{"properties":{"v":{"type":"dense_vector","dims":3,"similarity":"cosine"}}}}`), server.Name("target")
	docs := make([]rig.Doc, 50)
	for i := range docs {
		docs[i] = rig.Doc{ID: fmt.Sprint(i), Source: fmt.Sprintf(`{"v":[%d.37,0.%d1,7.77]}`, i, i)}
	}
	server.Load(source, docs...)
	rig.Run(t, "copy", server.IndexURL(source), server.IndexURL(target)).Succeeded()

	rig.Run(t, "copy", server.IndexURL(source), dump, "--format", "ndjson").Succeeded()
	require.ElementsMatch(t, strings.Fields(rig.ReadFile(t, dump)), strings.Fields(rig.Lines(server.All(target))))
}

func TestABuiltInTemplateDoesNotMakeANewStreamRebuildItsSource(t *testing.T) {
	t.Parallel()
	server := rig.Shared(t, tools.Elasticsearch9)
	const document = `{"z":1.50,"@timestamp":"2026-01-01T00:00:00Z"}`
	for hint, builtIn := range map[string]bool{"built-in": true, "own": false} {
		name := server.Name(hint)
		server.Must("PUT", "/_index_template/"+name, fmt.Sprintf(
			`{"index_patterns":[%q],"priority":600,"data_stream":{},"_meta":{"managed":%v},"template":{"settings":{"mode":"logsdb"}}}`, name, builtIn))
		rig.Run(t, "copy", rig.WriteFile(t, "in.jsonl", document), server.IndexURL(name)).Succeeded()
		require.Equal(t, builtIn, server.All(name)[0].Source == document, hint)
		require.Equal(t, name, sample.StreamTemplate(server, name))
	}
}
