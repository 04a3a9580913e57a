// Package stock_test checks the components that our binary puts in the place of Benthos's own.
package stock_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"

	"github.com/esferry/esferry/tests/rig"
)

const toStdout = "\noutput: {stdout: {}}"

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return packed.String()
}

func tarred(t *testing.T, name, text string) string {
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	require.NoError(t, writer.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))}))
	_, err := writer.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return packed.String()
}

// fromBenthos runs the input of a pipeline on Benthos's own components.
func fromBenthos(t *testing.T, yaml string) string {
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(yaml+"\noutput: {drop: {}}\nlogger: {level: none}\nhttp: {enabled: false}"))
	var lines strings.Builder
	require.NoError(t, builder.AddConsumerFunc(func(_ context.Context, msg *service.Message) error {
		body, err := msg.AsBytes()
		lines.WriteString(string(body) + "\n")
		return err
	}))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(t.Context()))
	return lines.String()
}

func TestMessagesAreThoseOfBenthos(t *testing.T) {
	t.Parallel()
	const table = "a,b\n1,\"x\ny\"\n\n2,z\n3,w\n"
	for _, c := range []struct{ input, fields, content string }{
		{"file", "", "one\r\n\ntwo\nlast"},
		{"file", "scanner: {lines: {omit_empty: true}}", "one\n\ntwo\n"},
		{"file", "scanner: {lines: {custom_delimiter: '||'}}", "one||||two\n||last"},
		{"file", "scanner: {csv: {}}", table},
		{"file", "scanner: {json_documents: {}}", `{"b":1.5,"a":[null]} 7 "x"`},
		{"file", "scanner: {json_array: {}}", `[{"b":1,"a":2}, 3]`},
		{"file", "scanner: {chunker: {size: 3}}", "abcdefgh"},
		{"file", "scanner: {re_match: {pattern: '#'}}", "#a#b"},
		{"file", "scanner: {to_the_end: {}}", "one\ntwo"},
		{"file", "scanner: {tar: {}}", tarred(t, "inner", "text")},
		{"file", "scanner: {skip_bom: {into: {lines: {}}}}", "\ufeffone\ntwo"},
		{"file", "scanner: {decompress: {algorithm: gzip, into: {lines: {}}}}", gzipped(t, "one\ntwo\n")},
		{"file", "scanner: {switch: [{re_match_name: 'data$', scanner: {csv: {}}}, {scanner: {lines: {}}}]}", table},
		{"file", "codec: lines/multipart, max_buffer: 100", "a\nb\n\nc\n"},
		{"file", "codec: gzip/csv, auto_replay_nacks: false", gzipped(t, table)},
		{"csv", "", table + "short\nlong,er,row\n"},
		{"csv", "parse_header_row: false", table},
		{"csv", "delimiter: ';', lazy_quotes: true", "a;b\n1;5\" nail\n"},
		{"csv", "batch_count: 2", table},
	} {
		t.Run(c.input+" "+c.fields, func(t *testing.T) {
			t.Parallel()
			pipeline := fmt.Sprintf(`
input:
  %s: {paths: [%q], %s}
  processors:
    - mapping: 'root = [content().string(), @, batch_size()]'`, c.input, rig.WriteFile(t, "data", c.content), c.fields)
			want := fromBenthos(t, pipeline)
			require.Contains(t, want, "mod_time_unix")
			require.Equal(t, want, rig.RunPipeline(t, pipeline+toStdout).Succeeded().Stdout)
		})
	}
}

func TestLongLinesAndLongIntegersArrive(t *testing.T) {
	t.Parallel()
	text := `{"n":9007199254740993}` + "\n\"" + strings.Repeat("x", 3<<20) + "\"\n3\n"
	file := rig.WriteFile(t, "long", text)
	for _, input := range []string{
		"stdin: {}",
		fmt.Sprintf("file: {paths: [%q]}", file),
		fmt.Sprintf("file: {paths: [%q], scanner: {lines: {}}}", file),
		fmt.Sprintf("file: {paths: [%q], scanner: {json_documents: {}}}", file),
	} {
		command := rig.Pipeline(t, "input: {"+input+"}"+toStdout)
		command.Stdin = strings.NewReader(text)
		require.True(t, command.Run(t).Succeeded().Stdout == text, input)
	}
}

func TestWhatCannotBeReadFailsTheRun(t *testing.T) {
	t.Parallel()
	packed := gzipped(t, "first\nsecond, with no end")
	long := "first\n" + strings.Repeat("x", 100) + "\nlast\n"
	for _, c := range []struct{ input, fields, content, delivered, cause string }{
		{"file", "scanner: {lines: {max_buffer_size: 50}}", long, "first\n", "message 2: it is too long"},
		{"file", "codec: lines, max_buffer: 50", long, "first\n", "max_buffer"},
		{"stdin", "scanner: {lines: {max_buffer_size: 50}}", long, "first\n", "stdin, message 2"},
		{"file", "scanner: {decompress: {algorithm: gzip, into: {lines: {}}}}", packed[:len(packed)-6], "first\n", "cut short"},
		{"file", "scanner: {decompress: {algorithm: gzip, into: {lines: {}}}}", "not packed at all", "", "invalid header"},
		{"file", "scanner: {json_array: {}}", "[1,2 ", "1\n2\n", "cut short"},
		{"stdin", "scanner: {json_documents: {}}", "1 {x", "1\n", "invalid character"},
		{"file", "scanner: {csv: {}}", "a\n1\n2,3\n4\n", `{"a":"1"}` + "\n", "line 3"},
		{"csv", "batch_count: 5", "a,b\n1,2\n3,\"open\n4,5\n", `{"a":"1","b":"2"}` + "\n", "line 3"},
	} {
		t.Run(c.input+" "+c.cause, func(t *testing.T) {
			t.Parallel()
			file, fields := rig.WriteFile(t, "data", c.content), c.fields
			if c.input != "stdin" {
				fields += fmt.Sprintf(", paths: [%q], delete_on_finish: true", file)
			}
			command := rig.Pipeline(t, fmt.Sprintf("input: {%s: {%s}}", c.input, fields)+toStdout)
			command.Stdin = strings.NewReader(c.content)
			require.Equal(t, c.delivered, command.Run(t).Failed(c.cause).Stdout)
			require.FileExists(t, file)
		})
	}
}

func TestPaths(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, content := range map[string]string{"b.txt": "b\n", "a.txt": "a\n", "deep/er/c.txt": "c\n", "empty.txt": ""} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	run := func(input string) rig.Result {
		command := rig.Pipeline(t, "input: {"+input+"}"+toStdout)
		command.Dir = dir
		return command.Run(t)
	}

	require.Equal(t, "b\na\nc\n", run("file: {paths: [b.txt, '*', './**/*.txt']}").Succeeded().Stdout)
	require.Empty(t, run("csv: {paths: [empty.txt, a.txt]}").Succeeded().Stdout)
	for _, input := range []string{"file", "csv"} {
		require.Empty(t, run(input+": {paths: [a.txt, gone.txt]}").Failed("gone.txt", "no such file").Stdout)
		run(input + ": {paths: [a.txt, '*.json']}").Failed("no file matches *.json")
	}
	run("sequence: {inputs: [{file: {paths: [a.txt]}}, {file: {paths: [gone.txt]}}]}").Failed("gone.txt")

	require.Equal(t, "a\nb\n", run("file: {paths: ['*.txt'], delete_on_finish: true}").Succeeded().Stdout)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 1)
}

func TestReadUntilMayEndAnInputEarly(t *testing.T) {
	t.Parallel()
	file := rig.WriteFile(t, "data", "a\nstop\n"+strings.Repeat("b\n", 1000))
	result := rig.RunPipeline(t, fmt.Sprintf(`input: {read_until: {check: 'content() == "stop"', input: {file: {paths: [%q]}}}}`, file)+toStdout)
	require.Equal(t, "a\nstop\n", result.Succeeded().Stdout)
}

func TestALastBatchThatStaysPartialDoesNotHang(t *testing.T) {
	t.Parallel()
	const lines = "{}\n{}\n{}\n"
	input := "{document_file: {paths: ['" + rig.WriteFile(t, "in.jsonl", lines) + "']}}"
	for _, pipeline := range []string{
		"input: {broker: {inputs: [" + input + "], batching: {count: 100}}}",
		"input: {batched: {child: {generate: {count: 3, interval: '', mapping: 'root = {}'}}, policy: {count: 2}}}",
		"input: {batched: {child: " + input + ", policy: {byte_size: 1000}}}",
		"input: " + input + "\noutput: {broker: {outputs: [{stdout: {}}], batching: {count: 100, period: ''}}}",
	} {
		require.Equal(t, lines, rig.RunPipeline(t, pipeline).Succeeded().Stdout)
	}
}
