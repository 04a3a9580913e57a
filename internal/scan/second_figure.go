package scan

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/esferry/esferry/internal/cluster"
)

// No single reply is trusted for "that was everything". What a search finds is
// held against the shards' own statistics, and what the cursors have read
// against that search. Writes make figures differ too, so a difference fails
// the read only if it is still there after a refresh, with no write between.

// sampleWithCensus takes the sample and the census side by side, and returns how many documents a search without a query finds.
func (r *Reader) sampleWithCensus(ctx context.Context) (visible int64, err error) {
	if r.opts.SkipRefresh || r.opts.Limit > 0 {
		return 0, r.takeSample(ctx)
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		r.census, err = r.takeCensus(ctx, r.opts.Index)
		return err
	})
	if visible, err = r.sampleVisible(ctx); err != nil {
		_ = group.Wait() // the search says best what is wrong
		return 0, err
	}
	return visible, group.Wait()
}

func (r *Reader) sampleVisible(ctx context.Context) (visible int64, err error) {
	var group errgroup.Group
	if r.query != nil && r.mustSeeAll() {
		group.Go(func() (err error) {
			visible, err = r.count(ctx, nil)
			return err
		})
	}
	if err := cmp.Or(r.takeSample(ctx), group.Wait()); err != nil || r.query != nil {
		return visible, err
	}
	return r.total, nil
}

func (r *Reader) mustSeeAll() bool { return !r.opts.AllowPartialSource && !r.opts.OwnView }

// checkVisible refuses a search that finds other documents than the shards hold.
func (r *Reader) checkVisible(ctx context.Context, visible int64) error {
	if !r.mustSeeAll() || int64(len(r.census)) != r.shards || visible == r.census.documents() {
		return nil
	}
	if comparable, err := r.censusCountsHits(ctx); !comparable {
		return err
	}
	after, err := r.withoutWrites(ctx, func() (err error) {
		visible, err = r.sampleVisible(ctx)
		return err
	})
	if after == nil || visible == after.documents() {
		return err
	}
	return fmt.Errorf("the shards of %s hold %d documents, but a search finds %d, and nothing was written meanwhile: "+
		"security, a plugin or a gateway may hide some; %s", r.opts.Index, after.documents(), visible, acceptPartialSource)
}

// censusCountsHits is false where an alias has a filter, and where the statistics count nested objects as documents.
func (r *Reader) censusCountsHits(ctx context.Context) (bool, error) {
	var mappings json.RawMessage
	err := r.get(ctx, cluster.Path(r.opts.Index, "_mapping"), nil, &mappings)
	layout := r.layout
	if err == nil && layout == nil {
		layout, _, err = r.listShards(ctx)
	}
	if cluster.Withheld(err) {
		return false, nil
	}
	return err == nil && !cluster.NestsDocuments(mappings) && !slices.ContainsFunc(layout, func(index concreteIndex) bool { return index.filter != nil }), err
}

// checkRead refuses cursors that have read another number of documents than was counted before and after them.
func (r *Reader) checkRead(ctx context.Context, read int64) error {
	if read == r.total {
		return nil
	}
	var counted int64
	after, err := r.withoutWrites(ctx, func() (err error) {
		counted, err = r.count(ctx, r.query)
		return err
	})
	if after == nil || min(r.total, counted) <= read && read <= max(r.total, counted) {
		return err
	}
	return fmt.Errorf("%d documents of %s were read, but the server counts %d, and nothing was written meanwhile: "+
		"check that the copies of its shards agree, and run again", read, r.opts.Index, counted)
}

// withoutWrites refreshes and runs search. It returns a new census if that proves that nothing was written since the first one.
func (r *Reader) withoutWrites(ctx context.Context, search func() error) (census, error) {
	if r.census == nil || r.sight.Stale != nil {
		return nil, nil
	}
	err := r.refresh(ctx, r.opts.Index, false)
	if cannotRefresh(err) || cluster.IndexMissing(err) {
		return nil, nil
	} else if err == nil {
		err = search()
	}
	if err != nil {
		return nil, err
	}
	after, err := r.takeCensus(ctx, r.opts.Index)
	if !maps.EqualFunc(r.census, after, shardCensus.unwrittenUntil) {
		return nil, err
	}
	return after, err
}

// checkSnapshot refuses a cursor that lacks an index which the read began with, going by its first page
// and, if it is late, by a census. It reports whether the census has shown that they are all still the same.
func (r *Reader) checkSnapshot(ctx context.Context, p part, first reply, late bool) (same bool, err error) {
	whole := p.preference == ""
	if shards := first.shards.Get("total").Int(); whole && shards < r.shards && !cluster.NamesRemote(p.index) {
		return false, fmt.Errorf("it had %d shards at the start, and has %d now: an index has left it before it was read; run again", r.shards, shards)
	}
	if !late || r.census == nil {
		return false, nil
	}
	now, err := r.takeCensus(ctx, p.index)
	if now == nil {
		return false, err
	}
	compared, unreported := 0, 0
	for name, then := range r.census {
		switch shard, reported := now[name]; {
		case !whole && name != shardName{p.index, p.shard}:
		case !reported:
			// A new index may have taken its place in a pattern, with as many shards.
			if _, err := r.takeCensus(ctx, name.index); cluster.IndexMissing(err) {
				return false, fmt.Errorf("index %s was deleted before the read was complete; run again", name.index)
			}
			unreported++
		case shard.history != then.history:
			return false, fmt.Errorf("index %s was made anew or restored before it was read to its end; run again", name.index)
		default:
			compared++
		}
	}
	return compared > 0 && unreported == 0, nil
}
