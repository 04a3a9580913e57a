package files_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// loadByPipeline runs YAML with more fields for the output, and more sections.
func loadByPipeline(t *testing.T, server *rig.Server, path, index, fields, sections string) rig.Result {
	return rig.RunPipeline(t, fmt.Sprintf("input: {document_file: {paths: [%q]}}\noutput: {elasticsearch: {urls: [%q], index: %q, refresh: at_end, %s}}\n%s",
		path, server.URL, index, fields, sections))
}

// eachLoad tests both ways to load a table.
func eachLoad(t *testing.T, test func(t *testing.T, server *rig.Server, load func(table, index string) rig.Result)) {
	t.Parallel()
	for _, way := range []string{"copy", "pipeline"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			server := rig.NewServer(t)
			test(t, server, func(table, index string) rig.Result {
				path := rig.WriteFile(t, "in.csv", table)
				if way == "copy" {
					return rig.Run(t, "copy", path, server.IndexURL(index))
				}
				return loadByPipeline(t, server, path, index, "", "")
			})
		})
	}
}

func typesIn(server *rig.Server, index string) string {
	return server.Must("GET", "/"+index+"/_mapping", "").Get("@values|0.mappings.properties|@values|#.type").Raw
}

func TestAPipelineMapsATable(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	path := rig.WriteFile(t, "in.csv", "a,p\n1,10\n2,10.99\n")
	ruled := server.Name("ruled")
	server.Must("PUT", "/_index_template/"+ruled, `{"index_patterns":["`+ruled+`"],"priority":600,"template":{"mappings":{"properties":{"a":{"type":"byte"}}}}}`)
	for _, c := range []struct{ index, fields, sections, want string }{
		{server.Name("new"), "", "", `["long","double"]`},
		{ruled, "", "", `["byte","double"]`},
		{server.Name("made"), "create_index: {mappings: {properties: {a: {type: short}}}}", "", `["short","double"]`},
		{server.CreateIndex("there", ""), "", "", `["long","long"]`},
		{server.Name("changed"), "", `pipeline: {processors: [{mapping: 'root.p = "EUR"'}]}`, `["text"]`},
	} {
		loadByPipeline(t, server, path, c.index, c.fields, c.sections).Succeeded()
		require.Equal(t, c.want, typesIn(server, c.index), c.index)
	}

	tiered := server.Name("tiered")
	rig.RunPipeline(t, fmt.Sprintf(`input: {document_file: {paths: [%q]}}
output: {fallback: [{elasticsearch: {urls: [%q], index: %q}}, {stdout: {}, processors: [{mapping: root.lost = this}]}]}`, path, server.URL, tiered)).Succeeded()
	require.Equal(t, `["long","double"]`, typesIn(server, tiered))
}

func TestEveryColumnCanBeQueried(t *testing.T) {
	eachLoad(t, func(t *testing.T, server *rig.Server, load func(table, index string) rig.Result) {
		index := server.Name("names")
		load("No.,Amt. (USD),price,price.1,_version,none\n1,2,3,4,5,\n", index).Succeeded(`line 1: column`, "price_1")
		query := `SELECT * FROM "` + index + `" WHERE "No" = 1 AND "Amt (USD)" = 2 AND price_1 = 4 AND none IS NULL`
		require.Equal(t, "Amt (USD),No,_version_,none,price,price_1\n2,1,5,,3,4\n", rig.Run(t, "sql", server.URL, query, "--format", "csv").Succeeded().Stdout)
	})
}

func TestAWideTableGetsRoom(t *testing.T) {
	eachLoad(t, func(t *testing.T, server *rig.Server, load func(table, index string) rig.Result) {
		var header strings.Builder
		for i := range 600 {
			fmt.Fprintf(&header, "c%d,", i)
		}
		index := server.Name("wide")
		load(header.String()+"\n"+strings.Repeat("x,", 600), index).Succeeded()
		require.Equal(t, 1, server.Count(index))
	})
}

func TestAnIndexGetsTheSpellingThatItIsMappedFor(t *testing.T) {
	eachLoad(t, func(t *testing.T, server *rig.Server, load func(table, index string) rig.Result) {
		index := server.CreateIndex("own", `{"settings":{"number_of_replicas":0},"mappings":{"properties":{
			"a":{"type":"date","format":"yyyy-MM-dd HH:mm:ss||yyyy-MM-dd"}, "b":{"type":"date","format":"dd/MM/yyyy"},
			"iso":{"type":"date","format":"yyyy-MM-dd"}, "k":{"type":"keyword"}, "n":{"type":"keyword"}}}}`)
		result := load("a;b;iso;k;n\n2024-01-30;;;;\n2024-01-31 10:30:00;01/02/2024;31 Jan 2024;31 Jan 2024;1,50\n", index).Succeeded()
		require.NotContains(t, result.Stderr, "ambiguous")
		require.Contains(t, fmt.Sprint(server.Sources(index)), `{"a":"2024-01-31 10:30:00","b":"01/02/2024","iso":"2024-01-31","k":"31 Jan 2024","n":"1,50"}`)
		load("b,k\n31.01.2024,x\n", index).Failed("[31.01.2024]")
	})
}

func TestWhatTheHeaderRulesOutIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index, path := server.Name("ids"), rig.WriteFile(t, "in.csv", "id,No.\n1,7\n")
	rig.Run(t, "copy", path, server.IndexURL(index), "--id", "Id").Failed(`has no column "Id"; the nearest is "id"`)
	piped := rig.Command{Args: []string{"copy", "-", server.URL}, Stdin: strings.NewReader("a,b\n1,2\n")}
	piped.Run(t).Failed("end the target's URL with /INDEX")
	require.False(t, server.Do("GET", "/"+index, "").OK())

	rig.Run(t, "copy", path, server.IndexURL(index), "--id", "No.").Succeeded()
	require.Equal(t, map[string]string{"7": `{"id":1,"No":7}`}, server.Sources(index))
}
