package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/esferry/esferry/internal/cluster"
)

const (
	// settleWait outlasts the five seconds by which the global checkpoint trails
	// under an asynchronous translog.
	settleWait, settlePause = 8 * time.Second, 200 * time.Millisecond
	// mostAbsent is how many indices that are gone a position remembers, in order to notice their return.
	mostAbsent = 256
)

// changeReader reads shards by _seq_no, in rounds. A round takes each shard's
// global checkpoint, refreshes, and reads the writes up to there.
type changeReader struct {
	*Reader
	first  []shardState // surveyed by Open
	absent map[string]bool
	// listedWhole says that the layout lacks no shard.
	listedWhole bool

	mu       sync.Mutex // guards position during a round
	position Position   // of what has been offered
}

func (r *Reader) planChanges(ctx context.Context) (err error) {
	if r.server.ManagesShards() || cluster.NamesRemote(r.opts.Index) {
		return fmt.Errorf("%s on %v %s: serverless and remote clusters report no sequence numbers", r.opts.Index, r.server, cannotTrack)
	}
	c := &changeReader{Reader: r, position: r.opts.From.clone(), absent: map[string]bool{}}
	r.changes = c
	if c.first, err = c.surveyAll(ctx); err != nil {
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
		unread += shard.newest - shard.mark.seqNo
	}
	r.total, r.sample = min(r.total, unread), reply{}
	return nil
}

func (c *changeReader) refreshWhole(ctx context.Context, index string) error {
	return c.unsupported(c.refresh(ctx, index, true), "the maintenance privilege")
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
		// A shard that does not report must not hold up the others.
		asOf := time.Now()
		states, err := c.survey(ctx)
		if errors.Is(err, errUnreported) {
			c.noteUnreported(err)
			asOf = time.Time{}
		} else if err != nil {
			return err
		}
		if err := c.round(ctx, states); err != nil {
			return err
		}
		c.fetched <- fetched{asOf: asOf} // Run takes all until the reader has returned
	}
}

// noteUnreported shows a lasting stall like any other fault that is waited out.
func (c *changeReader) noteUnreported(err error) {
	if notify := c.client.Retry().Notify; notify != nil {
		notify(err)
	}
}

// catchUp ends a finite read. A document that was updated before the first round
// reached it has moved beyond that round's end, and can go on moving. So what
// further rounds leave is read from a snapshot, which it cannot escape.
func (c *changeReader) catchUp(ctx context.Context) error {
	deadline := time.Now().Add(settleWait)
	for enough := false; ; {
		states, err := c.surveyAll(ctx)
		if states = withUnreadWrites(states); err != nil || len(states) == 0 {
			return err
		}
		if enough {
			return c.refreshThen(ctx, states, c.readTail)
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
	return slices.DeleteFunc(slices.Clone(states), func(s shardState) bool { return s.newest <= s.mark.seqNo })
}

func (c *changeReader) trailsStart(s shardState) bool {
	return s.settled < s.newest && slices.ContainsFunc(c.first, func(first shardState) bool {
		return first.index == s.index && first.shard == s.shard && s.settled < first.newest
	})
}

// readTail reads all that lies beyond a shard's position. That does not move
// the position, as earlier writes may still be on their way.
func (c *changeReader) readTail(ctx context.Context, shard shardState) error {
	tail := shard.part
	tail.filters = append(tail.filters, fmt.Appendf(nil, `{"range":{"_seq_no":{"gt":%d}}}`, shard.mark.seqNo))
	return c.readPart(ctx, tail)
}

// refreshThen reads shards in parallel, each after its index has been refreshed once.
func (c *changeReader) refreshThen(ctx context.Context, shards []shardState, read func(context.Context, shardState) error) error {
	var refreshes sync.Map
	return inParallel(ctx, c.opts.Concurrency, shards, func(ctx context.Context, shard shardState) error {
		refresh, _ := refreshes.LoadOrStore(shard.index, sync.OnceValue(func() error { return c.refreshWhole(ctx, shard.index) }))
		err := refresh.(func() error)()
		if err == nil {
			err = read(ctx, shard)
		}
		if c.opts.Follow && (cluster.IndexMissing(err) || cluster.IndexClosed(err)) {
			return nil // the next survey finds it gone, or refuses its successor
		}
		return err
	})
}

// round reads each shard up to its global checkpoint, and leaves alone those
// with no new write. A shard whose global checkpoint has not moved yet is
// refreshed too: an idle primary otherwise moves it only every 30 seconds.
func (c *changeReader) round(ctx context.Context, states []shardState) error {
	if err := c.noteAbsent(ctx); err != nil {
		return err
	}
	return c.refreshThen(ctx, withUnreadWrites(states), c.readWrites)
}

// noteAbsent tells of indices that have left the source, and keeps the position from growing with them for ever.
func (c *changeReader) noteAbsent(ctx context.Context) error {
	absent := map[string]bool{}
	for name := range c.position {
		absent[name] = true
	}
	for _, index := range c.layout {
		delete(absent, index.name)
	}
	for name := range absent {
		if !c.absent[name] {
			c.opts.Warn(fmt.Sprintf("Index %s is no longer part of %s; what was read from it stays in the target", name, c.opts.Index))
		}
		if len(absent) > mostAbsent {
			if err := c.advance(ctx, nil, Mark{index: name, forget: true}); err != nil {
				return err
			}
		}
	}
	c.absent = absent
	return nil
}

func (c *changeReader) advance(ctx context.Context, hits []Hit, mark Mark) error {
	c.mu.Lock()
	c.position.Advance(&mark)
	c.mu.Unlock()
	return c.offer(ctx, hits, &mark)
}
