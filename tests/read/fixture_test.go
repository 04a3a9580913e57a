// Package read_test drives the elasticsearch input's reads of a snapshot.
package read_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

var paginations = []string{"search_after", "scroll"}

// fixture is an index of numbered documents behind a fault proxy.
type fixture struct {
	*rig.Server
	t     *testing.T
	index string
	docs  []rig.Doc
	proxy *rig.Proxy
}

func newFixture(t *testing.T, shards, documents int, rules ...rig.Rule) *fixture {
	t.Parallel()
	server := rig.NewServer(t)
	f := &fixture{Server: server, t: t, index: server.CreateIndex("docs", rig.Shards(shards)), docs: rig.Numbered(documents)}
	if documents > 0 {
		server.Load(f.index, f.docs...)
	}
	f.proxy = rig.NewProxy(t, server.URL, rules...)
	return f
}

// input is the input in flow style, with further fields such as `limit: 5`.
func input(address, index string, fields ...string) string {
	if !strings.Contains(strings.Join(fields, ","), "backoff") {
		fields = append(fields[:len(fields):len(fields)], "backoff: {initial_interval: 2ms, max_interval: 20ms}")
	}
	return fmt.Sprintf("input: {elasticsearch: {urls: [%q], index: %q, %s}}\n", address, index, strings.Join(fields, ", "))
}

const toStdout = "output: {stdout: {}}\n"

func (f *fixture) command(index string, fields ...string) rig.Command {
	return rig.Pipeline(f.t, input(f.proxy.URL, index, fields...)+toStdout)
}

func (f *fixture) read(fields ...string) rig.Result { return f.command(f.index, fields...).Run(f.t) }

// metadata reads with the metadata in place of each body.
func (f *fixture) metadata(index string, fields ...string) []string {
	const mapping = "pipeline: {processors: [{mapping: 'root = metadata()'}]}\n"
	return lines(rig.RunPipeline(f.t, input(f.proxy.URL, index, fields...)+mapping+toStdout).Succeeded())
}

// requireAll checks that a run succeeded, wrote each document once, and left no context open.
func (f *fixture) requireAll(result rig.Result) {
	f.t.Helper()
	require.ElementsMatch(f.t, sources(f.docs), lines(result.Succeeded()))
	require.Zero(f.t, f.OpenContexts(f.index))
}

func lines(result rig.Result) []string {
	return strings.FieldsFunc(result.Stdout, func(r rune) bool { return r == '\n' })
}

func sources(docs []rig.Doc) []string {
	texts := make([]string, len(docs))
	for i, doc := range docs {
		texts[i] = doc.Source
	}
	return texts
}

// column is the value at path in each of the JSON texts.
func column(texts []string, path string) []string {
	values := make([]string, len(texts))
	for i, text := range texts {
		values[i] = gjson.Get(text, path).String()
	}
	return values
}

// isLaterPage matches a request for any page but a cursor's first.
func isLaterPage(r *rig.Request) bool { return rig.IsScroll(r) || r.Get("search_after").Exists() }

func forbid(match rig.Match) rig.Rule { return rig.When(match, rig.Status(403)) }

// onlySearch is a user who may search and scroll, and ask what the server is.
var onlySearch = forbid(func(r *rig.Request) bool {
	return !rig.IsInfo(r) && !strings.HasSuffix(r.Path, "/_search") && !strings.HasSuffix(r.Path, "/_search/scroll")
})
