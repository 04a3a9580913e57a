package read_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/rig/esfront"
)

func TestServerlessIsReadWithoutTheCallsThatItLacks(t *testing.T) {
	f := newFixture(t, 3, 60, esfront.Serverless)
	f.NeedsElasticsearch("Elastic's Serverless")

	f.requireAll(f.read("batch_size: 7"))
	require.NotEmpty(t, f.proxy.Requests(rig.IsOpenPIT))
	f.requireAll(f.read("batch_size: 7", "pagination: scroll"))
	f.requireAll(f.read("batch_size: 7", "query: {range: {n: {gte: 0}}}", "fields: [id, n]", "include_version: true"))
	require.Equal(t, sources(f.docs), lines(f.read("batch_size: 7", "sort: [{n: asc}]").Succeeded()))
	require.Empty(t, f.read("checkpoint: {file: checkpoint}").Failed("cannot be read with a checkpoint").Stdout)
	for _, page := range f.proxy.Requests(rig.IsPage) {
		require.True(t, rig.IsScroll(page) || page.Get("_source.exclude_vectors").Raw == "false", "%s", page.Body)
	}
	require.Empty(t, f.proxy.Requests(esfront.NotInServerless))
}

func TestAUserWhoMayOnlySearchNeedsNoOtherCall(t *testing.T) {
	f := newFixture(t, 3, 60, onlySearch)
	f.requireAll(f.read("batch_size: 7"))
	f.proxy.Use(rig.ForbidInfo, onlySearch)
	f.requireAll(f.read("batch_size: 7", "flavor: "+f.Flavor()))
}
