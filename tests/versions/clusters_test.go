package versions_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/rig/sample"
	"github.com/esferry/esferry/tests/tools"
)

// twoOpenSearches returns the older and the newer.
func twoOpenSearches(t *testing.T) (old, server *rig.Server) {
	t.Parallel()
	old = rig.Shared(t, tools.OpenSearch2)
	return old, old.NamesOn(rig.Shared(t, tools.OpenSearch3))
}

func TestALeadingStarCopiesAllButSystemAndHiddenIndices(t *testing.T) {
	old, server := twoOpenSearches(t)
	index, alias, stream := old.Name("shop"), old.Name("lamps"), old.Name("logs")
	system, hidden := "."+old.Name("system"), old.Name("hidden")
	sample.CreateShop(old, index, `"`+alias+`":{"filter":{"term":{"name":"lamp"}},"routing":"us","is_write_index":true}`)
	sample.CreateStream(old, stream)
	old.Must("PUT", "/"+hidden, `{"settings":{"hidden":true}}`)
	for _, name := range []string{system, hidden} {
		old.Load(name, rig.Numbered(1)...)
	}
	prefixed := rig.NewProxyWith(t, server.URL, rig.ProxyOptions{Prefix: "/search"})
	source, target := old.IndexURL("*"+old.Name("*")), prefixed.IndexURL("*")

	plan := rig.Run(t, "copy", source, target, "--dry-run").Succeeded().Stdout
	for _, text := range []string{"4 documents", index + ": create an index", "alias: " + alias, stream + ": create a data stream", stream + "-part"} {
		require.Contains(t, plan, text)
	}
	require.Empty(t, prefixed.Requests(func(r *rig.Request) bool { return r.Method != "GET" && !rig.Endpoint("_simulate")(r) }))

	rig.Run(t, "copy", source, target).Succeeded("read 4, wrote 4")
	rig.Run(t, "verify", old.IndexURL(index+","+stream), target).Succeeded("source 4, target 4")
	require.JSONEq(t, sample.Definition(old, index).Raw, sample.Definition(server, index).Raw)
	require.Zero(t, server.Must("GET", "/"+index+"/_count?q=name:sofa", "").Get("count").Int(), "the analyzer works")
	require.Equal(t, stream+"-template", sample.StreamTemplate(server, stream))
	require.Equal(t, []string{"ip", "half_float"}, []string{sample.FieldType(server, stream, "host"), sample.FieldType(server, stream, "load")})
	require.False(t, sample.Exists(server, system) || sample.Exists(server, hidden))

	printed := rig.Run(t, "copy", source, target, "--print-config").Succeeded().Stdout
	old.Load(stream, rig.Doc{Source: `{"@timestamp":"2026-01-03T00:00:00Z"}`})
	rig.RunPipeline(t, printed).Succeeded()
	require.Equal(t, 3, server.Count(stream))

	rig.Run(t, "copy", old.IndexURL(system+","+hidden), server.URL).Succeeded("wrote 2")
}

func TestAnAnalysisFileThatTheTargetLacksIsNamedFirst(t *testing.T) {
	old, server := twoOpenSearches(t)
	good, odd := old.Name("misfit-a"), old.Name("misfit-b")
	logs := old.Must("GET", "/_nodes/settings", "").Get("nodes.*.settings.path.logs").Str
	require.NoError(t, os.WriteFile(filepath.Join(logs, "..", "config", odd+".txt"), []byte("the\n"), 0o644))
	old.Load(good, rig.Numbered(1)...)
	old.Must("PUT", "/"+odd, `{"settings":{"analysis":{"analyzer":{"own":{"type":"stop","stopwords_path":"`+odd+`.txt"}}}}}`)
	args := []string{"copy", old.IndexURL(old.Name("misfit-*")), server.URL}

	rig.Run(t, args...).Failed(odd+": ", "stopwords_path")
	require.False(t, sample.Exists(server, good), "nothing is created")
	server.Must("PUT", "/"+odd, "")
	rig.Run(t, args...).Succeeded("wrote 1")
}

func TestAFollowerCreatesWhatAppearsOnAnotherCluster(t *testing.T) {
	old, server := twoOpenSearches(t)
	first, second, stream, late := old.Name("live-000001"), old.Name("live-000002"), old.Name("live-stream"), old.Name("live-late")
	alias, pattern, checkpoint := old.Name("writer"), old.Name("live-*"), filepath.Join(t.TempDir(), "checkpoint")
	sample.CreateShop(old, first, `"`+alias+`":{"is_write_index":true}`)
	sample.CreateStream(old, stream)
	args := []string{"copy", old.IndexURL(pattern), server.URL, "--checkpoint", checkpoint}
	process := rig.Start(t, append(args, "--follow")...)
	process.WaitUntil("the first pass", func() bool { return server.Count(pattern) == 4 })

	old.Must("POST", "/"+alias+"/_rollover/"+second, sample.Shop+"}")
	old.Load(alias, rig.Doc{ID: "3", Routing: "eu", Source: `{"price":1}`})
	old.Must("POST", "/"+stream+"/_rollover", "")
	old.Load(stream, rig.Doc{Source: `{"@timestamp":"2026-01-03T00:00:00Z"}`})
	sample.CreateStream(old, late)
	process.WaitUntil("the new indices", func() bool { return server.Count(pattern) == 8 })
	process.Stop().Succeeded()

	for _, index := range []string{first, second} {
		require.JSONEq(t, sample.Definition(old, index).Raw, sample.Definition(server, index).Raw)
	}
	require.Equal(t, late+"-template", sample.StreamTemplate(server, late))
	rig.Run(t, args...).Succeeded("wrote 0")
	rig.Run(t, "verify", old.IndexURL(pattern), server.URL).Succeeded()

	server.Must("DELETE", "/"+second, "")
	rig.Run(t, args...).Failed("was deleted", second)
	server.Must("PUT", "/"+second, "")
	rig.Run(t, args...).Failed("made anew", second)
}

func TestALiveCopyJoinsOnlyAnAliasThatMirrorsTheSources(t *testing.T) {
	old, server := twoOpenSearches(t)
	first, second, moved, shared, foreign := old.Name("logs-000001"), old.Name("logs-000002"), old.Name("moved"), old.Name("shared"), old.Name("foreign")
	holders := func(alias string) string { return server.Must("GET", "/_alias/"+alias, "").Get("@keys").Raw }
	old.Must("PUT", "/"+first, `{"aliases":{"`+moved+`":{},"`+shared+`":{},"`+foreign+`":{}}}`)
	unrelated := server.CreateIndex("unrelated", `{"aliases":{"`+foreign+`":{}}}`)
	args := []string{"copy", old.IndexURL(old.Name("logs-*")), server.URL}

	rig.Run(t, args...).Succeeded("the alias " + foreign + " is left out")
	require.Equal(t, `["`+unrelated+`"]`, holders(foreign))

	old.Must("POST", "/"+moved+"/_rollover", "")
	rig.Run(t, args...).Succeeded()
	require.Equal(t, `["`+second+`"]`, holders(moved))

	apart := old.CreateIndex("apart", `{"aliases":{"`+shared+`":{}}}`)
	rig.Run(t, "copy", old.IndexURL(apart), server.URL).Succeeded()
	require.ElementsMatch(t, []any{first, apart}, gjson.Parse(holders(shared)).Value())
}
