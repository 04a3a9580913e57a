package failover_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

// One node dies under all the readers at once, as a cluster is slow to start and to heal.
func TestCheckpointsAndFollowersWhenAPrimaryDies(t *testing.T) {
	for kind, replications := range map[tools.Kind][]string{tools.OpenSearch3: {"DOCUMENT", "SEGMENT"}, tools.Elasticsearch9: {""}} {
		t.Run(string(kind), func(t *testing.T) {
			cluster := rig.StartCluster(t, tools.Search{Kind: kind, Nodes: 3})
			var gate rig.Gate // holds every reader until the node is dead
			var checks []func()
			for _, replication := range replications {
				checks = append(checks, readUpToTheFailover(t, cluster, &gate, replication))
			}
			checks = append(checks, followIndexWithoutReplica(t, cluster, &gate))
			cluster.Nodes[doomedNode].Kill()
			gate.Open()
			for _, check := range checks {
				check()
			}
		})
	}
}

const (
	doomedNode = 2
	// failoverPatience covers a reader's wait for the other indices to be loaded.
	failoverPatience = 10 * time.Minute
)

func createOnDoomedNode(cluster *rig.Cluster, hint, settings string) string {
	return cluster.CreateIndex(hint, fmt.Sprintf(
		`{"settings":{"number_of_shards":1,"number_of_replicas":0,"refresh_interval":"-1","routing.allocation.require._name":"node-%d"%s}}`, doomedNode, settings))
}

// readUpToTheFailover starts a checkpointed read and a follower, and holds each
// before a page. It returns the check for after the kill.
func readUpToTheFailover(t *testing.T, cluster *rig.Cluster, gate *rig.Gate, replication string) func() {
	documents, settings := 3000, ""
	if replication != "" {
		settings = fmt.Sprintf(`,"replication.type":%q`, replication)
	}
	index := createOnDoomedNode(cluster, "replicated"+strings.ToLower(replication), settings)
	cluster.Must("PUT", "/"+index+"/_settings", `{"number_of_replicas":1,"routing.allocation.require._name":null}`)
	cluster.Holder(index, 0, false)
	require.Same(t, cluster.Nodes[doomedNode], cluster.Holder(index, 0, true))
	if replication == "SEGMENT" {
		// The replica gets no segments, so it takes a while to replay its translog once it is the primary.
		documents = 40000
		cluster.Must("PUT", "/_cluster/settings", `{"persistent":{"indices.replication.max_bytes_per_sec":"1kb"}}`)
	}
	docs := rig.Numbered(documents)
	cluster.Load(index, docs...)

	start := func(flags ...string) (*rig.Process, []string) {
		proxy := rig.NewProxy(t, cluster.Nodes[0].URL, rig.When(rig.IsPage, rig.After(2, gate.Hold)))
		args := []string{"copy", proxy.IndexURL(index), "-", "--format", "ndjson", "--batch-size", "500", "--source-timeout", "10m", "--checkpoint", filepath.Join(t.TempDir(), "checkpoint")}
		arrived, process := gate.Arrived(), rig.Command{Args: append(args, flags...), Timeout: failoverPatience}.Start(t)
		process.WaitUntil("a later page", func() bool { return gate.Arrived() > arrived })
		return process, args
	}
	reader, again := start()
	follower, _ := start("--follow")
	return func() {
		read := reader.Wait().Succeeded().Stdout
		require.Equal(t, documents, strings.Count(read, "\n"), replication)
		require.Equal(t, rig.Lines(docs), read)

		// The new primary has the history that the checkpoint knows.
		cluster.Must("PUT", "/"+index+"/_doc/late?timeout=2m", `{"late":true}`)
		require.Equal(t, "{\"late\":true}\n", rig.Run(t, again...).Succeeded().Stdout)
		follower.WaitUntil("the late document", func() bool { return strings.Contains(follower.Stdout(), "late") })
		require.Equal(t, read+"{\"late\":true}\n", follower.Stop().Succeeded().Stdout)
	}
}

// followIndexWithoutReplica returns the check for after the kill.
func followIndexWithoutReplica(t *testing.T, cluster *rig.Cluster, gate *rig.Gate) func() {
	index := createOnDoomedNode(cluster, "alone", "")
	cluster.Load(index, rig.Numbered(3)...)
	proxy := rig.NewProxy(t, cluster.Nodes[0].URL)
	start := func(patience string) *rig.Process {
		process := rig.Command{Args: []string{"copy", proxy.IndexURL(index), "-", "--follow", "--source-retry-for", patience}, Timeout: failoverPatience}.Start(t)
		process.WaitUntil("the first pass", func() bool { return strings.Count(process.Stdout(), "\n") == 3 })
		return process
	}
	hasty, patient := start("4s"), start("1h")
	arrived := gate.Arrived()
	proxy.Use(gate.Hold)
	rig.Eventually(t, "both followers to ask again", func() bool { return gate.Arrived() >= arrived+2 })
	cluster.Must("PUT", "/"+index+"/_doc/unread", "{}")
	return func() {
		rig.Eventually(t, "the follower to give up", func() bool { return !hasty.Running() })
		hasty.Wait().Failed("gave up after 4s", index)
		patient.WaitForStderr("no primary")
		patient.Stop().Failed("stopped before", index)
	}
}
