package sql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/esferry/esferry/tests/rig"
)

// withSettings is fill for an index with these further settings.
func withSettings(t *testing.T, server *rig.Server, hint, settings, mappings string, sources ...string) table {
	index := server.CreateIndex(hint, `{"settings":{"number_of_replicas":0,`+settings+`},"mappings":`+mappings+`}`)
	for i, source := range sources {
		server.Load(index, rig.Doc{ID: fmt.Sprint(i + 1), Source: source})
	}
	return table{t, server, server.URL, index}
}

func TestFieldsThatFoundNoRoomInTheMapping(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	server.NeedsElasticsearch("ignore_dynamic_beyond_limit")
	fill(server, "w-1", `{}`, `{"i":0,"b":2}`)
	full := withSettings(t, server, "w-2", `"mapping.total_fields":{"limit":1,"ignore_dynamic_beyond_limit":true}`,
		`{"properties":{"i":{"type":"long"}}}`, `{"i":1,"b":2,"o":{"s":"z"}}`)
	both := table{t, server, server.URL, server.Name("w-*")}
	both.prints("i\n0\n1", "SELECT i FROM TABLE WHERE b = 2 ORDER BY i", "--format", "csv")
	full.prints("i,b,o.s\n1,2,z", "SELECT * FROM TABLE", "--format", "csv")

	// The fields are mapped now, but the first document is still not indexed under them.
	server.Must("PUT", "/"+full.index+"/_settings", `{"mapping.total_fields.limit":100}`)
	server.Load(full.index, rig.Doc{ID: "2", Source: `{"i":2,"b":1,"o":{"s":"y"}}`})
	full.finds("1", "WHERE b = 2 AND o.s = 'z'")
	full.finds("", "WHERE b IS NULL OR o.s IS NULL")
	full.finds("2 1", "ORDER BY o.s")
	full.finds("1 2", "ORDER BY b DESC")
}

func TestIndexModes(t *testing.T) {
	for _, mode := range []string{"logsdb", "logsdb_columnar"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			server := rig.NewServer(t)
			server.NeedsElasticsearch(mode)
			const at = `{"@timestamp":"2026-01-01",`
			tb := withSettings(t, server, "logs", `"mode":"`+mode+`","mapping.total_fields.limit":5`, `{"properties":{"k":{"type":"keyword"},"n":{"type":"long"}}}`,
				at+`"k":"a","n":1}`, at+`"k":"`+strings.Repeat("z", 9000)+`","n":"many"}`, at+`"a":1,"b":1,"c":1,"d":1,"late":7}`)
			tb.finds("2", "WHERE k LIKE 'z%'")
			tb.finds("1 2", "WHERE n IS NOT NULL")
			tb.finds("2 1 3", "ORDER BY k DESC")
			tb.prints(`{"n":"many"}`, "SELECT n FROM TABLE WHERE _id = '2'")
			if mode == "logsdb" { // the other does not even store a field for which it has no room
				tb.finds("3", "WHERE late = 7")
			}
		})
	}
}

func TestADottedFieldBesideAValue(t *testing.T) {
	t.Parallel()
	rig.NewServer(t).NeedsElasticsearch("subobjects: false")
	tb := newTable(t, `{"subobjects":false}`, `{"a":1,"a.b":5}`, `{"a.b":6}`)
	tb.prints("{\"a\":1,\"a.b\":5}\n{\"a\":null,\"a.b\":6}", "SELECT a, a.b FROM TABLE ORDER BY a.b")
	tb.prints("a,a.b\n1,5\n,6", "SELECT * FROM TABLE ORDER BY a.b", "--format", "csv")
	tb.finds("2", "WHERE a IS NULL")

	fill(tb.server, "rows-2", `{"subobjects":false}`, `{"a.b":7}`)
	tb.index += "*"
	tb.prints(`{"count":1}`, "SELECT COUNT(a) FROM TABLE")
}
