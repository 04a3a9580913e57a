package bulk

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/esferry/esferry/internal/cluster"
)

// Identities are those of the watched targets, for Resume in a later run.
func (w *Watch) Identities() (identities []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range w.targets {
		if t.found.Exists() {
			identities = append(identities, t.found.Identity())
		}
	}
	slices.Sort(identities)
	return identities
}

// Resume goes on watching the targets of an earlier run, and says if one has
// lost its writes since. As during a run, one of several may have gone to retention.
func (w *Watch) Resume(ctx context.Context, identities []string) (loss string, err error) {
	var first sync.Once
	var group errgroup.Group
	group.SetLimit(looksAtOnce)
	for _, identity := range identities {
		name := cluster.NameIn(identity)
		if w.Sole != "" && name != w.Sole {
			continue // the user has named another target
		}
		group.Go(func() error {
			now, err := w.Client.FindTarget(ctx, name)
			switch {
			case cluster.Withheld(err), err == nil && !now.Exists() && name != w.Sole:
			case err != nil:
				return err
			case now.RestoredSince(identity):
				first.Do(func() { loss = fmt.Sprintf("%s was restored from a snapshot", name) })
			case !now.Continues(identity) && !now.MovedSince(identity):
				first.Do(func() { loss = fmt.Sprintf("%s was deleted, made anew, or is on another cluster", name) })
			default:
				w.each([]string{name}, func(_ string, t *watchedTarget) {
					w.mu.Lock()
					defer w.mu.Unlock()
					t.found = now
				})
			}
			return nil
		})
	}
	err = group.Wait()
	return loss, err
}
