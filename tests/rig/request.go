package rig

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Request is a request that reached a proxy. A rule may change it before it is
// forwarded.
type Request struct {
	Method string
	Path   string // escaped as it was sent, without the proxy's prefix
	Query  url.Values
	Header http.Header
	Body   []byte // never compressed; Header says how it was sent
	Time   time.Time

	ctx   context.Context
	rules []Rule // those that have not seen the request yet
	send  func(*Request) *Reply
}

// Forward passes the request on to the later rules and then to the server, and
// returns the reply. If the server cannot be reached, the reply has Drop set.
func (r *Request) Forward() *Reply {
	next := r.clone()
	for len(next.rules) > 0 {
		rule := next.rules[0]
		next.rules = next.rules[1:]
		if reply := rule(next); reply != nil {
			return reply
		}
	}
	return next.send(next)
}

// clone keeps what a later rule changes from an earlier one and from the record.
func (r *Request) clone() *Request {
	clone := *r
	clone.Query, clone.Header = maps.Clone(r.Query), r.Header.Clone()
	return &clone
}

// Done is closed when the client has gone or the proxy is down. A rule that
// waits must wait for this too.
func (r *Request) Done() <-chan struct{} { return r.ctx.Done() }

// Get returns the value at a gjson path of the body.
func (r *Request) Get(path string) gjson.Result { return gjson.GetBytes(r.Body, path) }

// Match picks requests.
type Match func(*Request) bool

// Any matches every request.
func Any(*Request) bool { return true }

// IsInfo matches GET /.
func IsInfo(r *Request) bool { return r.Path == "/" }

// IsBulk matches bulk requests.
func IsBulk(r *Request) bool { return strings.HasSuffix(r.Path, "/_bulk") }

// IsSearch matches searches, which include the first page of a scroll and every
// page of a point in time.
func IsSearch(r *Request) bool { return strings.HasSuffix(r.Path, "/_search") }

// IsScroll matches requests for a further page of a scroll.
func IsScroll(r *Request) bool {
	return strings.HasPrefix(r.Path, "/_search/scroll") && r.Method != http.MethodDelete
}

// IsPage matches searches and scrolls that ask for hits.
func IsPage(r *Request) bool {
	return IsScroll(r) || IsSearch(r) && r.Get("size").Raw != "0" && r.Query.Get("size") != "0"
}

// IsOpenPIT matches the opening of a point in time, in either dialect.
func IsOpenPIT(r *Request) bool {
	return r.Method == http.MethodPost && (strings.HasSuffix(r.Path, "/_pit") || strings.HasSuffix(r.Path, "/point_in_time"))
}

// Endpoint matches requests with a path segment such as "_refresh" or "_update".
func Endpoint(segment string) Match {
	return func(r *Request) bool { return slices.Contains(strings.Split(r.Path, "/"), segment) }
}
