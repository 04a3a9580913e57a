package chaos_test

import (
	"sync"
	"testing"
	"time"

	"github.com/esferry/esferry/tests/rig"
)

// crash is a loss of nodes that several trials meet together.
type crash struct {
	arriving sync.WaitGroup // trials that have not reached their moment yet
	begun    chan struct{}
	over     chan struct{} // the cluster serves again
}

// ticket is one trial's part in a crash.
type ticket struct {
	*crash
	arrive func()
}

// runThroughCrash kills nodes under the seeds. By its number, the crash takes
// one node, which stays down until the seeds are done, or all, which come back.
func runThroughCrash(t *testing.T, cluster *rig.Cluster, number int, seeds []int) {
	c := &crash{begun: make(chan struct{}), over: make(chan struct{})}
	c.arriving.Add(len(seeds))
	var trials sync.WaitGroup
	for _, seed := range seeds {
		trials.Go(func() {
			arrive := sync.OnceFunc(c.arriving.Done)
			defer arrive()
			t.Run(nameOf(seed), func(t *testing.T) { newTrial(t, cluster, seed, &ticket{c, arrive}).run() })
		})
	}
	defer cluster.Heal()
	defer trials.Wait()
	defer close(c.over)

	c.arriving.Wait()
	// A copy has made its own target by now, whose replica may still be starting.
	cluster.Must("GET", "/_cluster/health?wait_for_status=green&timeout=2m", "")
	close(c.begun)
	time.Sleep(30 * time.Millisecond) // so that nodes die with the waiting requests half done
	if victim := number % (len(cluster.Nodes) + 1); victim < len(cluster.Nodes) {
		cluster.Nodes[victim].Kill()
		rig.Eventually(t, "the others to go on without it", func() bool {
			return cluster.Do("GET", "/_cluster/health?wait_for_nodes=2&wait_for_events=languid&timeout=5s", "").OK()
		})
		return
	}
	for _, node := range cluster.Nodes {
		node.Kill()
	}
	cluster.Heal()
}
