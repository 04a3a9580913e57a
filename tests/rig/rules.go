package rig

import (
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

// When applies rule to the requests that match.
func When(match Match, rule Rule) Rule {
	return func(r *Request) *Reply {
		if !match(r) {
			return nil
		}
		return rule(r)
	}
}

// First applies rule to the first n requests that get here. Like Nth, After and
// Every it belongs inside When, to count only those that match.
func First(n int, rule Rule) Rule { return counting(func(i int) bool { return i <= n }, rule) }

// Nth applies rule to the nth request alone, counted from 1.
func Nth(n int, rule Rule) Rule { return counting(func(i int) bool { return i == n }, rule) }

// After applies rule to every request but the first n.
func After(n int, rule Rule) Rule { return counting(func(i int) bool { return i > n }, rule) }

// Every applies rule to every nth request.
func Every(n int, rule Rule) Rule { return counting(func(i int) bool { return i%n == 0 }, rule) }

func counting(applies func(int) bool, rule Rule) Rule {
	var seen atomic.Int64
	return When(func(*Request) bool { return applies(int(seen.Add(1))) }, rule)
}

// Status answers, without forwarding, with the error that a server typically
// gives with that status.
func Status(status int) Rule {
	kind := map[int]string{
		http.StatusBadRequest:         "illegal_argument_exception",
		http.StatusUnauthorized:       "security_exception",
		http.StatusForbidden:          "security_exception",
		http.StatusNotFound:           "index_not_found_exception",
		http.StatusTooManyRequests:    "es_rejected_execution_exception",
		http.StatusServiceUnavailable: "master_not_discovered_exception",
	}[status]
	if kind == "" {
		kind = "exception"
	}
	return func(*Request) *Reply { return Error(status, kind, Injected) }
}

// ForbidInfo is the rule for a user without the monitor privilege: GET / is a 403.
var ForbidInfo = When(IsInfo, Status(http.StatusForbidden))

// Injected is the reason in every error that the rules make up.
const Injected = "injected by the fault proxy"

// Answer answers with a JSON body, without forwarding.
func Answer(status int, body string) Rule {
	return func(*Request) *Reply { return JSON(status, body) }
}

// MaxBody answers 413 with no body, as a server does, to a request of more than
// limit bytes before compression.
func MaxBody(limit int) Rule {
	return When(func(r *Request) bool { return len(r.Body) > limit }, Answer(http.StatusRequestEntityTooLarge, ""))
}

// Delay holds each request back for a while. One whose client has gone
// meanwhile is not forwarded.
func Delay(d time.Duration) Rule {
	return func(r *Request) *Reply {
		select {
		case <-time.After(d):
			return nil
		case <-r.Done():
			return DropRequest(r)
		}
	}
}

// DropRequest closes the connection without forwarding.
func DropRequest(*Request) *Reply { return &Reply{Drop: true, Header: http.Header{}} }

// DropReply lets the server apply the request, then closes the connection.
func DropReply(r *Request) *Reply {
	r.Forward()
	return DropRequest(r)
}

// CutReply closes the connection halfway through the server's reply.
func CutReply(r *Request) *Reply {
	reply := r.Forward()
	reply.Cut = true
	return reply
}

// GarbleReply delivers half of the server's reply as if it were the whole.
func GarbleReply(r *Request) *Reply {
	reply := r.Forward()
	reply.Body = reply.Body[:len(reply.Body)/2]
	return reply
}

// Rewrite forwards, and lets change alter the reply if it is a success.
func Rewrite(change func(*Reply)) Rule {
	return func(r *Request) *Reply {
		reply := r.Forward()
		if reply.OK() {
			change(reply)
		}
		return reply
	}
}

// ShortPage keeps only the first hits of a page, with no sign of the loss.
func ShortPage(keep int) Rule {
	return Rewrite(func(page *Reply) { shorten(page, keep) })
}

// TimedOut keeps only the first hits of a page and marks it as timed out.
func TimedOut(keep int) Rule {
	return Rewrite(func(page *Reply) { shorten(page, keep).Set("timed_out", "true") })
}

// ShardFailure keeps only the first hits of a page and reports a failed shard.
func ShardFailure(keep int) Rule {
	return Rewrite(func(page *Reply) {
		failure := map[string]any{"shard": 0, "reason": map[string]string{"type": "node_not_connected_exception", "reason": Injected}}
		shorten(page, keep).
			Set("_shards.successful", strconv.FormatInt(max(page.Get("_shards.total").Int()-1, 0), 10)).
			Set("_shards.failed", "1").
			Set("_shards.failures", encode([]any{failure}))
	})
}

func shorten(page *Reply, keep int) *Reply {
	var hits []string
	page.Get("hits.hits").ForEach(func(_, hit gjson.Result) bool {
		hits = append(hits, hit.Raw)
		return true
	})
	return page.Set("hits.hits", JSONArray(hits[:min(keep, len(hits))]))
}

// Gate holds requests until the test lets them go. The zero value is shut.
//
//	var gate rig.Gate
//	proxy.Use(rig.When(rig.IsBulk, rig.Nth(2, gate.Hold)))
//	process.WaitUntil("the second bulk request", gate.Reached)
//	gate.Open()
type Gate struct {
	arrived atomic.Int64
	once    sync.Once
	ch      chan struct{}
	opening sync.Once
}

// Hold is the rule that waits before forwarding. A request whose client has
// gone meanwhile is not forwarded.
func (g *Gate) Hold(r *Request) *Reply {
	g.arrived.Add(1)
	select {
	case <-g.opened():
		return nil
	case <-r.Done():
		return DropRequest(r)
	}
}

// HoldReply is the rule that forwards first and then waits.
func (g *Gate) HoldReply(r *Request) *Reply {
	reply := r.Forward()
	if gone := g.Hold(r); gone != nil {
		return gone
	}
	return reply
}

// Arrived counts the requests that have come to the gate.
func (g *Gate) Arrived() int { return int(g.arrived.Load()) }

// Reached reports whether any has.
func (g *Gate) Reached() bool { return g.Arrived() > 0 }

// Open lets the waiting requests and all later ones through.
func (g *Gate) Open() { g.opening.Do(func() { close(g.opened()) }) }

func (g *Gate) opened() chan struct{} {
	g.once.Do(func() { g.ch = make(chan struct{}) })
	return g.ch
}

// Gauge measures how many requests are under way at once.
type Gauge struct {
	mu        sync.Mutex
	now, peak int
}

// Measure is the rule that counts. Put it before any Delay.
func (g *Gauge) Measure(r *Request) *Reply {
	g.add(1)
	defer g.add(-1)
	return r.Forward()
}

// Peak returns the most requests that were under way at once.
func (g *Gauge) Peak() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.peak
}

func (g *Gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.peak = max(g.peak, g.now)
}
