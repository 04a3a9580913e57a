package migrate_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func holdersOf(server *rig.Server, alias string) (names []string) {
	for _, name := range server.Must("GET", "/_alias/"+alias, "").Get("@keys").Array() {
		names = append(names, name.Str)
	}
	slices.Sort(names)
	return names
}

func TestARestoreLeavesAnAliasThatHasMovedOn(t *testing.T) {
	server := newServer(t)
	v1, v2, live, own, dump := server.Name("v1"), server.Name("v2"), server.Name("live"), server.Name("own"), tempPath(t, "dump.jsonl")
	createShop(server, v1, `"`+live+`":{},"`+own+`":{}`)
	createShop(server, v2, "")
	both := tempPath(t, "both.jsonl")
	rig.Run(t, "copy", server.IndexURL(v1), dump).Succeeded()
	rig.Run(t, "copy", server.IndexURL(v1+","+v2), both).Succeeded()
	server.Must("PUT", "/"+v2+"/_alias/"+live, "")

	for _, file := range []string{dump, both} { // of which the second says that v2 does not have the alias
		server.Must("DELETE", "/"+v1, "")
		rig.Run(t, "copy", file, server.URL).Succeeded("the alias " + live + " is left out: on the target it names " + v2)
		require.Equal(t, []string{v2}, holdersOf(server, live))
		require.Equal(t, []string{v1}, holdersOf(server, own))
	}

	server.Must("DELETE", "/"+v1, "")
	blind := rig.NewProxy(t, server.URL, rig.When(func(r *rig.Request) bool { return strings.Contains(r.Path, live) }, rig.Status(403)))
	rig.Run(t, "copy", dump, blind.URL).Failed("cannot tell whether", live)
	require.False(t, exists(server, v1))
}

func TestARestoredStreamDoesNotJoinAnAliasThroughItsTemplate(t *testing.T) {
	server := newServer(t)
	server.NeedsElasticsearch("aliases of data streams")
	old, current, live, dump := server.Name("old"), server.Name("current"), server.Name("live"), tempPath(t, "dump.jsonl")
	create := func(name string) {
		server.Must("PUT", "/_index_template/"+name, `{"index_patterns":["`+name+`"],"priority":600,"data_stream":{},"template":{"aliases":{"`+live+`":{}}}}`)
		server.Load(name, rig.Doc{Source: `{"@timestamp":"2026-01-01T00:00:00Z"}`})
	}
	create(old)
	rig.Run(t, "copy", server.IndexURL(old), dump).Succeeded()
	server.Must("DELETE", "/_data_stream/"+old, "")
	server.Must("DELETE", "/_index_template/"+old, "")
	create(current)

	rig.Run(t, "copy", dump, server.URL).Succeeded("the alias " + live + " is left out")
	require.Equal(t, 1, server.Count(live))
}

func TestARolloverIndexKeepsItsDateMath(t *testing.T) {
	server := newServer(t)
	alias, dump := server.Name("writer"), tempPath(t, "dump.jsonl")
	dateMath := "<" + server.Name("logs") + "-{now/y{MM}}-1>" // which gives 01 whenever the test runs
	index := server.Must("PUT", "/"+url.QueryEscape(dateMath), `{"aliases":{"`+alias+`":{"is_write_index":true}}}`).Get("index").Str
	rig.Run(t, "copy", server.IndexURL(alias), dump).Succeeded()
	server.Must("DELETE", "/"+index, "")
	providedName := func(index string) string {
		return server.Must("GET", "/"+index+"/_settings", "").Get("@values|0.settings.index.provided_name").Str
	}

	rig.Run(t, "copy", dump, server.URL).Succeeded()
	next := server.Must("POST", "/"+alias+"/_rollover", "").Get("new_index").Str
	require.Equal(t, strings.Replace(dateMath, "-1>", "-000002>", 1), providedName(next))

	// No server takes date math that has come to give another name.
	server.Must("DELETE", "/"+index+","+next, "")
	past := server.Name("logs-past-1")
	write(t, dump+manifest, strings.Replace(rig.ReadFile(t, dump+manifest), index, past, 1))
	stderr := rig.Run(t, "copy", dump, server.URL).Succeeded("would keep the date in its name").Stderr
	require.Equal(t, []string{past}, holdersOf(server, alias))
	_, advice, _ := strings.Cut(stderr, "POST ")
	require.Equal(t, next, server.Must("POST", strings.Fields(advice)[0], "").Get("new_index").Str)
	require.Equal(t, strings.Replace(dateMath, "-1>", "-000002>", 1), providedName(next))
}
