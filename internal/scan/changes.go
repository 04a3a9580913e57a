package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/esferry/esferry/internal/cluster"
)

// settleWait outlasts the five seconds by which the global checkpoint trails
// under an asynchronous translog.
const settleWait, settlePause = 8 * time.Second, 200 * time.Millisecond

// changeReader reads shards by _seq_no, in rounds. A round takes each shard's
// global checkpoint, refreshes, and reads the writes up to there.
type changeReader struct {
	*Reader
	first  []shardState    // surveyed by Open
	absent map[string]bool // the indices of whose absence the user has been told
	// listedWhole says that the layout lacks no shard.
	listedWhole bool

	surveyed []shardState // by the last survey that succeeded
	stall    error        // why the last survey has failed, if it has

	mu       sync.Mutex // guards position during a round
	position Position   // of what has been offered
}

func (r *Reader) planChanges(ctx context.Context) (err error) {
	if r.server.ManagesShards() || cluster.NamesRemote(r.opts.Index) {
		return fmt.Errorf("%s on %v %s: serverless and remote clusters report no sequence numbers", r.opts.Index, r.server, cannotTrack)
	}
	c := &changeReader{Reader: r, position: r.opts.From.clone()}
	r.changes = c
	if c.first, err = c.surveyAll(ctx); ctx.Err() != nil && errors.Is(c.stall, errUnreported) {
		return fmt.Errorf("%w: %w", ErrBehind, c.stall)
	} else if err != nil {
		return err
	}
	if len(c.position) == 0 {
		// The first round would do it anyway. Here a refusal comes at the start, and the count is right.
		if err := c.refreshWhole(ctx, r.opts.Index); err != nil {
			return err
		}
	}
	if err := r.takeSample(ctx); err != nil {
		return err
	}
	var unread int64
	for _, shard := range c.first {
		unread += shard.newest - shard.at
	}
	r.total, r.sample = min(r.total, unread), reply{}
	return nil
}

func (c *changeReader) refreshWhole(ctx context.Context, index string) error {
	return c.unsupported(c.refresh(ctx, index, true), cluster.Maintenance)
}

func (c *changeReader) read(ctx context.Context) error {
	if err := c.round(ctx, c.first); err != nil {
		return err
	}
	if c.opts.Follow {
		return c.follow(ctx)
	}
	return c.catchUp(ctx)
}

func (c *changeReader) follow(ctx context.Context) error {
	ticks := time.NewTicker(c.opts.FollowInterval)
	defer ticks.Stop()
	for {
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		// While an index that does not report is waited for, the others are read at the usual pace.
		policy := c.client.Retry()
		policy.Max = min(policy.Max, c.opts.FollowInterval)
		var asOf time.Time
		err := policy.Do(ctx, func() error {
			asOf = time.Now()
			states, err := c.survey(ctx)
			if err != nil && !errors.Is(err, errUnreported) {
				return err
			}
			return cmp.Or(c.round(ctx, states), err)
		})
		if err != nil {
			return err
		}
		c.fetched <- fetched{asOf: asOf} // Run takes all until the reader has returned
	}
}

// catchUp ends a finite read. A document that was updated before the first round
// reached it has moved beyond that round's end, and can go on moving. So what
// further rounds leave is read from a snapshot, which it cannot escape.
func (c *changeReader) catchUp(ctx context.Context) error {
	deadline := time.Now().Add(settleWait)
	for enough := false; ; {
		states, err := c.surveyAll(ctx)
		if err != nil {
			return err
		}
		if unread := withUnreadWrites(states); enough || len(unread) == 0 {
			if err := c.record(ctx, states); err != nil {
				return err
			}
			return c.refreshThen(ctx, unread, c.readTail, nil)
		}
		if err := c.round(ctx, states); err != nil {
			return err
		}
		// It is worth a wait to get the position past the writes made before the
		// start, as the next run would read those again.
		if enough = !slices.ContainsFunc(states, c.trailsStart) || time.Now().After(deadline); !enough {
			select {
			case <-time.After(settlePause):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
}

func withUnreadWrites(states []shardState) []shardState {
	return slices.DeleteFunc(slices.Clone(states), func(s shardState) bool { return s.newest <= s.at })
}

func (c *changeReader) trailsStart(s shardState) bool {
	return s.settled < s.newest && slices.ContainsFunc(c.first, func(first shardState) bool {
		return first.index == s.index && first.shard == s.shard && s.settled < first.newest
	})
}

// readTail reads all that lies beyond a shard's position. That does not move
// the position, as earlier writes may still be on their way.
func (c *changeReader) readTail(ctx context.Context, shard shardState) error {
	for {
		tail := shard.part
		tail.filters = append(slices.Clone(tail.filters), fmt.Appendf(nil, `{"range":{"_seq_no":{"gt":%d}}}`, shard.at))
		if err := c.readPart(ctx, tail); err != nil {
			return err
		}
		if kept, err := c.keptPrimary(ctx, &shard); kept || err != nil {
			return err
		}
	}
}

// refreshThen reads shards in parallel, each after its index has been refreshed
// once. It leaves a shard at an error that passOver, which may be nil, accepts.
func (c *changeReader) refreshThen(ctx context.Context, shards []shardState, read func(context.Context, shardState) error, passOver func(error) bool) error {
	var refreshes sync.Map
	return inParallel(ctx, c.opts.Concurrency, shards, func(ctx context.Context, shard shardState) error {
		refresh, _ := refreshes.LoadOrStore(shard.index, sync.OnceValue(func() error { return c.refreshWhole(ctx, shard.index) }))
		err := refresh.(func() error)()
		if err == nil {
			err = read(ctx, shard)
		}
		if passOver != nil && passOver(err) {
			return nil
		}
		return err
	})
}

// round reads each shard up to its global checkpoint, and leaves alone those
// with no new write. A shard whose global checkpoint has not moved yet is
// refreshed too: an idle primary otherwise moves it only every 30 seconds.
func (c *changeReader) round(ctx context.Context, states []shardState) error {
	if err := c.record(ctx, states); err != nil {
		return err
	}
	// The next survey names an index that is gone, or refuses its successor.
	gone := func(err error) bool { return cluster.IndexMissing(err) || cluster.IndexClosed(err) }
	return c.refreshThen(ctx, withUnreadWrites(states), c.readWrites, gone)
}

// record puts what a survey has found into the position before any of it is
// read, so that a later survey, also in another run, notices what has gone.
func (c *changeReader) record(ctx context.Context, states []shardState) error {
	news, forget := slices.DeleteFunc(slices.Clone(states), c.position.knows), c.noteAbsences()
	if len(news)+len(forget) == 0 {
		return nil
	}
	return c.advance(ctx, nil, Mark{surveyed: news, forget: forget})
}

func (c *changeReader) advance(ctx context.Context, hits []Hit, mark Mark) error {
	c.mu.Lock()
	c.position.Advance(&mark)
	c.mu.Unlock()
	return c.offer(ctx, hits, &mark)
}
