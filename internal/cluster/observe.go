package cluster

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Send makes one attempt. Any status but 2xx gives an *Error beside the reply.
// After an error, req.Body may still be in use and must not be changed.
func (c *Client) Send(ctx context.Context, req Request) (Response, error) {
	started := time.Now()
	reply, err := c.sendAdapted(ctx, req)
	if c.conf.Meter != nil {
		c.conf.Meter(req.api(), time.Since(started), len(req.Body), len(reply.Body))
	}
	return reply, c.doubtMissing(ctx, req, err)
}

func (r Request) api() string {
	switch {
	case strings.HasSuffix(r.Path, "/_bulk"):
		return "bulk"
	case strings.HasSuffix(r.Path, "/_search"), strings.HasSuffix(r.Path, "/_search/scroll"):
		return "search"
	}
	return "other"
}

// Reach returns an error unless some node answers now. A refusal is an answer,
// but a gateway's 5xx is none.
func (c *Client) Reach(ctx context.Context) (err error) {
	for range c.router.nodes {
		attempt, cancel := context.WithTimeout(ctx, connectTimeout)
		var reply Response
		reply, err = c.send(attempt, Request{Method: http.MethodGet, Path: "/"})
		if cancel(); reply.Status != 0 && reply.Status < http.StatusInternalServerError {
			return nil
		}
	}
	return fmt.Errorf("%v: %w", c, err)
}
