// Package differential runs random statements on random rows against SQLite
// and a real server. It is a package of its own as SQLite is slow to compile.
package differential

import (
	"database/sql"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	_ "modernc.org/sqlite"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
	"github.com/esferry/esferry/internal/scan"
	ours "github.com/esferry/esferry/internal/sql"
	"github.com/esferry/esferry/tests/rig"
)

var (
	firstSeed  = flag.Uint64("seed", 1, "the first seed")
	seeds      = flag.Uint64("seeds", 1, "the number of seeds")
	statements = flag.Int("statements", 60, "statements for each seed and layout")
	rowCount   = flag.Int("rows", 150, "rows for each seed and layout")
)

func TestRowsAgreeWithSQLite(t *testing.T) {
	names := slices.Sorted(maps.Keys(layouts))
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		for i, layout := range append(names, "pattern") {
			t.Run(fmt.Sprintf("seed %d %s", seed, layout), func(t *testing.T) {
				t.Parallel()
				g := generator{rand.New(rand.NewPCG(seed, uint64(i)))}
				chosen := []string{layout}
				if layout == "pattern" {
					chosen = []string{pick(g, names...), pick(g, names...), pick(g, names...)}
				}
				tables := load(t, g, chosen)
				for range *statements {
					tables.compare(t, g)
				}
			})
		}
	}
}

// tables holds the same rows twice.
type tables struct {
	sqlite *sql.DB
	client *cluster.Client
	from   string
}

func load(t *testing.T, g generator, chosen []string) tables {
	db, err := sql.Open("sqlite", ":memory:")
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	// Numbers have no declared type, so that each stays the integer or decimal that it is.
	_, err = db.Exec(`PRAGMA case_sensitive_like = ON; CREATE TABLE t (id TEXT, w TEXT, s TEXT, "o.k" TEXT, n, i, f, d TEXT, b)`)
	require.NoError(t, err)

	server := rig.NewServer(t)
	for part, layout := range chosen {
		index := createIndex(server, g, "rows-"+strconv.Itoa(part), layouts[layout])
		var docs []rig.Doc
		for n := range *rowCount / len(chosen) {
			id := fmt.Sprintf("%d-%d", n, part)
			document, values := g.row(id)
			docs = append(docs, rig.Doc{ID: id, Source: document})
			_, err := db.Exec("INSERT INTO t VALUES " + values)
			require.NoError(t, err)
		}
		server.Load(index, docs...)
	}
	return tables{db, connect(t, server), server.Name("rows-*")}
}

// coreTypes keeps the rest of a layout for an Elasticsearch that lacks the modules of two types.
var coreTypes = strings.NewReplacer(`"scaled_float","scaling_factor":10`, `"half_float","ignore_malformed":true`, `"wildcard"`, `"keyword","doc_values":false`)

func createIndex(server *rig.Server, g generator, hint, mappings string) string {
	if !server.HasModule("mapper-extras") {
		mappings = coreTypes.Replace(mappings)
	}
	index := server.CreateIndex(hint, fmt.Sprintf(`{"settings":{"number_of_shards":%d,"number_of_replicas":0},"mappings":%s}`, pick(g, 1, 2), mappings))
	server.Load(index, rig.Doc{ID: "seed", Source: seedRow})
	server.Must("DELETE", "/"+index+"/_doc/seed", "")
	return index
}

func connect(t *testing.T, server *rig.Server) *cluster.Client {
	client, err := cluster.New(cluster.Config{URLs: []string{server.URL}, Timeout: 20 * time.Second, Retry: retry.Policy{Initial: 100 * time.Millisecond, Max: time.Second, Budget: 3 * time.Second}})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// compare checks one statement. Rows of equal rank may come in any order, and a limit may cut among them.
func (tb tables) compare(t *testing.T, g generator) {
	where := same("")
	if !g.oneIn(6) {
		where = format(" WHERE %s", g.condition(g.IntN(4)))
	}
	order := same("")
	if g.oneIn(2) {
		order = format(" ORDER BY %s", g.order())
	}
	rankOf, ranks := tb.expected(t, "SELECT id, DENSE_RANK() OVER ("+order.sqlite+") AS r FROM t"+where.sqlite+" ORDER BY r")

	if g.oneIn(5) {
		rows, about := tb.run(t, g, "SELECT COUNT(*) FROM "+tb.from+where.ours)
		require.Equal(t, []string{fmt.Sprintf(`{"count":%d}`, len(ranks))}, rows, about)
		return
	}
	text := "SELECT " + pick(g, "*", "id", "id, s, n") + " FROM " + tb.from + where.ours + order.ours
	if g.oneIn(2) {
		limit, offset := pick(g, 1, 3, 10, 40), pick(g, 0, 0, 0, 7)
		text += fmt.Sprintf(" LIMIT %d OFFSET %d", limit, offset)
		ranks = ranks[min(offset, len(ranks)):min(offset+limit, len(ranks))]
	}
	rows, about := tb.run(t, g, text)
	got := []int{}
	for _, row := range rows {
		id := gjson.Get(row, "id").Str
		require.Contains(t, rankOf, id, "a wrong or repeated row: %s\n%s", row, about)
		got = append(got, rankOf[id])
		delete(rankOf, id)
	}
	require.Equal(t, ranks, got, about)
}

func (tb tables) expected(t *testing.T, text string) (rankOf map[string]int, ranks []int) {
	rows, err := tb.sqlite.Query(text)
	require.NoError(t, err, text)
	defer rows.Close()
	rankOf, ranks = map[string]int{}, []int{}
	for rows.Next() {
		var id string
		var rank int
		require.NoError(t, rows.Scan(&id, &rank))
		rankOf[id], ranks = rank, append(ranks, rank)
	}
	require.NoError(t, rows.Err())
	return rankOf, ranks
}

func (tb tables) run(t *testing.T, g generator, text string) (rows []string, about string) {
	statement, err := ours.Parse(text)
	require.NoError(t, err)
	plan, err := statement.Plan(t.Context(), tb.client)
	require.NoError(t, err, text)
	explained, err := plan.Explain()
	require.NoError(t, err, text)
	about = strings.ReplaceAll(text+"\n"+gjson.GetBytes(explained, "@ugly").Raw, long, "<256 x>")
	options := scan.Options{SkipRefresh: true, BatchSize: pick(g, 0, 0, *rowCount/6), Pagination: pick(g, scan.Auto, scan.Auto, scan.Scroll, scan.SearchAfter)}
	require.NoError(t, plan.Run(t.Context(), tb.client, options, func(page scan.Page) error {
		for _, hit := range page.Hits {
			rows = append(rows, string(hit.Source))
		}
		return nil
	}), about)
	return rows, about
}
