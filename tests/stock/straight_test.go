package stock_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

const oddDocuments = `{"z":1.10, "n":99926275868403174266,"tag":"A\u00e9<\b","user":{"id":7,"ip":"x"},"at":"2026-01-31T10:00:00Z"}
{"tag":"drop","user":null}
{"tag":7,"tag":"twice"}
{"tag":"` + "\xff" + `"}
[1, 2]
not JSON
`

func TestMappingsGiveWhatBenthosGives(t *testing.T) {
	t.Parallel()
	path := rig.WriteFile(t, "odd", oddDocuments)
	for _, processors := range [][]string{
		{"mapping", "root = this\nroot.tag = this.tag.lowercase()"},
		{"mapping", `root = if this.tag == "drop" { deleted() }`},
		{"bloblang", `root = {"who": this.user.id, "half": this.z / 2}`},
		{"mapping", `root = this.tag`},
		{"mapping", `root = [this.tag, content().string()]`},
		{"mapping", `meta tag = this.tag`, "mapping", `root = [@tag, content().string(), error()]`},
		{"mutation", `root.user.ip = deleted()`},
		{"mutation", "root.seen = true\nroot.fails = this.tag.number()"},
		{"mutation", `root.raw = this.tag.bytes()`, "mutation", `root.at = this.at.ts_parse("2006-01-02T15:04:05Z")`, "mapping", `root = this.map_each(f -> f.value.type())`},
		{"mutation", `root.raw = this.tag.bytes()`},
		{"mapping", `root = this.tag.lowercase()`, "catch", `root = [content().string(), error()]`},
		{"mapping", `root = batch_size()`},
		{"mapping", `root = throw("no")`, "mapping", `root = error_source_path()`},
	} {
		var list []map[string]json.RawMessage
		for i := 0; i < len(processors); i += 2 {
			fields, _ := json.Marshal(processors[i+1])
			if processors[i] == "catch" {
				fields = fmt.Appendf(nil, `[{"mapping":%s}]`, fields)
			}
			list = append(list, map[string]json.RawMessage{processors[i]: fields})
		}
		text, _ := json.Marshal(list)
		pipeline := fmt.Sprintf("input: {file: {paths: [%q]}}\npipeline: {threads: 1, processors: %s}", path, text)
		require.Equal(t, fromBenthos(t, pipeline), rig.RunPipeline(t, pipeline+toStdout).Succeeded().Stdout, processors)
	}
}

func TestALargeBatchIsMappedInOrder(t *testing.T) {
	t.Parallel()
	var lines, want strings.Builder
	for n := 1; n <= 1001; n++ {
		fmt.Fprintf(&lines, `{"line":%d}`+"\n", n)
		fmt.Fprintf(&want, `{"count":%d,"line":%[1]d}`+"\n", n)
	}
	pipeline := fmt.Sprintf("input: {file: {paths: [%q]}}\npipeline: {processors: [mutation: root.count = counter()]}", rig.WriteFile(t, "in", lines.String()))
	require.Equal(t, want.String(), rig.RunPipeline(t, pipeline+toStdout).Succeeded().Stdout)
}

func TestLinesTravelInBatchesWhereNothingCanTell(t *testing.T) {
	t.Parallel()
	const lines = 5000
	path := rig.WriteFile(t, "lines", strings.Repeat("{}\n", lines))
	batches := func(mapping string) int {
		pipeline := fmt.Sprintf("input: {file: {paths: [%q]}}\npipeline: {processors: [{mapping: '%s'}]}\nlogger: {level: trace}", path, mapping)
		result := rig.RunPipeline(t, pipeline+toStdout).Succeeded()
		require.Equal(t, lines, strings.Count(result.Stdout, "\n"))
		return strings.Count(result.Stderr, "Attempting to write")
	}
	require.Less(t, batches("root = this"), 10)
	require.Equal(t, lines, batches("root = batch_index()"))
}

func TestALineDoesNotWaitForTheNextInAPipe(t *testing.T) {
	t.Parallel()
	reader, writer := io.Pipe()
	command := rig.Pipeline(t, "input: {stdin: {}}"+toStdout)
	command.Stdin = reader
	process := command.Start(t)
	for _, line := range []string{"one\n", "two\n"} {
		_, err := io.WriteString(writer, line)
		require.NoError(t, err)
		process.WaitUntil("the line is out", func() bool { return strings.HasSuffix(process.Stdout(), line) })
	}
	require.NoError(t, writer.Close())
	process.Wait().Succeeded()
}

func TestABatchGoesToEachMessagesOwnFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := rig.WriteFile(t, "in", `{"to":"a"}`+"\n"+`{"to":"a","n":2}`+"\nbad\n"+`{"to":"b"}`+"\n"+`{"to":"a","n":3}`+"\n")
	result := rig.RunPipeline(t, fmt.Sprintf(`
input: {file: {paths: [%q]}}
output: {fallback: [{file: {path: '%s/${! this.to }'}}, {stdout: {}}]}`, path, dir)).Succeeded()
	require.Equal(t, "bad\n", result.Stdout)
	require.Equal(t, `{"to":"a"}`+"\n"+`{"to":"a","n":2}`+"\n"+`{"to":"a","n":3}`+"\n", rig.ReadFile(t, dir+"/a"))
	require.Equal(t, `{"to":"b"}`+"\n", rig.ReadFile(t, dir+"/b"))
}
