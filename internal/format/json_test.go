package format

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func utf16(t testing.TB, order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestLayoutsOfJSONGiveTheSameDocuments(t *testing.T) {
	const a, b = `{"z":9007199254740993,"a":"é}\""}`, `{"n":[{"x":1.0}]}`
	for name, text := range map[string]string{
		"lines":                  a + "\n" + b + "\n",
		"no final newline":       a + "\n" + b,
		"BOM, CRLF, blank lines": utf8BOM + "\r\n" + a + "\r\n \r\n" + b + "\r\n\r\n",
		"CR":                     a + "\r" + b + "\r",
		"UTF-16":                 utf16(t, unicode.LittleEndian, a+"\r\n"+b),
		"joined with cat":        utf8BOM + a + "\n" + utf8BOM + b,
		"on one line":            a + b,
		"array":                  "[" + a + "," + b + "]",
		"two arrays":             "[" + a + "]\n[]\n[" + b + ",]",
		"pretty array":           "[\r\n " + a + ",\r\n {\r\n  \"n\": [\r\n   {\"x\": 1.0}\r\n  ]\r\n }\r\n]\r\n",
		"pretty, no indent":      a + "\n{\n\"n\": [\n{\n\"x\": 1.0\n}\n]\n}\n",
	} {
		for _, file := range []string{"in.json", "in.csv", "in.jsonl.gz"} {
			got := readText(t, file, text)
			require.Empty(t, got.problems(), name)
			require.Equal(t, []string{a, b}, got.bodies(), name)
		}
	}
	for _, empty := range []string{"", "\n \n", "[]", "[\n]\n", utf8BOM} {
		require.Equal(t, outcome{}, readText(t, "in.json", empty))
	}
}

func TestMalformedDocumentFailsAlone(t *testing.T) {
	const good = `{"ok":1}`
	for _, broken := range []string{
		`{"a":`, `{"a":[`, `{"a":1,`, `{"a":"cut`, `{"a":1},"b":2}`, `{"a":NaN}`, `{"a":1},`, `{`, `}`,
		`42`, `[1,2]`, `[INFO] starting, now`, `// comment`, "{\"a\":\"\xe9\"}",
		"{\n  \"a\": oops,\n  \"b\": [\n    {\"x\":1}\n  ]\n}",
		"{\n  \"a\": \"open,\n  \"b\": [\n    {\"x\":1}\n  ]\n}",
		`{"a":` + strings.Repeat("[", 20000) + strings.Repeat("]", 20000) + `}`,
	} {
		got := readText(t, "in.jsonl", broken+"\n"+good+"\n"+broken+"\r\n  "+good+"\n"+good+"\n"+broken)
		require.NoError(t, got.err)
		bad := "!" + broken
		if lines := strings.Count(broken, "\n"); lines == 0 {
			require.ErrorContains(t, got.records[2].Err, "in.jsonl, line 3: ")
		}
		require.Equal(t, []string{bad, good, bad, good, good, bad}, got.bodies())
	}
}

func TestArrayGoesOnWhereItCan(t *testing.T) {
	got := readText(t, "in.json", "[\n{\"a\":1},\n{\"a\":x},\n7,\n{\"a\":2}\n]")
	require.NoError(t, got.err)
	require.Equal(t, []string{`{"a":1}`, `!{"a":x}`, `!7`, `{"a":2}`}, got.bodies())
	require.ErrorContains(t, got.records[1].Err, "line 3")

	for rest, want := range map[string]string{
		"":                         "line 2: the file ends before its JSON array does",
		",\n{\"a\":":               "line 3: the file ends inside an element",
		"\n{\"a\":2}]":             "line 3: a comma or the end",
		",\n{\"a\":2,\n{\"a\":3}]": "line 3: an element of the JSON array is broken",
	} {
		got := readText(t, "in.json", "[\n{\"a\":1}"+rest)
		require.Equal(t, []string{`{"a":1}`}, got.bodies())
		require.ErrorContains(t, got.err, want)
	}
}

func TestAutoTakesPlainDocumentsForWhatTheyAre(t *testing.T) {
	for _, lines := range [][]string{
		{`{"index":{"a":1}}`, `{"b":2}`},
		{`{"index":{}}`, `{"index":{}}`},
		{`{"update":{"version":"1.2"}}`, `{"b":2}`},
		{`{"delete":{"_id":"1"},"by":"me"}`},
		{`{"index":3}`, `{"b":2}`},
		{`{"_id":"1","_source":{"a":1},"title":"x"}`},
		{`{"_id":"1","_source":"web"}`},
		{`{"_source":{"a":1},"fields":[]}`},
		{`{"reason":"x","document":{}}`},
	} {
		require.Equal(t, lines, readText(t, "in.json", strings.Join(lines, "\n")).bodies())
	}
	require.Equal(t, []string{"!not json"}, readText(t, "in.jsonl", "not json\n").bodies())
	require.ErrorContains(t, readText(t, "in.csv", "PK\x03\x04\x14\x00\x06\x00").err, "save a workbook as CSV")
}

func TestDump(t *testing.T) {
	got := readText(t, "in.json", `{"_index":"a","_id":"cut
{"_index":"a","_type":"t","_id":12345678901234567890,"_score":1,"_source":{"n":1.0},"fields":{"_routing":"r"}}
{"_source":{},"_id":"x\u00e9/\"","_routing":7,"_index":"b"}
{"_index":"b","_id":"y"}
{"_index":"b","_id":"","_source":{}}`)
	require.NoError(t, got.err)
	require.Len(t, got.records, 5)
	require.ErrorContains(t, got.records[0].Err, "line 1")
	require.Equal(t, []Record{
		{Body: []byte(`{"n":1.0}`), Meta: Meta{ID: "12345678901234567890", Index: "a", Type: "t", Routing: "r", Action: "index", Pipeline: "_none"}},
		{Body: []byte(`{}`), Meta: Meta{ID: `xé/"`, Index: "b", Routing: "7", Action: "index", Pipeline: "_none"}},
	}, got.records[1:3])
	require.ErrorContains(t, got.records[3].Err, "line 4: the line of a dump has no object in _source")
	require.ErrorContains(t, got.records[4].Err, "line 5: _id is empty")
}

func TestBulk(t *testing.T) {
	got := readText(t, "ops.ndjson", `{"index":{}}
{"delete":"a field"}
{"delete":{"_index":"i","_id":1,"_type":"t","_routing":"r","_version":9007199254740993,"version_type":"external"}}

{"update":{"_id":"2","retry_on_conflict":3}}
{"doc":{"a":1}}
`)
	require.Empty(t, got.problems())
	require.Equal(t, []Record{
		{Body: []byte(`{"delete":"a field"}`), Meta: Meta{Action: "index"}},
		{Meta: Meta{Action: "delete", Index: "i", Type: "t", ID: "1", Routing: "r", Options: `{"version":9007199254740993,"version_type":"external"}`}},
		{Body: []byte(`{"doc":{"a":1}}`), Meta: Meta{Action: "update", ID: "2", Options: `{"retry_on_conflict":3}`}},
	}, got.records)
}

func TestBulkKeepsStepAfterMalformedLines(t *testing.T) {
	got := readText(t, "ops.ndjson", `{"index":{"_id":"1
{"n":1}
{"index":{"_id":"2"}}
{"n":
{"delete":{"_id":
{"frob":{"_id":"3"}}
{"n":3}
{"create":{"_id":"4"}}
{"n":4}
{"index":{"_id":"5"}}
`)
	require.NoError(t, got.err)
	require.Equal(t, []string{
		"!{\"index\":{\"_id\":\"1\n{\"n\":1}", `!{"n":`, `!{"delete":{"_id":`, "!{\"frob\":{\"_id\":\"3\"}}\n{\"n\":3}", `{"n":4}`, "!",
	}, got.bodies())
	require.Equal(t, "2", got.records[1].ID)
	require.ErrorContains(t, got.records[5].Err, "line 10: the file ends before this action's document")

	got = readText(t, "ops.ndjson", "{\"delete\":{\"_id\":\"1\"}}\n???\n{\"delete\":{\"_id\":\"2\"}}\n")
	require.Len(t, got.records, 1)
	require.ErrorContains(t, got.err, "line 2")
}

func TestRecordOverTheLimitIsRefused(t *testing.T) {
	for _, start := range []string{`{"a":"`, `[{"a":"`, `x`} {
		w, err := newWindow("in", strings.NewReader("[{}]\n"+start+strings.Repeat("x", 4<<20)))
		require.NoError(t, err)
		w.limit = 2 << 20
		d := &documentDecoder{s: &splitter{w: w, arrays: true}}
		_, err = d.next()
		require.NoError(t, err)
		_, err = d.next()
		require.EqualError(t, err, "in, line 2: the record is over the limit of 2 MiB")
	}
}

func anyValue(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.StringOf(rapid.RuneFrom([]rune("a{}[],:\"\\\n é"))).AsAny(),
	}
	if depth > 0 {
		choices = append(choices, rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny(), anyObject(depth-1).AsAny())
	}
	return rapid.OneOf(choices...)
}

func anyObject(depth int) *rapid.Generator[map[string]any] {
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b c", `"`, "{", ""}), anyValue(depth), 0, 3)
}

func marshal(t *rapid.T, value any) []byte {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return text
}

func TestAnyLayoutInAnyPiecesGivesTheDocuments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want, spelled []string
		for _, object := range rapid.SliceOfN(anyObject(2), 1, 6).Draw(t, "objects") {
			compact := marshal(t, object)
			text := bytes.NewBuffer(nil)
			if indent := rapid.SampledFrom([]string{"none", "", "  "}).Draw(t, "indent"); indent == "none" {
				text.Write(compact)
			} else {
				require.NoError(t, json.Indent(text, compact, "", indent))
			}
			want, spelled = append(want, string(compact)), append(spelled, text.String())
		}
		text := strings.Join(spelled, "\n")
		if rapid.Bool().Draw(t, "array") {
			text = "[" + strings.Join(spelled, ",\n") + "]"
		}
		got := decodeJSON(text, Auto, rapid.IntRange(1, 50).Draw(t, "step"))
		require.Empty(t, got.problems())
		require.Equal(t, want, got.bodies())
	})
}

func TestCutLinesCostNoOtherLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines, want []string
		for _, object := range rapid.SliceOfN(anyObject(2), 1, 8).Draw(t, "objects") {
			line := string(marshal(t, object))
			if rapid.Bool().Draw(t, "cut") {
				line = strings.TrimSpace(line[:rapid.IntRange(1, len(line)-1).Draw(t, "at")])
				want = append(want, "!"+line)
			} else {
				want = append(want, line)
			}
			lines = append(lines, line)
		}
		got := decodeJSON(strings.Join(lines, "\n"), NDJSON, rapid.IntRange(1, 50).Draw(t, "step"))
		require.NoError(t, got.err)
		require.Equal(t, want, got.bodies())
	})
}
