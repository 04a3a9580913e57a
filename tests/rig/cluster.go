package rig

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/esferry/esferry/tests/tools"
)

// Cluster is a cluster that belongs to one test. Its Server speaks to a node that is running.
type Cluster struct {
	*Server
	Nodes []*tools.Daemon

	t testing.TB
}

// StartCluster starts an empty cluster, and installs it first if need be. Each
// node takes a quarter of a minute, so it is for what a shared server cannot
// do: replicas, a crash, a cluster setting.
//
//	cluster := rig.StartCluster(t, tools.Search{Kind: tools.Elasticsearch9, Nodes: 3})
//	cluster.Holder(index, 0, true).Kill()
//	cluster.Heal()
func StartCluster(t testing.TB, options tools.Search) *Cluster {
	t.Helper()
	started, err := options.Start(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, started.Close()) })
	first := ServerAt(t, started.URL)
	if first.IsOpenSearch() {
		first.freshest = "&preference=_primary" // Under segment replication, replicas lag a refresh.
	}
	c := (&Cluster{Server: first, Nodes: started.Nodes}).For(t)
	c.AwaitNodes()
	return c
}

// For returns a handle on the cluster for a subtest, with names of its own.
func (c *Cluster) For(t testing.TB) *Cluster {
	server := ServerAt(t, c.Nodes[0].URL)
	server.nodes, server.freshest = c.Nodes, c.freshest
	server.cleanup.Do(func() {}) // The data goes with the nodes, which may be down by then.
	return &Cluster{Server: server, Nodes: c.Nodes, t: t}
}

// URLs are the addresses of all nodes, with commas between.
func (c *Cluster) URLs() string {
	var urls []string
	for _, node := range c.Nodes {
		urls = append(urls, node.URL)
	}
	return strings.Join(urls, ",")
}

// Balancer starts a proxy that sends each request to the next node that is running.
func (c *Cluster) Balancer() *Proxy {
	var turn atomic.Int64
	return NewProxyWith(c.t, c.URL, ProxyOptions{Choose: func() (url string) {
		for range c.Nodes {
			if node := c.Nodes[int(turn.Add(1))%len(c.Nodes)]; node.Running() {
				return node.URL
			}
		}
		return c.URL
	}})
}

// Holder returns the node with a shard's primary, or with its first replica, once that has started.
func (c *Cluster) Holder(index string, shard int, primary bool) *tools.Daemon {
	c.t.Helper()
	role := map[bool]string{true: "p", false: "r"}[primary]
	query := fmt.Sprintf(`#(shard=="%d")#|#(prirep==%q)#|#(state=="STARTED").node`, shard, role)
	var name string
	Eventually(c.t, "the shard to start", func() bool {
		name = c.Do("GET", "/_cat/shards/"+index+"?format=json", "").Get(query).Str
		return name != ""
	})
	number, err := strconv.Atoi(strings.TrimPrefix(name, "node-"))
	check(c.t, err)
	return c.Nodes[number]
}

// Heal starts the nodes that are down, and waits until all have joined.
func (c *Cluster) Heal() {
	c.t.Helper()
	var group errgroup.Group
	for _, node := range c.Nodes {
		if !node.Running() {
			group.Go(func() error { return node.Start(c.t.Context()) })
		}
	}
	check(c.t, group.Wait())
	c.AwaitNodes()
}

// AwaitNodes waits until all nodes have joined.
func (c *Cluster) AwaitNodes() {
	c.t.Helper()
	c.Must("GET", "/_cluster/health?timeout=3m&wait_for_nodes="+strconv.Itoa(len(c.Nodes)), "")
}
