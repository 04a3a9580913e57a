package scan

import (
	"context"
	"errors"
	"time"
)

// deliveryBytes is about how much source one Page holds.
const deliveryBytes = 1 << 20

// Page is some of the hits.
type Page struct {
	Hits    []Hit // may be empty
	Scanned int   // these hits and those of other partitions
	// Mark is set with Options.From or Follow. It is where a read may go on from,
	// once this page and all before it are safe.
	Mark *Mark
	// AsOf is set with Follow, on a page that ends a round: it and those before it hold all writes up to then.
	AsOf time.Time
}

// fetched is a reply's hits on their way from a cursor to Run.
type fetched struct {
	hits []Hit
	// mark is the position after all of them.
	mark *Mark
	asOf time.Time
}

var errLimitReached = errors.New("the limit is reached")

// Run reads to the end, and passes each page to handle on the caller's
// goroutine while the next ones are fetched. It may be called once. However it
// ends, it closes the search contexts that it opened.
func (r *Reader) Run(ctx context.Context, handle func(Page) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var readErr error
	go func() {
		defer close(r.fetched)
		if r.changes != nil {
			readErr = r.changes.read(ctx)
		} else {
			readErr = r.readSnapshot(ctx)
		}
	}()
	err := r.deliver(ctx, handle)
	stop()
	for range r.fetched { //nolint:revive // waits until the contexts are closed
	}
	switch {
	case errors.Is(err, errLimitReached):
		return nil
	case err != nil:
		return err
	}
	return r.explain(readErr)
}

// offer hands hits to Run. With a mark, they must be in the order of their SeqNo.
func (r *Reader) offer(ctx context.Context, hits []Hit, mark *Mark) error {
	if err := r.requireSources(hits); err != nil {
		return err
	}
	r.offered.Store(true)
	select {
	case r.fetched <- fetched{hits: hits, mark: mark}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *Reader) deliver(ctx context.Context, handle func(Page) error) error {
	left := r.opts.Limit
	for rest := range r.fetched {
		for more := true; more; more = len(rest.hits) > 0 {
			page := rest.cut(r.pace.Step())
			if err := r.pace.Wait(ctx, page.Scanned); err != nil {
				return err
			}
			if !r.opts.Partition.whole() {
				// A copy, so that a few hits do not keep the whole reply in memory.
				page.Hits = r.opts.Partition.copyShare(page.Hits)
			}
			last := r.opts.Limit > 0 && len(page.Hits) >= left
			if last {
				page.Scanned -= len(page.Hits) - left
				page.Hits = page.Hits[:left]
			}
			left -= len(page.Hits)
			if err := handle(page); err != nil {
				return err
			}
			if last {
				return errLimitReached
			}
		}
	}
	return nil
}

// cut takes the next page off f.
func (f *fetched) cut(mostHits int) Page {
	count := 0
	for size := 0; count < min(len(f.hits), mostHits) && size < deliveryBytes; count++ {
		size += len(f.hits[count].Source)
	}
	page := Page{Hits: f.hits[:count:count], Scanned: count, Mark: f.mark, AsOf: f.asOf}
	if f.hits = f.hits[count:]; f.mark != nil && len(f.hits) > 0 {
		earlier := *f.mark
		earlier.seqNo = f.hits[0].SeqNo - 1
		page.Mark = &earlier
	}
	return page
}

func (p Partition) copyShare(hits []Hit) []Hit {
	var share []Hit
	for _, hit := range hits {
		if p.Holds(hit.ID) {
			share = append(share, hit.Detached())
		}
	}
	return share
}
