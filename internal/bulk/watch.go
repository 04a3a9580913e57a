package bulk

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/esferry/esferry/internal/cluster"
)

const (
	// lookPatience keeps a server that has gone from holding up, or failing, what it has confirmed.
	lookPatience = 5 * time.Second
	looksAtOnce  = 8
	// retainedAfter is how long after its last write one of several targets may be left to retention.
	retainedAfter = time.Hour
)

// Watch notices that a target has lost what was written to it. A server makes
// a deleted index anew for the next document, so no write shows that. It is
// safe for concurrent use.
type Watch struct {
	Client *cluster.Client
	// Sole is the target's name, unless each document names its own.
	Sole string
	// FollowsAliases lets an alias move on from indices that still exist.
	FollowsAliases bool

	mu      sync.Mutex // guards all below, and what is in targets
	targets map[string]*watchedTarget
	lost    error
}

type watchedTarget struct {
	first   sync.Once
	found   cluster.Target // as it last was, if it has been seen to exist
	hidden  bool
	written time.Time
	looked  time.Time // when the last look began that got an answer
}

// Expect must come before a write to the names, so that the target that is there already is known.
func (w *Watch) Expect(ctx context.Context, names []string) {
	w.each(names, func(name string, t *watchedTarget) { t.first.Do(func() { w.look(ctx, name, t, false) }) })
}

// Wrote must come before a write to the names is acknowledged.
func (w *Watch) Wrote(ctx context.Context, names []string) {
	w.each(names, func(name string, t *watchedTarget) {
		w.mu.Lock()
		t.written = time.Now()
		created := !t.found.Exists()
		w.mu.Unlock()
		if created {
			w.look(ctx, name, t, false)
		}
	})
}

// Check returns an error if a target has lost writes. Of several targets it
// looks at those with new writes, and lets them be absent, as retention may have
// removed them. With all set, for the end of a finite run, it does neither.
func (w *Watch) Check(ctx context.Context, all bool) error {
	w.mu.Lock()
	maps.DeleteFunc(w.targets, func(name string, t *watchedTarget) bool {
		return name != w.Sole && !t.written.IsZero() && t.looked.After(t.written) && time.Since(t.written) > retainedAfter
	})
	var names []string
	for name, t := range w.targets {
		if name == w.Sole || !t.written.IsZero() && (all || !t.looked.After(t.written)) {
			names = append(names, name)
		}
	}
	w.mu.Unlock()
	w.each(names, func(name string, t *watchedTarget) { w.look(ctx, name, t, all) })
	return w.Lost()
}

// Lost is what Check has found so far.
func (w *Watch) Lost() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lost
}

func (w *Watch) each(names []string, work func(string, *watchedTarget)) {
	var group errgroup.Group
	group.SetLimit(looksAtOnce)
	for _, name := range names {
		// Date math means another index each day, and a pattern or an API's name takes no writes.
		if name == "" || name[0] == '_' || strings.ContainsAny(name, "<*,") {
			continue
		}
		w.mu.Lock()
		if w.targets == nil {
			w.targets = map[string]*watchedTarget{}
		}
		t := cmp.Or(w.targets[name], &watchedTarget{})
		w.targets[name] = t
		w.mu.Unlock()
		group.Go(func() error {
			work(name, t)
			return nil
		})
	}
	_ = group.Wait() // no work fails
}

// look leaves what it cannot find out to the next one.
func (w *Watch) look(ctx context.Context, name string, t *watchedTarget, mustExist bool) {
	w.mu.Lock()
	before, started, needless := t.found, time.Now(), t.hidden || w.lost != nil
	w.mu.Unlock()
	if needless {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	now, err := w.Client.FindTarget(ctx, name)
	var fate string
	if err == nil && before.Exists() && (now.Exists() || mustExist || name == w.Sole) {
		fate, err = w.fate(ctx, before, now)
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if t.hidden = cluster.Withheld(err); err == nil && started.After(t.looked) {
		if t.looked = started; now.Exists() {
			t.found = now
		}
	}
	if fate != "" && w.lost == nil {
		w.lost = fmt.Errorf("the target %s %s during the run, and lacks what had been written to it: run again, from the start", name, fate)
	}
}

// fate is empty unless the target has lost writes.
func (w *Watch) fate(ctx context.Context, before, now cluster.Target) (string, error) {
	identity := before.Identity()
	inBoth := func(others cluster.Target) bool {
		return slices.ContainsFunc(before.Indices, func(index cluster.Index) bool { return slices.Contains(others.Indices, index) })
	}
	switch first := before.Indices[0].Name; {
	case now.RestoredSince(identity):
		return "was restored from a snapshot", nil
	case now.Continues(identity), inBoth(now): // an alias may shed its old indices
		return "", nil
	case cluster.StreamOrIndex(first) != before.Name:
		if left, err := w.Client.FindTarget(ctx, first); err != nil || inBoth(left) && w.FollowsAliases {
			return "", err
		} else if inBoth(left) {
			return "was moved to another index", nil
		}
	}
	return "was deleted", nil
}
