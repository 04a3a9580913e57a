package scan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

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

// openCursor chooses between a point in time and a scroll.
func (r *Reader) openCursor(ctx context.Context, p part, sizer *sizer) (cursor, error) {
	tiebreaker, cheap := r.server.Tiebreaker()
	if p.preference != "" {
		tiebreaker, cheap = r.server.ShardTiebreaker(), true
	}
	automatic := r.opts.Pagination == Auto
	if r.opts.Pagination == SearchAfter || automatic && cheap && r.server.HasPIT() && !r.pitRefused.Load() {
		pit := &pitCursor{reader: r, sizer: sizer, body: r.newSearch(p.filters...)}
		pit.body.Sort = slices.Concat(pit.body.Sort, tiebreaker)
		err := pit.open(ctx, p)
		if err == nil {
			return pit, nil
		}
		if !automatic || !cluster.Withheld(err) {
			return nil, err
		}
		r.pitRefused.Store(true)
	}
	return &scrollCursor{reader: r, sizer: sizer, part: p}, nil
}

// pitCursor is search_after in a point in time, whose pages can be asked for again.
type pitCursor struct {
	reader *Reader
	sizer  *sizer
	body   search
}

func (c *pitCursor) open(ctx context.Context, p part) error {
	params, keepAlive := p.params(), c.reader.keepAlive()
	params.Set("keep_alive", keepAlive)
	req := c.reader.server.OpenPIT(p.index, params)
	return c.reader.call(ctx, req, func(body []byte) error {
		c.body.PIT = &pitRef{ID: c.reader.server.PITID(body), KeepAlive: keepAlive}
		if c.body.PIT.ID == "" {
			return cluster.Garbled(req, errors.New("it names no point in time"))
		}
		err := cluster.ShardFailure(req, gjson.GetBytes(body, "_shards"))
		if err != nil {
			c.close(ctx)
		}
		return err
	})
}

func (c *pitCursor) next(ctx context.Context) (reply, error) {
	page, err := c.reader.fetchRepeatable(ctx, c.sizer, "", nil, c.body)
	if cluster.ContextMissing(err) {
		return page, brokenCursor{err}
	} else if err != nil {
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

// scrollCursor moves on with every request that reaches the server, so one
// whose reply is lost or partial cannot be repeated.
type scrollCursor struct {
	reader *Reader
	sizer  *sizer
	part   part

	id     string
	ahead  []reply // fetched by touch
	failed error   // met by touch
}

func (c *scrollCursor) next(ctx context.Context) (reply, error) {
	switch {
	case len(c.ahead) > 0:
		page := c.ahead[0]
		c.ahead = slices.Delete(c.ahead, 0, 1)
		return page, nil
	case c.failed != nil:
		return reply{}, c.failed
	case c.id == "":
		return c.start(ctx)
	}
	return c.advance(ctx)
}

func (c *scrollCursor) start(ctx context.Context) (page reply, err error) {
	params, body := c.part.params(), c.reader.newSearch(c.part.filters...)
	params.Set("scroll", c.reader.keepAlive())
	err = c.reader.client.Retry().Do(ctx, func() error {
		for {
			c.close(ctx) // of an attempt that failed
			body.Size = c.sizer.size
			page, err = c.reader.fetch(ctx, c.reader.searchRequest(c.part.index, params, body), body.Size)
			c.id = page.contextID
			if err == nil || !c.sizer.shrinkAfter(err) || retry.IsTransient(err) {
				return err
			}
		}
	})
	return page, err
}

func (c *scrollCursor) advance(ctx context.Context) (page reply, err error) {
	body := encode(map[string]string{"scroll_id": c.id, "scroll": c.reader.keepAlive()})
	req := cluster.Request{Method: http.MethodPost, Path: "/_search/scroll", Body: body}
	err = c.reader.client.Retry().Do(ctx, func() error {
		if page, err = c.reader.fetch(ctx, req, c.sizer.size); page.contextID != "" {
			c.id = page.contextID
		}
		if err != nil && (c.sizer.shrinkAfter(err) || cluster.MayHaveApplied(err) || cluster.ContextMissing(err)) {
			return brokenCursor{err}
		}
		return err
	})
	return page, err
}

// touch reads ahead, as nothing else keeps a scroll alive. Once that would
// take too much memory the scroll is left to expire, and is started again.
func (c *scrollCursor) touch(ctx context.Context) {
	held := 0
	for _, page := range c.ahead {
		held += page.length
	}
	if c.id == "" || c.failed != nil || int64(held) >= longestReply(c.reader.opts.Concurrency) {
		return
	}
	var page reply
	if page, c.failed = c.advance(ctx); c.failed == nil && len(page.hits) > 0 {
		c.ahead = append(c.ahead, page)
	}
}

func (c *scrollCursor) close(ctx context.Context) {
	if c.id != "" {
		body := encode(map[string][]string{"scroll_id": {c.id}})
		c.reader.release(ctx, cluster.Request{Method: http.MethodDelete, Path: "/_search/scroll", Body: body})
		c.id = ""
	}
}

// keptAlive is a cursor that is touched whenever it has been idle for a while.
type keptAlive struct {
	stop    context.CancelFunc
	stopped chan struct{}

	mu       sync.Mutex // guards all below
	cursor   cursor
	lastUsed time.Time
}

func keepAlive(ctx context.Context, c cursor, lifetime time.Duration) *keptAlive {
	k := &keptAlive{cursor: c, lastUsed: time.Now(), stopped: make(chan struct{})}
	ctx, k.stop = context.WithCancel(ctx)
	go func() {
		defer close(k.stopped)
		for {
			select {
			case <-time.After(lifetime / 4):
				k.touchIfIdle(ctx, lifetime/4)
			case <-ctx.Done():
				return
			}
		}
	}()
	return k
}

func (k *keptAlive) touchIfIdle(ctx context.Context, idle time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.lastUsed) >= idle {
		k.cursor.touch(ctx)
	}
}

func (k *keptAlive) next(ctx context.Context) (reply, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	defer func() { k.lastUsed = time.Now() }()
	return k.cursor.next(ctx)
}

func (k *keptAlive) close(ctx context.Context) {
	k.stop()
	<-k.stopped
	k.cursor.close(ctx)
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
