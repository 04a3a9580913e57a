// Package files_test drives document_file through the binary.
package files_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// convert is the pipeline from a path to an output with the given fields.
func convert(t *testing.T, from, outputFields string) rig.Command {
	return rig.Pipeline(t, fmt.Sprintf("input: {document_file: {paths: [%q]}}\noutput: {document_file: {%s}}", from, outputFields))
}

func to(path, more string) string { return fmt.Sprintf("path: %q, %s", path, more) }

const toStdout = `path: "-"`

// typing gives a command a stdin that stays open.
func typing(t *testing.T, command rig.Command) (*rig.Process, *os.File) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	command.Stdin = r
	return command.Start(t), w
}

func say(t *testing.T, w io.Writer, text string) {
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
}

func filesIn(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestOrderAndBytesSurviveEveryFormat(t *testing.T) {
	t.Parallel()
	lines := rig.Lines(rig.Numbered(25_000)) + `{"id":"x","n":99926275868403174266}` + "\n"
	from := rig.WriteFile(t, "in.jsonl", lines)
	for _, step := range [][2]string{{"a.gz", "dump"}, {"b.zst", "bulk"}, {"c.csv.gz", "csv"}} {
		next := filepath.Join(t.TempDir(), step[0])
		convert(t, from, to(next, "format: "+step[1])).Run(t).Succeeded()
		from = next
	}
	require.Equal(t, lines, convert(t, from, "path: /dev/stdout").Run(t).Succeeded().Stdout)
}

func TestDocumentOf100MB(t *testing.T) {
	t.Parallel()
	text := `{"a":"` + strings.Repeat("x", 100<<20) + `"}` + "\n{}\n"
	out := filepath.Join(t.TempDir(), "out")
	convert(t, rig.WriteFile(t, "in", text), to(out, "")).Run(t).Succeeded()
	require.True(t, text == rig.ReadFile(t, out))
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestEndlessDocumentIsRefused(t *testing.T) {
	t.Parallel()
	command := convert(t, "-", toStdout)
	command.Stdin = io.MultiReader(strings.NewReader("{}\n{\"a\":\""), endless('x'))
	command.MaxMemory, command.Timeout = 400<<20, 30*time.Second
	result := command.Run(t).Failed("standard input, line 2: the record is over the limit of 128 MiB")
	require.Equal(t, "{}\n", result.Stdout)
}

func TestManyTinyFilesTakeLittleMemory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for i := range 2000 {
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte("{}"), 0o600))
	}
	command := convert(t, filepath.Join(dir, "*"), toStdout)
	command.MaxMemory = 200 << 20
	require.Equal(t, strings.Repeat("{}\n", 2000), command.Run(t).Succeeded().Stdout)
}

func TestFaultsOfFilesEndTheRunWithTheCause(t *testing.T) {
	t.Parallel()
	in := rig.WriteFile(t, "in.jsonl", "{}\n")
	dir := t.TempDir()
	convert(t, filepath.Join(dir, "*.jsonl"), to(filepath.Join(dir, "out"), "")).Run(t).Failed("no file matches")
	convert(t, filepath.Join(dir, "none"), to(filepath.Join(dir, "out"), "mode: replace")).Run(t).Failed("no such file")
	convert(t, in, to(in, "")).Run(t).Failed("already holds data")
	convert(t, in, to(filepath.Join(dir, "none", "out"), "")).Run(t).Failed("cannot write", "no such file")
	require.Empty(t, filesIn(t, dir))
	convert(t, in, "path: /dev/null, mode: replace").Run(t).Succeeded()

	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer w.Close()
	require.NoError(t, r.Close())
	closedPipe := convert(t, in, toStdout)
	closedPipe.Stdout = w
	closedPipe.Run(t).Failed("cannot write standard output", "wrote 0")
}

func TestCutArchiveFailsAfterItsDocumentsAndReplacesNothing(t *testing.T) {
	t.Parallel()
	lines := rig.Lines(rig.Numbered(30_000))
	packed := filepath.Join(t.TempDir(), "in.gz")
	convert(t, rig.WriteFile(t, "in", lines), to(packed, "")).Run(t).Succeeded()
	whole := rig.ReadFile(t, packed)
	cut := rig.WriteFile(t, "in.gz", whole[:len(whole)/2])

	delivered := convert(t, cut, toStdout).Run(t).Failed("in.gz, line ", "the gzip data is cut short").Stdout
	require.NotEmpty(t, delivered)
	require.True(t, strings.HasPrefix(lines, delivered) && strings.HasSuffix(delivered, "\n"))

	out := rig.WriteFile(t, "out", "earlier")
	convert(t, cut, to(out, "mode: replace")).Run(t).Failed("cut short", "wrote 0", "discarded with the unfinished file")
	require.Equal(t, "earlier", rig.ReadFile(t, out))
	require.Equal(t, []string{"out"}, filesIn(t, filepath.Dir(out)))
}

func TestInterruptedReplaceLeavesTheEarlierFile(t *testing.T) {
	t.Parallel()
	for _, input := range []string{`document_file: {paths: ["-"]}`, `generate: {mapping: "root = {}", interval: 10ms}`} {
		out := rig.WriteFile(t, "out", "earlier")
		process, stdin := typing(t, rig.Pipeline(t, fmt.Sprintf("input: {%s}\noutput: {document_file: {%s}}", input, to(out, "mode: replace"))))
		say(t, stdin, "{}\n")
		process.WaitUntil("the temporary file has data", func() bool {
			info, err := os.Stat(filepath.Join(filepath.Dir(out), filesIn(t, filepath.Dir(out))[0]))
			return err == nil && info.Name() != "out" && info.Size() > 0
		})
		process.Stop().Failed("interrupted")
		require.Equal(t, "earlier", rig.ReadFile(t, out))
		require.Equal(t, []string{"out"}, filesIn(t, filepath.Dir(out)))
	}
}

func TestPipeIsPassedOnAsItArrivesAndAKillLeavesAReadableFile(t *testing.T) {
	t.Parallel()
	out := filepath.Join(t.TempDir(), "out.zst")
	process, stdin := typing(t, convert(t, "-", to(out, "")))
	say(t, stdin, "{\"n\":1}\n{\"n\":")
	process.WaitUntil("the first document is written", func() bool {
		info, err := os.Stat(out)
		return err == nil && info.Size() > 0
	})
	process.Kill()
	require.Equal(t, "{\"n\":1}\n", convert(t, out, toStdout).Run(t).Succeeded().Stdout)
}

func TestMalformedLineAndDeleteAreRejectedAlone(t *testing.T) {
	t.Parallel()
	in := rig.WriteFile(t, "ops", "{\"index\":{\"_id\":\"1\"}}\n{\"n\":\n{\"delete\":{\"_id\":\"2\",\"version\":7}}\n{\"index\":{\"_id\":\"3\"}}\n{}\n")
	rejects := filepath.Join(t.TempDir(), "rejects")
	pipeline := func(from string) rig.Command {
		return rig.Pipeline(t, fmt.Sprintf(`
input: {document_file: {paths: [%q]}}
output:
  fallback:
    - document_file: {path: "-", format: dump}
    - document_file: {path: %q, format: rejects, mode: append}`, from, rejects))
	}
	pipeline(rig.WriteFile(t, "clean", "{}")).Run(t).Succeeded()
	require.NoFileExists(t, rejects)

	require.Equal(t, `{"_id":"3","_source":{}}`+"\n", pipeline(in).Run(t).Succeeded().Stdout)
	kept := strings.Split(rig.ReadFile(t, rejects), "\n")
	require.Len(t, kept, 3)
	require.Regexp(t, `"reason":".*ops, line 2: invalid JSON.*"id":"1","action":"index","text":"\{\\"n\\":"`, kept[0])
	require.Contains(t, kept[1], `"id":"2","action":"delete","options":{"version":7}}`)

	// A replay into the same file reads only what was there at its start.
	pipeline(rejects).Run(t).Succeeded()
	require.Equal(t, 4, strings.Count(rig.ReadFile(t, rejects), "\n"))
}

func TestRejectsReplayOnceTheCauseIsFixed(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	strict := server.CreateIndex("strict", `{"settings":{"number_of_replicas":0},"mappings":{"properties":{"n":{"type":"long"}}}}`)
	rejects := filepath.Join(t.TempDir(), "rejects.gz")
	rig.Run(t, "copy", rig.WriteFile(t, "in", "{\"n\":1}\n{\"n\": \"x\"}\n{\"n\":\n"), server.IndexURL(strict), "--rejects", rejects).Failed("rejected 2")

	lenient := server.CreateIndex("lenient", "")
	for range 2 {
		rig.Run(t, "copy", rejects, server.IndexURL(lenient)).Failed("rejected 1", "the rejected document: invalid JSON")
	}
	stored := server.All(lenient)
	require.Len(t, stored, 1)
	require.Equal(t, `{"n": "x"}`, stored[0].Source)
}

func TestCSVExample(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := server.CreateIndex("customers", "")
	table := rig.WriteFile(t, "Customers.CSV", "\ufeffCustomers;;;\r\ncustomer_id;zip;balance;since\r\n1;10001;3;31.01.2024\r\n2;00501;1.234,5;\r\n")
	rig.Command{
		Args: []string{"run", rig.Path("config/csv-to-index.yaml")},
		Env:  []string{"ESFERRY_URL=" + server.URL, "ESFERRY_INDEX=" + index, "ESFERRY_FILE=" + table},
	}.Run(t).Succeeded("line 2: this is taken for the header")
	require.Equal(t, map[string]string{
		"1": `{"customer_id":1,"zip":"10001","balance":3,"since":"2024-01-31"}`,
		"2": `{"customer_id":2,"zip":"00501","balance":1234.5,"since":null}`,
	}, server.Sources(index))
}

func TestAMalformedLineIsPlacedWhateverFollowsTheInput(t *testing.T) {
	t.Parallel()
	input := fmt.Sprintf("input: {document_file: {paths: [%q]}}\n", rig.WriteFile(t, "in.jsonl", "{}\n{\"a\":\n{}\n"))
	rig.RunPipeline(t, input+"output: {stdout: {}}").Succeeded("in.jsonl, line 2")
	rig.RunPipeline(t, input+"output: {reject_errored: {stdout: {}}}").Failed("in.jsonl, line 2")
	rig.RunPipeline(t, input+"pipeline: {processors: [{mapping: root = this}]}\noutput: {document_file: {"+toStdout+"}}").Failed("in.jsonl, line 2")
}

func TestAnExpressionInThePathIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	convert(t, rig.WriteFile(t, "in.jsonl", "{}"), to(filepath.Join(dir, "${! @_index }.jsonl"), "")).Run(t).Failed("path is not interpolated")
	require.Empty(t, filesIn(t, dir))
}
