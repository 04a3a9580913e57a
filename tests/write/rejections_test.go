package write_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

const badTag = `{"id":"bad","tag":{"an":"object"}}`

func TestABadMessageFailsAloneWithTheServersReason(t *testing.T) {
	eachAPI(t, func(f *fixture, api string) {
		f.run(`{"id":"good"}`+"\n"+badTag, f.withFallback(api, idField, "action: create")).Succeeded()
		f.requireStored(map[string]string{"good": `{"id":"good"}`})
		require.Equal(f.t, []string{"bad"}, f.rejected("id"))
		require.Regexp(f.t, `400 (mapper|document)_parsing_exception: .*tag`, f.rejected("reason")[0])
	})
}

func TestAStockFallbackGetsOnlyTheBadMessagesInOrder(t *testing.T) {
	f := newFixture(t)
	mapping := `let n = counter()` + "\n" + `root = {"id": $n, "tag": if $n % 1000 == 0 { {"a": 1} } else { "ok" }}`
	output := fmt.Sprintf("{fallback: [%s, {stdout: {}}]}", f.output(idField))
	path := rig.WriteFile(t, "in.jsonl", f.generate(5000, mapping, "{stdout: {}}").Run(t).Succeeded().Stdout)

	result := rig.RunPipeline(t, fmt.Sprintf("input: {document_file: {paths: [%q]}}\noutput: %s", path, output)).Succeeded()
	require.Equal(t, []string{"1000", "2000", "3000", "4000", "5000"}, column(result.Stdout, "id"))
	require.Equal(t, 4995, f.Count(f.index))
}

func TestARejectionThatNothingHandlesEndsTheRun(t *testing.T) {
	t.Parallel()
	for name, wrap := range map[string]string{
		"alone":     "%s",
		"last tier": "{fallback: [{reject: no}, %s]}",
		"fan out":   "{broker: {outputs: [{drop: {}}, %s]}}",
		"retry":     "{retry: {output: %s}}",
		"resource":  "{resource: r}\noutput_resources: [{label: r, reject_errored: %s}]",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			endless := f.generate(0, `root = if counter() == 1 {`+badTag+`} else { {"id": "good"} }`, fmt.Sprintf(wrap, f.output(idField)))
			endless.Run(t).Failed("no fallback output took it", "parsing_exception", "rejected 1")
			require.Equal(t, 1, strings.Count(strings.Join(f.sentIDs(), " "), "bad"), "it is never sent again")
		})
	}
}

func TestARunEndsPromptlyWhereARejectionWouldBeReplayed(t *testing.T) {
	t.Parallel()
	for name, wrap := range map[string]string{
		"retry":   "{retry: {output: %s}}",
		"fan out": "{broker: {outputs: [{drop: {}}, %s]}}",
		"switch":  "{switch: {retry_until_success: true, cases: [{check: 'false', output: {drop: {}}}, {output: %s}]}}",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			input := fmt.Sprintf("input: {document_file: {paths: [%q]}}\noutput: ", rig.WriteFile(t, "in.jsonl", `{"id":"good"}`+"\n"+badTag))
			process := rig.Pipeline(t, input+fmt.Sprintf(wrap, f.output(idField))).Start(t)
			process.WaitForStderr("Rejected")
			rejected := time.Now()
			process.Wait().Failed("no fallback output took it", "read 2, wrote 1, rejected 1")
			require.Less(t, time.Since(rejected), 5*time.Second)
		})
	}
}

func TestInvalidMessagesNeverReachTheirNeighbours(t *testing.T) {
	eachAPI(t, func(f *fixture, api string) {
		reasons := map[string]string{
			`{"op":"index","body":"{}"}`:                                         "finds no value",
			`{"op":"index","id":"","body":"{}"}`:                                 "the value is empty",
			`{"op":"index","id":"` + strings.Repeat("x", 513) + `","body":"{}"}`: "the limit is 512",
			`{"op":"merge","id":"a","body":"{}"}`:                                "is not one of",
			`{"op":"index","id":"b","body":""}`:                                  "invalid JSON",
			`{"op":"index","id":"c","body":"[1]"}`:                               "must be a JSON object",
			`{"op":"index","id":"d","body":"{}\n{\"delete\":{\"_id\":\"ok\"}}"}`: "invalid JSON",
			`{"op":"index","id":"e","body":"{\"a\":}"}`:                          "400",
			`{"op":"update","id":"f","body":"{\"a\":1}"}`:                        "use upsert",
			`{"op":"update","id":"g","body":"{\"doc\":1}"}`:                      "must be JSON objects",
			`{"op":"upsert","id":"h","body":"{},\"script\":{}"}`:                 "invalid JSON",
			`{"op":"update","id":"i","body":"{\"script\":{\"no\":1}}"}`:          "400",
			`{"op":"update","id":"j","body":"{\"doc\":{}}"}`:                     "document_missing_exception",
			`{"op":"index","id":"k","body":"{}","flag":"thrown by a processor"}`: "thrown by a processor",
		}
		lines, want := []string{`{"op":"index","id":"ok","body":"{\r\n \"n\" : 1.10\r\n}"}`}, []string{}
		for line, reason := range reasons {
			lines, want = append(lines, line), append(want, reason)
		}
		processors := `
pipeline:
  processors:
    - mapping: |
        meta = this.without("body")
        root = this.body
    - mutation: 'root = if @flag != null { throw(@flag) }'`
		f.run(strings.Join(lines, "\n"), f.withFallback(api, "id: '${! @id }'", "action: '${! @op }'")+processors).Succeeded()

		f.requireStored(map[string]string{"ok": `{"n":1.10}`})
		got := f.rejected("reason")
		require.Len(f.t, got, len(want))
		for i := range want {
			require.Contains(f.t, got[i], want[i])
		}
	})
}

func TestADivertedItemIsARejection(t *testing.T) {
	f := newFixture(t)
	f.NeedsElasticsearch("failure stores")
	stream := f.Name("stream")
	f.Must("PUT", "/_index_template/"+stream, `{"index_patterns":["`+stream+`"],"data_stream":{},
		"template":{"data_stream_options":{"failure_store":{"enabled":true}}}}`)
	f.Must("PUT", "/_data_stream/"+stream, "")

	f.run(`{"id":"0","@timestamp":1}`+"\n"+`{"id":"1","@timestamp":"never"}`, f.withFallback(idField, "index: "+stream)).Succeeded()
	require.Equal(t, []string{"1"}, f.rejected("id"))
	require.Contains(t, f.rejected("reason")[0], "failure store")
}

func TestDeadLettersMakeARoundTrip(t *testing.T) {
	f := newFixture(t)
	lines := bulkLines(
		`index a ,"routing":"r"`, `{"tag":{"n":9007199254740993}}`,
		`{"create":{}}`, `{"tag":{"n":2}}`,
		`index b ,"version":7,"version_type":"external"`, `{"tag":{"n":1.10}}`,
	)
	f.run(lines, f.withFallback()).Succeeded()
	byFlag := filepath.Join(t.TempDir(), "rejects.jsonl")
	rig.Run(t, "copy", rig.WriteFile(t, "ops.ndjson", lines), f.IndexURL(f.index), "--rejects", byFlag).Failed("rejected 3")

	for i, file := range []string{f.deadLetters, byFlag} {
		mended := f.CreateIndex(fmt.Sprint("mended", i), "")
		rig.Run(t, "copy", file, f.IndexURL(mended)).Succeeded("wrote 3")
		rig.Run(t, "copy", file, f.IndexURL(mended)).Succeeded("wrote 1, rejected 0, already so 2")

		docs := f.Docs(mended)
		require.Len(t, docs, 3)
		require.Equal(t, rig.Doc{Index: mended, ID: "a", Routing: "r", Source: `{"tag":{"n":9007199254740993}}`}, docs["a"])
		require.EqualValues(t, 7, f.Must("GET", "/"+mended+"/_doc/b", "").Get("_version").Int())
	}
}

func TestThePartsOfASplitMessageDoNotOverwriteEachOther(t *testing.T) {
	const order = `{"_id":"o","_source":{"lines":[{"line":1},{"line":2}]}}`
	const split = "\npipeline: {processors: [{mapping: root = this.lines}, {unarchive: {format: json_array}}]}"
	f := newFixture(t)
	f.run(order, f.output()+split).Failed("several documents of one message", "wrote 1, rejected 1")

	f.run(order, f.output("id: '${! @_id }-${! this.line }'")+split).Succeeded()
	f.requireStored(map[string]string{"o": `{"line":1}`, "o-1": `{"line":1}`, "o-2": `{"line":2}`})

	// Two messages with one id are two versions of a document.
	f.run(`{"_id":"o","_source":{"lines":[{"line":3}]}}`+"\n"+`{"_id":"o","_source":{"lines":[{"line":4}]}}`, f.output()+split).Succeeded()
	require.Equal(t, `{"line":4}`, f.Sources(f.index)["o"])
}

func TestAnObjectIsNoID(t *testing.T) {
	f := newFixture(t)
	f.run(`{"id":{"n":1}}`+"\n"+`{"id":"{text"}`, f.withFallback(idField)).Succeeded()
	f.requireStored(map[string]string{"{text": `{"id":"{text"}`})
	require.Contains(t, f.rejected("reason")[0], "gives an object or an array")
}
