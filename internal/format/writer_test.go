package format

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func anyMeta(actions ...string) *rapid.Generator[Meta] {
	return rapid.Custom(func(t *rapid.T) Meta {
		return Meta{
			ID:      rapid.StringN(1, 8, -1).Draw(t, "id"),
			Index:   rapid.StringN(0, 3, -1).Draw(t, "index"),
			Routing: rapid.StringN(0, 3, -1).Draw(t, "routing"),
			Action:  rapid.SampledFrom(actions).Draw(t, "action"),
			Options: rapid.SampledFrom([]string{"", `{"version":9007199254740993,"pipeline":"p"}`}).Draw(t, "options"),
		}
	})
}

func TestOperationsMakeARoundTrip(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]Format{Dump, Bulk}).Draw(t, "format")
		var records []Record
		for _, meta := range rapid.SliceOfN(anyMeta(bulkActions...), 1, 5).Draw(t, "operations") {
			if format == Dump {
				meta.Action, meta.Options, meta.Pipeline = actionIndex, "", noPipeline
			}
			r := Record{Meta: meta}
			if meta.Action != actionDelete {
				r.Body = marshal(t, anyObject(1).Draw(t, "body"))
			}
			records = append(records, r)
		}
		path := filepath.Join(dir, rapid.SampledFrom([]string{"out", "out.gz", "out.ZST"}).Draw(t, "name"))
		require.NoError(t, errors.Join(writeRecords(t, WriterConfig{Path: path, Format: format}, records[:1], records[1:])...))
		require.Equal(t, outcome{records: records}, readPaths(Auto, path))
	})
}

func TestRejectsGiveBackTheVeryBytes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rejects")
	bodies := rapid.OneOf(
		rapid.SliceOfN(rapid.Byte(), 1, 20),
		rapid.Map(rapid.StringN(1, 20, -1), func(s string) []byte { return []byte(s) }),
		rapid.Map(rapid.SampledFrom([]string{
			`{"b": 1.0, "a":"<"}`, " {} ", "{\n}", "{\"a\":\"\xff\"}", `{"a":` + strings.Repeat("[", 9999) + strings.Repeat("]", 9999) + "}",
		}), func(s string) []byte { return []byte(s) }),
	)
	rapid.Check(t, func(t *rapid.T) {
		r := Record{Body: bodies.Draw(t, "body"), Meta: anyMeta("", "upsert", "delete").Draw(t, "meta"), Err: errors.New("a\n\"reason\" here")}
		writeRecords(t, WriterConfig{Path: path, Format: Rejects}, []Record{r})
		require.Equal(t, 1, strings.Count(contentOf(t, path), "\n"))
		got := readPaths(Auto, path)
		require.NoError(t, got.err)
		require.Len(t, got.records, 1)
		require.Equal(t, r.Body, got.records[0].Body)
		require.Equal(t, r.Meta, got.records[0].Meta)
	})
}

// Users keep these files, so every later release must read this very text.
func TestRejectsVersion1(t *testing.T) {
	const text = `{"esferry_reject":1,"reason":"why","index":"i","id":"1","routing":"r","action":"index","options":{"pipeline":"_none"},"document":{"n": 1.0}}
{"esferry_reject":1,"reason":"why","id":"2","text":"{\"n\":"}
{"esferry_reject":1,"reason":"why","id":"3","base64":"/w=="}
{"esferry_reject":1,"reason":"why","id":"4","action":"delete"}
`
	why := errors.New("why")
	path := filepath.Join(t.TempDir(), "rejects")
	writeRecords(t, WriterConfig{Path: path, Format: Rejects}, []Record{
		{[]byte(`{"n": 1.0}`), Meta{Index: "i", ID: "1", Routing: "r", Action: "index", Pipeline: "_none"}, why},
		{[]byte(`{"n":`), Meta{ID: "2"}, why},
		{[]byte{0xff}, Meta{ID: "3"}, why},
		{nil, Meta{ID: "4", Action: "delete"}, why},
	})
	require.Equal(t, text, contentOf(t, path))

	got := readText(t, "rejects", text+`{"esferry_reject":2}`)
	require.Equal(t, []string{`{"n": 1.0}`, `!{"n":`, "!\xff", ""}, got.bodies())
	require.ErrorContains(t, got.err, "line 5: rejects of version 2 need a later release")
}

func TestRejectWithoutAnIDGetsOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rejects")
	writeRecords(t, WriterConfig{Path: path, Format: Rejects}, documents(`{}`, `{}`))
	got := readPaths(Auto, path).records
	require.NotEmpty(t, got[0].ID)
	require.NotEqual(t, got[0].ID, got[1].ID)
}

func TestWriterLeavesOutWhatItsFormatCannotHold(t *testing.T) {
	records := []Record{
		{Body: []byte("{\n \"a\": 1.0\n}\n"), Meta: Meta{ID: "1"}},
		{Body: []byte(`{"a":`)},
		{Body: []byte(`{"a":2}`), Err: errors.New("flagged")},
		{Body: []byte(`{"a":3}`), Meta: Meta{ID: "3", Action: "upsert"}},
		{Meta: Meta{ID: "4", Action: "delete"}},
		{Meta: Meta{Action: "delete"}},
	}
	for format, want := range map[Format]struct {
		text     string
		rejected int
	}{
		NDJSON: {`{"a":1.0}` + "\n", 5},
		Dump:   {`{"_id":"1","_source":{"a":1.0}}` + "\n", 5},
		CSV:    {"a\n1.0\n", 5},
		Bulk: {`{"index":{"_id":"1"}}
{"a":1.0}
{"update":{"_id":"3"}}
{"doc":{"a":3},"doc_as_upsert":true}
{"delete":{"_id":"4"}}
`, 3},
	} {
		path := filepath.Join(t.TempDir(), "out")
		err := errors.Join(writeRecords(t, WriterConfig{Path: path, Format: format}, records)...)
		require.Equal(t, want.text, contentOf(t, path))
		require.Len(t, strings.Split(err.Error(), "\n"), want.rejected)
	}
}

func TestCreateRefusesData(t *testing.T) {
	_, err := NewWriter(WriterConfig{Path: writeFile(t, "out", "x"), Format: NDJSON, Mode: Create})
	require.ErrorContains(t, err, "already holds data")

	path := writeFile(t, "out", "")
	writeRecords(t, WriterConfig{Path: path, Format: NDJSON, Mode: Create}, documents(`{}`))
	require.Equal(t, "{}\n", contentOf(t, path))
}

func TestUnwritablePathIsRefusedAtOnce(t *testing.T) {
	for _, mode := range []Mode{Create, Append, Replace} {
		for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing", "out")} {
			_, err := NewWriter(WriterConfig{Path: path, Format: Rejects, Mode: mode})
			require.ErrorContains(t, err, "cannot write "+path+": ")
		}
	}
}

func TestAppendNeverGluesLines(t *testing.T) {
	for _, name := range []string{"out", "out.gz", "out.zst"} {
		path := filepath.Join(t.TempDir(), name)
		earlier, err := newTarget(WriterConfig{Path: path, Mode: Create})
		require.NoError(t, err)
		require.NoError(t, earlier.write([]byte(`{"a":1}`)))
		require.NoError(t, earlier.commit())

		w, err := NewWriter(WriterConfig{Path: path, Format: NDJSON, Mode: Append})
		require.NoError(t, err)
		require.NoError(t, w.Write(documents(`{"a":2}`)))
		// Readable with no Commit, as after a kill.
		require.Equal(t, []string{`{"a":1}`, `{"a":2}`}, readPaths(Auto, path).bodies())
		w.Close()
	}
}

func TestCutArchiveFailsAfterItsDocuments(t *testing.T) {
	for _, name := range []string{"out.gz", "out.zst"} {
		path := filepath.Join(t.TempDir(), name)
		writeRecords(t, WriterConfig{Path: path, Format: NDJSON}, documents(`{"a":1}`), documents(`{"a":2}`))
		whole := contentOf(t, path)
		for _, lost := range []int{1, 5, 12} {
			cut := writeFile(t, name, whole[:len(whole)-lost])
			got := readPaths(Auto, cut)
			require.Equal(t, `{"a":1}`, got.bodies()[0])
			require.ErrorContains(t, got.err, "data is cut short")
			require.ErrorContains(t, got.err, name+", line ")
		}
		for _, kept := range []int{0, 4, 5, 6, 7, 8, 9, 10, 11} {
			require.ErrorContains(t, readText(t, name, whole[:kept]).err, "data is cut short")
		}
	}
}

func TestAFileThatIsShortenedDuringTheRunFails(t *testing.T) {
	path := writeFile(t, "in.jsonl", "{}\n{}\n")
	reader, err := NewReader([]string{path}, Auto)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, 3))
	for err == nil {
		_, err = reader.Next()
	}
	require.ErrorContains(t, err, "has been shortened")
}

func TestReplaceIsWholeOrNothing(t *testing.T) {
	path := writeFile(t, "out", "earlier")
	require.NoError(t, os.Chmod(path, 0o660))
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(path, link))

	w, err := NewWriter(WriterConfig{Path: link, Format: NDJSON, Mode: Replace})
	require.NoError(t, err)
	require.NoError(t, w.Write(documents(`{}`)))
	w.Close()
	require.Equal(t, "earlier", contentOf(t, path))
	left, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, left, 1)

	writeRecords(t, WriterConfig{Path: link, Format: NDJSON}, documents(`{}`))
	require.Equal(t, "{}\n", contentOf(t, path))
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o660), info.Mode())
}

func TestEmptyRun(t *testing.T) {
	for _, mode := range []Mode{Create, Append, Replace} {
		for _, name := range []string{"out", "out.gz", "out.zst"} {
			path := filepath.Join(t.TempDir(), name)
			writeRecords(t, WriterConfig{Path: path, Format: Dump, Mode: mode})
			require.Equal(t, outcome{}, readPaths(Auto, path))
			require.Equal(t, name == "out", contentOf(t, path) == "")
		}
	}
	path := filepath.Join(t.TempDir(), "rejects.gz")
	writeRecords(t, WriterConfig{Path: path, Format: Rejects, Mode: Append})
	require.NoFileExists(t, path)
}

func TestNamesAndPatterns(t *testing.T) {
	dir := t.TempDir()
	for i, name := range []string{"a.json", "b[1].json", "b1.json", ".hidden.json", "sub.json/deep/c.json"} {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `{"n":%d}`, i), 0o600))
	}
	t.Chdir(dir)
	require.Equal(t, []string{`{"n":1}`}, readPaths(Auto, "b[1].json").bodies())
	require.Equal(t, []string{`{"n":1}`, `{"n":0}`, `{"n":2}`}, readPaths(Auto, "./b[1].json", "*.json").bodies())
	require.Equal(t, []string{`{"n":0}`, `{"n":4}`}, readPaths(Auto, "**/[ac].json").bodies())
	require.EqualError(t, readPaths(Auto, "a.json", "*.csv").err, "no file matches *.csv")
	require.EqualError(t, readPaths(Auto, "none").err, "cannot read none: no such file or directory")
	require.ErrorContains(t, readPaths(Auto, "sub.json").err, "is a directory")
}

func TestBatchesCountRecordsAndBytes(t *testing.T) {
	first, second := writeFile(t, "a", strings.Repeat("{}\n", BatchRecords+1)), writeFile(t, "b", "{}\nbad\n")
	r, err := NewReader([]string{first, second}, Auto)
	require.NoError(t, err)
	defer r.Close()
	// What a run appends to its own input is not read.
	writeRecords(t, WriterConfig{Path: second, Format: NDJSON, Mode: Append}, documents(`{}`))

	var batch Batch
	for _, want := range []struct {
		path    string
		records int
	}{{first, BatchRecords}, {first, 1}, {second, 2}} {
		batch, err = r.Next()
		require.NoError(t, err)
		require.Equal(t, want.path, batch.Path)
		require.Len(t, batch.Records, want.records)
	}
	require.Equal(t, r.Size(), batch.Position)
}

func TestForName(t *testing.T) {
	for name, want := range map[string]Format{"a.csv": CSV, "a.TSV.Gz": CSV, "a.csv.json": Dump, "csv": Dump, "-": Dump} {
		require.Equal(t, want, ForName(name, Dump), name)
	}
}
