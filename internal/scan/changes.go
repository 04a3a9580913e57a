package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// settleWait outlasts the five seconds by which the global checkpoint trails
	// under an asynchronous translog.
	settleWait = 8 * time.Second
	// mostAbsent is how many indices that are gone a position remembers, in order to notice their return.
	mostAbsent = 256
)

// changeReader reads shards by _seq_no, in rounds. A round takes each shard's
// global checkpoint, refreshes, and reads the writes up to there.
type changeReader struct {
	*Reader
	first  []shardState // surveyed by Open
	absent map[string]bool

	mu       sync.Mutex // guards position during a round
	position Position   // of what has been offered
}

func (r *Reader) planChanges(ctx context.Context) (err error) {
	if r.server.Serverless || strings.Contains(r.opts.Index, ":") {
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
	return c.unsupported(c.refresh(ctx, index, func(err error) error { return err }), "the maintenance privilege")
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
		states, err := c.survey(ctx)
		if errors.Is(err, errUnreported) {
			c.noteUnreported(err)
		} else if err != nil {
			return err
		}
		if err := c.round(ctx, states); err != nil {
			return err
		}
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
// a second round leaves is read from a snapshot, which it cannot escape.
func (c *changeReader) catchUp(ctx context.Context) error {
	states, err := c.awaitSettled(ctx)
	if err != nil || !slices.ContainsFunc(states, func(s shardState) bool { return s.newest > s.mark.seqNo }) {
		return err
	}
	if err := c.round(ctx, states); err != nil {
		return err
	}
	if states, err = c.surveyAll(ctx); err != nil {
		return err
	}
	var tails []part
	for _, shard := range states {
		if shard.newest == shard.mark.seqNo {
			continue
		}
		if len(tails) == 0 || tails[len(tails)-1].index != shard.index {
			if err := c.refreshWhole(ctx, shard.index); err != nil {
				return err
			}
		}
		tail := shard.part
		tail.filters = append(tail.filters, fmt.Appendf(nil, `{"range":{"_seq_no":{"gt":%d}}}`, shard.mark.seqNo))
		tails = append(tails, tail)
	}
	// These writes move no position, as earlier ones may still be on their way.
	return c.readParts(ctx, tails)
}

// awaitSettled waits a while for the global checkpoints to pass the writes made
// before the start, so that the next run need not read those again.
func (c *changeReader) awaitSettled(ctx context.Context) ([]shardState, error) {
	type shardID struct {
		index string
		shard int
	}
	atStart := map[shardID]int64{}
	for _, s := range c.first {
		atStart[shardID{s.index, s.shard}] = s.newest
	}
	unsettled := func(s shardState) bool {
		newest, known := atStart[shardID{s.index, s.shard}]
		return known && s.settled < newest
	}
	for deadline := time.Now().Add(settleWait); ; {
		states, err := c.surveyAll(ctx)
		if err != nil || !slices.ContainsFunc(states, unsettled) || time.Now().After(deadline) {
			return states, err
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// round reads each shard up to its global checkpoint. It leaves alone those that are there already.
func (c *changeReader) round(ctx context.Context, states []shardState) error {
	if err := c.noteAbsent(ctx); err != nil {
		return err
	}
	changed := slices.DeleteFunc(slices.Clone(states), func(s shardState) bool { return s.settled <= s.mark.seqNo })
	refreshes := map[string]func() error{}
	for _, shard := range changed {
		refreshes[shard.index] = sync.OnceValue(func() error { return c.refreshWhole(ctx, shard.index) })
	}
	return inParallel(ctx, c.opts.Concurrency, changed, func(ctx context.Context, shard shardState) error {
		err := refreshes[shard.index]()
		if err == nil {
			err = c.readWrites(ctx, shard)
		}
		switch {
		case c.opts.Follow && (indexMissing(err) || indexClosed(err)):
			return nil // the next survey finds it gone, or refuses its successor
		case err != nil:
			return fmt.Errorf("reading %v: %w", shard.part, err)
		}
		return nil
	})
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
