package write_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/rig/esfront"
)

var everyAction = bulkLines(
	"index a", `{"n":1}`,
	"create b", `{"n":2}`,
	"update a", `{"doc":{"m":9007199254740993}}`,
	`update b ,"retry_on_conflict":3`, `{"doc":{"n":7}}`,
	"update c", `{"doc":{"n":1},"upsert":{"n":0}}`,
	"update d", `{"doc":{"n":4},"doc_as_upsert":true}`,
	`index e ,"version":3,"version_type":"external"`, `{}`,
	"delete e",
	"delete never",
)

var afterEveryAction = map[string]string{"a": `{"n":1,"m":9007199254740993}`, "b": `{"n":7}`, "c": `{"n":0}`, "d": `{"n":4}`}

func TestEveryAction(t *testing.T) {
	eachAPI(t, func(f *fixture, api string) {
		f.run(everyAction, f.output(api)).Succeeded()
		f.requireStored(afterEveryAction)
	})
}

func TestServerlessTakesOurRequests(t *testing.T) {
	f := newFixture(t, esfront.Serverless)
	f.NeedsElasticsearch("Elastic's Serverless")
	file := rig.WriteFile(t, "ops.ndjson", bulkLines("create a", `{"n":1}`, "create a", `{"n":1}`, "delete never"))
	rig.Run(t, "copy", file, f.proxy.IndexURL(f.index)).Succeeded("wrote 1, rejected 0, already so 2")
	f.requireStored(map[string]string{"a": `{"n":1}`})
	require.Empty(t, f.proxy.Requests(esfront.NotInServerless))
	require.Equal(t, "false", f.proxy.Requests(rig.Endpoint("_mget"))[0].Query.Get("_source_exclude_vectors"))
}

func TestSingleCallsUseTheirOwnEndpoints(t *testing.T) {
	f := newFixture(t)
	lines := bulkLines("index a", `{}`, "create b", `{}`, "update a", `{"doc":{}}`, "delete b", `{"index":{}}`, `{}`)
	f.run(lines, f.output("api: single", "server_ids: true", "refresh: wait_for", "concurrency: 1")).Succeeded()

	var calls []string
	for _, r := range f.proxy.Requests(isWrite) {
		calls = append(calls, r.Method+" "+strings.TrimPrefix(r.Path, "/"+f.index)+"?"+r.Query.Encode())
	}
	require.ElementsMatch(t, []string{
		"PUT /_doc/a?refresh=wait_for", "PUT /_create/b?refresh=wait_for", "POST /_update/a?refresh=wait_for",
		"DELETE /_doc/b?refresh=wait_for", "POST /_doc?refresh=wait_for",
	}, calls)
}

func TestAnyIDRoundTrips(t *testing.T) {
	eachAPI(t, func(f *fixture, api string) {
		f.proxy = rig.NewProxyWith(f.t, f.URL, rig.ProxyOptions{Prefix: "/behind/gateway"})
		want, lines := map[string]string{}, ""
		for _, id := range []string{"a/b", "?x=1#y", "100%", "%2F", "a+b c", ".", "..", "_search", "*", "é😀", "\"\\\n\t", "<a&b>", "null", " "} {
			line, err := json.Marshal(map[string]string{"id": id})
			require.NoError(f.t, err)
			want[id], lines = string(line), lines+string(line)+"\n"
		}
		f.run(lines, f.output(api, idField, "routing: '${! this.id }'")).Succeeded()
		f.requireStored(want)
		f.run(lines, f.output(api, idField, "routing: '${! this.id }'", "action: delete")).Succeeded()
		require.Zero(f.t, f.Count(f.index))
	})
}

func TestWhatIsAlreadySoCountsAsDone(t *testing.T) {
	eachAPI(t, func(f *fixture, api string) {
		lines := bulkLines(
			`index v ,"version":5,"version_type":"external"`, `{"v":5}`,
			`index v ,"version":4,"version_type":"external"`, `{"v":4}`,
			`delete v ,"version":3,"version_type":"external"`,
			"create same", `{"a":1,"b":2}`,
			"create same", `{"b":2, "a":1}`,
			"create same", `{"a":1}`,
			"delete absent",
		)
		f.run(lines, f.output(api)).Failed("the stored document differs", "wrote 2, rejected 1, already so 4")
		f.requireStored(map[string]string{"v": `{"v":5}`, "same": `{"a":1,"b":2}`})
	})
}

func TestVersionsAndSequenceNumbersFromFields(t *testing.T) {
	eachAPI(t, func(f *fixture, api string) {
		f.run(`{"id":"a","v":9223372036854775000}`+"\n"+`{"id":"a","v":2}`, f.output(api, idField, "version: '${! this.v }'")).Succeeded()
		stored := f.Must("GET", "/"+f.index+"/_doc/a", "")
		require.Equal(f.t, "9223372036854775000", stored.Get("_version").Raw)

		guarded := f.withFallback(api, idField, "if_seq_no: "+stored.Get("_seq_no").Raw, "if_primary_term: "+stored.Get("_primary_term").Raw)
		f.proxy.Use(rig.When(isWrite, rig.First(1, rig.DropReply)))
		f.run(`{"id":"a","won":true}`+"\n"+`{"id":"a","won":false}`, guarded).Succeeded()
		f.requireStored(map[string]string{"a": `{"id":"a","won":true}`})
		require.Len(f.t, f.rejected("reason"), 1)
		require.Contains(f.t, f.rejected("reason")[0], "409")
	})
}

func TestIngestPipelines(t *testing.T) {
	eachAPI(t, func(f *fixture, api string) {
		f.NeedsModule("ingest-common")
		stamp := f.Name("stamp")
		f.Must("PUT", "/_ingest/pipeline/"+stamp, `{"processors":[{"fail":{"if":"ctx.id == 'no'","message":"not wanted"}},{"set":{"field":"stamped","value":true}}]}`)
		for range 2 { // the second run meets its own documents, with a field added
			f.run(`{"id":"a"}`+"\n"+`{"id":"no"}`, f.withFallback(api, idField, "action: create", "pipeline: "+stamp)).Succeeded()
		}
		require.JSONEq(f.t, `{"id":"a","stamped":true}`, f.Sources(f.index)["a"])
		require.Equal(f.t, []string{"no", "no"}, f.rejected("id"))
		require.Contains(f.t, f.rejected("reason")[0], "not wanted")
	})
}

func TestWhatIsNotSafeToRepeatFailsAsOutcomeUnknown(t *testing.T) {
	eachAPI(t, func(f *fixture, api string) {
		run := func(fault rig.Rule, lines string, fields ...string) rig.Result {
			f.proxy.Use(rig.When(isWrite, rig.First(1, fault)))
			return f.run(lines, f.output(append(fields, api)...))
		}
		run(rig.DropReply, bulkLines("update b", `{"doc":{"new":false},"upsert":{"new":true}}`)).Failed("outcome unknown")
		f.requireStored(map[string]string{"b": `{"new":true}`})

		run(rig.DropReply, `{"n":1}`, "server_ids: true").Failed("outcome unknown")
		require.Equal(f.t, 2, f.Count(f.index))

		f.NeedsModule("painless")
		f.Load(f.index, rig.Doc{ID: "a", Source: `{"n":0}`})
		increment := bulkLines("update a", `{"script":{"source":"ctx._source.n += params.by","params":{"by":1}},"upsert":{"n":0}}`)
		run(rig.DropReply, increment).Failed("outcome unknown")
		run(rig.Status(429), increment).Succeeded()
		require.Equal(f.t, `{"n":2}`, f.Sources(f.index)["a"])

		run(rig.DropReply, bulkLines("update a", `{"script":"ctx._source.n = 9"}`), "repeatable_scripts: true").Succeeded()
		require.Equal(f.t, `{"n":9}`, f.Sources(f.index)["a"])
		require.Equal(f.t, 3, f.Count(f.index))
	})
}

func TestExcludeLeavesTheOtherBytes(t *testing.T) {
	f := newFixture(t)
	f.run(`{"z":1.10,"id":"a","user":{"secret":1,"name":"\u00e9"}}`, f.output(idField, "exclude: [id, user.secret]")).Succeeded()
	f.requireStored(map[string]string{"a": `{"z":1.10,"user":{"name":"\u00e9"}}`})

	f.run(bulkLines("update a", `{"doc":{"user":{"secret":2},"z":2}}`), f.output("exclude: [user.secret]")).Succeeded()
	require.JSONEq(t, `{"z":2,"user":{"name":"é"}}`, f.Sources(f.index)["a"])
}

func TestResultsHaveARecordForEachOperation(t *testing.T) {
	eachAPI(t, func(f *fixture, api string) {
		path := filepath.Join(f.t.TempDir(), "results.jsonl")
		lines := bulkLines("index a", `{}`, "index a", `{}`, "delete b", "index c", `{"tag":{"a":1}}`)
		f.run(lines, f.withFallback(api, fmt.Sprintf("results: {file: {path: %q}}", path))).Succeeded()

		records := rig.ReadFile(f.t, path)
		require.Equal(f.t, []string{
			fmt.Sprintf(`[%q,"a","index",201,"created",1]`, f.index),
			fmt.Sprintf(`[%q,"a","index",200,"updated",2]`, f.index),
			fmt.Sprintf(`[%q,"b","delete",404,"not_found",1]`, f.index),
			fmt.Sprintf(`[%q,"c","index",400,"rejected",null]`, f.index),
		}, column(records, "[index,id,action,status,result,version]"))
		require.Contains(f.t, column(records, "error")[3], "parsing_exception")
	})
}

func TestARedpandaConnectBlockWorks(t *testing.T) {
	f := newFixture(t)
	address := strings.TrimPrefix(f.proxy.URL, "http://")
	f.generate(3, `meta id = counter()`+"\n"+`root.n = @id`, fmt.Sprintf(`
  elasticsearch:
    urls: ['%s,%s']
    index: %s
    action: index
    id: ${! meta("id") }
    pipeline: ""
    routing: ""
    retry_on_conflict: 0
    api_key: ""
    max_in_flight: 64
    tls: {enabled: false, skip_cert_verify: false, enable_renegotiation: false, root_cas: "", root_cas_file: "", client_certs: []}
    basic_auth: {enabled: false, username: "", password: ""}
    aws: {enabled: false, region: "", endpoint: "", tcp: {connect_timeout: 0s}, credentials: {profile: "", from_ec2_role: false}}
    batching: {count: 100, byte_size: 0, period: "", check: "", processors: [{mutation: 'root.seen = true'}]}
`, address, address, f.index)).Run(t).Succeeded()
	f.requireStored(map[string]string{"1": `{"n":1,"seen":true}`, "2": `{"n":2,"seen":true}`, "3": `{"n":3,"seen":true}`})
}

func TestDocumentsThatReplaceOthersAreToldOf(t *testing.T) {
	f := newFixture(t)
	table := rig.WriteFile(t, "twice.csv", "id,v\n1,a\n1,b\n2,c\n")
	rig.Run(t, "copy", table, f.IndexURL(f.index), "--id", "id").Succeeded("wrote 3, rejected 0, replaced 1")
}

func TestTheOutputSeesAMappingsNumbersAsTheyAre(t *testing.T) {
	f := newFixture(t)
	f.run(`{"n":31}`, f.output(`id: '${! "%.2f".format(this.n) }'`)+"\npipeline: {processors: [mapping: root.n = this.n / 10]}").Succeeded()
	f.requireStored(map[string]string{"3.10": `{"n":3.1}`})
}

func TestAnAnswerToTheLastRefreshIsNotWaitedFor(t *testing.T) {
	f := newFixture(t, rig.When(rig.Endpoint("_refresh"), rig.Answer(200, "{}")))
	f.run(`{}`, f.output("refresh: at_end")).Succeeded()
	require.Len(t, f.proxy.Requests(rig.Endpoint("_refresh")), 1)
}
