// Package sample has an index and a data stream for the tests of copies, which
// every server can hold, and which dynamic mapping would get wrong.
package sample

import (
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

// Shop is the body that creates the index, without its closing brace.
const Shop = `{
	"settings": {"number_of_shards": 2, "number_of_replicas": 0, "sort.field": "rank", "max_result_window": 20000, "analysis": {
		"filter": {"dull": {"type": "stop", "stopwords": ["sofa"]}},
		"analyzer": {"shop": {"tokenizer": "standard", "filter": ["lowercase", "dull"]}}}},
	"mappings": {"dynamic": "strict", "_meta": {"build": 9007199254740993}, "_routing": {"required": true},
		"properties": {"rank": {"type": "short"}, "name": {"type": "text", "analyzer": "shop"}, "price": {"type": "half_float"}}}`

// CreateShop makes the index, with two documents and these members in its aliases.
func CreateShop(server *rig.Server, name, aliases string) {
	server.Must("PUT", "/"+name, Shop+`, "aliases": {`+aliases+`}}`)
	server.Load(name,
		rig.Doc{ID: "1", Routing: "eu", Source: `{"name":"Sofa","price":10.50}`},
		rig.Doc{ID: "2", Routing: "us", Source: `{"name":"Lamp","price":3}`})
}

// CreateStream makes a data stream of two backing indices, from a template with a component.
func CreateStream(server *rig.Server, name string) {
	server.Must("PUT", "/_component_template/"+name+"-part", `{"template":{"mappings":{"properties":{"host":{"type":"ip"}}}}}`)
	server.Must("PUT", "/_index_template/"+name+"-template", `{"index_patterns":["`+name+`"],"priority":600,"data_stream":{},
		"composed_of":["`+name+`-part"],"template":{"settings":{"number_of_replicas":0,"refresh_interval":"7s"}}}`)
	server.Must("PUT", "/_data_stream/"+name, "")
	server.Must("PUT", "/"+name+"/_mapping", `{"properties":{"load":{"type":"half_float"}}}`)
	server.Load(name, rig.Doc{Source: `{"@timestamp":"2026-01-01T00:00:00Z","host":"10.0.0.1","load":1}`})
	server.Must("POST", "/"+name+"/_rollover", "")
	server.Load(name, rig.Doc{Source: `{"@timestamp":"2026-01-02T00:00:00Z","host":"10.0.0.2"}`})
}

// Definition is what the server says of an index, or of a stream's first, without what is its alone.
func Definition(server *rig.Server, index string) gjson.Result {
	described := []byte(server.Must("GET", "/"+index, "").Get("@values|0").Raw)
	// Elasticsearch 9 shows the last for an index that esferry has told to keep its vectors.
	for _, own := range []string{"uuid", "creation_date", "provided_name", "version", "mapping"} {
		described = rig.SetJSON(described, "settings.index."+own, "")
	}
	return gjson.ParseBytes(described)
}

// Exists reports whether an index, an alias or a data stream has the name.
func Exists(server *rig.Server, name string) bool { return server.Do("GET", "/"+name, "").OK() }

// FieldType is the type of a top-level field.
func FieldType(server *rig.Server, index, field string) string {
	return Definition(server, index).Get("mappings.properties." + field + ".type").Str
}

// StreamTemplate names the template that a data stream follows.
func StreamTemplate(server *rig.Server, name string) string {
	return server.Must("GET", "/_data_stream/"+name, "").Get("data_streams.0.template").Str
}
