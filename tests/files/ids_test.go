package files_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

const longs = `{"settings":{"number_of_replicas":0},"mappings":{"properties":{"n":{"type":"long"}}}}`

func TestDocumentsThatHoldTheirID(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	const text = `{ "n":1.10, "_id":{"$oid":"507f"}}` + "\n" + `{"_id":{"$oid":"508f"},"_score":3}` + "\n"
	file := rig.WriteFile(t, "mongo.json", text)
	want := map[string]string{"507f": `{"n":1.10}`, "508f": `{"_score":3}`}
	for i, flags := range [][]string{nil, {"--id", "_id"}, {"--id", "_id.$oid"}, {"--checkpoint", file + ".checkpoint"}} {
		index := server.CreateIndex(fmt.Sprint(i), longs)
		rig.Run(t, append([]string{"copy", file, server.IndexURL(index)}, flags...)...).Succeeded()
		require.Equal(t, want, server.Sources(index), flags)
		rig.Run(t, "verify", file, server.IndexURL(index)).Succeeded()
	}
	require.Equal(t, text, rig.Run(t, "copy", file, "-").Succeeded().Stdout)
	require.Contains(t, rig.Run(t, "copy", file, "-", "--format", "dump").Succeeded().Stdout, `{"_id":"507f","_source":{"n":1.10}}`)
}

func TestAnExportWithMetadataLoadsBack(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	source, target := server.CreateIndex("source", longs), server.CreateIndex("target", longs)
	server.Load(source, rig.Numbered(3)...)
	file := filepath.Join(t.TempDir(), "export.json")
	rig.Run(t, "copy", server.IndexURL(source), file, "--include-metadata").Succeeded()
	rig.RunPipeline(t, fmt.Sprintf("input: {document_file: {paths: [%q]}}\noutput: {elasticsearch: {urls: [%q], index: %q}}", file, server.URL, target)).Succeeded()
	require.Equal(t, server.Sources(source), server.Sources(target))
	rig.Run(t, "copy", file, server.URL).Succeeded("replaced 3")

	two := rig.WriteFile(t, "two.json", `{"_id":"1","_index":"a"}`+"\n"+`{"_id":"1","_index":"b"}`)
	rig.Run(t, "copy", two, server.IndexURL(target)).Failed("--prefix-ids")
}

func TestAnIDThatIsNotFoundIsNotReplacedByAnother(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index, rejects := server.CreateIndex("docs", longs), filepath.Join(t.TempDir(), "rejects")
	file := rig.WriteFile(t, "in", `{"_id":null}`+"\n"+`{"_id":{"k":"a"}}`)
	rig.Run(t, "copy", file, server.IndexURL(index), "--rejects", rejects).Failed("--id _id.FIELD", "wrote 1")
	rig.Run(t, "copy", rejects, server.IndexURL(index)).Failed("the id was to come from _id")
	rig.Run(t, "copy", rejects, server.IndexURL(index), "--id", "_id.k").Succeeded()
	require.Equal(t, `{"_id_":{"k":"a"}}`, server.Sources(index)["a"])
}

func TestAnIDThatAnotherFieldDisplacesIsKept(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := server.CreateIndex("docs", "")
	rig.Run(t, "copy", rig.WriteFile(t, "in", `{"_id":{"$oid":"abc"},"sku":"s1"}`), server.IndexURL(index), "--id", "sku").Succeeded()
	require.Equal(t, map[string]string{"s1": `{"_id_":{"$oid":"abc"},"sku":"s1"}`}, server.Sources(index))
}

func TestAMendedRejectGetsTheIDThatItLacked(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index, path := server.CreateIndex("docs", longs), directory(t, map[string]string{"in": `{"n":1}` + "\n" + `{"k":{"id":2},"n":x}` + "\n"})
	rig.Run(t, "copy", path("in"), server.IndexURL(index), "--id", "k.id", "--rejects", path("first")).Failed("rejected 2")
	rig.Run(t, "copy", path("first"), server.IndexURL(index), "--rejects", path("second"), "--checkpoint", path("checkpoint")).
		Failed("rejected 2", "the id was to come from k.id")

	mended := strings.NewReplacer(`"document":{`, `"document":{"k.id":"a",`, `:x}`, `:2}`).Replace(rig.ReadFile(t, path("second")))
	for range 2 {
		rig.Run(t, "copy", rig.WriteFile(t, "mended", mended), server.IndexURL(index)).Succeeded()
	}
	require.Equal(t, map[string]string{"a": `{"k.id":"a","n":1}`, "2": `{"k":{"id":2},"n":2}`}, server.Sources(index))
}

func TestARejectionQuotesADocumentThatHasNoID(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	const document = `{"name":"Ada","n":"many"}`
	file, index := rig.WriteFile(t, "in", document), server.IndexURL(server.CreateIndex("docs", longs))
	rig.Run(t, "copy", file, index).Failed("starts with " + document)
	rig.Run(t, "copy", file, index, "--checkpoint", file+".checkpoint").Failed("starts with " + document)
	rig.Run(t, "copy", file, index, "--id", "missing").Failed("starts with " + document)
	require.NotContains(t, rig.Run(t, "copy", file, index, "--id", "name").Failed("Ada").Stderr, "starts with")
}

func TestRejectsAndCheckpointsStayOutOfOtherFiles(t *testing.T) {
	t.Parallel()
	path := directory(t, map[string]string{"in.jsonl": "{\n"})
	in, out := path("in.jsonl"), path("out")
	require.NoError(t, os.Symlink(in, path("link")))
	require.NoError(t, os.Symlink(path("."), path("here")))
	for _, flag := range []string{"--rejects", "--checkpoint"} {
		for _, names := range [][2]string{{in, in}, {path("*.jsonl"), in}, {in, path("link")}, {in, path("here/out")}, {in, out + ".meta.json"}} {
			rig.Run(t, "copy", names[0], out, flag, names[1]).Failed(flag + " must name a file of its own")
		}
	}
	stdin, err := os.Open(in)
	require.NoError(t, err)
	defer stdin.Close()
	rig.Command{Args: []string{"copy", "-", out, "--rejects", in}, Stdin: stdin}.Run(t).Failed("a file of its own")
	require.Equal(t, "{\n", rig.ReadFile(t, in))
}

func TestANameThatPromisesAnotherFormatIsRefused(t *testing.T) {
	t.Parallel()
	in, dir := rig.WriteFile(t, "in", "{}"), t.TempDir()
	for _, name := range []string{"out.XLSX", "out.parquet", "out.csv.bz2", "out.tar.gz"} {
		rig.Run(t, "copy", in, filepath.Join(dir, name), "--dry-run").Failed("esferry makes no")
		convert(t, in, to(filepath.Join(dir, name), "")).Run(t).Failed("esferry makes no")
	}
	require.Empty(t, filesIn(t, dir))
}
