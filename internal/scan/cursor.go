package scan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
)

// cursor pages through one snapshot of a part. Its first page has the total.
type cursor interface {
	next(ctx context.Context) (reply, error)
	// touch keeps the snapshot from expiring. It leaves any failure for next to meet.
	touch(ctx context.Context)
	close(ctx context.Context)
}

// brokenCursor is a failure after which only a new snapshot can go on.
type brokenCursor struct{ error }

func (b brokenCursor) Unwrap() error   { return b.error }
func (b brokenCursor) Transient() bool { return false }

// errScrollInstead ends a point in time that the user may open, but not search, as one on an alias.
var errScrollInstead = errors.New("the point in time cannot be searched")

// openCursor chooses between a point in time and a scroll. isLate tells whether the refresh at the start is long ago.
func (r *Reader) openCursor(ctx context.Context, p part, sizer *sizer, isLate func() bool) (cursor, error) {
	tiebreaker, cheap := r.server.Tiebreaker()
	if p.preference != "" {
		tiebreaker, cheap = r.server.ShardTiebreaker(), true
	}
	automatic := r.opts.Pagination == Auto
	if r.opts.Pagination == SearchAfter || automatic && cheap && r.server.HasPIT() && !r.pitRefused.Load() {
		pit := &pitCursor{reader: r, sizer: sizer, body: r.newSearch(p.filters...)}
		pit.body.Sort = slices.Concat(pit.body.Sort, tiebreaker)
		switch err := pit.open(ctx, p, isLate()); {
		case err == nil:
			return pit, nil
		case cluster.TooManyContexts(err) && r.server.HasScroll(): // scrolls have a limit of their own
		case automatic && cluster.Withheld(err):
			r.pitRefused.Store(true)
		default:
			return nil, err
		}
	}
	return &scrollCursor{reader: r, sizer: sizer, part: p, isLate: isLate}, nil
}

// pitCursor is search_after in a point in time, whose pages can be asked for again.
type pitCursor struct {
	reader *Reader
	sizer  *sizer
	body   search
}

func (c *pitCursor) open(ctx context.Context, p part, late bool) error {
	return c.reader.retryRefreshed(ctx, p.index, late, func() error {
		for {
			asked := c.reader.lifetime.get()
			switch err := c.tryOpen(ctx, p, timeValue(asked)); {
			case cluster.TooManyContexts(err) && c.reader.server.HasScroll(), cluster.BlockedOnPurpose(err):
				return retry.Permanent(err)
			case cluster.ShardMoved(err):
				return retry.Transient(err)
			case !c.reader.lifetime.shortenAfter(err, asked):
				return err
			}
		}
	})
}

func (c *pitCursor) tryOpen(ctx context.Context, p part, keepAlive string) error {
	params := p.params()
	params.Set("keep_alive", keepAlive)
	req := c.reader.server.OpenPIT(p.index, params)
	response, err := c.reader.send(ctx, req)
	if err != nil {
		return err
	}
	if c.body.PIT = (&pitRef{ID: c.reader.server.PITID(response.Body)}); c.body.PIT.ID == "" {
		return cluster.Garbled(req, errors.New("it names no point in time"))
	}
	if err = cluster.ShardFailure(req, gjson.GetBytes(response.Body, "_shards")); err != nil {
		c.close(ctx)
	}
	return err
}

func (c *pitCursor) next(ctx context.Context) (reply, error) {
	page, err := c.reader.fetchRepeatable(ctx, c.sizer, "", nil, c.body)
	switch {
	case cluster.SnapshotLost(err):
		return page, brokenCursor{err}
	case cluster.Forbidden(err) && c.body.SearchAfter == nil && c.reader.opts.Pagination == Auto:
		c.reader.pitRefused.Store(true)
		return page, errScrollInstead
	case err != nil:
		return page, err
	}
	c.adopt(page)
	c.body.Count = c.reader.mustCount()
	if len(page.hits) > 0 {
		if c.body.SearchAfter = slices.Clone(page.hits[len(page.hits)-1].Sort); !gjson.ValidBytes(c.body.SearchAfter) {
			return page, brokenCursor{errors.New("a hit has no sort values")}
		}
	}
	return page, nil
}

func (c *pitCursor) touch(ctx context.Context) {
	c.body.PIT.KeepAlive = timeValue(c.reader.lifetime.get())
	if page, err := c.reader.fetch(ctx, c.reader.searchRequest("", nil, search{PIT: c.body.PIT, Count: false}), 0); err == nil {
		c.adopt(page)
	}
}

// adopt takes over the latest id, which Elasticsearch may change with any reply.
func (c *pitCursor) adopt(page reply) {
	if page.contextID != "" {
		c.body.PIT.ID = page.contextID
	}
}

func (c *pitCursor) close(ctx context.Context) {
	c.reader.release(ctx, c.reader.server.ClosePIT(c.body.PIT.ID))
}

// part is what one cursor reads: a shard, or everything that an expression names.
type part struct {
	index      string
	shard      int
	preference string // empty for all shards
	filters    []json.RawMessage
}

func (p part) params() url.Values {
	if p.preference == "" {
		return url.Values{}
	}
	return url.Values{"preference": {p.preference}}
}

func (p part) String() string {
	if p.preference == "" {
		return p.index
	}
	return fmt.Sprintf("shard %d of %s", p.shard, p.index)
}
