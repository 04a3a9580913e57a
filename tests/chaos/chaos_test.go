// Package chaos_test tries to break the promises of docs/reliability.md.
//
// A seed picks a kind of run, its settings and its faults. The one rule: a run
// ends with the target exactly right, or non-zero with true counts and able to
// go on. It never hangs.
package chaos_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

// kinds take turns, so any so many seeds in a row cover them all.
var kinds = []struct {
	name    string
	prepare func(*trial) work
}{
	{"load", load},
	{"operations", operations},
	{"stream", loadStream},
	{"export", export},
	{"copy", copyIndex},
	{"follow", followIndex},
	{"events", replicateEvents},
	{"restore", restoreUnderCheckpoint},
	{"repair", repair},
}

const (
	// Every crashEvery-th seed meets the loss of a node, if the suite has a cluster of its own.
	crashEvery = 4
	// A node is slow to come back, so this many seeds share one crash.
	seedsPerCrash = 10
)

// TestSeeds runs the seeds in ESFERRY_CHAOS_SEEDS, such as 17 or 1-200. With a kind
// in ESFERRY_CHAOS_CLUSTER it starts three such nodes, gives indices a replica, and kills nodes.
func TestSeeds(t *testing.T) {
	t.Parallel()
	var cluster *rig.Cluster
	if kind := os.Getenv("ESFERRY_CHAOS_CLUSTER"); kind != "" {
		cluster = rig.StartCluster(t, tools.Search{Kind: tools.Kind(kind), Nodes: 3, Heap: "1g"})
	}
	crashes := map[int][]int{} // seeds by the number of their crash
	for _, seed := range seeds(t) {
		if cluster != nil && seed%crashEvery == 0 {
			number := (seed - 1) / (crashEvery * seedsPerCrash)
			crashes[number] = append(crashes[number], seed)
			continue
		}
		t.Run(nameOf(seed), func(t *testing.T) {
			t.Parallel() // It starts after the crashes.
			newTrial(t, cluster, seed, nil).run()
		})
	}
	for _, number := range slices.Sorted(maps.Keys(crashes)) {
		runThroughCrash(t, cluster, number, crashes[number])
	}
}

func nameOf(seed int) string { return fmt.Sprintf("%d-%s", seed, kinds[seed%len(kinds)].name) }

func seeds(t *testing.T) (seeds []int) {
	from, to, _ := strings.Cut(cmp.Or(os.Getenv("ESFERRY_CHAOS_SEEDS"), "1-"+strconv.Itoa(len(kinds))), "-")
	first, err := strconv.Atoi(from)
	require.NoError(t, err)
	last, err := strconv.Atoi(cmp.Or(to, from))
	require.NoError(t, err)
	for seed := first; seed <= last; seed++ {
		seeds = append(seeds, seed)
	}
	return seeds
}
