package files_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func sumOf(server *rig.Server, index, field string) float64 {
	server.Refresh(index)
	return server.Must("POST", "/"+index+"/_search", `{"size":0,"aggs":{"s":{"sum":{"field":"`+field+`"}}}}`).Get("aggregations.s.value").Num
}

const prices = "id,p,cents\n9007199254740993,10,1000\n9007199254740992,10.99,1099\n7,0.75,75\n"

func TestATableThroughAProcessorSumsRight(t *testing.T) {
	t.Parallel()
	server, path := rig.NewServer(t), rig.WriteFile(t, "in.csv", prices)
	for i, c := range []struct{ mutation, field, types string }{
		{"root.seen = true", "p", `["long","long","double","boolean"]`},
		{`root = {"price": this.p, "key": this.id}`, "price", `["long","double"]`},
		{"root.cents = this.cents / 100", "cents", `["double","long","double"]`},
	} {
		index := server.Name(fmt.Sprint(i))
		loadByPipeline(t, server, path, index, "", "pipeline: {processors: [{mutation: '"+c.mutation+"'}]}").Succeeded()
		require.InDelta(t, 21.74, sumOf(server, index, c.field), 1e-9, c.mutation)
		require.Equal(t, c.types, typesIn(server, index), c.mutation)
	}
}

func TestATableSumsRightWhereverItsRowsGo(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	// The first file alone shows only whole numbers.
	first := rig.WriteFile(t, "1.csv", "id,p,@timestamp\n1,10,2026-01-01\n")
	paths := fmt.Sprintf("[%q, %q]", first, rig.WriteFile(t, "2.csv", "id,p,@timestamp\n2,10.99,2026-01-01\n3,0.75,2026-01-01\n"))
	template := func(hint, body string) {
		server.Must("PUT", "/_index_template/"+server.Name(hint), `{"index_patterns":["`+server.Name(hint)+`"],"priority":600,`+body+`}`)
	}
	template("stream", `"data_stream":{}`)
	template("ruled", `"template":{"mappings":{"dynamic_templates":[{"ids":{"match":"id","mapping":{"type":"keyword"}}}]}}`)
	for hint, output := range map[string]string{
		"chosen": `elasticsearch: {urls: [%q], index: '${! %q + @absent.or("") }'}`,
		"ruled":  `elasticsearch: {urls: [%q], index: %q}, processors: [{noop: {}}]`,
		"made":   `elasticsearch: {urls: [%q], index: %q, create_index: {enabled: true}}, processors: [{noop: {}}]`,
		"stream": `elasticsearch: {urls: [%q], index: %q, action: create}`,
		"block":  `elasticsearch: {urls: [%q], index: %q, data_stream: {enabled: true}}`,
		"switch": `switch: {cases: [{check: errored(), output: {reject: bad}}, {output: {elasticsearch: {urls: [%q], index: %q}}}]}`,
	} {
		index := server.Name(hint)
		rig.RunPipeline(t, "input: {document_file: {paths: "+paths+"}}\noutput: {"+fmt.Sprintf(output, server.URL, index)+"}").Succeeded()
		require.InDelta(t, 21.74, sumOf(server, index, "p"), 1e-9, hint)
	}
	require.Equal(t, `["date","keyword","double"]`, typesIn(server, server.Name("ruled")))
}
