package redis_test

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

// startCluster starts two primaries, each with half of the slots.
func startCluster(t *testing.T) (low, high server) {
	start := func(first, last int) (node server, busPort string) {
		bus, err := tools.Listen()
		require.NoError(t, err)
		require.NoError(t, bus.Close())
		busPort = portOf(bus.Addr().String())
		node = startServer(t, "--cluster-enabled", "yes", "--cluster-port", busPort)
		node.do("cluster", "addslotsrange", first, last)
		node.do("cluster", "set-config-epoch", first+1)
		return node, busPort
	}
	low, _ = start(0, 8191)
	high, busPort := start(8192, 16383)
	low.do("cluster", "meet", "127.0.0.1", portOf(high.Address), busPort)
	rig.Eventually(t, "the cluster", func() bool {
		return strings.Count(low.do("cluster", "info")+high.do("cluster", "info"), "cluster_state:ok") == 2
	})
	return low, high
}

func TestCluster(t *testing.T) {
	t.Parallel()
	low, high := startCluster(t)
	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{low.Address}})
	defer cluster.Close()
	lines := numbered(600, 20)
	check := func(result rig.Result) {
		t.Helper()
		require.Empty(t, rejections(result))
		requireLists(t, cluster, lines, 20)
		require.NotEqual(t, "0", low.do("dbsize"))
		low.do("flushall")
		high.do("flushall")
	}

	for _, fields := range []string{"", "cluster: true, ttl: 1h"} {
		check(writing(t, low.URL, byK+", command: rpush, "+fields, lines...).Run(t))
		require.NotContains(t, low.do("info", "errorstats")+high.do("info", "errorstats"), "MOVED", "keys go straight to their nodes")
	}

	// Key 1 is on the high node. While its slot moves, that one answers ASK.
	slot, lowID, highID := low.do("cluster", "keyslot", 1), low.do("cluster", "myid"), high.do("cluster", "myid")
	low.do("cluster", "setslot", slot, "importing", highID)
	high.do("cluster", "setslot", slot, "migrating", lowID)
	check(writing(t, low.URL, byK+", command: rpush, ttl: 1h, batching: {count: 30}", lines...).Run(t).Succeeded("ASK"))

	// The move ends during a run, which so meets MOVED.
	process, sendTheRest := feeding(t, high, "batching: {count: 30, period: 5ms}", lines)
	low.do("cluster", "setslot", slot, "node", lowID)
	high.do("cluster", "setslot", slot, "node", lowID)
	sendTheRest()
	check(process.Wait().Succeeded("MOVED"))
}
