package migrate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/rig/esfront"
)

func TestAMissingTargetIsMadeLikeItsSource(t *testing.T) {
	server := newServer(t)
	source, alias, target, printed := server.Name("source"), server.Name("alias"), server.Name("target"), server.Name("printed")
	createShop(server, source, `"`+alias+`":{}`)

	rig.Run(t, "copy", server.IndexURL(alias), server.IndexURL(target)).Succeeded("wrote 2")
	requireSameIndex(t, server, source, server, target)
	require.Equal(t, 2, server.Count(alias), "the alias does not take in the copy")

	pipeline := rig.Run(t, "copy", server.IndexURL(source), server.IndexURL(printed), "--print-config").Succeeded().Stdout
	require.False(t, exists(server, printed))
	rig.RunPipeline(t, pipeline).Succeeded()
	requireSameIndex(t, server, source, server, printed)
}

func TestAnEmptySourceGivesATargetAndAnExistingOneIsKept(t *testing.T) {
	server := newServer(t)
	source := server.CreateIndex("source", shop+"}")
	existing, missing := server.CreateIndex("existing", ""), server.Name("missing")
	before := definition(server, existing).Raw

	rig.Run(t, "copy", server.IndexURL(source), server.IndexURL(missing), "--query", `{"nonsense":{}}`).Failed("query")
	require.False(t, exists(server, missing))
	for _, target := range []string{missing, existing} {
		rig.Run(t, "copy", server.IndexURL(source), server.IndexURL(target)).Succeeded()
	}
	requireSameIndex(t, server, source, server, missing)
	require.Equal(t, before, definition(server, existing).Raw)
}

func TestPipelinesDoNotRunAgainAndWhatIsLeftOutIsNamed(t *testing.T) {
	server := newServer(t)
	server.NeedsModule("ingest-common")
	mark, target := server.Name("mark"), server.Name("target")
	server.Must("PUT", "/_ingest/pipeline/"+mark, `{"processors":[{"append":{"field":"marks","value":"x"}}]}`)
	pipelines := `{"settings":{"number_of_replicas":0,"default_pipeline":"` + mark + `","final_pipeline":"` + mark + `"}}`
	source, final := server.CreateIndex("source", pipelines), server.CreateIndex("final", pipelines)
	server.Load(source, rig.Doc{ID: "1", Source: `{}`})
	server.Must("PUT", "/"+source+"/_settings", `{"blocks.write":true,"routing.allocation.exclude._name":"retired"}`)
	proxy := rig.NewProxy(t, server.URL)
	args := []string{"copy", proxy.IndexURL(source), proxy.IndexURL(target)}
	leftOut := []string{"index.final_pipeline: " + mark, "index.blocks.write", "index.routing.allocation.exclude._name"}

	plan := rig.Run(t, append(args, "--dry-run", "--checkpoint", tempPath(t, "checkpoint"))...).Succeeded().Stdout
	for _, text := range append(leftOut, "1 documents", target+": create an index") {
		require.Contains(t, plan, text)
	}
	// With a checkpoint, the source is refreshed to see whether this user may.
	require.Empty(t, proxy.Requests(func(r *rig.Request) bool { return changes(r) && r.Path != "/"+source+"/_refresh" }))

	rig.Run(t, args...).Succeeded(leftOut...)
	require.Equal(t, server.Sources(source), server.Sources(target))
	settings := definition(server, target).Get("settings.index")
	require.Equal(t, `["`+mark+`"]`, settings.Get("[default_pipeline,final_pipeline,blocks,routing.allocation.exclude]").Raw)

	rig.Run(t, "copy", server.IndexURL(source), server.IndexURL(final)).Failed("final pipeline " + mark)
	require.Zero(t, server.Count(final))
}

func TestACopyOntoItselfIsRefused(t *testing.T) {
	server := newServer(t)
	index, alias := server.Name("docs-1"), server.Name("alias")
	createShop(server, index, `"`+alias+`":{}`)
	other := rig.NewProxyWith(t, server.URL, rig.ProxyOptions{Prefix: "/search"})
	nameless := rig.NewProxy(t, server.URL, rig.ForbidInfo)
	blind := rig.NewProxy(t, server.URL, rig.When(looks, rig.Status(403)))

	for _, args := range [][]string{
		{server.IndexURL(index), other.IndexURL(index)},
		{server.IndexURL(index), other.IndexURL(alias)},
		{other.IndexURL(alias), server.IndexURL(index)},
		{server.IndexURL(index), server.URL},
		{server.IndexURL(server.Name("docs-*")), other.IndexURL("*")},
		{server.IndexURL(server.Name("docs-*")), other.IndexURL(server.Name("docs-all"))},
		{server.IndexURL(index), nameless.IndexURL(alias), "--target-flavor", "opensearch"},
		{blind.IndexURL(index), blind.IndexURL(alias)},
	} {
		rig.Run(t, append([]string{"copy"}, args...)...).Failed("onto itself")
	}
	for _, proxy := range []*rig.Proxy{other, nameless, blind} {
		require.Empty(t, proxy.Requests(changes))
	}
}

func TestSeveralIndicesGoIntoOneOnlyByChoice(t *testing.T) {
	server := newServer(t)
	first, second, pattern := server.CreateIndex("part-1", ""), server.CreateIndex("part-2", ""), server.Name("part-*")
	server.Must("PUT", "/"+first+"/_mapping", `{"properties":{"a":{"type":"ip"}}}`)
	server.Load(first, rig.Doc{ID: "1", Source: `{"a":"::1"}`})
	server.Load(second, rig.Doc{ID: "1", Source: `{"b":2}`})
	dump := tempPath(t, "dump.jsonl")
	rig.Run(t, "copy", server.IndexURL(pattern), dump).Succeeded()
	bare := rig.WriteFile(t, "bare.jsonl", rig.ReadFile(t, dump))

	for hint, source := range map[string]string{"live": server.IndexURL(pattern), "dump": dump, "bare": bare} {
		target := server.Name(hint)
		rig.Run(t, "copy", source, server.IndexURL(target)).Failed(first, second, "--prefix-ids", "--overwrite")
		require.False(t, exists(server, target))
		rig.Run(t, "copy", source, server.IndexURL(target), "--prefix-ids").Succeeded()
		require.Equal(t, map[string]string{first + ":1": `{"a":"::1"}`, second + ":1": `{"b":2}`}, server.Sources(target))
	}
	require.Equal(t, "ip", fieldType(server, server.Name("live"), "a"))

	piped := server.CreateIndex("piped", "")
	command := rig.Command{Args: []string{"copy", "-", server.IndexURL(piped)}, Stdin: strings.NewReader(rig.ReadFile(t, dump))}
	command.Run(t).Failed("--prefix-ids")
	rig.Run(t, "copy", server.IndexURL(pattern), server.IndexURL(piped), "--overwrite").Succeeded()
	require.Equal(t, 1, server.Count(piped))

	server.Must("PUT", "/"+second+"/_mapping", `{"properties":{"a":{"type":"long"}}}`)
	rig.Run(t, "copy", server.IndexURL(pattern), server.IndexURL(server.Name("clash")), "--prefix-ids").Failed("the field a is both long and ip")
}

func TestADataStreamIsOneSourceAndArrivesAsOne(t *testing.T) {
	server := newServer(t)
	source, target, printed := server.Name("source"), server.Name("target"), server.Name("printed")
	createStream(server, source)

	pipeline := rig.Run(t, "copy", server.IndexURL(source), server.IndexURL(printed), "--print-config").Succeeded().Stdout
	rig.RunPipeline(t, pipeline).Succeeded()
	for range 2 {
		rig.Run(t, "copy", server.IndexURL(source), server.IndexURL(target)).Succeeded()
	}
	for _, name := range []string{target, printed} {
		require.Equal(t, name, streamTemplate(server, name))
		require.Equal(t, server.Sources(source), server.Sources(name))
		require.Equal(t, []string{"ip", "half_float"}, []string{fieldType(server, name, "host"), fieldType(server, name, "load")})
	}
}

func TestAUserWhoMayOnlySearchCanCopy(t *testing.T) {
	server := newServer(t)
	source, target := server.CreateIndex("source", ""), server.Name("target")
	server.Load(source, rig.Numbered(3)...)
	blind := rig.NewProxy(t, server.URL, rig.When(looks, rig.Status(403)))

	rig.Run(t, "copy", blind.IndexURL(source), server.IndexURL(target)).Succeeded("definition cannot be read")
	require.Equal(t, 3, server.Count(target))
	rig.Run(t, "copy", blind.IndexURL(source), tempPath(t, "dump.jsonl")).Succeeded("wrote 3", "will guess its mappings")
}

func TestAPrunedSourceNeedsConsent(t *testing.T) {
	server := newServer(t)
	source, target := server.CreateIndex("source", `{"mappings":{"_source":{"excludes":["secret"]}}}`), server.Name("target")
	server.Load(source, rig.Doc{ID: "1", Source: `{"n":1,"secret":2}`})
	args := []string{"copy", server.IndexURL(source), server.IndexURL(target)}

	rig.Run(t, args...).Failed("secret", "--allow-partial-source")
	require.False(t, exists(server, target))
	rig.Run(t, append(args, "--allow-partial-source")...).Succeeded()
	require.Equal(t, map[string]string{"1": `{"n":1}`}, server.Sources(target))
}

func TestServerlessTakesAnIndexWithoutItsShardSettings(t *testing.T) {
	server := newServer(t)
	server.NeedsElasticsearch("Elastic's Serverless")
	front, source, target := rig.NewProxy(t, server.URL, esfront.Serverless), server.Name("source"), server.Name("target")
	createShop(server, source, "")

	rig.Run(t, "copy", server.IndexURL(source), front.IndexURL(target)).Succeeded()
	require.Equal(t, server.Sources(source), server.Sources(target))
	require.Equal(t, "short", fieldType(server, target, "rank"))
	require.Empty(t, front.Requests(esfront.NotInServerless))
}

func TestServersThatCannotBeReachedFailTheCopyInTime(t *testing.T) {
	server := newServer(t)
	var gate rig.Gate
	down, silent := rig.NewProxy(t, server.URL), rig.NewProxy(t, server.URL, gate.Hold)
	down.Down()
	args := []string{"copy", silent.IndexURL("a"), down.IndexURL("b")}

	started := time.Now()
	rig.Run(t, args...).Failed("cannot connect")
	require.Less(t, time.Since(started), 10*time.Second)
	require.Contains(t, rig.Run(t, append(args, "--print-config")...).Succeeded("creates nothing").Stdout, "elasticsearch")
}
