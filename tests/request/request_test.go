package request_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

type fixture struct {
	*rig.Server
	t     *testing.T
	index string
	proxy *rig.Proxy
}

func newFixture(t *testing.T, rules ...rig.Rule) *fixture {
	t.Parallel()
	server := rig.NewServer(t)
	return &fixture{server, t, server.CreateIndex("request", ""), rig.NewProxy(t, server.URL, rules...)}
}

// component is an elasticsearch_request with fields in YAML's flow style, in which INDEX is the fixture's.
func (f *fixture) component(fields string) string {
	return fmt.Sprintf(`{elasticsearch_request: {urls: [%q], backoff: {initial_interval: 5ms}, %s}}`, f.proxy.URL, strings.ReplaceAll(fields, "INDEX", f.index))
}

// run gives the pipeline the messages in one batch. They may hold several lines.
func (f *fixture) run(rest string, messages []string) rig.Result {
	file := rig.WriteFile(f.t, "messages", strings.Join(messages, "\x00"))
	return rig.RunPipeline(f.t, fmt.Sprintf(`
input:
  file: {paths: [%q], scanner: {to_the_end: {}}}
  processors: [{mapping: 'root = content().string().split("\u0000")'}, {unarchive: {format: json_array}}, {mapping: 'root = this.bytes()'}]
%s`, file, rest))
}

// send returns the reason for each message that the output rejected, in order.
func (f *fixture) send(fields string, messages ...string) (reasons []string) {
	stdout := f.run(`output: {fallback: [`+f.component(fields)+`, {stdout: {}, processors: [{mapping: 'root = @fallback_error'}]}]}`, messages).Succeeded().Stdout
	return strings.FieldsFunc(stdout, func(c rune) bool { return c == '\n' })
}

func (f *fixture) process(fields string, messages ...string) []string {
	stdout := f.run(`pipeline: {processors: [`+f.component(fields)+`, {catch: [{mapping: 'root = "%s %v".format(content(), @http_status_code)'}]}]}
output: {stdout: {}}`, messages).Succeeded().Stdout
	return strings.Split(strings.TrimSpace(stdout), "\n")
}

func isCall(r *rig.Request) bool { return !rig.IsInfo(r) }

func requireReasons(t *testing.T, reasons []string, texts ...string) {
	t.Helper()
	require.Len(t, reasons, len(texts))
	for i, text := range texts {
		require.Contains(t, reasons[i], text)
	}
}

const byID = `path: '/INDEX/_doc/{id}', params: {id: '${! this.id }'}`

func item(action, id, body string) string {
	return strings.TrimSpace(fmt.Sprintf("{%q:{\"_id\":%q}}\n%s", action, id, body))
}

func TestPutAndDelete(t *testing.T) {
	f := newFixture(t)
	reasons := f.send(`method: PUT, exclude: [id], headers: {X-Opaque-Id: ours}, `+byID,
		`{"id":"a/b?c#d%e +","n":9007199254740993}`, `{"id":"..","m":1.10}`, `{"n":3}`, `{"id":"x","n":"text"`)
	requireReasons(t, reasons, "params.id", "params.id")
	require.Equal(t, map[string]string{"a/b?c#d%e +": `{"n":9007199254740993}`, "..": `{"m":1.10}`}, f.Sources(f.index))
	require.Equal(t, "ours", f.proxy.Requests(isCall)[0].Header.Get("X-Opaque-Id"))

	require.Empty(t, f.send(`method: DELETE, `+byID, `{"id":".."}`, `{"id":"absent"}`))
	require.Equal(t, 1, f.Count(f.index))
}

func TestOnePathKeepsItsOrderWhileOthersPass(t *testing.T) {
	var gauge rig.Gauge
	f := newFixture(t, gauge.Measure, rig.When(isCall, rig.Every(4, rig.Status(429))), rig.When(isCall, rig.Every(7, rig.DropReply)), rig.Delay(5*time.Millisecond))
	var messages []string
	want := map[string]string{}
	for n := range 60 {
		messages = append(messages, fmt.Sprintf(`{"id":"%d","n":%d}`, n%6, n))
		want[fmt.Sprint(n%6)] = messages[n]
	}
	require.Empty(t, f.send(`method: PUT, `+byID, messages...))
	require.Equal(t, want, f.Sources(f.index))
	require.Greater(t, gauge.Peak(), 1)
	last := map[string]int64{}
	for _, r := range f.proxy.Requests(isCall) {
		require.GreaterOrEqual(t, r.Get("n").Int(), last[r.Path])
		last[r.Path] = r.Get("n").Int()
	}
}

func TestGroupsByPath(t *testing.T) {
	f := newFixture(t, rig.When(isCall, rig.Answer(200, `{}`)))
	var messages []string
	for n := range 250 {
		messages = append(messages, fmt.Sprintf("{\n\"to\": \"%d\"}", n%2))
	}
	sizes := func(count func(*rig.Request) int, from int) (sizes []int) {
		for _, r := range f.proxy.Requests(isCall)[from:] {
			sizes = append(sizes, count(r))
		}
		return sizes
	}
	const fields = `path: '/{to}/_custom', params: {to: '${! this.to }'}`
	require.Empty(t, f.send(fields+`, format: ndjson`, messages...))
	require.ElementsMatch(t, []int{100, 100, 25, 25}, sizes(func(r *rig.Request) int { return strings.Count(string(r.Body), "\n") }, 0))
	require.Equal(t, "application/x-ndjson", f.proxy.Requests(isCall)[0].Header.Get("Content-Type"))
	require.Empty(t, f.send(fields+`, format: array, batching: {count: 120}`, messages...))
	require.ElementsMatch(t, []int{120, 120, 5, 5}, sizes(func(r *rig.Request) int { return int(r.Get("#").Int()) }, 4))
}

func TestBulkItemsFailAlone(t *testing.T) {
	f := newFixture(t, rig.When(rig.IsBulk, rig.RejectOnce(429, "busy")))
	records := rig.WriteFile(t, "results.jsonl", "")
	reasons := f.send(`format: ndjson, path: '/INDEX/_bulk?filter_path=items.*._*,items.*.result', exclude: [secret], results: {file: {path: `+records+`}}`,
		item("index", "a", `{"n":1,"secret":2}`), item("index", "bad", `{"n":"text"}`),
		item("index", "busy", `{"n":1}`), item("index", "busy", `{"n":2}`), item("delete", "absent", ""),
		`{"n":5}`, item("update", "a", `{"nonsense":1}`), item("index", "two", ""), `{"n":7}`, item("index", "half", ""))
	requireReasons(t, reasons, "parsing_exception", "needs an action line", "nonsense", "no body")
	require.Equal(t, map[string]string{"a": `{"n":1}`, "busy": `{"n":2}`, "two": `{"n":7}`}, f.Sources(f.index))
	written := rig.ReadFile(t, records)
	require.Equal(t, `["a","bad","busy","busy","absent",null,"a","two",null]`, gjson.Get(written, "..#.id").Raw)
	require.JSONEq(t, `{"index":"`+f.index+`","id":"a","action":"index","status":201,"result":"created","version":1,"error":null}`, gjson.Get(written, "..0").Raw)
	require.Equal(t, "rejected", gjson.Get(written, "..1.result").Str)
}

func TestLostReplies(t *testing.T) {
	f := newFixture(t)
	f.NeedsModule("painless")
	f.Load(f.index, rig.Doc{ID: "counter", Source: `{"n":0}`})
	const script = `{"script":"ctx._source.n++"}`
	loseOne := func() { f.proxy.Use(rig.When(isCall, rig.First(1, rig.DropReply))) }

	loseOne()
	requireReasons(t, f.send(`path: /INDEX/_update/counter`, script), "outcome unknown")
	loseOne()
	requireReasons(t, f.send(`format: ndjson, path: /INDEX/_bulk`, item("update", "counter", script), item("index", "a", `{}`)), "outcome unknown")
	require.Equal(t, map[string]string{"counter": `{"n":2}`, "a": `{}`}, f.Sources(f.index))
	loseOne()
	require.Empty(t, f.send(`path: /INDEX/_update/counter, repeatable: true`, `{"script":"ctx._source.n = 9"}`))
}

func TestBusyItemIsNotSentAfterALaterScript(t *testing.T) {
	f := newFixture(t, rig.When(rig.IsBulk, rig.RejectOnce(429, "a")))
	f.NeedsModule("painless")
	f.Load(f.index, rig.Doc{ID: "a", Source: `{"n":0}`})
	reasons := f.send(`format: ndjson, path: /INDEX/_bulk`, item("index", "a", `{"n":5}`), item("update", "a", `{"script":"ctx._source.n++"}`))
	requireReasons(t, reasons, "a later operation")
	require.Equal(t, `{"n":1}`, f.Sources(f.index)["a"])
}

func TestFailuresInsideA200(t *testing.T) {
	for path, reply := range map[string]string{
		"_update_by_query": `{"timed_out":false,"failures":[{"status":409,"cause":{"type":"conflict","reason":"hidden"}}]}`,
		"_search":          `{"_shards":{"failed":1,"failures":[{"reason":{"reason":"hidden"}}]}}`,
		"_mget":            `{"docs":[{"found":true},{"error":{"type":"x","reason":"hidden"}}]}`,
	} {
		t.Run(path, func(t *testing.T) {
			f := newFixture(t, rig.When(isCall, rig.Answer(200, reply)))
			requireReasons(t, f.send(`path: /INDEX/`+path, `{}`), "hidden")
		})
	}
}

func TestUnhandledFailureEndsTheRun(t *testing.T) {
	f := newFixture(t)
	f.run(`output: `+f.component(`path: /INDEX/_update/absent`), []string{`{"doc":{}}`}).Failed("document_missing_exception")
	f.proxy.Use(rig.When(isCall, rig.Status(401)))
	f.run(`pipeline: {processors: [`+f.component(`path: /INDEX/_count`)+`]}`, []string{`{}`}).Failed("401")
}

func TestProcessor(t *testing.T) {
	f := newFixture(t)
	f.Load(f.index, rig.Doc{ID: "a", Source: `{"failures":[1],"n":1.10}`})
	require.Equal(t, []string{`{"failures":[1],"n":1.10}`, `{"id":"b"} 404`},
		f.process(`method: GET, path: '/INDEX/_source/{id}', params: {id: '${! this.id }'}`, `{"id":"a"}`, `{"id":"b"}`))

	replies := f.process(`format: ndjson, path: /INDEX/_msearch`, "{}\n{}", `{"index":"`+f.Name("absent")+`"}`+"\n{}")
	require.Equal(t, `[1]`, gjson.Get(replies[0], "responses.#.hits.total.value").Raw)
	require.Equal(t, "{} 404", replies[2])
}

func TestLint(t *testing.T) {
	t.Parallel()
	for fields, problem := range map[string]string{
		`path: '/i/_doc/{id}'`:           "path has {id}, which params does not fill",
		`path: /i/_doc, params: {id: a}`: "params.id is not used",
		`path: '/i/_doc/${! this.id }'`:  "path is not interpolated",
	} {
		file := rig.WriteFile(t, "pipeline.yaml", `output: {elasticsearch_request: {urls: [localhost:1], `+fields+`}}`)
		rig.Run(t, "lint", file).Failed(problem)
		rig.Run(t, "run", "--chilled", file).Failed(problem)
	}
}

func TestExample(t *testing.T) {
	f := newFixture(t)
	f.NeedsModule("reindex")
	f.Load(f.index, rig.Doc{ID: "1", Source: `{"customer":"Ada"}`}, rig.Doc{ID: "2", Source: `{"customer":"Bo"}`})
	rig.Command{
		Args: []string{"run", rig.Path("config/custom-request.yaml")},
		Env:  []string{"ESFERRY_URL=" + f.URL, "ESFERRY_INDEX=" + f.index, "ESFERRY_FILE=" + rig.WriteFile(t, "in.jsonl", `{"customer":"Ada","tier":"gold"}`)},
	}.Run(t).Succeeded()
	require.JSONEq(t, `{"customer":"Ada","tier":"gold"}`, f.Sources(f.index)["1"])
	require.JSONEq(t, `{"customer":"Bo"}`, f.Sources(f.index)["2"])
}

func TestADeadLetterIsReplayedAsACallOrNotAtAll(t *testing.T) {
	f := newFixture(t)
	f.proxy.Use(rig.When(isCall, rig.First(1, rig.Status(400))))
	output := f.component("method: PUT, " + byID)
	result := f.run(`output: {fallback: [`+output+`, {document_file: {path: "-", format: rejects}}]}`, []string{`{"id":"a"}`}).Succeeded("400")
	require.NotContains(t, result.Stderr, "{")

	rejects := rig.WriteFile(t, "rejects.jsonl", result.Stdout)
	rig.Run(t, "copy", rejects, f.IndexURL(f.index)).Failed("elasticsearch_request")
	rig.RunPipeline(t, fmt.Sprintf("input: {document_file: {paths: [%q]}}\noutput: %s", rejects, output)).Succeeded()
	require.Equal(t, map[string]string{"a": `{"id":"a"}`}, f.Sources(f.index))
}

func TestTheProcessorLogsAFailedCall(t *testing.T) {
	f := newFixture(t)
	f.run(`pipeline: {processors: [`+f.component("path: /INDEX-absent/_search")+"]}\noutput: {drop: {}}", []string{"{}"}).Succeeded("index_not_found_exception")
}

func TestAWildcardLeavesTheKeysOfAnUpdate(t *testing.T) {
	f := newFixture(t)
	require.Empty(t, f.send(`path: /INDEX/_update/a, exclude: ['d*']`, `{"doc":{"d1":1,"n":2},"doc_as_upsert":true}`))
	require.Equal(t, map[string]string{"a": `{"n":2}`}, f.Sources(f.index))
}

func TestExcludeLeavesAnUpdatesOwnScript(t *testing.T) {
	f := newFixture(t)
	// The document is missing, so the server stores the upsert and needs no module to run the script.
	require.Empty(t, f.send(`format: ndjson, path: /INDEX/_bulk, exclude: [script, script.source, id]`,
		`{"update":{"_id":"a"}}`+"\n"+`{"id":"a","script":{"source":"ctx._source.n++"},"upsert":{"script":"x","n":1}}`))
	require.Contains(t, string(f.proxy.Requests(rig.IsBulk)[0].Body), `{"script":{"source":"ctx._source.n++"},"upsert":{"n":1}}`)
	require.Equal(t, map[string]string{"a": `{"n":1}`}, f.Sources(f.index))
}

func TestAFilterHidesNoFailedShard(t *testing.T) {
	f := newFixture(t)
	words := f.CreateIndex("words", `{"mappings":{"properties":{"n":{"type":"keyword"}}}}`)
	f.Load(f.index, rig.Doc{ID: "1", Source: `{"n":1}`})
	f.Load(words, rig.Doc{ID: "2", Source: `{"n":"x"}`})
	const search = `{"query":{"term":{"n":"x"}}}`
	requireReasons(t, f.send(`path: '/INDEX,`+words+`/_search?filter_path=hits.hits._id'`, search), "shards failed")
	require.Equal(t, []string{`{"hits":{"hits":[{"_id":"2"}]}}`}, f.process(`path: '/`+words+`/_search?filter_path=hits.hits._id'`, search))
}
