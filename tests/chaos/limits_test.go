package chaos_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
)

// endless is head, and then unit for ever.
func endless(head, unit string) io.Reader {
	return io.MultiReader(strings.NewReader(head), repeater(strings.Repeat(unit, 1<<12)))
}

type repeater string

func (r repeater) Read(p []byte) (int, error) { return copy(p, r), nil }

// bomb is a small archive of head and 1 GiB of filler.
func bomb(t *testing.T, head, filler string) string {
	member := func(text string) string {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, err := writer.Write([]byte(text))
		require.NoError(t, err)
		require.NoError(t, writer.Close())
		return packed.String()
	}
	return rig.WriteFile(t, "in.gz", member(head)+strings.Repeat(member(strings.Repeat(filler, 1<<20)), 1<<10))
}

func TestInputPastALimitIsRefusedUnderACapOnMemoryAndTime(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := server.CreateIndex("target", "")
	const depth = 3_000_000
	deep := rig.WriteFile(t, "deep.jsonl", strings.Repeat(`{"a":`, depth)+"1"+strings.Repeat("}", depth)+"\n")
	redis := rig.StartRedis(t).URL
	var header strings.Builder
	for column := range 20_000 {
		fmt.Fprintf(&header, "c%d,", column)
	}
	const gibibyteWindow = "\x28\xb5\x2f\xfd\x00\xa0\x19\x00\x00{}\n"
	longNames := `{"` + strings.Repeat("k", 1<<20) + `":[` + strings.Repeat("0,", 1<<12) + `0]}`
	db, err := standin.Start(standin.Options{})
	require.NoError(t, err)
	t.Cleanup(db.Close)
	db.Append("a", standin.Event{Type: "Huge", Data: strings.Repeat("x", 20<<20)})
	stock := func(input string) []string { return rig.Pipeline(t, "input: "+input+"\noutput: {drop: {}}").Args }
	deepTo := func(output string) []string {
		return rig.Pipeline(t, fmt.Sprintf("input: {file: {paths: [%q]}}\noutput: %s", deep, output)).Args
	}

	for name, c := range map[string]struct {
		args  []string
		stdin io.Reader
		says  string
	}{
		"a document in an archive": {args: []string{"copy", bomb(t, `{"a":"`, "x"), server.IndexURL(index)}, says: "128 MiB"},
		"a cell in an archive":     {args: []string{"copy", bomb(t, "a,b\n1,\"", "x"), server.IndexURL(index)}, says: "128 MiB"},
		"a stock line":             {args: stock("{stdin: {}}"), stdin: endless("", "x"), says: "too long"},
		"a stock document":         {args: stock("{stdin: {scanner: {json_documents: {}}}}"), stdin: endless(`{"a":"`, "x"), says: "128 MiB"},
		"a stock row":              {args: stock(fmt.Sprintf("{csv: {paths: [%q]}}", "/dev/stdin")), stdin: endless("a\n\"", strings.Repeat("x", 99)+"\n"), says: "128 MiB"},
		"nesting, to an index":     {args: []string{"copy", deep, server.IndexURL(index), "--id", "a.a.b"}, says: "depth"},
		"nesting, to a table":      {args: []string{"copy", deep, "out.csv"}, says: "depth"},
		"nesting, compared":        {args: []string{"verify", deep, server.IndexURL(index)}, says: "deep.jsonl"},
		"nesting, with exclude":    {args: deepTo(fmt.Sprintf("{elasticsearch: {urls: [%q], index: %s, exclude: [a.a.b], id: '${! this.id | 1 }'}}", server.URL, index)), says: "depth"},
		"nesting, as a request":    {args: deepTo(fmt.Sprintf("{elasticsearch_request: {urls: [%q], path: /%s/_doc, exclude: [a.b]}}", server.URL, index)), says: "depth"},
		"nesting, as a hash":       {args: deepTo(fmt.Sprintf("{redis: {url: %q, command: hset, key: k}}", redis)), says: "depth"},
		"nesting, as a row":        {args: deepTo("{document_file: {path: out.csv}}"), says: "depth"},
		"nesting of a query":       {args: []string{"copy", server.IndexURL(index), "-", "--query", strings.Repeat(`{"a":`, 20_000)}, says: "query"},
		"columns":                  {args: []string{"copy", rig.WriteFile(t, "in.csv", header.String()+"z\n1\n"), "-"}, says: "columns"},
		"a column's dots":          {args: []string{"copy", rig.WriteFile(t, "in.csv", strings.Repeat("a.", 400_000)+"a,b\n1,2\n"), server.IndexURL(index)}, says: "rejected"},
		"a zstd window":            {args: []string{"copy", rig.WriteFile(t, "in.zst", gibibyteWindow), "-"}, says: "window"},
		"an id":                    {args: []string{"copy", "-", server.IndexURL(index), "--id", "id"}, stdin: strings.NewReader(`{"id":"` + strings.Repeat("x", 1<<20) + `"}`), says: "512"},
		"a hash's field names":     {args: []string{"copy", "-", redis, "--command", "hset", "--key", "${! counter() }"}, stdin: strings.NewReader(longNames), says: "32 MiB"},
		"an event":                 {args: []string{"copy", db.URL(), "-"}, says: "larger than"},
		"a LIKE pattern":           {args: []string{"sql", server.URL, fmt.Sprintf(`SELECT * FROM "%s" WHERE a LIKE '%s'`, index, strings.Repeat("%_", 50_000))}, says: "LIKE"},
		"SQL length":               {args: []string{"sql", server.URL, "-"}, stdin: endless("SELECT a", ", a"), says: "longer"},
		"SQL nesting":              {args: []string{"sql", server.URL, "-"}, stdin: strings.NewReader("SELECT a FROM b WHERE " + strings.Repeat("(NOT ", 200_000)), says: "deep"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := rig.Command{Args: c.args, Stdin: c.stdin, MaxMemory: 768 << 20, Timeout: 30 * time.Second}.Run(t)
			require.Less(t, len(result.Stderr), 4000, "the message must not quote the input")
			result.Failed(c.says)
		})
	}
}
