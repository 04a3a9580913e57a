package sql

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

// table is an index whose name stands for the word TABLE in statements.
type table struct {
	t          *testing.T
	server     *rig.Server
	url, index string
}

func newTable(t *testing.T, mappings string, sources ...string) table {
	server := rig.NewServer(t)
	return table{t, server, server.URL, fill(server, "rows", mappings, sources...)}
}

// fill gives the documents the ids 1, 2, 3 and so on.
func fill(server *rig.Server, hint, mappings string, sources ...string) string {
	index := server.CreateIndex(hint, `{"settings":{"number_of_shards":1,"number_of_replicas":0},"mappings":`+mappings+`}`)
	docs := make([]rig.Doc, len(sources))
	for i, source := range sources {
		docs[i] = rig.Doc{ID: fmt.Sprint(i + 1), Source: source}
	}
	server.Load(index, docs...)
	return index
}

func (tb table) run(statement string, flags ...string) rig.Result {
	tb.t.Helper()
	return rig.Run(tb.t, append([]string{"sql", tb.url, strings.ReplaceAll(statement, "TABLE", tb.index)}, flags...)...)
}

func (tb table) prints(want, statement string, flags ...string) {
	tb.t.Helper()
	assert.Equal(tb.t, want, strings.TrimSuffix(tb.run(statement, flags...).Succeeded().Stdout, "\n"), statement)
}

// finds checks the ids, in the order of the clauses' own ORDER BY or else of the ids.
func (tb table) finds(want, clauses string) {
	tb.t.Helper()
	if !strings.Contains(clauses, "ORDER BY") {
		clauses += " ORDER BY _id"
	}
	var ids []string
	for line := range strings.Lines(tb.run("SELECT _id FROM TABLE " + clauses).Succeeded().Stdout) {
		ids = append(ids, gjson.Get(line, "_id").Str)
	}
	assert.Equal(tb.t, want, strings.Join(ids, " "), clauses)
}

func TestFormats(t *testing.T) {
	t.Parallel()
	const first = `{"n":1.10,"user":{"name":"Zoë","age":30},"US Gross":9007199254740993}`
	tb := newTable(t, `{}`, first, `{"n":2,"user.name":"=1+1","note":"a\u001b[2J\n世界"}`)

	tb.prints(first, "select * from TABLE where n < 2;")
	tb.prints(`{"who":"Zoë","US Gross":9007199254740993,"note":null}`, `SELECT user.name AS who, "US Gross", NOTE FROM TABLE ORDER BY who DESC LIMIT 1`)
	tb.prints("US Gross,n,note,user.age,user.name\n,2,\"a\x1b[2J\n世界\",,'=1+1\n9007199254740993,1.10,,30,Zoë", "SELECT * FROM TABLE ORDER BY n DESC", "--format", "csv")
	tb.prints("user,user.name\n\"{\"\"name\"\":\"\"=1+1\"\"}\",'=1+1", "SELECT user, user.name FROM TABLE WHERE n = 2", "--format", "csv")
	tb.prints("n,note", "SELECT n, note FROM TABLE WHERE n > 5", "--format", "csv")
	tb.prints(""+
		"note            user.name\n"+
		"--------------  ---------\n"+
		"NULL            Zoë\n"+
		`a\x1b[2J\n世界  =1+1`, "SELECT note, user.name FROM TABLE ORDER BY 1", "--format", "table")
	tb.prints("n\n-", "SELECT n FROM TABLE LIMIT 0", "--format", "table")
	tb.prints(`{"notes":1}`, "SELECT COUNT(note) AS notes FROM TABLE")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	tb := newTable(t, `{"_source":{"excludes":["secret"]}}`, `{"price":1,"secret":"x"}`)
	tb.run("SELECT price\nFROM TABLE WHERE price >").Failed("line 2, column", "^")
	tb.run("SELECT prise FROM TABLE").Failed(`unknown column "prise"`, `did you mean "price"`)
	tb.run("SELECT price FROM TABLE GROUP BY price").Failed("GROUP BY is not supported")
	tb.run("SELECT secret FROM TABLE").Failed("secret is not kept in _source")
	tb.run("SELECT price FROM TABLE-absent*").Failed("no such index")
	rig.Command{Args: []string{"sql", tb.url, "-"}, Stdin: strings.NewReader(strings.Repeat(" ", 2<<20))}.Run(t).Failed("longer than the limit")
	rig.RunPipeline(t, fmt.Sprintf("input: {elasticsearch: {urls: [%q], index: a, sql: SELECT * FROM b}}", tb.url)).Failed("sql takes the place of index")
}

func TestValuesOfEveryShape(t *testing.T) {
	t.Parallel()
	tb := newTable(t, `{"properties":{
		"title":{"type":"text","copy_to":"tag"}, "tag":{"type":"keyword"}, "label":{"type":"alias","path":"tag"},
		"day":{"type":"date","format":"dd MMM yyyy||epoch_second"}, "items":{"type":"nested"}, "rest":{"type":"object","enabled":false}}}`,
		`{"title":"a","tag":["x","y"],"day":"05 Mar 2024","items":[{"n":1},{"n":9}],"rest":{"k":1.50},"s":"\"}},{\"match_all\":{}}"}`,
		`{"title":"","tag":"a","day":1709596800.5,"items":[{"n":5}],"rest":{"k":"b"},"s":"s"}`,
		`{"title":"?","tag":[],"items":[]}`)

	tb.finds("2", "WHERE tag = 'a'")
	tb.finds("1", "WHERE label = 'y'")
	tb.finds("2", "WHERE tag <> 'x'")
	tb.finds("3", "WHERE tag IS NULL")
	tb.finds("2", "WHERE items.n BETWEEN 2 AND 8")
	tb.finds("1 2 3", "ORDER BY items.n DESC")
	tb.finds("2", "WHERE day > '2024-03-05'")
	tb.finds("1", "WHERE rest.k = '1.50'")
	tb.finds("1", `WHERE s = '"}},{"match_all":{}}'`)
	tb.finds("1 3", "WHERE MATCH(title, 'A') OR title LIKE '?'")
	tb.prints(`{"count":3}`, "SELECT COUNT(*) FROM TABLE WHERE title IS NOT NULL")
	tb.prints(`{"label":["x","y"],"items.n":[1,9],"s.keyword":"\"}},{\"match_all\":{}}"}`, "SELECT label, items.n, s.keyword FROM TABLE WHERE _id = '1'")
}

func TestFieldsThatAreStoredButNotMapped(t *testing.T) {
	t.Parallel()
	tb := newTable(t, `{"dynamic":false,"properties":{"name":{"type":"keyword"}}}`, `{"name":"a"}`, `{"name":"b","extra":2}`)
	tb.finds("2", "WHERE extra > 1")
	tb.prints("name,extra\na,\nb,2", "SELECT * FROM TABLE ORDER BY name", "--format", "csv")
	tb.run("SELECT nme FROM TABLE").Succeeded(`"nme" is not mapped`, `did you mean "name"`)
}

func TestIsNotTrueHoldsForValuesOfAnotherType(t *testing.T) {
	t.Parallel()
	tb := newTable(t, `{"dynamic":false}`, `{"b":true}`, `{"b":false}`, `{"b":"perhaps"}`, `{}`)
	tb.finds("2 3 4", "WHERE b IS NOT TRUE")
	tb.finds("1 3 4", "WHERE NOT (b IS FALSE)")
}

func TestLikeOnDecimalsDoesNotDependOnTheSelectList(t *testing.T) {
	t.Parallel()
	tb := newTable(t, `{}`, `{"x":10000000.5}`, `{"x":1.50}`)
	tb.finds("1 2", "WHERE x LIKE '1%.5'")
	tb.prints(`{"x":1.50}`, "SELECT * FROM TABLE WHERE x LIKE '_.5'")
}

func TestDateFormatsThatMislead(t *testing.T) {
	t.Parallel()
	tb := newTable(t, `{"properties":{
		"clock":{"type":"date","format":"yyyy-MM-dd hh:mm:ss"}, "week":{"type":"date","format":"yyyyww||epoch_millis"},
		"ordinal":{"type":"date","format":"ordinal_date"}, "day":{"type":"date","format":"strict_date||epoch_second"}, "eve":{"type":"date"},
		"loose":{"type":"date","format":"date_optional_time||epoch_millis"}}}`,
		`{"clock":"2024-01-05 12:04:05","day":1234,"loose":-86400000,"eve":"1969-12-31","week":"202405","ordinal":"2024-032"}`,
		`{"clock":"2024-01-05 03:04:05","day":-86400,"loose":"1969-12-31"}`)
	tb.finds("2", "WHERE clock = '2024-01-05 03:04:05'")
	tb.finds("2 1", "ORDER BY clock")
	tb.finds("1", "WHERE ordinal = '2024-02-01'")
	tb.finds("1", "WHERE day = '1970-01-01 00:20:34'")
	tb.finds("2", "WHERE day = loose")
	// OpenSearch reads -86400000 as milliseconds, and Elasticsearch as a year. Comparing two columns is left to esferry.
	lastDayOf1969, earlier := "1 2", ""
	if !tb.server.IsOpenSearch() {
		lastDayOf1969, earlier = "2", "1"
	}
	tb.finds(lastDayOf1969, "WHERE loose = '1969-12-31'")
	tb.finds(earlier, "WHERE loose < '1900-01-01'")
	tb.finds(earlier, "WHERE loose < eve")
	tb.run("SELECT _id FROM TABLE WHERE week > day").Failed(`"yyyyww||epoch_millis" is not supported`)
}

func TestDatesAreReadAlikeWithAndWithoutTheIndex(t *testing.T) {
	t.Parallel()
	tb := newTable(t, `{"properties":{"at":{"type":"date"},"utc":{"type":"date"},"gap":{"type":"date","format":"yyyy dd"}}}`,
		`{"at":"2024-10-27T02:30:00Europe/Berlin","utc":"2024-10-27T00:30:00Z","gap":"2024 20"}`, `{"gap":"2024 10"}`)
	tb.finds("1", "WHERE at < '2024-10-27 01:00'")
	tb.finds("1", "WHERE at = utc")
	tb.finds("1", "WHERE gap > '2024-01-15'")
	tb.finds("2 1", "ORDER BY gap")
}

func TestASortThatTheServerRefusesIsDoneHere(t *testing.T) {
	t.Parallel()
	tb := newTable(t, `{"properties":{"k":{"type":"keyword"}}}`, `{"k":"b"}`, `{}`, `{"k":"a"}`)
	sorts := func(r *rig.Request) bool { return strings.Contains(string(r.Body), "unmapped_type") }
	const refusal = `{"error":{"type":"search_phase_execution_exception","reason":"all shards failed","root_cause":[{"type":"unsupported_operation_exception"}]},"status":500}`
	tb.url = rig.NewProxy(t, tb.server.URL, rig.When(sorts, rig.Answer(500, refusal))).URL
	tb.finds("2 3 1", "ORDER BY k")
	tb.finds("1", "ORDER BY k DESC LIMIT 1")
}

func TestAnAliasIsNullInAnIndexThatLacksIt(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	fill(server, "v-1", `{"properties":{"old":{"type":"keyword"},"name":{"type":"alias","path":"old"}}}`, `{"old":"b","s":"b"}`)
	fill(server, "v-2", `{"properties":{"old":{"type":"keyword"},"s":{"type":"text"}}}`, `{}`, `{"old":"c","s":"c"}`)
	tb := table{t, server, server.URL, server.Name("v-*")}
	for _, column := range []string{"name", "s.keyword"} {
		tb.finds("1", "WHERE "+column+" >= 'a'")
		tb.prints("{\"v\":\"b\"}\n{\"v\":null}\n{\"v\":null}", "SELECT "+column+" AS v FROM TABLE ORDER BY v DESC")
	}
}

func TestEveryKindOfConditionInOneStatement(t *testing.T) {
	t.Parallel()
	tb := newTable(t, `{}`, `{"s":"a b","n":1,"x":0.5,"d":"2024-01-01"}`, `{"s":"c","n":2.5,"x":1.5,"d":"2024-01-02"}`)
	tb.finds("2 1", "WHERE (MATCH(s, 'b') OR n > 2) AND s LIKE '_%' AND d BETWEEN '2024-01-01' AND '2025-01-01' ORDER BY s DESC, x LIMIT 5")
	tb.prints(`{"count":1}`, "SELECT COUNT(*) FROM TABLE WHERE n NOT IN (1, 2)")
}

func TestIndicesThatDisagree(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	fill(server, "v-1", `{"properties":{"code":{"type":"long"},"at":{"type":"date"},"old":{"type":"keyword"},"name":{"type":"alias","path":"old"}}}`,
		`{"code":20,"at":"2024-01-01","old":"b"}`)
	fill(server, "v-2", `{"properties":{"code":{"type":"keyword"},"at":{"type":"keyword"},"name":{"type":"keyword"}}}`,
		`{"code":"100","at":"never","name":"a"}`, `{"code":"n/a","name":"c"}`)
	tb := table{t, server, server.URL, server.Name("v-*")}

	tb.prints("name\na\nb", "SELECT name FROM TABLE WHERE code > 9 ORDER BY name", "--format", "csv")
	tb.prints(`{"name":"c"}`, "SELECT name FROM TABLE WHERE code = 'n/a'")
	tb.prints(`{"name":"a"}`, "SELECT name FROM TABLE WHERE at > 'm'")
}

func TestOnlyNeededDataLeavesTheServer(t *testing.T) {
	t.Parallel()
	var sources []string
	csv := "n,group,price,name,day,padding\n"
	for n := range 1000 {
		day := fmt.Sprintf("%d-01-01", 1500+n)
		sources = append(sources, fmt.Sprintf(`{"n":%d,"group":%d,"price":%d.5,"name":"Name %04d","day":%q,"padding":"padding"}`, n, n%2, n, n, day))
		csv += fmt.Sprintf("%d,%d,%d.5,Name %04d,%s,padding\n", n, n%2, n, n, day)
	}
	dynamic := newTable(t, `{}`, sources...)
	typed := dynamic
	typed.index = typed.server.Name("typed")
	rig.Run(t, "copy", rig.WriteFile(t, "rows.csv", csv), typed.server.IndexURL(typed.index)).Succeeded()

	check := func(tb table, want, statement string, mostHits int) {
		hits := make(chan []gjson.Result, 100)
		tb.url = rig.NewProxy(t, tb.server.URL, rig.When(rig.IsPage, rig.Rewrite(func(r *rig.Reply) { hits <- r.Get("hits.hits").Array() }))).URL
		tb.prints(want, statement)
		fetched := 0
		for range len(hits) {
			for _, hit := range <-hits {
				fetched++
				assert.NotContains(t, hit.Raw, "padding", statement)
			}
		}
		assert.LessOrEqual(t, fetched, mostHits, statement)
	}
	for _, tb := range []table{dynamic, typed} {
		check(tb, `{"n":7}`, "SELECT n FROM TABLE WHERE name = 'Name 0007'", 1)
		check(tb, `{"count":499}`, "SELECT COUNT(*) FROM TABLE WHERE price > 500.5 AND name LIKE 'Name%'", 1)
		check(tb, `{"n":999}`, "SELECT n FROM TABLE WHERE day >= '2000-01-01' ORDER BY price DESC LIMIT 1", 5)
		check(tb, `{"n":1}`, `SELECT n FROM TABLE WHERE "group" <> 0 ORDER BY name LIMIT 1`, 5)
	}
	check(typed, `{"count":500}`, `SELECT COUNT(*) FROM TABLE WHERE "group" = 1`, 0)

	explained := typed.run("SELECT name FROM TABLE WHERE n > 5 AND name LIKE 'N%' ORDER BY n LIMIT 3", "--explain").Succeeded().Stdout
	assert.JSONEq(t, `{"gt":5}`, gjson.Get(explained, "searches.0.query.bool.filter.bool.filter.0.range.n").Raw)
	assert.Equal(t, "filter: name LIKE 'N%'", gjson.Get(explained, "local.0").Str)
}

func TestIntegersPast64BitsFromCSV(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	tb := table{t, server, server.URL, server.Name("big")}
	file := rig.WriteFile(t, "big.csv", "id,n\n1,99999999999999999999\n2,100000000000000000001\n3,7\n4,100000000000000000002\n")
	rig.Run(t, "copy", file, server.IndexURL(tb.index), "--id", "id").Succeeded()
	tb.finds("3 1 2", "WHERE n < 100000000000000000002 ORDER BY n")
	tb.finds("2 3", "WHERE n IN (100000000000000000001, 7.0)")
}

func TestExample(t *testing.T) {
	t.Parallel()
	tb := newTable(t, `{}`,
		`{"id":"a","status":"paid","placed":"2026-02-01","total":10,"customer":{"name":"Ada"}}`,
		`{"id":"b","status":"paid","placed":"2026-01-01","total":10.99}`,
		`{"id":"c","status":"Paid","placed":"2026-02-01","total":50}`,
		`{"id":"d","status":"paid","placed":"2025-12-31T23:59:59Z","total":70}`)
	path := filepath.Join(t.TempDir(), "out.csv")
	rig.Command{
		Args: []string{"run", rig.Path("config/sql-to-file.yaml")},
		Env:  []string{"ESFERRY_URL=" + tb.url, "ESFERRY_INDEX=" + tb.index, "ESFERRY_FILE=" + path},
	}.Run(t).Succeeded()
	require.Equal(t, "id,customer,total\nb,,10.99\na,Ada,10\n", rig.ReadFile(t, path))
}
