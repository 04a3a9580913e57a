package scan

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
)

// scrollCursor moves on with every request that reaches the server, so one
// whose reply is lost or partial cannot be repeated.
type scrollCursor struct {
	reader *Reader
	sizer  *sizer
	part   part
	isLate func() bool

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
	r := c.reader
	params, body := c.part.params(), r.newSearch(c.part.filters...)
	err = r.retryRefreshed(ctx, c.part.index, c.isLate(), func() error {
		for {
			c.close(ctx) // of an attempt that failed
			asked, others := r.lifetime.get(), r.scrolls.Load()
			params.Set("scroll", timeValue(asked))
			body.Size = c.sizer.size
			page, err = r.fetch(ctx, r.searchRequest(c.part.index, params, body), body.Size)
			if c.id = page.contextID; c.id != "" {
				r.scrolls.Add(1)
			}
			switch {
			case err == nil:
				return nil
			case cluster.TooManyContexts(err) && others > 0:
				// It is our own scrolls that are in the way, and they may take any time.
				if err := r.awaitFewerScrolls(ctx, others); err != nil {
					return err
				}
			case r.lifetime.shortenAfter(err, asked):
			case cluster.ShardMoved(err):
				return retry.Transient(err)
			case cluster.NodeLost(err) && r.shrinkAfter(ctx, c.sizer, err):
				return brokenCursor{err} // a scroll keeps its size, which only a restart can choose well
			case !r.shrinkAfter(ctx, c.sizer, err) || retry.IsTransient(err):
				return err
			}
		}
	})
	return page, err
}

func (r *Reader) awaitFewerScrolls(ctx context.Context, than int32) error {
	for r.scrolls.Load() >= than {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (c *scrollCursor) advance(ctx context.Context) (page reply, err error) {
	r := c.reader
	err = r.client.Retry().Do(ctx, func() error {
		asked := r.lifetime.get()
		body := encode(map[string]string{"scroll_id": c.id, "scroll": timeValue(asked)})
		if page, err = r.fetch(ctx, cluster.Request{Method: http.MethodPost, Path: "/_search/scroll", Body: body}, c.sizer.size); page.contextID != "" {
			c.id = page.contextID
		}
		movedOn := cluster.MayHaveApplied(err) && retry.IsTransient(err)
		if r.shrinkAfter(ctx, c.sizer, err) || r.lifetime.shortenAfter(err, asked) || movedOn || cluster.SnapshotLost(err) {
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
		c.reader.scrolls.Add(-1)
	}
}
