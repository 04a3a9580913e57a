package migrate_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// dumpOf writes a dump of one document, with these members in its index's definition.
func dumpOf(t *testing.T, index, members string) string {
	line := `{"_index":"` + index + `","_id":"1","_source":{"@timestamp":"2026-01-01T00:00:00Z"}}` + "\n"
	dump := rig.WriteFile(t, "dump.jsonl", line)
	write(t, dump+manifest, fmt.Sprintf(`{"version":1,"documents":1,"bytes":%d,"flavor":"elasticsearch","indices":[{"name":%q,%s}]}`, len(line), index, members))
	return dump
}

func TestADryRunFailsWhereTheTargetCouldNotBeCreated(t *testing.T) {
	server := newServer(t)
	name, other := server.Name("target"), server.Name("other")
	server.Must("PUT", "/_index_template/"+other, `{"index_patterns":["`+other+`*"],"priority":600}`)
	narrow := server.Name("narrow")
	server.Must("PUT", "/_index_template/"+narrow, `{"index_patterns":["`+narrow+`"],"priority":600,
		"template":{"settings":{"mapping.total_fields.limit":1},"mappings":{"properties":{"rank":{"type":"long"}}}}}`)
	for cause, args := range map[string][]string{
		"not a valid index name": {dumpOf(t, name, `"settings":{}`), server.IndexURL(server.Name("BAD"))},
		"failed to parse filter": {dumpOf(t, name, `"aliases":{"`+server.Name("alias")+`":{"filter":{"nonsense":{}}}}`), server.URL},
		"shards":                 {dumpOf(t, name, `"settings":{"index.number_of_shards":"1000","index.number_of_replicas":"1000"}`), server.URL},
		"Limit of total fields":  {dumpOf(t, narrow, `"mappings":{"properties":{"name":{"type":"text"}}}`), server.URL},
		"same priority": {dumpOf(t, name, `"data_stream":{"template":{"name":"`+name+`","body":{
			"index_patterns":["`+name+`","`+other+`"],"priority":600,"data_stream":{}}}}`), server.URL},
	} {
		rig.Run(t, "copy", args[0], args[1], "--dry-run").Failed(cause)
		rig.Run(t, "copy", args[0], args[1]).Failed(cause)
	}
	require.False(t, exists(server, name))

	events := strings.Replace(rig.NewProxy(t, server.URL).URL, "http", "esdb", 1) // which a dry run does not ask
	rig.Run(t, "copy", events, server.IndexURL(name), "--dry-run").Succeeded()
	rig.Run(t, "copy", events, server.IndexURL(other), "--dry-run").Failed("an index template of its name")
}

func TestTheSettingsOfAMountedSnapshotStayBehind(t *testing.T) {
	server := newServer(t)
	name := server.Name("mounted")
	dump := dumpOf(t, name, `"settings":{"index.number_of_replicas":"0","index.recovery.type":"snapshot_prewarm","index.store.type":"snapshot",
		"index.allocation.existing_shards_allocator":"searchable_snapshot_allocator","index.shard.check_on_startup":"false"}`)

	plan := rig.Run(t, "copy", dump, server.URL, "--dry-run").Succeeded().Stdout
	require.Contains(t, plan, `definition: {"settings":{"index.number_of_replicas":"0"}}`)
	rig.Run(t, "copy", dump, server.URL).Succeeded("wrote 1", "index.recovery.type: snapshot_prewarm is left out")
}

func TestADefinitionArrivesOrNothingIsWritten(t *testing.T) {
	server := newServer(t)
	name, stream := server.Name("index"), server.Name("stream")
	creates := rig.When(func(r *rig.Request) bool { return r.Method == http.MethodPut }, rig.Status(403))
	writer := rig.NewProxy(t, server.URL, creates, rig.When(func(r *rig.Request) bool { return looks(r) || rig.Endpoint("_field_caps")(r) }, rig.Status(403)))
	searcher := rig.NewProxy(t, server.URL, creates, rig.When(looks, rig.Status(403)))
	dump := dumpOf(t, name, `"mappings":{"properties":{"a":{"type":"ip"}}}`)

	for _, proxy := range []*rig.Proxy{writer, searcher} {
		rig.Run(t, "copy", dump, proxy.URL).Failed("cannot create the index", "403")
		rig.Run(t, "copy", dumpOf(t, stream, `"data_stream":{}`), proxy.URL).Failed("the data stream " + stream)
		require.Empty(t, proxy.Requests(rig.IsBulk))
	}
	server.Must("PUT", "/"+name, "")
	rig.Run(t, "copy", dump, searcher.URL).Succeeded("wrote 1")
}

func TestAPipelineThatCannotBeLookedUpIsKept(t *testing.T) {
	server := newServer(t)
	pipeline, seen, unseen := server.Name("pipeline"), server.Name("seen"), server.Name("unseen")
	dump := dumpOf(t, "old", `"settings":{"index.default_pipeline":"`+pipeline+`"}`)
	rig.Run(t, "copy", dump, server.IndexURL(seen)).Succeeded("the target has no such ingest pipeline")

	server.Must("PUT", "/_ingest/pipeline/"+pipeline, `{"processors":[]}`)
	blind := rig.NewProxy(t, server.URL, rig.When(rig.Endpoint("_ingest"), rig.Status(403)))
	rig.Run(t, "copy", dump, blind.IndexURL(unseen)).Succeeded("its default pipeline " + pipeline + " is kept")
	require.Equal(t, pipeline, definition(server, unseen).Get("settings.index.default_pipeline").Str)
}

func TestANewIndexDoesNotSilenceTheWarningsAboutColumns(t *testing.T) {
	server := newServer(t)
	file, target := rig.WriteFile(t, "in.csv", "day,price\n01/02/2026,3\n03/04/2026,4\n"), server.Name("target")
	warning := `column "day" is kept as text`
	rig.Run(t, "copy", file, tempPath(t, "out.jsonl")).Succeeded(warning)
	rig.Run(t, "copy", file, server.IndexURL(target)).Succeeded(warning)
}

func TestDropIDsLeavesTheIDsToTheTarget(t *testing.T) {
	server := newServer(t)
	source, target := server.CreateIndex("source", ""), server.Name("target")
	server.Load(source, rig.Numbered(3)...)
	proxy := rig.NewProxy(t, server.URL)
	args := []string{"copy", server.IndexURL(source), proxy.IndexURL(target), "--drop-ids"}

	rig.Run(t, append(args, "--checkpoint", tempPath(t, "checkpoint"))...).Failed("--drop-ids does not go with --checkpoint")
	rig.Run(t, append(args, "--id", "n")...).Failed("choose one")
	require.False(t, exists(server, target))
	rig.Run(t, args...).Succeeded("wrote 3")
	require.Equal(t, 3, server.Count(target))
	for _, item := range proxy.Items() {
		require.Empty(t, item.ID)
	}
}
