package migrate_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

// TestFromOpenSearch2 has every case that takes two clusters, which share one start of the older.
func TestFromOpenSearch2(t *testing.T) {
	t.Parallel()
	old := rig.Shared(t, tools.OpenSearch2)
	t.Run("the whole cluster", func(t *testing.T) { testWholeCluster(t, old, rig.NewServer(t)) })
	t.Run("what the target cannot take", func(t *testing.T) { testMisfits(t, old, newServer(t)) })
	t.Run("following", func(t *testing.T) { testFollowing(t, old, newServer(t)) })
}

func testWholeCluster(t *testing.T, old, server *rig.Server) {
	index, alias, stream := server.Name("shop"), server.Name("lamps"), server.Name("logs")
	system, hidden := "."+server.Name("system"), server.Name("hidden")
	createShop(old, index, `"`+alias+`":{"filter":{"term":{"name":"lamp"}},"routing":"us","is_write_index":true}`)
	createStream(old, stream)
	old.Must("PUT", "/"+hidden, `{"settings":{"hidden":true}}`)
	for _, name := range []string{system, hidden} {
		old.Load(name, rig.Numbered(1)...)
	}
	prefixed := rig.NewProxyWith(t, server.URL, rig.ProxyOptions{Prefix: "/search"})
	source, target := old.IndexURL("*"), prefixed.IndexURL("*")

	plan := rig.Run(t, "copy", source, target, "--dry-run").Succeeded().Stdout
	for _, text := range []string{"4 documents", index + ": create an index", "alias: " + alias, stream + ": create a data stream", stream + "-part"} {
		require.Contains(t, plan, text)
	}
	require.Empty(t, prefixed.Requests(changes))

	rig.Run(t, "copy", source, target).Succeeded("read 4, wrote 4")
	rig.Run(t, "verify", old.IndexURL(index+","+stream), target).Succeeded("source 4, target 4")
	require.JSONEq(t, definition(old, index).Raw, definition(server, index).Raw)
	require.EqualValues(t, 1, server.Must("GET", "/"+index+"/_count?q=name:couch", "").Get("count").Int(), "the analyzer works")
	require.Equal(t, stream+"-template", streamTemplate(server, stream))
	require.Equal(t, []string{"ip", "half_float"}, []string{fieldType(server, stream, "host"), fieldType(server, stream, "load")})
	require.False(t, exists(server, system) || exists(server, hidden))

	printed := rig.Run(t, "copy", source, target, "--print-config").Succeeded().Stdout
	old.Load(stream, rig.Doc{Source: `{"@timestamp":"2026-01-03T00:00:00Z"}`})
	rig.RunPipeline(t, printed).Succeeded()
	require.Equal(t, 3, server.Count(stream))

	rig.Run(t, "copy", old.IndexURL(system+","+hidden), server.URL).Succeeded("wrote 2")
}

func testMisfits(t *testing.T, old, server *rig.Server) {
	good, odd := server.Name("misfit-a"), server.Name("misfit-b")
	logs := old.Must("GET", "/_nodes/settings", "").Get("nodes.*.settings.path.logs").Str
	require.NoError(t, os.WriteFile(filepath.Join(logs, "..", "config", "stop.txt"), []byte("the\n"), 0o644))
	old.Load(good, rig.Numbered(1)...)
	old.Must("PUT", "/"+odd, `{"settings":{"analysis":{"analyzer":{"own":{"type":"stop","stopwords_path":"stop.txt"}}}}}`)
	args := []string{"copy", old.IndexURL(server.Name("misfit-*")), server.URL}

	rig.Run(t, args...).Failed(odd+": ", "stopwords_path")
	require.False(t, exists(server, good), "nothing is created")
	server.CreateIndex("misfit-b", "")
	rig.Run(t, args...).Succeeded("wrote 1")
}

func testFollowing(t *testing.T, old, server *rig.Server) {
	first, second, stream, late := server.Name("live-000001"), server.Name("live-000002"), server.Name("live-stream"), server.Name("live-late")
	alias, pattern, checkpoint := server.Name("writer"), server.Name("live-*"), tempPath(t, "checkpoint")
	createShop(old, first, `"`+alias+`":{"is_write_index":true}`)
	createStream(old, stream)
	args := []string{"copy", old.IndexURL(pattern), server.URL, "--checkpoint", checkpoint}
	process := rig.Start(t, append(args, "--follow")...)
	process.WaitUntil("the first pass", func() bool { return server.Count(pattern) == 4 })

	old.Must("POST", "/"+alias+"/_rollover/"+second, shop+"}")
	old.Load(alias, rig.Doc{ID: "3", Routing: "eu", Source: `{"price":1}`})
	old.Must("POST", "/"+stream+"/_rollover", "")
	old.Load(stream, rig.Doc{Source: `{"@timestamp":"2026-01-03T00:00:00Z"}`})
	createStream(old, late)
	process.WaitUntil("the new indices", func() bool { return server.Count(pattern) == 8 })
	process.Stop().Succeeded()

	for _, index := range []string{first, second} {
		require.JSONEq(t, definition(old, index).Raw, definition(server, index).Raw)
	}
	require.Equal(t, late+"-template", streamTemplate(server, late))
	rig.Run(t, args...).Succeeded("wrote 0")
	rig.Run(t, "verify", old.IndexURL(pattern), server.URL).Succeeded()

	server.Must("DELETE", "/"+second, "")
	rig.Run(t, args...).Failed("was deleted", second)
	server.CreateIndex("live-000002", "")
	rig.Run(t, args...).Failed("made anew", second)
}
