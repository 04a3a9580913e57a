package esfront_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/rig/esfront"
)

func start(t *testing.T, server *rig.Server, version esfront.Version) (*esfront.Front, *rig.Server) {
	t.Helper()
	front := esfront.New(t, server, version)
	return front, rig.ServerAt(t, front.URL)
}

func TestEachVersionIntroducesItself(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	for version, want := range map[esfront.Version][3]string{
		esfront.OSS7:       {"7.10.2", "oss", ""},
		esfront.V7:         {"7.17.28", "default", "Elasticsearch"},
		esfront.V9:         {"9.2.1", "default", "Elasticsearch"},
		esfront.Serverless: {"8.11.0", "serverless", "Elasticsearch"},
	} {
		front, client := start(t, server, version)
		info := client.Must("GET", "/", "")
		require.Equal(t, want, [3]string{info.Get("version.number").Str, info.Get("version.build_flavor").Str, info.Header.Get("X-Elastic-Product")})
		require.False(t, info.Get("version.distribution").Exists())
		require.Empty(t, info.Header.Get("X-OpenSearch-Version"))

		front.Use(esfront.ForbidInfo)
		require.Equal(t, 403, client.Do("GET", "/", "").Status)
	}
}

func TestPointInTimeAcrossIndices(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	for _, hint := range []string{"pit-a", "pit-b"} {
		server.Load(server.CreateIndex(hint, rig.Shards(2)), rig.Numbered(30)...)
	}
	front, client := start(t, server, esfront.V8)
	both := server.Name("pit-*")
	id := client.Must("POST", "/"+both+"/_pit?keep_alive=1m", "").Get("id").Str

	// read pages to the end and returns each hit's index and id.
	read := func(fields string) (keys []string, total int) {
		for after := ""; ; {
			page := client.Must("POST", "/_search", fmt.Sprintf(`{"pit":{"id":%q},"size":7,%s%s}`, id, fields, after))
			require.NotEqual(t, id, page.Get("pit_id").Str)
			id, total = page.Get("pit_id").Str, int(page.Get("hits.total.value").Int())
			hits := page.Get("hits.hits").Array()
			if len(hits) == 0 {
				return keys, total
			}
			for _, hit := range hits {
				keys = append(keys, hit.Get("_index").Str+"/"+hit.Get("_id").Str)
				after = `,"search_after":` + hit.Get("sort").Raw
			}
		}
	}

	var want []string
	for _, doc := range server.All(both) {
		want = append(want, doc.Index+"/"+doc.ID)
	}
	for _, sort := range []string{`["_shard_doc"]`, `[{"_shard_doc":"desc"}]`, `["_doc"]`, `[{"n":"desc"}]`} {
		keys, _ := read(`"sort":` + sort)
		require.ElementsMatch(t, want, keys, sort)
	}
	for _, slices := range []int{3, 4, 7} {
		var all []string
		for slice := range slices {
			keys, total := read(fmt.Sprintf(`"sort":["_shard_doc"],"slice":{"id":"%d","max":%d}`, slice, slices))
			require.NotEmpty(t, keys)
			require.Len(t, keys, total)
			all = append(all, keys...)
		}
		require.ElementsMatch(t, want, all, slices)
	}

	require.Equal(t, 1, front.OpenPITs())
	client.Must("DELETE", "/_pit", fmt.Sprintf(`{"id":%q}`, id))
	require.Zero(t, front.OpenPITs())
	require.Zero(t, server.OpenContexts(both))
	require.Equal(t, 404, client.Do("POST", "/_search", fmt.Sprintf(`{"pit":{"id":%q}}`, id)).Status)

	id = client.Must("POST", "/"+server.Name("none-*")+"/_pit?keep_alive=1m", "").Get("id").Str
	keys, _ := read(`"sort":["_shard_doc"]`)
	require.Empty(t, keys)
	require.Empty(t, front.Refused())
}

func TestWhatIsTakenAndRefused(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := "/" + server.CreateIndex("screen", "")
	server.Load(index[1:], rig.Numbered(1)...)
	search, fresh := index+"/_search", "/"+server.Name("fresh")

	for _, c := range []struct {
		version                     esfront.Version
		method, path, body, refusal string
	}{
		{esfront.V8, "POST", search, `{"query":{"bool":{"filter":{"match":{"id":"0"}},"must_not":[{"range":{"n":{"gt":5}}},{"terms":{"n":[7]}}]}},"aggs":{"a":{"max":{"field":"n"}}}}`, ""},
		{esfront.V8, "POST", search, `{"query":{"match_all":{}},"_source":{"exclude_vectors":false},"seq_no_primary_term":true}`, ""},
		{esfront.V7, "POST", search, `{"_source":{"exclude_vectors":false}}`, "exclude_vectors"},
		{esfront.V7, "POST", search, `{"sort":["_id"]}`, ""},
		{esfront.V8, "POST", search, `{"sort":[{"_id":"asc"}]}`, "_id field"},
		{esfront.V8, "POST", search, `{"sort":["_shard_doc"]}`, "point in time"},
		{esfront.V8, "POST", search, `{"size":"many"}`, "does not accept"},
		{esfront.V8, "POST", search, `{"query":{"term":{"n":{"value":1,"colour":2}}}}`, "query.term.n.colour"},
		{esfront.V8, "POST", search + "/point_in_time?keep_alive=1m", "", "no handler"},
		{esfront.OSS7, "POST", index + "/_pit?keep_alive=1m", "", "no handler"},
		{esfront.V7, "POST", index + "/_pit?keep_alive=1m&allow_partial_search_results=false", "", "unrecognized parameter"},
		{esfront.V8, "DELETE", "/_pit", `{"pit_id":["x"]}`, "pit_id"},
		{esfront.Serverless, "GET", index + "/_stats", "", "serverless"},
		{esfront.Serverless, "PUT", index + "/_doc/_stats", "{}", ""},
		{esfront.V8, "POST", index + "/_bulk", `{"delete":{"_id":"x"}}` + "\n" + `{"update":{"_id":"0","retry_on_conflict":1}}` + "\n" + `{"script":{"source":"ctx._source.n++","params":{}}}` + "\n", ""},
		{esfront.V8, "POST", index + "/_bulk", `{"index":{"_routing":"x"}}` + "\n{}\n", "index._routing"},
		{esfront.V8, "POST", index + "/_bulk", `{"update":{"_id":"0"}}` + "\n" + `{"n":1}` + "\n", "[n]"},
		{esfront.V8, "POST", index + "/_mget", `{"docs":[{"_id":"0","_source":false}]}`, ""},
		{esfront.V8, "PUT", fresh, `{"mappings":{"properties":{"a":{"type":"flat_object"}}}}`, "flat_object"},
		{esfront.V8, "PUT", fresh, `{"settings":{"index":{"replication":{"type":"DOCUMENT"}}}}`, "index.replication.type"},
		{esfront.Serverless, "PUT", fresh, rig.Shards(1), "number_of_"},
		{esfront.V8, "PUT", fresh, `{"settings":{"number_of_shards":1,"analysis":{"analyzer":{"a":{"type":"custom","tokenizer":"standard","filter":["lowercase"]}}}},"mappings":{"dynamic":"strict","properties":{"a":{"type":"text","analyzer":"a","fields":{"k":{"type":"keyword","ignore_above":9}}},"o":{"properties":{"d":{"type":"date"}}}}},"aliases":{}}`, ""},
		{esfront.V8, "PUT", "/_ilm/policy/p", `{"policy":{"phases":{"warm":{"actions":{"read_only":{}}}}}}`, "read_only"},
		{esfront.V8, "PUT", "/_ilm/policy/p", `{"policy":{"phases":{"hot":{"actions":{"readonly":{}}}}}}`, "rollover"},
	} {
		front, client := start(t, server, c.version)
		reply := client.Do(c.method, c.path, c.body)
		if c.refusal == "" {
			require.True(t, reply.OK(), "%v: %s", c, reply.Body)
			continue
		}
		require.Contains(t, reply.Get("error.reason").Str, c.refusal, c)
		require.Len(t, front.Refused(), 1, c)
	}
}

func TestLifecycleAndFailureStore(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	front, client := start(t, server, esfront.V8)
	name := server.Name("stream")
	policy := `{"policy":{"phases":{"hot":{"actions":{"rollover":{"max_age":"1d"}}},"delete":{"min_age":"9d","actions":{"delete":{}}}}}}`
	template := `{"index_patterns":["` + name + `"],"data_stream":{},"template":{"settings":{"index.lifecycle.name":"p","number_of_replicas":0},` +
		`"mappings":{"properties":{"m":{"type":"flattened"}}}}}`

	require.Equal(t, 404, client.Do("GET", "/_ilm/policy/p", "").Status)
	client.Must("PUT", "/_ilm/policy/p", policy)
	client.Must("PUT", "/_index_template/"+name, template)
	require.Equal(t, policy, front.Policy("p"))
	require.Equal(t, template, front.Template(name))
	require.Equal(t, "0ms", client.Must("GET", "/_ilm/policy/p", "").Get("p.policy.phases.hot.min_age").Str)
	shown := client.Must("GET", "/_index_template/"+name, "").Get("index_templates.0.index_template")
	require.Equal(t, "p", shown.Get("template.settings.index.lifecycle.name").Str)
	require.Equal(t, "flattened", shown.Get("template.mappings.properties.m.type").Str)
	client.Must("PUT", "/_index_template/"+name, shown.Raw)

	front.Use(esfront.FailureStore(func(item rig.Item) bool { return item.ID == "b" }))
	body := `{"create":{"_id":"a"}}` + "\n" + `{"@timestamp":1}` + "\n" + `{"create":{"_id":"b"}}` + "\n{}\n"
	reply := client.Must("POST", "/"+name+"/_bulk", body)
	require.Equal(t, `[false,[201,201],"used"]`, reply.Get("[errors,items.#.create.status,items.1.create.failure_store]").Raw)
	require.Equal(t, 1, server.Count(name))
	require.NotContains(t, string(client.Must("GET", "/"+name+"/_settings", "").Body), "replication")
}
