// Package scan reads indices: each matching document exactly once, or each
// shard's writes in order from a position on.
package scan

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/pace"
)

// Reader is one read. It holds nothing on the server outside Run.
type Reader struct {
	client *cluster.Client
	server cluster.Server
	opts   Options
	query  json.RawMessage
	sort   []json.RawMessage
	// quotedDates are the places in sort of the dates that come back as strings.
	quotedDates []int

	// What Open found.
	layout   []concreteIndex // nil where one cursor must read all shards
	sample   reply
	answered bool // the sample is the whole result
	sizer    sizer
	total    int64
	shards   int64  // how many a search covers
	census   census // nil where it cannot be had, or is of no use
	planned  time.Time
	changes  *changeReader // nil for a snapshot

	pace       *pace.Limit
	requests   *semaphore.Weighted
	turns      *semaphore.Weighted // one for each cursor that may hold a page
	fetched    chan fetched
	offered    atomic.Bool
	pitRefused atomic.Bool
	scrolls    atomic.Int32 // how many are open
	lifetime   *lifetime

	sight    sight
	leftOpen sync.Once // it is worth one warning
}

func newReader(ctx context.Context, client *cluster.Client, opts Options) (*Reader, error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	opts = opts.withDefaults()
	r := &Reader{
		client:   client,
		opts:     opts,
		pace:     pace.PerSecond(opts.Rate),
		requests: semaphore.NewWeighted(int64(opts.Concurrency)),
		turns:    semaphore.NewWeighted(int64(opts.Concurrency)),
		fetched:  make(chan fetched),
		lifetime: &lifetime{},
	}
	r.lifetime.nanoseconds.Store(int64(opts.KeepAlive))
	r.query, _ = parseQuery(opts.Query) // Check has seen both
	r.sort, _ = parseSort(opts.Sort)
	var err error
	if r.server, err = client.Server(ctx); err != nil {
		return nil, err
	}
	return r, r.checkClosed(ctx)
}

// Count returns how many documents of Options.Index match Options.Query, and reads none.
func Count(ctx context.Context, client *cluster.Client, opts Options) (int64, error) {
	r, err := newReader(ctx, client, opts)
	if err != nil {
		return 0, err
	}
	if _, err := r.checkNamed(ctx); err != nil {
		return 0, r.explain(err)
	}
	if err := r.refreshIfAllowed(ctx); err != nil {
		return 0, r.explain(err)
	}
	count, err := r.count(ctx, r.query)
	return count, r.explain(err)
}

func (r *Reader) count(ctx context.Context, query json.RawMessage) (int64, error) {
	page, err := r.fetchRepeatable(ctx, &sizer{}, r.opts.Index, url.Values{"allow_no_indices": {"false"}}, search{Query: query, Count: true})
	return page.total, err
}

// Open checks the index, the query and the credentials, and plans the read.
func Open(ctx context.Context, client *cluster.Client, opts Options) (*Reader, error) {
	r, err := newReader(ctx, client, opts)
	if err != nil {
		return nil, err
	}
	if opts.Pagination == SearchAfter && !r.server.HasPIT() {
		return nil, fmt.Errorf("%v cannot page with search_after in a point in time: set pagination to auto or scroll", r.server)
	}
	if opts.tracked() {
		err = r.planChanges(ctx)
	} else {
		err = r.planSnapshot(ctx)
	}
	if err != nil {
		return nil, r.explain(err)
	}
	r.planned = time.Now()
	return r, nil
}

// Total is how many hits the pages will have Scanned, going by the count at Open.
func (r *Reader) Total() int64 { return r.total }

func (r *Reader) planSnapshot(ctx context.Context) error {
	if err := r.adaptSort(ctx); err != nil {
		return err
	}
	// None is cut short, as the mapping explains a refused search better than the server does.
	var group errgroup.Group
	var pruned error
	var visible int64
	group.Go(func() error {
		pruned = r.checkSources(ctx)
		return nil
	})
	group.Go(func() (err error) {
		// Shards of other clusters are not listed.
		if len(r.sort) == 0 && !r.server.ManagesShards() && !cluster.NamesRemote(r.opts.Index) {
			if r.layout, _, err = r.listShards(ctx); cluster.Withheld(err) {
				return nil
			}
		}
		return err
	})
	group.Go(func() (err error) {
		if err = r.refreshIfAllowed(ctx); err == nil {
			visible, err = r.sampleWithCensus(ctx)
		}
		return err
	})
	if err := group.Wait(); pruned != nil || err != nil {
		return cmp.Or(pruned, err)
	}
	if err := r.checkVisible(ctx, visible); err != nil {
		return err
	}
	if countShards(r.layout) != r.shards {
		r.layout = nil // the list is not of what a search covers
	}
	r.answered = r.opts.Pagination == Auto && int64(len(r.sample.hits)) == r.total
	if !r.answered {
		r.sample = reply{}
	}
	return nil
}

// takeSample tries the search on a few hits, to learn their number and their size.
func (r *Reader) takeSample(ctx context.Context) (err error) {
	body, ceiling := r.newSearch(), min(r.opts.BatchSize, r.pace.Step())
	limited := r.opts.Limit > 0 && r.opts.Partition.whole()
	if limited {
		ceiling = min(ceiling, r.opts.Limit)
	}
	if limited && !r.mustCount() {
		body.Count = min(r.opts.Limit, math.MaxInt32)
	}
	r.sizer = r.sizerFrom(cautiousSize, ceiling)
	r.sample, err = r.fetchRepeatable(ctx, &r.sizer, r.opts.Index, url.Values{"allow_no_indices": {"false"}}, body)
	if r.opts.Follow && cluster.IndexMissing(err) {
		// This still fails for a name that is no pattern.
		if r.sample, err = r.fetchRepeatable(ctx, &r.sizer, r.opts.Index, nil, body); err == nil {
			r.opts.Warn(fmt.Sprintf("A pattern in %q matches no index yet: waiting for one to appear", r.opts.Index))
		}
	}
	r.shards = r.sample.shards.Get("total").Int()
	if r.total = r.sample.total; limited {
		r.total = min(r.total, int64(r.opts.Limit))
	}
	if cluster.StatusOf(err) == http.StatusBadRequest && (r.query != nil || r.sort != nil) && !cluster.IndexClosed(err) {
		return fmt.Errorf("the server refuses the search; check the query and the sort against the index's mapping: %w", err)
	}
	return err
}

// newSizer starts a cursor at the size that suits the sample.
func (r *Reader) newSizer() sizer {
	s := r.sizer
	if len(r.layout) > 1 {
		// The sample may have come from another index, with far smaller documents.
		s.size = min(s.size, 16*cautiousSize)
	}
	return s
}

func (r *Reader) explain(err error) error {
	if cluster.IndexMissing(err) {
		return fmt.Errorf("the index %q is not on %v; check its name, and that each pattern matches something: %w", r.opts.Index, r.client, err)
	}
	return r.explainSort(err)
}
