package format

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// load is a series of runs with one checkpoint.
type load struct {
	pattern   string
	seed      string
	bookmarks []Bookmark
}

// run reads at most so many batches, or with -1 all.
func (l *load) run(t require.TestingT, batches int) (o outcome) {
	r, err := NewReader([]string{l.pattern}, Auto)
	require.NoError(t, err)
	defer r.Close()
	l.bookmarks, _, err = r.Resume(l.seed, l.bookmarks)
	require.NoError(t, err)
	for ; batches != 0; batches-- {
		batch, err := r.Next()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				o.err = err
			}
			break
		}
		text, err := batch.Bookmark.MarshalText()
		require.NoError(t, err)
		var stored Bookmark
		require.NoError(t, stored.UnmarshalText(text))
		o.records, l.bookmarks = append(o.records, batch.Records...), append(l.bookmarks, stored)
	}
	return o
}

func grow(t require.TestingT, path, text string) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	require.NoError(t, err)
	_, err = f.WriteString(text)
	require.NoError(t, errors.Join(err, f.Close()))
}

// Each text has a first part that shows its format.
var growingTexts = map[string][2]string{
	"lines":  {"{\"a\":1}\n", "{\"a\":\"two\"}\r\n\nbad\n{\"a\":\"cut\n{\"a\":{\"b\":4}} {\"a\":5}\n{\"a\":6}"},
	"marked": {utf8BOM + "{\"a\":1}\n", "{\"a\":\"é\"}\n{\"a\":3}\n"},
	"pretty": {"{\n  \"a\": 1\n}\n", "{\n  \"a\": {\n    \"b\": 2\n  },\n  \"c\": [\n    {\n      \"d\": 1\n    }\n  ]\n}\n{\n  \"a\": 3\n}\n"},
	"array":  {"[{\"a\":1},", "\n{\"a\":2}, 7, {\"a\":[3]}\n]\n"},
	"dump":   {"{\"_id\":\"1\",\"_source\":{}}\n", "{\"_id\":\"2\",\"_routing\":\"r\",\"_source\":{\"a\":2}}\n{\"_index\":\"i\",\"_source\":{}}\n"},
	"bulk":   {"{\"index\":{\"_id\":\"1\"}}\n{}\n", "{\"delete\":{\"_id\":\"1\"}}\n{\"create\":{}}\n{\"a\":2}\n{\"update\":{\"_id\":\"3\"}}\n{\"doc\":{}}\n"},
	"table":  {"n,text\n1,one\n", "22,\"two\nlines, \"\"so\"\"\"\n\n333,three\nragged\n4444,four"},
}

func TestAFileThatGrowsGivesTheRecordsOfTheWhole(t *testing.T) {
	for name, parts := range growingTexts {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), name)
			rapid.Check(t, func(t *rapid.T) {
				require.NoError(t, os.WriteFile(path, []byte(parts[0]), 0o600))
				l, got := load{pattern: path}, outcome{}
				for rest := parts[1]; rest != ""; {
					n := rapid.IntRange(1, len(rest)).Draw(t, "bytes")
					grow(t, path, rest[:n])
					rest = rest[n:]
					run := l.run(t, -1)
					// A table's last row comes again, under its id, once it has grown.
					if last := len(got.records) - 1; name == "table" && last >= 0 && len(run.records) > 0 && run.records[0].ID == got.records[last].ID {
						require.NotEqual(t, got.records[last], run.records[0])
						got.records = got.records[:last]
					}
					got.records, got.err = append(got.records, run.records...), run.err
				}
				whole := (&load{pattern: path}).run(t, -1)
				require.Equal(t, readPaths(Auto, path).bodies(), whole.bodies())
				require.Equal(t, whole, got)
				require.Equal(t, outcome{}, l.run(t, -1))
			})
		})
	}
}

func TestResumingInTheMiddleOfAnyFile(t *testing.T) {
	bodies := make([]string, 2*BatchRecords+7)
	for i := range bodies {
		bodies[i] = `{"a":"` + strings.Repeat("x", 1+i%50) + `"}`
	}
	for _, name := range []string{"in.jsonl", "in.gz", "in.zst", "in.csv.gz"} {
		path := filepath.Join(t.TempDir(), name)
		writeRecords(t, WriterConfig{Path: path, Format: ForName(name, NDJSON)}, documents(bodies[:7000]...), documents(bodies[7000:]...))
		l, got := load{pattern: path}, outcome{}
		for range 4 {
			got.records = append(got.records, l.run(t, 1).records...)
		}
		require.Equal(t, bodies, got.bodies(), name)
		require.Equal(t, (&load{pattern: path}).run(t, -1), got, name)
	}
}

func TestARewrittenFileIsRefused(t *testing.T) {
	for before, afters := range map[string][]string{
		"{\"a\":1}\n{\"a\":2}\n{\"a\":3}\n": {"", "{\"a\":1}\n", "{\"a\":1}\n{\"a\":9}\n{\"a\":3}\n{}\n", "a,b\n1,2\n3,4\n5,6\n7,8\n9,0\n1,2\n"},
		"a,b\n1,2":                          {"a,b\n1,34", "a,b,c\n1,2,3\n", "a,b\n1,", "{\"a\":1}\n{}\n"},
	} {
		for _, after := range afters {
			l := load{pattern: writeFile(t, "in", before)}
			require.NoError(t, l.run(t, -1).err)
			require.NoError(t, os.WriteFile(l.pattern, []byte(after), 0o600))
			got := l.run(t, -1)
			require.Empty(t, got.records)
			require.ErrorContains(t, got.err, "is not the file that was read", after)
		}
	}
}

func TestGeneratedIDsDifferBetweenLoadsAndFiles(t *testing.T) {
	dir := t.TempDir()
	ids := map[string]bool{}
	for _, first := range []string{"{}", `{"a":1}`} {
		for _, name := range []string{"a", "b"} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(first+"\n{}\n"), 0o600))
		}
		for _, seed := range []string{"one", "two"} {
			for _, r := range (&load{pattern: filepath.Join(dir, "*"), seed: seed}).run(t, -1).records {
				ids[r.ID] = true
			}
		}
	}
	require.Len(t, ids, 16)
}

func TestATableKeepsItsTypes(t *testing.T) {
	l := load{pattern: writeFile(t, "in.csv", "_id,n,day,code,\na,1,1/31/2024,007,\n")}
	require.Equal(t, []string{`{"n":1,"day":"2024-01-31","code":"007"}`}, l.run(t, -1).bodies())
	grow(t, l.pattern, "b,2.5,2/1/2024,8,\nc,n/a,,,\nd,3,,,late\n")
	got := l.run(t, -1)
	require.Equal(t, []string{`{"n":2.5,"day":"2024-02-01","code":"8"}`, "!c,n/a,,,", "!d,3,,,late"}, got.bodies())
	require.Equal(t, "b", got.records[0].ID)
	require.Contains(t, got.problems(), `line 4: "n/a" does not fit the column "n"`)
}

// Checkpoints hold this text, so every later release must read it.
func TestBookmarkVersion1(t *testing.T) {
	l := load{pattern: writeFile(t, "in.csv", "n,text\n1,a\n2,b\n")}
	name, err := file{path: l.pattern}.digest()
	require.NoError(t, err)
	l.bookmarks = make([]Bookmark, 1)
	require.NoError(t, l.bookmarks[0].UnmarshalText([]byte(name+" - 11 3 0 e9778908 0 1 e9778908 tt")))
	got := l.run(t, -1)
	require.Equal(t, []string{`{"n":"2","text":"b"}`}, got.bodies())
	require.Equal(t, digest("", name, "e9778908")+"AAAAAAAC", got.records[0].ID)
	require.Equal(t, "WbJxrhu8sdMd", digest("a", "b"))
	require.Error(t, new(Bookmark).UnmarshalText([]byte("a - 1 1 0 0 0 1 0 x")))
}

func TestMetadataColumns(t *testing.T) {
	got := readText(t, "in.csv", "_id,_index,_score,_routing,n\n007,i,1.5,'-r,1\n8,i,,,2\n")
	require.Equal(t, outcome{records: []Record{
		{Body: []byte(`{"n":1}`), Meta: Meta{ID: "007", Index: "i", Routing: "-r", Columns: "_id,_index,_routing"}},
		{Body: []byte(`{"n":2}`), Meta: Meta{ID: "8", Index: "i", Columns: "_id,_index,_routing"}},
	}}, got)
	for format, want := range map[Format]string{
		NDJSON: `{"_id":"8","_index":"i","_routing":null,"n":2}` + "\n",
		Dump:   `{"_index":"i","_id":"8","_source":{"n":2}}` + "\n",
		CSV:    "_id,_index,_routing,n\n\"8\",i,,2\n",
	} {
		path := filepath.Join(t.TempDir(), "out")
		writeRecords(t, WriterConfig{Path: path, Format: format}, got.records[1:])
		require.Equal(t, want, contentOf(t, path))
	}
	require.Equal(t, []string{`{"_score":3}`}, readText(t, "in.csv", "_id,_score\na,3\n").bodies())
}
