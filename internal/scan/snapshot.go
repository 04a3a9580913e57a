package scan

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"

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
	everything := part{index: r.opts.Index}
	if r.layout == nil {
		return r.readPart(ctx, everything)
	}
	var shards []part
	for _, index := range r.layout {
		for _, shard := range index.shards {
			shards = append(shards, index.part(shard.Number, cluster.OnShard(shard.Number, shard.Node)))
		}
	}
	err := r.readParts(ctx, shards)
	if cluster.ClassOf(err) == cluster.Denied && !r.offered.Load() {
		return r.readPart(ctx, everything) // the user may search an alias, but not its indices
	}
	return err
}

func (r *Reader) readParts(ctx context.Context, parts []part) error {
	return inParallel(ctx, max(mostContexts, r.opts.Concurrency), parts, r.readPart)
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

// readPart reads a part to its end. When its cursor breaks it takes a new
// snapshot, and goes on if that begins with the very documents already read.
func (r *Reader) readPart(ctx context.Context, p part) error {
	var delivered trail
	sizer := r.newSizer()
	for restarts := 0; ; restarts++ {
		before, sizeBefore := delivered.count, sizer.size
		err := r.readCursor(ctx, p, &sizer, &delivered)
		if _, broken := errors.AsType[brokenCursor](err); !broken || ctx.Err() != nil {
			if err != nil {
				return fmt.Errorf("reading %v: %w", p, err)
			}
			return nil
		}
		if delivered.count > before || sizer.size < sizeBefore {
			restarts = 0
		} else if restarts >= mostRestarts {
			return fmt.Errorf("reading %v failed %d times after %d documents: %w", p, restarts+1, delivered.count, err)
		}
		r.opts.Warn(fmt.Sprintf("Restarting the read of %v, and skipping the %d documents already read, after: %v", p, delivered.count, err))
	}
}

func (r *Reader) readCursor(ctx context.Context, p part, sizer *sizer, delivered *trail) error {
	opened, err := r.openCursor(ctx, p, sizer)
	if err != nil {
		return err
	}
	// Deferred first, so that a scroll is closed before the next one is opened.
	endTurn := func() {}
	defer func() { endTurn() }()
	cursor := keepAlive(ctx, opened, r.opts.KeepAlive)
	defer cursor.close(ctx)
	if err := r.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	endTurn = func() { r.turns.Release(1) }

	var seen trail
	for total := int64(-1); seen.count != total; {
		page, err := cursor.next(ctx)
		if err != nil {
			return err
		}
		if total < 0 {
			total = page.total
		}
		if after := seen.count + int64(len(page.hits)); after > total || after < total && len(page.hits) == 0 {
			return brokenCursor{fmt.Errorf("the server counted %d documents, but returned %d", total, after)}
		}
		repeated := min(int64(len(page.hits)), delivered.count-seen.count)
		seen.add(page.hits[:repeated])
		if total < delivered.count || seen.count == delivered.count && seen != *delivered {
			return errChanged
		}
		if fresh := page.hits[repeated:]; len(fresh) > 0 {
			seen.add(fresh)
			*delivered = seen
			if err := r.offer(ctx, fresh, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

var errChanged = errors.New("its search context was lost, and a new one starts with other documents than those already read, " +
	"so going on would skip or repeat some; run again, with a checkpoint if the index is in use")

// trail identifies a set of documents in constant space.
type trail struct {
	count int64
	sum   uint64
}

var trailSeed = maphash.MakeSeed()

func (t *trail) add(hits []Hit) {
	for i := range hits {
		t.sum += maphash.Comparable(trailSeed, [3]string{hits[i].Index, hits[i].ID, hits[i].Routing})
	}
	t.count += int64(len(hits))
}
