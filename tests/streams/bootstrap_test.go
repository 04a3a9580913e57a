package streams_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestCreateIndex(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index, alias := server.Name("orders"), server.Name("alias")
	block := func(shards int) string {
		return fmt.Sprintf(`%s, create_index: {settings: {number_of_shards: %d, index.number_of_replicas: 0}, aliases: {%s: {}},
  mappings: '{"properties": {"event_id": {"type": "keyword", "index": true}, "a.b": {"type": "long"}, "o": {"type": "object", "properties": {"c": {"type": "ip"}}}}}'}`, byID, shards, alias)
	}
	load(t, server.URL, index, events(0, 3), block(2)).Run(t).Succeeded()
	require.Equal(t, 3, server.Count(alias))
	require.NotContains(t, load(t, server.URL, index, events(0, 3), block(2)).Run(t).Succeeded().Stderr, "differs")
	load(t, server.URL, index, events(0, 3), block(3)).Run(t).Succeeded("differs", "settings.number_of_shards is 2, not 3")

	shown := server.Must("GET", "/"+index, "")
	require.Equal(t, `["2","keyword"]`, shown.Get("*.[settings.index.number_of_shards,mappings.properties.event_id.type]").Raw)
}

func TestCreateIndexThatTheServerRefuses(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := server.Name("orders")
	load(t, server.URL, index, events(0, 1), `create_index: {mappings: {properties: {a: {type: nonsense}}}}`).Run(t).Failed("cannot create the index", "nonsense")
	require.Equal(t, 404, server.Do("HEAD", "/"+index, "").Status)
}

func TestInterpolatedNamesAreEnsuredOnce(t *testing.T) {
	t.Parallel()
	for name, block := range map[string]string{
		"indices": `create_index: {settings: {number_of_replicas: 0}}`,
		"streams": `data_stream: {template: {name: NAME, replicas: 0}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := rig.NewServer(t)
			proxy, prefix := rig.NewProxy(t, server.URL), server.Name("to")
			var lines string
			for _, to := range []string{"a", "b", "a", "b", "*"} {
				lines += strings.Replace(events(0, 1), "{", `{"to":"`+to+`",`, 1)
			}
			load(t, proxy.URL, prefix+"-${! this.to }", lines, strings.Replace(block, "NAME", prefix, 1)).Run(t).Failed("not a valid index name", "wrote 4")
			for _, to := range []string{"-a", "-b"} {
				require.Equal(t, 2, server.Count(prefix+to))
				require.Equal(t, "0", server.Must("GET", "/"+prefix+to+"/_settings", "").Get("*.settings.index.number_of_replicas").Str)
				require.Len(t, proxy.Requests(func(r *rig.Request) bool { return isPut(r) && strings.HasSuffix(r.Path, to) }), 1)
			}
		})
	}
}

func TestStreamWithoutLifecycle(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	proxy, stream := rig.NewProxy(t, server.URL), server.Name("events")
	run := load(t, proxy.URL, stream, events(0, 3), byID+", data_stream: {enabled: true}")
	run.Run(t).Succeeded()
	require.NotContains(t, run.Run(t).Succeeded().Stderr, "differs")
	load(t, proxy.URL, stream, events(0, 3), byID+", data_stream: {template: {shards: 2}}").Run(t).Succeeded("number_of_shards is 1, not 2")
	load(t, proxy.URL, stream, events(0, 3), byID+", data_stream: {template: {name: "+server.Name("other")+"}}").Run(t).Succeeded("follows the index template")

	require.Equal(t, []string{"/_index_template/" + stream, "/_data_stream/" + stream}, paths(proxy.Requests(isPut)))
	require.Equal(t, `["1","1"]`, server.Must("GET", "/"+stream+"/_settings", "").Get("*.settings.index.[number_of_shards,number_of_replicas]").Raw)
	require.Len(t, server.Docs(stream), 3)
}

func TestTwoProcessesAtOnce(t *testing.T) {
	t.Parallel()
	for name, block := range map[string]string{
		"index":  `create_index: {settings: {number_of_replicas: 0}}`,
		"stream": `data_stream: {template: {settings: {number_of_replicas: 0}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := rig.NewServer(t)
			var gate rig.Gate
			proxy, target := rig.NewProxy(t, server.URL, rig.When(isPut, gate.Hold)), server.Name("target")
			first := load(t, proxy.URL, target, events(0, 5), byID+", "+block).Start(t)
			second := load(t, proxy.URL, target, events(5, 10), byID+", "+block).Start(t)
			first.WaitUntil("both have found it missing", func() bool { return gate.Arrived() == 2 })
			gate.Open()
			require.NotContains(t, first.Wait().Succeeded().Stderr+second.Wait().Succeeded().Stderr, "differs")
			require.Len(t, server.Docs(target), 10)
		})
	}
}

func TestUserWhoMayNotCreate(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	stream, index := newStream(server, ""), server.CreateIndex("plain", "")
	tiers := `, data_stream: {lifecycle: {tiers: [{tier: hot, priority: 1}]}}`
	mapped := `, create_index: {mappings: {properties: {event_id: {type: keyword}}}}`
	searcher := rig.NewProxy(t, server.URL, rig.When(func(r *rig.Request) bool { return !rig.Endpoint("_field_caps")(r) }, onlyWrites))
	reader := rig.NewProxy(t, server.URL, rig.When(isPut, rig.Status(403)))
	writer := rig.NewProxy(t, server.URL, onlyWrites)

	load(t, reader.URL, stream, events(0, 1), byID+", data_stream: {enabled: true}").Run(t).Succeeded()
	load(t, searcher.URL, stream, events(1, 2), byID+tiers).Run(t).Succeeded("not compared with the config")
	load(t, searcher.URL, index, events(0, 1), byID+mapped).Run(t).Succeeded("not compared with the config")
	load(t, writer.URL, stream, events(2, 3), byID+", data_stream: {enabled: true}").Run(t).Succeeded("neither see nor create")
	load(t, writer.URL, index, events(1, 2), byID+", create_index: {enabled: true}").Run(t).Succeeded("neither see nor create")
	for _, block := range []string{tiers, mapped} { // which the first write would not deliver
		load(t, writer.URL, server.Name("missing"), events(0, 1), byID+block).Run(t).Failed("neither see nor create")
	}
	load(t, reader.URL, server.Name("missing"), events(0, 1), "create_index: {enabled: true}").Run(t).Failed("cannot create the index", "403")
	require.Equal(t, 3, server.Count(stream))
	require.Equal(t, 2, server.Count(index))
	require.Equal(t, 404, server.Do("HEAD", "/"+server.Name("missing"), "").Status)
}

func TestStreamThatCannotBeHad(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	proxy := rig.NewProxy(t, server.URL)
	load(t, proxy.URL, server.CreateIndex("plain", ""), events(0, 1), "data_stream: {enabled: true}").Run(t).Failed("an ordinary index")
	load(t, proxy.URL, server.Name("new"), events(0, 1), "data_stream: {template: {name: "+newStream(server, "")+"}}").Run(t).Failed("choose another")
	require.Empty(t, proxy.Requests(isPut))
}
