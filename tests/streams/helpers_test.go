package streams_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/esferry/esferry/tests/rig"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func rfc3339(at time.Time) string { return `"` + at.Format(time.RFC3339) + `"` }

// stamped returns the events with the ids from to to-1, a second apart.
func stamped(from, to int, format func(time.Time) string) (lines string) {
	for n := from; n < to; n++ {
		lines += fmt.Sprintf(`{"event_id":"%d","@timestamp":%s}`+"\n", n, format(epoch.Add(time.Duration(n)*time.Second)))
	}
	return lines
}

func events(from, to int) string { return stamped(from, to, rfc3339) }

// load is the run that writes lines, with further fields of the output in YAML's flow style.
func load(t *testing.T, url, index, lines, fields string) rig.Command {
	t.Helper()
	return rig.Pipeline(t, fmt.Sprintf(`
input: {document_file: {paths: [%q]}}
output: {elasticsearch: {urls: [%q], index: %q, backoff: {initial_interval: 5ms}, %s}}
`, rig.WriteFile(t, "events.jsonl", lines), url, index, fields))
}

const byID = `id: '${! this.event_id }'`

// newStream creates a stream that is never refreshed by itself.
func newStream(server *rig.Server, mappings string) string {
	name := server.Name("stream")
	server.Must("PUT", "/_index_template/"+name, fmt.Sprintf(
		`{"index_patterns":["%s*"],"priority":900,"data_stream":{},"template":{"settings":{"number_of_replicas":0,"refresh_interval":-1},"mappings":{%s}}}`, name, mappings))
	server.Must("PUT", "/_data_stream/"+name, "")
	return name
}

func rollOver(server *rig.Server, stream string) { server.Must("POST", "/"+stream+"/_rollover", "") }

func isPut(r *rig.Request) bool { return r.Method == "PUT" }

func isLookUp(r *rig.Request) bool {
	return strings.HasSuffix(r.Path, "/_mget") || strings.Contains(string(r.Body), `"ids"`)
}

func paths(requests []*rig.Request) (paths []string) {
	for _, r := range requests {
		paths = append(paths, r.Path)
	}
	return paths
}

// onlyWrites is the rule for a user who may do nothing else.
func onlyWrites(r *rig.Request) *rig.Reply {
	if rig.IsBulk(r) || rig.IsInfo(r) {
		return nil
	}
	return rig.Status(403)(r)
}
