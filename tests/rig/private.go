package rig

import (
	"testing"

	"github.com/esferry/esferry/tests/tools"
)

// StartOpenSearch starts an empty node that belongs to the test alone, and
// installs it first if need be. That takes a quarter of a minute, so it is for
// what the shared server cannot do: another version, a restart, a cluster setting.
//
//	server, node := rig.StartOpenSearch(t, tools.OpenSearch{Version: tools.OpenSearch2})
//	node.Stop()
//	require.NoError(t, node.Start(t.Context()))
func StartOpenSearch(t testing.TB, options tools.OpenSearch) (*Server, *tools.Daemon) {
	t.Helper()
	node, err := options.Start(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, node.Close()) })
	server := ServerAt(t, node.URL)
	server.cleanup.Do(func() {}) // The data goes with the node, which may be down by then.
	return server, node
}

// StartRedis starts an empty Redis that belongs to the test alone, and installs
// it first if need be. The args go to redis-server.
func StartRedis(t testing.TB, args ...string) *tools.Daemon {
	t.Helper()
	redis, err := tools.StartRedis(t.Context(), args...)
	check(t, err)
	t.Cleanup(func() { check(t, redis.Close()) })
	return redis
}
