// Package follow_test drives the elasticsearch input's checkpoint and follow.
package follow_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

// fixture is a source index behind a fault proxy, and a place for a checkpoint.
type fixture struct {
	*rig.Server
	t          *testing.T
	source     string
	proxy      *rig.Proxy
	checkpoint string
}

// newFixture takes further index settings, such as `"translog.durability":"async"`.
// The index refreshes only when it is told to.
func newFixture(t *testing.T, shards, documents int, settings ...string) *fixture {
	t.Parallel()
	server := rig.NewServer(t)
	settings = append(settings, fmt.Sprintf(`"number_of_shards":%d,"number_of_replicas":0,"refresh_interval":"-1"`, shards))
	f := &fixture{
		Server: server, t: t, source: server.CreateIndex("source", `{"settings":{`+strings.Join(settings, ",")+`}}`),
		proxy: rig.NewProxy(t, server.URL), checkpoint: filepath.Join(t.TempDir(), "checkpoint"),
	}
	if documents > 0 {
		server.Load(f.source, rig.Numbered(documents)...)
	}
	return f
}

const (
	toStdout  = "{stdout: {}}"
	following = "follow: true, follow_interval: 50ms"
)

func (f *fixture) toIndex(index string, fields ...string) string {
	return fmt.Sprintf("{elasticsearch: {urls: [%q], index: %q, %s}}", f.URL, index, strings.Join(fields, ", "))
}

// pipeline reads index with the checkpoint, and with further fields such as `rate: 5`.
func (f *fixture) pipeline(index, output string, fields ...string) rig.Command {
	return rig.Pipeline(f.t, fmt.Sprintf(
		"input: {elasticsearch: {urls: [%q], index: %q, checkpoint: {file: %q}, backoff: {initial_interval: 2ms, max_interval: 20ms}, %s}}\noutput: %s",
		f.proxy.URL, index, f.checkpoint, strings.Join(fields, ", "), output))
}

func (f *fixture) run(fields ...string) rig.Result {
	return f.pipeline(f.source, toStdout, fields...).Run(f.t)
}

// read is the documents that a run which succeeds brings.
func (f *fixture) read(fields ...string) []string {
	f.t.Helper()
	return strings.Fields(f.run(fields...).Succeeded().Stdout)
}

// put writes one document, and does not refresh.
func (f *fixture) put(index, id, source string) { f.Must("PUT", "/"+index+"/_doc/"+id, source) }

// confirmed is how many writes of the source the checkpoint has passed.
func (f *fixture) confirmed() (writes int64) {
	data, _ := os.ReadFile(f.checkpoint) // none yet is none passed
	for _, seqNo := range gjson.GetBytes(data, "position."+f.source+".seq_nos").Array() {
		writes += seqNo.Int() + 1
	}
	return writes
}

func (f *fixture) awaitEqual(process *rig.Process, want map[string]string, target string) {
	f.t.Helper()
	process.WaitUntil("the target to equal the source", func() bool {
		return f.Count(target) == len(want) && maps.Equal(want, f.Sources(target))
	})
}

func awaitOutput(process *rig.Process, text string) {
	process.WaitUntil(text, func() bool { return strings.Contains(process.Stdout(), text) })
}

func sources(docs []rig.Doc) []string { return strings.Fields(rig.Lines(docs)) }
