package scan

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/esferry/esferry/internal/cluster"
)

const (
	// mostContexts is how many points in time are open at once, unless
	// concurrency is higher. Up to that many shards are read as of one moment.
	mostContexts = 32
	// mostRestarts is how often in a row a part is started again without getting further.
	mostRestarts = 4
)

// readSnapshot reads each document once.
func (r *Reader) readSnapshot(ctx context.Context) error {
	if r.answered {
		return r.offer(ctx, r.sample.hits, nil)
	}
	everything := []part{{index: r.opts.Index}}
	if r.layout == nil {
		return r.readParts(ctx, everything)
	}
	var shards []part
	for _, index := range r.layout {
		for _, shard := range index.shards {
			shards = append(shards, index.part(shard.Number, cluster.OnShard(shard.Number, shard.Node)))
		}
	}
	err := r.readParts(ctx, shards)
	if cluster.ClassOf(err) == cluster.Denied && !r.offered.Load() {
		return r.readParts(ctx, everything) // the user may search an alias, but not its indices
	}
	return err
}

// readParts reads parts that make up the whole result.
func (r *Reader) readParts(ctx context.Context, parts []part) error {
	var read atomic.Int64
	err := inParallel(ctx, max(mostContexts, r.opts.Concurrency), parts, func(ctx context.Context, p part) error {
		count, err := r.readCounting(ctx, p)
		read.Add(count)
		return err
	})
	if err != nil {
		return err
	}
	return r.checkRead(ctx, read.Load())
}

// inParallel does work on each item, and stops at the first error.
func inParallel[T any](ctx context.Context, limit int, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return work(ctx, item)
		})
	}
	return group.Wait()
}

// readPart reads a part to its end.
func (r *Reader) readPart(ctx context.Context, p part) error {
	_, err := r.readCounting(ctx, p)
	return err
}

// readCounting also returns the number of the part's documents. When its cursor
// breaks it takes a new snapshot, of whichever copy is left.
func (r *Reader) readCounting(ctx context.Context, p part) (int64, error) {
	sizer, done := r.newSizer(), progress{total: r.total, sortKeys: len(r.sort)}
	defer done.delivered.close()
	for restarts := 0; ; restarts++ {
		before, sizeBefore := done.delivered.count, sizer.size
		err := r.readCursor(ctx, p, &sizer, &done)
		if errors.Is(err, errScrollInstead) {
			continue
		}
		if _, broken := errors.AsType[brokenCursor](err); !broken || ctx.Err() != nil {
			if err != nil {
				return 0, fmt.Errorf("reading %v: %w", p, err)
			}
			return done.delivered.count, nil
		}
		if done.delivered.count > before || sizer.size < sizeBefore {
			restarts = 0
		} else if restarts >= mostRestarts {
			return 0, fmt.Errorf("reading %v failed %d times after %d documents: %w", p, restarts+1, done.delivered.count, err)
		}
		r.opts.Warn(fmt.Sprintf("Restarting the read of %v, and skipping the %d documents already read, after: %v", p, done.delivered.count, err))
		if err := done.restart(); err != nil {
			return 0, fmt.Errorf("reading %v: %w", p, err)
		}
		sizer.restart(done.total)
	}
}

func (r *Reader) readCursor(ctx context.Context, p part, sizer *sizer, done *progress) error {
	// Within a second of the start, no primary has been replaced and no index made anew.
	isLate := func() bool { return done.restarted || time.Since(r.planned) > time.Second }
	opened, err := r.openCursor(ctx, p, sizer, isLate)
	if err != nil {
		return err
	}
	_, scrolls := opened.(*scrollCursor)
	late := isLate()
	// Deferred first, so that a scroll is closed before the next one is opened.
	endTurn := func() {}
	defer func() { endTurn() }()
	cursor := keepAlive(ctx, opened, r.lifetime)
	defer cursor.close(ctx)
	if err := r.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	endTurn = func() { r.turns.Release(1) }
	late = late || scrolls && isLate() // a scroll takes its snapshot only now

	sameIndices := false
	for seen, total := int64(0), int64(-1); seen != total; {
		page, err := cursor.next(ctx)
		if err != nil {
			return err
		}
		if total < 0 {
			total, done.total = page.total, page.total
			if sameIndices, err = r.checkSnapshot(ctx, p, page, late); err != nil {
				return err
			}
		}
		if seen += int64(len(page.hits)); seen > total || seen < total && len(page.hits) == 0 {
			return brokenCursor{fmt.Errorf("the server counted %d documents, but returned %d", total, seen)}
		}
		fresh, err := done.fresh(page.hits)
		if err == nil && len(fresh) > 0 {
			err = r.offer(ctx, fresh, nil)
		}
		if err != nil {
			return err
		}
	}
	if done.unmet > 0 && !sameIndices {
		return errChanged // they may have been deleted, but so may their index
	}
	return nil
}
