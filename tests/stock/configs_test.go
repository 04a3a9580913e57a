package stock_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestATemplateSeesItsBatch(t *testing.T) {
	t.Parallel()
	template := rig.WriteFile(t, "place.yaml", `{name: place, type: processor, mapping: 'root.mapping = "root = [batch_index(), json(\"n\").from_all()]"'}`)
	config := rig.WriteFile(t, "pipeline.yaml", fmt.Sprintf("input: {document_file: {paths: [%q]}}\npipeline: {processors: [{place: {}}]}",
		rig.WriteFile(t, "in.jsonl", rig.Lines(rig.Numbered(3))))+toStdout)
	for _, args := range [][]string{{"run", "-t", template, config}, {"-t", template, "run", config}} {
		require.Equal(t, "[0,[0,1,2]]\n[1,[0,1,2]]\n[2,[0,1,2]]\n", rig.Run(t, args...).Succeeded().Stdout)
	}
}

func TestStreamsShareNoColumns(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index, dir := server.CreateIndex("source", ""), t.TempDir()
	server.Load(index, rig.Numbered(1)...)
	own, other := filepath.Join(dir, "own.csv"), filepath.Join(dir, "other.csv")
	holds := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Size() > 0
	}
	typed, keyboard, err := os.Pipe()
	require.NoError(t, err)
	defer typed.Close()
	defer keyboard.Close()
	process := rig.Command{Stdin: typed, Args: []string{
		"streams",
		rig.WriteFile(t, "a.yaml", fmt.Sprintf("input: {elasticsearch: {urls: [%q], index: %q}}\noutput: {document_file: {path: %q}}", server.URL, index, own)),
		rig.WriteFile(t, "b.yaml", fmt.Sprintf("input: {stdin: {}}\noutput: {document_file: {path: %q}}", other)),
	}}.Start(t)
	process.WaitUntil("the index is written", func() bool { return holds(own) })
	_, err = keyboard.WriteString(`{"x":1}` + "\n")
	require.NoError(t, err)
	process.WaitUntil("the line is written", func() bool { return holds(other) })
	require.Equal(t, "x\n1\n", rig.ReadFile(t, other))
	require.Equal(t, "id,n\n\"0\",0\n", rig.ReadFile(t, own))
}

func TestAResourceIsJudgedByItsOwnTiers(t *testing.T) {
	t.Parallel()
	const refusing = `{document_file: {path: "-", mode: append}}` // text is no document
	run := func(used, unused string) rig.Result {
		return rig.RunPipeline(t, fmt.Sprintf(`
input: {generate: {count: 1, interval: "", mapping: 'root = "text"'}}
output: {resource: used}
output_resources: [{label: unused, fallback: [%s]}, {label: used, fallback: [%s]}]`, unused, used))
	}
	two := refusing + ", " + refusing
	three := two + ", {stdout: {}}"
	require.Equal(t, "text\n", run(three, two).Succeeded().Stdout)
	run(two, three).Failed("rejected")
}

func TestAnEndlessInputKeepsItsBatchPolicy(t *testing.T) {
	t.Parallel()
	process := rig.Pipeline(t, `
input:
  broker:
    inputs:
      - generate: {interval: 500ms, mapping: root = 1}
        processors: [{log: {level: DEBUG, message: made, fields: {file: none}}}]
    batching: {count: 5, processors: [{archive: {format: json_array}}, {mapping: root = this.length()}]}`+toStdout).Start(t)
	process.WaitUntil("a batch is out", func() bool { return strings.Contains(process.Stdout(), "\n") })
	require.Equal(t, "5", strings.Fields(process.Stdout())[0])
}
