package stock_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// eachInput calls check for each input, set to make a message of each line of text.
func eachInput(t *testing.T, fields, text string, check func(t *testing.T, to func(output string) rig.Command, file string)) {
	for name, input := range map[string]string{
		"file":  "file: {paths: [FILE], delete_on_finish: true, %s}",
		"csv":   "csv: {paths: [FILE], delete_on_finish: true, parse_header_row: false, %s}, processors: [{mapping: root = this.0}]",
		"stdin": "stdin: {%s}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := rig.WriteFile(t, "data", text)
			check(t, func(output string) rig.Command {
				command := rig.Pipeline(t, "input: {"+strings.Replace(fmt.Sprintf(input, fields), "FILE", file, 1)+"}\noutput: "+output)
				command.Stdin = strings.NewReader(text)
				return command
			}, file)
		})
	}
}

func TestANackAfterTheLastReadIsReplayed(t *testing.T) {
	t.Parallel()
	eachInput(t, "", "last\n", func(t *testing.T, to func(string) rig.Command, _ string) {
		var calls atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); string(body) != "last" || calls.Add(1) < 3 {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}))
		defer server.Close()
		to(fmt.Sprintf("{http_client: {url: %q, retries: 0}}", server.URL)).Run(t).Succeeded()
		require.EqualValues(t, 3, calls.Load())
	})
}

func TestARejectionAfterTheLastReadFailsTheRun(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := server.CreateIndex("target", "")
	eachInput(t, "", "no document\n", func(t *testing.T, to func(string) rig.Command, file string) {
		to(fmt.Sprintf("{elasticsearch: {urls: [%q], index: %q}}", server.URL, index)).Run(t).Failed("read 1, wrote 0, rejected 1")
		require.FileExists(t, file)
	})
}

func TestWithoutReplayTheRestArrivesAndTheRunFails(t *testing.T) {
	t.Parallel()
	eachInput(t, "auto_replay_nacks: false", "a\nbad\nb\nbad\n", func(t *testing.T, to func(string) rig.Command, file string) {
		result := to(`{switch: {cases: [{check: 'content() == "bad"', output: {reject: unwanted}}, {output: {stdout: {}}}]}}`).Run(t)
		require.Equal(t, "a\nb\n", result.Failed("2 of the messages failed", "unwanted").Stdout)
		require.FileExists(t, file)
	})
}

func TestAFullDiskEndsTheRun(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /dev/full")
	}
	const full = "{file: {path: /dev/full}}"
	eachInput(t, "", strings.Repeat("line\n", 100000), func(t *testing.T, to func(string) rig.Command, file string) {
		for _, output := range []string{full, "{broker: {outputs: [" + full + ", {drop: {}}]}}"} {
			result := to(output).Run(t).Failed("esferry: write /dev/full: no space left on device")
			require.Less(t, strings.Count(result.Stderr, "\n"), 1000)
			require.FileExists(t, file)
		}
	})

	command := rig.Pipeline(t, "output: {fallback: ["+full+", {stdout: {}}]}")
	command.Stdin = strings.NewReader("saved\n")
	require.Equal(t, "saved\n", command.Run(t).Succeeded().Stdout)
}

func TestNoFileIsDeletedBeforeItsCopyIsKept(t *testing.T) {
	t.Parallel()
	good, bad := rig.WriteFile(t, "good", "{}\n"), rig.WriteFile(t, "bad", "{}\n{cut")
	target := filepath.Join(t.TempDir(), "all.jsonl")
	run := func(paths string) rig.Result {
		return rig.RunPipeline(t, fmt.Sprintf(`
input: {file: {paths: [%s], scanner: {json_documents: {}}, delete_on_finish: true}}
output: {document_file: {path: %q, mode: replace}}`, paths, target))
	}
	run(good + ", " + bad).Failed("message 2")
	require.FileExists(t, good)
	run(good).Succeeded()
	require.NoFileExists(t, good)
	require.Equal(t, "{}\n", rig.ReadFile(t, target))
}

func pipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	return reader, writer
}

func TestAnInterruptedRunFails(t *testing.T) {
	t.Parallel()
	for _, input := range []string{
		"stdin: {}",
		"file: {paths: [/dev/stdin]}",
		"csv: {paths: [/dev/stdin], parse_header_row: false}",
		"read_until: {check: 'false', input: {stdin: {}}}",
	} {
		reader, writer := pipe(t)
		command := rig.Pipeline(t, "input: {"+input+"}"+toStdout)
		command.Stdin = reader
		process := command.Start(t)
		_, err := writer.WriteString("first\n")
		require.NoError(t, err)
		process.WaitUntil("the first line", func() bool { return strings.Contains(process.Stdout(), "first") })
		process.Stop().Failed("interrupted", "read 1")
	}
}

func TestAClosedStdoutEndsTheRun(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := server.CreateIndex("source", "")
	server.Load(index, rig.Numbered(8000)...)
	for _, pipeline := range []string{
		fmt.Sprintf("input: {elasticsearch: {urls: [%q], index: %q, batch_size: 50, pagination: scroll}}", server.URL, index) + toStdout,
		"input: {generate: {mapping: root = 1, interval: ''}}" + toStdout,
		"input: {generate: {mapping: root = 1, interval: ''}}\noutput: {broker: {outputs: [{stdout: {}}, {drop: {}}]}}",
	} {
		reader, writer := pipe(t)
		command := rig.Pipeline(t, pipeline)
		command.Stdout = writer
		process := command.Start(t)
		require.NoError(t, writer.Close())
		_, err := bufio.NewReader(reader).ReadString('\n')
		require.NoError(t, err)
		require.NoError(t, reader.Close())
		require.Less(t, strings.Count(process.Wait().Failed("broken pipe").Stderr, "\n"), 1000)
		require.Zero(t, server.OpenContexts(index))
	}
}

func TestOutputCodecs(t *testing.T) {
	t.Parallel()
	for codec, want := range map[string]struct{ stdout, file string }{
		"lines":     {"a\nb;\nac\n", "a\nac\n"},
		"delim:;":   {"a;b;ac;", "a;ac;"},
		"append":    {"ab;ac", "aac"},
		"all-bytes": {"ab;ac", "ac"},
	} {
		command := rig.Pipeline(t, fmt.Sprintf(`
output:
  broker:
    outputs:
      - stdout: {codec: %[1]q}
      - file: {codec: %[1]q, path: 'new/${! content().slice(0, 1) }'}`, codec))
		command.Stdin, command.Dir = strings.NewReader("a\nb;\nac\n"), t.TempDir()
		require.Equal(t, want.stdout, command.Run(t).Succeeded().Stdout, codec)
		require.Equal(t, want.file, rig.ReadFile(t, filepath.Join(command.Dir, "new", "a")), codec)
	}
	rig.RunPipeline(t, "output: {stdout: {codec: words}}").Failed(`"words" is not one of`)
}
