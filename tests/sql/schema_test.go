package sql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

func TestSchema(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	first := fill(server, "v-1", `{"properties":{"code":{"type":"long"},"items":{"type":"nested"},"name":{"type":"text","fields":{"raw":{"type":"keyword"}}},
		"who":{"type":"alias","path":"name"}}}`, `{"items":[{"n":1.5}]}`)
	second := fill(server, "v-2", `{"properties":{"code":{"type":"keyword"}}}`, `{}`)
	address := server.IndexURL(server.Name("v-*"))

	require.Equal(t, []string{
		"code      long, keyword  conflict: long in " + first + "; keyword in " + second,
		"items     nested",
		"items.n   float          in nested items",
		"name      text",
		"name.raw  keyword        multi-field of name",
		"who       text           alias of name",
		"",
	}, strings.Split(rig.Run(t, "schema", address).Succeeded().Stdout, "\n")[2:])

	require.JSONEq(t, fmt.Sprintf(`{
		"code":{"type":["integer","string","null"],"x-mapping-type":"long, keyword","x-conflict":{"long":[%q],"keyword":[%q]}},
		"items":{"type":["array","object","null"],"x-mapping-type":"nested",
			"items":{"type":"object","properties":{"n":{"type":["number","null"],"x-mapping-type":"float"}}}},
		"name":{"type":["string","null"],"x-mapping-type":"text","x-multi-fields":{"raw":"keyword"}},
		"who":{"type":["string","null"],"x-mapping-type":"text","x-alias-of":"name"}}`, first, second),
		gjson.Get(rig.Run(t, "schema", address, "--format", "jsonschema").Succeeded().Stdout, "properties").Raw)

	rig.Run(t, "schema", server.IndexURL(server.Name("absent"))).Failed("no such index")
}

func TestExportTakesItsHeaderFromTheSchema(t *testing.T) {
	t.Parallel()
	tb := newTable(t, `{"properties":{"unused":{"type":"long"}}}`, `{"a":"x"}`, `{"b":{"c":2}}`)
	proxy := rig.NewProxy(t, tb.url)
	isSchema := func(r *rig.Request) bool { return r.Path == "/"+tb.index }
	export := func(flags ...string) rig.Result {
		return rig.Run(t, append([]string{"copy", proxy.IndexURL(tb.index), "-"}, flags...)...).Succeeded()
	}

	export()
	assert.Empty(t, proxy.Requests(isSchema), "only a header needs the schema")
	assert.Equal(t, "a,b.c,unused\nx,,\n,2,\n", export("--format", "csv").Stdout)
	assert.Equal(t, "a,b.c,unused\n", export("--format", "csv", "--query", `{"match_none":{}}`).Stdout)
	assert.Equal(t, "b.c,a\n,x\n2,\n", rig.RunPipeline(t, fmt.Sprintf(
		"input: {elasticsearch: {urls: [%q], index: %q, fields: ['b.*', a]}}\noutput: {document_file: {path: '-', format: csv}}", tb.url, tb.index)).Succeeded().Stdout)

	proxy.Use(rig.When(isSchema, rig.Status(403)))
	privilege := "view_index_metadata"
	if rig.NewServer(t).IsOpenSearch() {
		privilege = "indices:admin/get"
	}
	assert.Equal(t, "a,b.c\nx,\n,2\n", export("--format", "csv").Succeeded(privilege).Stdout)
}
