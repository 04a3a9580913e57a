package chaos_test

import (
	"fmt"
	"net/http"
	"time"

	"github.com/esferry/esferry/tests/rig"
)

// fault is something that befalls one request, and passes.
type fault struct {
	name string
	fits rig.Match
	// rule is called with the storm locked, and may return nil.
	rule       func(*storm) rig.Rule
	losesReply bool
}

func always(rule rig.Rule) func(*storm) rig.Rule { return func(*storm) rig.Rule { return rule } }

// keeping cuts a page down to a few hits.
func keeping(cut func(keep int) rig.Rule) func(*storm) rig.Rule {
	return func(s *storm) rig.Rule { return cut(s.random.IntN(8)) }
}

var faults = []fault{
	{name: "429", fits: rig.Any, rule: always(rig.Status(http.StatusTooManyRequests))},
	{name: "503", fits: rig.Any, rule: always(rig.Status(http.StatusServiceUnavailable))},
	{name: "delay", fits: rig.Any, rule: always(rig.Delay(150 * time.Millisecond))},
	{name: "dropped request", fits: rig.Any, rule: always(rig.DropRequest)},
	{name: "dropped reply", fits: rig.Any, rule: always(rig.DropReply), losesReply: true},
	{name: "cut reply", fits: rig.Any, rule: always(rig.CutReply), losesReply: true},
	{name: "garbled reply", fits: rig.Any, rule: always(rig.GarbleReply), losesReply: true},
	{name: "a gateway's 504", fits: rig.Any, rule: always(gatewayPage(http.StatusGatewayTimeout)), losesReply: true},
	{name: "a gateway's 200", fits: pastFirstContact, rule: always(gatewayPage(http.StatusOK)), losesReply: true},
	{name: "shard failure", fits: rig.IsPage, rule: keeping(rig.ShardFailure)},
	{name: "search timeout", fits: rig.IsPage, rule: keeping(rig.TimedOut)},
	{name: "short page", fits: rig.IsPage, rule: keeping(rig.ShortPage)},
	{name: "expired context", fits: usesContext, rule: expire},
	{name: "outage", fits: rig.Any, rule: func(s *storm) rig.Rule {
		s.downUntil = time.Now().Add(150 * time.Millisecond)
		return rig.DropRequest
	}},
	{name: "write block", fits: rig.IsBulk, rule: func(s *storm) rig.Rule {
		s.blocked = 3
		s.block(true)
		return nil
	}},
}

// silence needs a run with a short timeout.
var silence = fault{name: "no reply", fits: rig.Any, rule: always(new(rig.Gate).HoldReply), losesReply: true}

// gatewayPage lets the server apply the request, and answers in its place.
func gatewayPage(status int) rig.Rule {
	return func(r *rig.Request) *rig.Reply {
		r.Forward()
		return &rig.Reply{Status: status, Header: http.Header{"Content-Type": {"text/html"}}, Body: []byte("<html><body>Please wait</body></html>")}
	}
}

func usesContext(r *rig.Request) bool { return rig.IsScroll(r) || r.Get("pit.id").Exists() }

// expire closes, on the server, the context that a request is about to use.
func expire(s *storm) rig.Rule {
	return func(r *rig.Request) *rig.Reply {
		if rig.IsScroll(r) {
			s.direct("DELETE", "/_search/scroll", fmt.Sprintf(`{"scroll_id":%s}`, r.Get("scroll_id").Raw))
		} else { // Each product knows one of these.
			s.direct("DELETE", "/_search/point_in_time", fmt.Sprintf(`{"pit_id":[%s]}`, r.Get("pit.id").Raw))
			s.direct("DELETE", "/_pit", fmt.Sprintf(`{"id":%s}`, r.Get("pit.id").Raw))
		}
		return nil
	}
}

// pastFirstContact leaves out GET /, where a web page means a wrong address.
func pastFirstContact(r *rig.Request) bool { return !rig.IsInfo(r) }
