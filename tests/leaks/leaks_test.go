// Package leaks_test embeds every component, and finds nothing left of it after
// its run. It is a package of its own because goroutines are counted per process.
package leaks_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"

	"github.com/esferry/esferry/plugins"
	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
)

const (
	fromFile = "input: {document_file: {paths: [FILE]}}\n"
	toDrop   = "output: {drop: {}}\n"
	toIndex  = "output: {elasticsearch: {CONNECTION, index: TARGET, batching: {count: 20}, results: {drop: {}}}}\n"
)

var pipelines = map[string]string{
	"point in time":     "input: {elasticsearch: {CONNECTION, index: SOURCE, batch_size: 20}}\n" + toIndex,
	"scroll":            "input: {elasticsearch: {CONNECTION, index: SOURCE, batch_size: 20, pagination: scroll}}\n" + toDrop,
	"sql":               "input: {elasticsearch: {CONNECTION, sql: 'SELECT n FROM \"SOURCE\" ORDER BY n', batch_size: 20}}\n" + toDrop,
	"checkpoint":        "input: {elasticsearch: {CONNECTION, index: SOURCE, batch_size: 20, checkpoint: {file: DIR/checkpoint}}}\n" + toDrop,
	"events and cache":  "input: {eventstore: {connection_string: 'EVENTS', follow: false, checkpoint: {cache: c, key: DIR}}}\ncache_resources: [{label: c, elasticsearch: {CONNECTION, index: CACHE}}]\n" + toIndex,
	"load":              fromFile + toIndex,
	"export":            "input: {elasticsearch: {CONNECTION, index: SOURCE, batch_size: 20}}\noutput: {document_file: {path: DIR/out.jsonl.zst, mode: replace}}\n",
	"request output":    fromFile + "output: {elasticsearch_request: {CONNECTION, path: /SOURCE/_count, body: none}}\n",
	"request processor": fromFile + "pipeline: {processors: [{elasticsearch_request: {CONNECTION, path: /SOURCE/_count, body: none}}]}\n" + toIndex,
	"redis":             "input: {elasticsearch: {CONNECTION, index: SOURCE, batch_size: 20}}\noutput: {redis: {url: 'REDIS', command: set, key: k}}\n",
}

// The test's own HTTP clients and servers keep connections. The server's side of
// one of the bundle's is not among them: it shows a connection that was left open.
func leftByTheTest() []goleak.Option {
	return []goleak.Option{
		goleak.IgnoreCurrent(),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"),
	}
}

func TestNothingIsLeftAfterARun(t *testing.T) {
	server, docs := rig.NewServer(t), rig.Numbered(100)
	source := server.CreateIndex("source", rig.Shards(2))
	server.Load(source, docs...)
	db, err := standin.Start(standin.Options{})
	require.NoError(t, err)
	t.Cleanup(db.Close)
	for _, doc := range docs {
		db.Append("a", standin.Event{Type: "Counted", Data: doc.Source})
	}
	proxy := rig.NewProxy(t, server.URL)
	names := strings.NewReplacer(
		"CONNECTION", fmt.Sprintf("urls: [%q], backoff: {max_elapsed_time: 20ms}", proxy.URL),
		"SOURCE", source, "TARGET", server.CreateIndex("target", ""), "CACHE", server.CreateIndex("cache", ""),
		"FILE", rig.WriteFile(t, "in.jsonl", rig.Lines(docs)), "EVENTS", db.URL(), "REDIS", rig.StartRedis(t).URL,
	)
	works := func(r *rig.Request) bool { return rig.IsPage(r) || rig.IsBulk(r) || rig.Endpoint("_count")(r) }

	for name, pipeline := range pipelines {
		for _, outcome := range []string{"success", "refused at the start", "refused later", "outage", "stopped"} {
			t.Run(name+"/"+outcome, func(t *testing.T) {
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				proxy.Use(map[string]rig.Rule{
					"success":              func(*rig.Request) *rig.Reply { return nil },
					"refused at the start": rig.Status(401),
					"refused later":        rig.When(works, rig.After(3, rig.Status(401))),
					"outage":               rig.When(works, rig.After(3, rig.DropRequest)),
					"stopped":              rig.When(works, rig.After(3, func(*rig.Request) *rig.Reply { stop(); return nil })),
				}[outcome])
				before := leftByTheTest()

				err := run(ctx, t, strings.ReplaceAll(names.Replace(pipeline), "DIR", filepath.ToSlash(t.TempDir())))
				if outcome != "stopped" {
					require.Equal(t, outcome == "success", err == nil, "%v", err)
				}
				goleak.VerifyNone(t, before...)
				require.Zero(t, server.OpenContexts(source))
			})
		}
	}
}

// run runs a pipeline until its end or that of ctx, and returns its outcome.
func run(ctx context.Context, t *testing.T, pipeline string) error {
	env := service.NewEnvironment()
	require.NoError(t, plugins.Register(env))
	builder := env.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(pipeline+"logger: {level: 'off'}"))
	stream, err := builder.Build()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := stream.Run(ctx); err != nil {
		require.ErrorIs(t, err, context.Canceled)
		require.NoError(t, stream.StopWithin(time.Minute))
	}
	return plugins.Outcome(stream.Resources())
}
