package read_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/rig/esfront"
)

func TestEveryElasticsearchIsReadInItsOwnDialect(t *testing.T) {
	for _, version := range esfront.All {
		t.Run(string(version), func(t *testing.T) {
			f := newFixture(t, 3, 60)
			front := esfront.New(t, f.Server, version)
			f.proxy = front.Proxy

			f.requireAll(f.read("batch_size: 7"))
			require.Equal(t, version != esfront.OSS7, len(front.Requests(rig.IsOpenPIT)) > 0)
			f.requireAll(f.read("batch_size: 7", "pagination: scroll"))
			f.requireAll(f.read("batch_size: 7", "query: {range: {n: {gte: 0}}}", "fields: [id, n]", "include_version: true"))
			require.Equal(t, sources(f.docs), lines(f.read("batch_size: 7", "sort: [{n: asc}]").Succeeded()))

			if tracked := f.read("batch_size: 7", "checkpoint: {file: checkpoint}"); version == esfront.Serverless {
				require.Empty(t, tracked.Failed("cannot be read with a checkpoint").Stdout)
			} else {
				f.requireAll(tracked)
			}
			if version == esfront.OSS7 {
				f.read("pagination: search_after").Failed("set pagination to auto or scroll")
			}
			for _, search := range front.Requests(rig.IsSearch) {
				require.Equal(t, version == esfront.V9 || version == esfront.Serverless, search.Get("_source.exclude_vectors").Raw == "false")
			}
			require.Empty(t, front.Refused())
			require.Zero(t, front.OpenPITs())
		})
	}
}

func TestAUserWhoMayOnlySearchElasticsearch(t *testing.T) {
	f := newFixture(t, 3, 60)
	front := esfront.New(t, f.Server, esfront.V8)
	f.proxy = front.Proxy
	front.Use(onlySearch)
	f.requireAll(f.read("batch_size: 7"))
	front.Use(esfront.ForbidInfo, onlySearch)
	f.requireAll(f.read("batch_size: 7", "flavor: elasticsearch"))
	require.Empty(t, front.Refused())
}

// OpenSearch 2 has no _shard_doc, so a sorted read needs another way.
func TestASortedReadOfOpenSearch2(t *testing.T) {
	f := newFixture(t, 3, 60, rig.When(rig.IsInfo, rig.Rewrite(func(r *rig.Reply) { r.Set("version.number", `"2.19.1"`) })))
	if !f.IsOpenSearch() {
		t.Skip("the server is not OpenSearch")
	}
	for _, pagination := range []string{"auto", "search_after"} {
		require.Equal(t, sources(f.docs), lines(f.read("batch_size: 7", "sort: [{n: asc}]", "pagination: "+pagination).Succeeded()))
	}
	require.Empty(t, f.proxy.Requests(func(r *rig.Request) bool { return strings.Contains(string(r.Body), "_shard_doc") }))
}
