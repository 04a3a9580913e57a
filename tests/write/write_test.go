// Package write_test drives the elasticsearch output.
package write_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

// fixture is an index behind a fault proxy.
type fixture struct {
	*rig.Server
	t     *testing.T
	index string
	proxy *rig.Proxy
	// deadLetters is where the pipelines of withFallback keep what was rejected.
	deadLetters string
}

func newFixture(t *testing.T, rules ...rig.Rule) *fixture {
	t.Parallel()
	server := rig.NewServer(t)
	mapping := `{"settings":{"number_of_shards":1,"number_of_replicas":0},"mappings":{"properties":{"tag":{"type":"keyword"}}}}`
	return &fixture{
		Server: server, t: t, index: server.CreateIndex("docs", mapping),
		proxy: rig.NewProxy(t, server.URL, rules...), deadLetters: filepath.Join(t.TempDir(), "dead.jsonl"),
	}
}

// output is the output in flow style, with further fields such as `api: single`.
func (f *fixture) output(fields ...string) string {
	all := strings.Join(fields, ", ")
	if !strings.Contains(all, "backoff") {
		fields = append(fields, "backoff: {initial_interval: 2ms, max_interval: 20ms}")
	}
	if !strings.Contains(all, "index:") {
		fields = append(fields, "index: "+f.index)
	}
	return fmt.Sprintf("{elasticsearch: {urls: [%q], %s}}", f.proxy.URL, strings.Join(fields, ", "))
}

func (f *fixture) withFallback(fields ...string) string {
	return fmt.Sprintf("{fallback: [%s, {document_file: {path: %q, format: rejects, mode: append}}]}", f.output(fields...), f.deadLetters)
}

// pipeline reads lines with our own input.
func (f *fixture) pipeline(lines, output string) rig.Command {
	path := rig.WriteFile(f.t, "in.jsonl", lines)
	return rig.Pipeline(f.t, fmt.Sprintf("input: {document_file: {paths: [%q]}}\noutput: %s", path, output))
}

func (f *fixture) run(lines, output string) rig.Result { return f.pipeline(lines, output).Run(f.t) }

// generate makes count messages, one a batch, with a stock input.
func (f *fixture) generate(count int, mapping, output string) rig.Command {
	return rig.Pipeline(f.t, fmt.Sprintf("input: {generate: {count: %d, interval: '', mapping: %q}}\noutput: %s", count, mapping, output))
}

// rejected returns a field of each dead letter.
func (f *fixture) rejected(field string) []string {
	return column(rig.ReadFile(f.t, f.deadLetters), field)
}

func column(lines, field string) []string {
	var values []string
	for line := range strings.Lines(lines) {
		values = append(values, gjson.Get(line, field).String())
	}
	return values
}

func (f *fixture) requireStored(want map[string]string) {
	f.t.Helper()
	require.Equal(f.t, want, f.Sources(f.index))
}

func (f *fixture) sentIDs() []string {
	var ids []string
	for _, item := range f.proxy.Items() {
		ids = append(ids, item.ID)
	}
	return ids
}

const idField = "id: '${! this.id }'"

// eachAPI runs a test on the bulk API and on single calls.
func eachAPI(t *testing.T, test func(f *fixture, api string)) {
	t.Parallel()
	for _, api := range []string{"bulk", "single"} {
		t.Run(api, func(t *testing.T) { test(newFixture(t), "api: "+api) })
	}
}

func isWrite(r *rig.Request) bool {
	return r.Method != "GET" && !rig.Endpoint("_mget")(r) && !rig.Endpoint("_refresh")(r) && !rig.IsSearch(r)
}

// bulkLines builds a bulk file from pairs such as `index a`, `{"n":1}`. Keys of the action line may follow the id.
func bulkLines(lines ...string) string {
	var file strings.Builder
	for _, line := range lines {
		if !strings.HasPrefix(line, "{") {
			words := append(strings.SplitN(line, " ", 3), "")
			line = fmt.Sprintf(`{%q:{"_id":%q%s}}`, words[0], words[1], words[2])
		}
		file.WriteString(line + "\n")
	}
	return file.String()
}
