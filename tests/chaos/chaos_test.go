// Package chaos_test tries to break the promises of docs/reliability.md.
//
// A seed picks a kind of run, its settings and its faults. The one rule: a run
// ends with the target exactly right, or non-zero with true counts and able to
// go on. It never hangs.
package chaos_test

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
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
}

// Every restartEvery-th seed meets a restart, if the suite has a node of its own.
const restartEvery = 10

// TestSeeds runs the seeds in ESFERRY_CHAOS_SEEDS, such as 17 or 1-200. With a
// version in ESFERRY_CHAOS_NODE it starts that OpenSearch, and restarts it too.
func TestSeeds(t *testing.T) {
	t.Parallel()
	url, version := os.Getenv("ESFERRY_TEST_URL"), os.Getenv("ESFERRY_CHAOS_NODE")
	var node *tools.Daemon
	if version != "" {
		node = rig.StartCluster(t, tools.Search{Kind: tools.Kind(version), Heap: "1g"}).Nodes[0]
		url = node.URL
	}
	require.NotEmpty(t, url, "no test server: run `make chaos`")

	var restarted []int
	for _, seed := range seeds(t) {
		if node != nil && seed%restartEvery == 0 {
			restarted = append(restarted, seed)
			continue
		}
		t.Run(nameOf(seed), func(t *testing.T) {
			t.Parallel()
			newTrial(t, url, seed, nil).run()
		})
	}
	if len(restarted) == 0 {
		return
	}

	// A restart is slow, so these seeds share one. The parallel ones start after them.
	crash := newRestart(len(restarted))
	var trials sync.WaitGroup
	for _, seed := range restarted {
		trials.Go(func() {
			arrive := sync.OnceFunc(crash.arriving.Done)
			defer arrive()
			t.Run(nameOf(seed), func(t *testing.T) { newTrial(t, url, seed, &ticket{crash, arrive}).run() })
		})
	}
	err := crash.happen(t.Context(), node)
	trials.Wait()
	require.NoError(t, err)
}

func nameOf(seed int) string { return fmt.Sprintf("%d-%s", seed, kinds[seed%len(kinds)].name) }

func seeds(t *testing.T) (seeds []int) {
	from, to, _ := strings.Cut(cmp.Or(os.Getenv("ESFERRY_CHAOS_SEEDS"), "1-7"), "-")
	first, err := strconv.Atoi(from)
	require.NoError(t, err)
	last, err := strconv.Atoi(cmp.Or(to, from))
	require.NoError(t, err)
	for seed := first; seed <= last; seed++ {
		seeds = append(seeds, seed)
	}
	return seeds
}
