// Package migrate_test drives what esferry copy does before and after it moves documents.
package migrate_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

func newServer(t *testing.T) *rig.Server {
	t.Parallel()
	return rig.NewServer(t)
}

func tempPath(t *testing.T, name string) string { return filepath.Join(t.TempDir(), name) }

// shop is an index that dynamic mapping would get wrong in every respect.
const shop = `{
	"settings": {"number_of_shards": 2, "number_of_replicas": 0, "sort.field": "rank", "max_result_window": 20000, "analysis": {
		"filter": {"dull": {"type": "stop", "stopwords": ["sofa"]}},
		"analyzer": {"shop": {"tokenizer": "standard", "filter": ["lowercase", "dull"]}}}},
	"mappings": {"dynamic": "strict", "_meta": {"build": 9007199254740993}, "_routing": {"required": true},
		"properties": {"rank": {"type": "short"}, "name": {"type": "text", "analyzer": "shop"}, "price": {"type": "half_float"}}}`

func createShop(server *rig.Server, name, aliases string) {
	server.Must("PUT", "/"+name, shop+`, "aliases": {`+aliases+`}}`)
	server.Load(name,
		rig.Doc{ID: "1", Routing: "eu", Source: `{"name":"Sofa","price":10.50}`},
		rig.Doc{ID: "2", Routing: "us", Source: `{"name":"Lamp","price":3}`})
}

// definition is what the server says of an index, without what is its alone.
func definition(server *rig.Server, index string) gjson.Result {
	described := []byte(server.Must("GET", "/"+index, "").Get("@values|0").Raw)
	// Elasticsearch 9 shows the last for an index of ours, which keeps its vectors. tests/versions checks that.
	for _, own := range []string{"uuid", "creation_date", "provided_name", "version", "mapping"} {
		described = rig.SetJSON(described, "settings.index."+own, "")
	}
	return gjson.ParseBytes(described)
}

func requireSameIndex(t *testing.T, from *rig.Server, source string, to *rig.Server, target string) {
	t.Helper()
	for _, part := range []string{"settings", "mappings"} {
		require.JSONEq(t, definition(from, source).Get(part).Raw, definition(to, target).Get(part).Raw)
	}
	rig.Run(t, "verify", from.IndexURL(source), to.IndexURL(target)).Succeeded()
}

func exists(server *rig.Server, name string) bool { return server.Do("GET", "/"+name, "").OK() }

func fieldType(server *rig.Server, index, field string) string {
	return definition(server, index).Get("mappings.properties." + field + ".type").Str
}

// createStream makes a data stream of two backing indices, from a template with a component.
func createStream(server *rig.Server, name string) {
	server.Must("PUT", "/_component_template/"+name+"-part", `{"template":{"mappings":{"properties":{"host":{"type":"ip"}}}}}`)
	server.Must("PUT", "/_index_template/"+name+"-template", `{"index_patterns":["`+name+`"],"priority":600,"data_stream":{},
		"composed_of":["`+name+`-part"],"template":{"settings":{"number_of_replicas":0,"refresh_interval":"7s"}}}`)
	server.Must("PUT", "/_data_stream/"+name, "")
	server.Must("PUT", "/"+name+"/_mapping", `{"properties":{"load":{"type":"half_float"}}}`)
	server.Load(name, rig.Doc{Source: `{"@timestamp":"2026-01-01T00:00:00Z","host":"10.0.0.1","load":1}`})
	server.Must("POST", "/"+name+"/_rollover", "")
	server.Load(name, rig.Doc{Source: `{"@timestamp":"2026-01-02T00:00:00Z","host":"10.0.0.2"}`})
}

func streamTemplate(server *rig.Server, name string) string {
	return server.Must("GET", "/_data_stream/"+name, "").Get("data_streams.0.template").Str
}

// changes matches the requests that could change a cluster.
func changes(r *rig.Request) bool {
	return r.Method != http.MethodGet && !rig.IsSearch(r) && !strings.HasSuffix(r.Path, "/_simulate")
}

// looks matches the requests that take the privilege to see an index's metadata, or the cluster's.
func looks(r *rig.Request) bool {
	return r.Method == http.MethodGet && !rig.IsInfo(r) && !rig.Endpoint("_field_caps")(r) && !rig.IsScroll(r)
}
