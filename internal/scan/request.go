package scan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
)

// closeTimeout is how long a read that is stopping spends on each of its contexts.
const closeTimeout = 3 * time.Second

// send makes one attempt, within the ceiling on concurrency.
func (r *Reader) send(ctx context.Context, req cluster.Request) (cluster.Response, error) {
	if err := r.requests.Acquire(ctx, 1); err != nil {
		return cluster.Response{}, err
	}
	defer r.requests.Release(1)
	if req.Method == http.MethodPost && (req.Query.Has("scroll") || req.Query.Has("keep_alive")) {
		// The reply names a new context, which could never be closed without it.
		var cancel func()
		ctx, cancel = outliving(ctx)
		defer cancel()
	}
	return r.client.Send(ctx, req)
}

// outliving returns a context that ends closeTimeout after its parent.
func outliving(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	forget := context.AfterFunc(parent, func() { time.AfterFunc(closeTimeout, cancel) })
	return ctx, func() {
		forget()
		cancel()
	}
}

// call repeats a request until it and check, which may be nil, succeed.
func (r *Reader) call(ctx context.Context, req cluster.Request, check func(body []byte) error) error {
	return r.client.Retry().Do(ctx, func() error {
		response, err := r.send(ctx, req)
		switch {
		case cluster.BlockedOnPurpose(err):
			return retry.Permanent(err) // someone set it, and searches may well be allowed
		case err != nil || check == nil:
			return err
		}
		return check(response.Body)
	})
}

// get reads the reply to a GET into the value that into points to.
func (r *Reader) get(ctx context.Context, path string, params url.Values, into any) error {
	req := cluster.Request{Method: http.MethodGet, Path: path, Query: params}
	return r.call(ctx, req, func(body []byte) error {
		if err := json.Unmarshal(body, into); err != nil {
			return cluster.Garbled(req, err)
		}
		return nil
	})
}

// searchRequest is a search of index, or of the body's point in time if index is empty.
func (r *Reader) searchRequest(index string, params url.Values, body search) cluster.Request {
	// Without a post filter, OpenSearch 3.5 counts an `exists` on text from its
	// statistics, and so leaves out the strings that have no word.
	if body.Query != nil && body.Count != false {
		body.PostFilter = json.RawMessage(`{"match_all":{}}`)
	}
	return r.server.Adapt(func(server cluster.Server) cluster.Request {
		// Any filter on the source makes the server rewrite its numbers.
		body.Source = sourceFilter{}
		if len(r.opts.Fields) > 0 {
			body.Source.Includes = r.opts.Fields
		}
		if server.OmitsVectors() {
			body.Source.ExcludeVectors = new(false)
		}
		return server.Search(index, params, encode(body))
	})
}

// fetch makes one attempt at a page of at most size hits. A page that comes
// with an error is good only for its contextID.
func (r *Reader) fetch(ctx context.Context, req cluster.Request, size int) (reply, error) {
	if size > 1 {
		req.MaxReply = longestReply(r.opts.Concurrency)
	}
	pinned, isPinned := cluster.Pinned(req)
	response, err := r.send(ctx, pinned)
	if isPinned && cluster.CopyAbsent(err) {
		response, err = r.send(ctx, req)
	}
	if len(r.sort) > 0 && cluster.SearchBroke(err) {
		return reply{}, retry.Permanent(err)
	} else if err != nil {
		return reply{}, err
	}
	page, err := parseReply(response.Body, size)
	if err != nil {
		return page, cluster.Garbled(req, err)
	}
	r.unquoteDates(page.hits)
	return page, page.incomplete(req)
}

// fetchRepeatable gets a page that can be asked for again, smaller if need be.
func (r *Reader) fetchRepeatable(ctx context.Context, sizer *sizer, index string, params url.Values, body search) (page reply, err error) {
	err = r.retryRefreshed(ctx, index, false, func() error {
		for {
			asked := r.lifetime.get()
			if body.Size = sizer.size; body.PIT != nil {
				body.PIT.KeepAlive = timeValue(asked)
			}
			req := r.searchRequest(index, params, body)
			page, err = r.fetch(ctx, req, body.Size)
			smaller := r.shrinkAfter(ctx, sizer, err)
			switch {
			case err == nil && page.total < 0 && body.SearchAfter == nil:
				return cluster.Garbled(req, errors.New("it has no total"))
			case err == nil:
				sizer.learn(page)
				return nil
			case cluster.SnapshotLost(err) && body.PIT != nil, cluster.TooManyClauses(err):
				return retry.Permanent(err) // whatever status it came with
			case cluster.SnapshotLost(err):
				return retry.Transient(err)
			case r.lifetime.shortenAfter(err, asked):
			case !smaller || retry.IsTransient(err):
				return err
			}
		}
	})
	return page, err
}

// retryRefreshed repeats an attempt to search index, which is empty for a point
// in time. A replica that has become the primary may not show all writes until
// it is refreshed. So that is done after any failure that a failover would
// cause, and if late is set, also before the first attempt.
func (r *Reader) retryRefreshed(ctx context.Context, index string, late bool, attempt func() error) error {
	return r.client.Retry().Do(ctx, func() error {
		if late && index != "" && r.server.ReplicasMayLag() && !r.opts.SkipRefresh && r.sight.Stale == nil {
			if err := r.refresh(ctx, index, false); err != nil && !cannotRefresh(err) {
				return err
			}
		}
		err := attempt()
		late = !cluster.Throttled(err)
		return err
	})
}

func cannotRefresh(err error) bool {
	return cluster.Withheld(err) || errors.Is(err, cluster.ErrShardsFailed)
}

// release closes a context on the server, also when ctx has ended.
func (r *Reader) release(ctx context.Context, req cluster.Request) {
	ctx, cancel := outliving(ctx)
	defer cancel()
	policy := r.client.Retry()
	policy.Budget, policy.Notify = time.Second, nil // it will expire anyway
	err := policy.Do(ctx, func() error {
		_, err := r.send(ctx, req)
		return err
	})
	if err != nil && !cluster.NotFound(err) {
		r.leftOpen.Do(func() {
			r.opts.Warn(fmt.Sprintf("A search context could not be closed, and will expire within %v: %v", r.lifetime.get(), err))
		})
	}
}
