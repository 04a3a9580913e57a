package format

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// requireSound checks that whatever passed for a document is one, and that
// every writer and the look-ahead can take it.
func requireSound(t *testing.T, records []Record) {
	var l lookAhead
	l.observe(records)
	if properties := l.root.properties(); properties != nil {
		require.True(t, json.Valid(properties))
	}
	for _, r := range records {
		line, _ := appendReject(nil, &r)
		require.True(t, json.Valid(line), "%q", line)
		if r.Err != nil || r.Action == actionDelete {
			continue
		}
		require.True(t, json.Valid(r.Body), "%q", r.Body)
		if document, err := wholeDocument(&r); err == nil {
			columns := newColumnSet()
			require.NoError(t, columns.gather(document, true))
			columns = columns.settled()
			require.NoError(t, columns.gather(document, false))
			(&rowEncoder{separator: ','}).appendRow(nil, columns.cells)
		}
	}
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		"{\"a\":1}\n{\"a\":\n{\n \"b\": [\n{}]\n}", `[{"a":"\""}, 1, [], {"a.b":{},"a":{"b":[{"c":null}]}}]`,
		`{"_index":"i","_id":1,"_source":{},"fields":{"_routing":["r"]}}`,
		"{\"index\":{\"_id\":\"1\",\"version\":2}}\n{}\n{\"delete\":{\"_id\":1}}",
		`{"esferry_reject":1,"options":{},"text":" {}"}` + "\n" + `{"esferry_reject":1,"base64":"e30="}`,
	} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, step uint8) {
		for _, format := range []Format{Auto, Dump, Bulk, Rejects} {
			requireSound(t, decodeJSON(text, format, int(step)+1).records)
		}
	})
}

func FuzzCSV(f *testing.F) {
	for _, seed := range []string{
		"a,b.c\n1,\"x\"\"\r\n\"\n", "Title\n\na;b\n1.234,5;31.01.2024 9:00\n", "sep=|\na|b\n[1]|{}\n-.5e1|Jan 2, 2024\r",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		open := func() *window { return &window{src: strings.NewReader(text), line: 1, limit: MaxRecordSize} }
		table, err := surveyTable(open())
		if err != nil {
			return
		}
		for d := newTableDecoder(open(), table); ; {
			r, err := d.next()
			if err != nil {
				return
			}
			if r.Err != nil {
				require.NotContains(t, r.Err.Error(), "does not fit")
				continue
			}
			require.True(t, json.Valid(r.Body) && utf8.Valid(r.Body), "%q", r.Body)
		}
	})
}

func benchmarkFile(b *testing.B, name, head, line string, run func(path string)) {
	var text strings.Builder
	text.WriteString(head)
	for i := range 50_000 {
		fmt.Fprintf(&text, line, i, strings.Repeat("a word or two ", 20))
	}
	path := writeFile(b, name, text.String())
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		run(path)
	}
}

func BenchmarkRead(b *testing.B) {
	const document = `{"id":%d,"@timestamp":"2026-01-31T10:00:00Z","level":"INFO","http":{"status":200,"ms":12.5,"path":"/a/b"},"tags":["a","b"],"message":"%s"}`
	read := func(path string) {
		r, err := NewReader([]string{path}, Auto)
		for err == nil {
			_, err = r.Next()
		}
	}
	b.Run("lines", func(b *testing.B) { benchmarkFile(b, "in", "", document+"\n", read) })
	b.Run("array", func(b *testing.B) { benchmarkFile(b, "in", "[", document+",\n", read) })
	b.Run("dump", func(b *testing.B) {
		benchmarkFile(b, "in", "", `{"_index":"i","_id":"1","_source":`+document+"}\n", read)
	})
	b.Run("csv", func(b *testing.B) {
		benchmarkFile(b, "in", "id,t,level,status,ms,path,message\n", "%d,2026-01-31T10:00:00Z,INFO,200,12.5,/a/b,%s\n", read)
	})
	b.Run("look-ahead", func(b *testing.B) {
		benchmarkFile(b, "in", "", document+"\n", func(path string) { _, _ = readerOf(b, path).LookAhead() })
	})
}
