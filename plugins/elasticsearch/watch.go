package elasticsearch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/cluster"
)

const watchInterval = 3 * time.Second

// watcher fails a run whose target has lost its documents: soon, before each
// save of a checkpoint, and at the end.
type watcher struct {
	*bulk.Watch
	res  *service.Resources
	stop func()
}

func newWatcher(res *service.Resources, client *cluster.Client, index *adapter.Text) *watcher {
	w := &watcher{Watch: &bulk.Watch{Client: client}, res: res}
	w.Sole, _ = index.Static()
	// A pipeline may run for years, whereas a command's documents are meant for one place.
	supervision, _ := adapter.Job(res).Supervision()
	w.FollowsAliases = !supervision.FailAtEnd

	unguard := adapter.GuardCheckpoint(res, func(ctx context.Context) error { return w.check(ctx, false) })
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(watchInterval):
			}
			if err := w.check(ctx, false); err != nil {
				adapter.Fail(res, err)
				return
			}
		}
	})
	w.stop = func() {
		cancel()
		running.Wait()
		unguard()
	}
	return w
}

// check spares a run that has failed the wait for a server that may be the cause.
func (w *watcher) check(ctx context.Context, all bool) error {
	if adapter.Job(w.res).IsStopping() {
		return w.Lost()
	}
	return w.Check(ctx, all)
}

func (w *watcher) close(ctx context.Context) {
	defer w.stop()
	if err := w.check(ctx, adapter.Job(w.res).Complete()); err != nil {
		adapter.Fail(w.res, err)
	}
}

// targetsOf are the names in the operations that have one of the outcomes.
func targetsOf(ops []bulk.Op, outcomes ...bulk.Outcome) []string {
	names, last := map[string]bool{}, ""
	for i := range ops {
		if op := &ops[i]; op.Index != last && slices.Contains(outcomes, op.Outcome) {
			last, names[op.Index] = op.Index, true
		}
	}
	return slices.Collect(maps.Keys(names))
}
