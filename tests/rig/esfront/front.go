// Package esfront presents a real OpenSearch as Elasticsearch, which cannot be
// installed everywhere. It translates what the two spell differently, refuses
// what the chosen version lacks, and refuses any body that the official client's
// typed API does not take in whole. It is a stand-in: it knows Elasticsearch from
// its specification alone. The types are stricter than the server in places: a
// slice's id, for one, has to be a string, which both products take.
//
//	server := rig.NewServer(t)
//	front := esfront.New(t, server, esfront.V8)
//	rig.Run(t, "copy", front.IndexURL(index), "-").Succeeded()
//	require.Empty(t, front.Refused())
package esfront

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/esferry/esferry/tests/rig"
)

// Front is a proxy that speaks Elasticsearch. Its Requests are those that the
// client sent, before translation.
type Front struct {
	*rig.Proxy

	version Version

	mu        sync.Mutex // guards the fields below
	refused   []string
	pits      []*pointInTime
	pitIDs    int
	policies  map[string]policy
	templates map[string]template
}

// New starts a front for server. It needs the _shard_doc of OpenSearch 3, so the
// test is skipped when the suite is pointed at another server.
func New(t testing.TB, server *rig.Server, version Version) *Front {
	t.Helper()
	info := server.Must("GET", "/", "").Get("version")
	if info.Get("distribution").Str != "opensearch" || !Version(info.Get("number").Str).atLeast(3, 3) {
		t.Skip("the Elasticsearch front translates to OpenSearch 3.3 or later, and the server under test is another")
	}
	f := &Front{
		Proxy: rig.NewProxy(t, server.URL), version: version,
		policies: map[string]policy{}, templates: map[string]template{},
	}
	f.Use()
	return f
}

// Use replaces the fault rules. They see requests and replies in Elasticsearch's dialect.
func (f *Front) Use(rules ...rig.Rule) {
	f.Proxy.Use(slices.Concat([]rig.Rule{f.brand, f.screen}, rules, []rig.Rule{f.translate})...)
}

// Refused describes each request so far that Elasticsearch would not have
// understood. A client that quietly tries something else shows up here.
func (f *Front) Refused() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.refused)
}

// ForbidInfo is the rule for a user without the monitor privilege: GET / is a 403.
func ForbidInfo(r *rig.Request) *rig.Reply {
	if !rig.IsInfo(r) {
		return nil
	}
	return rig.Error(http.StatusForbidden, "security_exception", "action [cluster:monitor/main] is unauthorized for user [test]")
}

// FailureStore is the rule that diverts bulk items to a failure store: they are
// not stored, and yet reported as created. As on the server, a filter_path that
// does not ask for failure_store hides the only sign of it.
func FailureStore(divert func(rig.Item) bool) rig.Rule {
	return func(r *rig.Request) *rig.Reply {
		outcome := `{"status":201,"result":"created","failure_store":"used"}`
		if filter := r.Query.Get("filter_path"); filter != "" && !strings.Contains(filter, "failure_store") {
			outcome = `{"status":201}`
		}
		return rig.AnswerItems(func(item rig.Item) string {
			if divert(item) {
				return outcome
			}
			return ""
		})(r)
	}
}

// brand gives every reply the headers of the version.
func (f *Front) brand(r *rig.Request) *rig.Reply {
	reply := r.Forward()
	if reply.Header == nil {
		reply.Header = http.Header{}
	}
	reply.Header.Del("X-OpenSearch-Version")
	if f.version.atLeast(7, 14) {
		reply.Header.Set("X-Elastic-Product", "Elasticsearch")
	}
	return reply
}

// screen refuses what the version would.
func (f *Front) screen(r *rig.Request) *rig.Reply {
	if f.version == Serverless && usesAny(r, notInServerless...) {
		return f.refuseWith(r, http.StatusGone, "api_not_available_exception",
			"Request for uri ["+r.Path+"] with method ["+r.Method+"] exists but is not available when running in serverless mode")
	}
	if usesAny(r, "point_in_time", "_plugins", "_opendistro", "_list") ||
		f.version == OSS7 && usesAny(r, "_pit", "_ilm", "_data_stream") {
		return f.refuse(r, "no handler found for uri [%s] and method [%s]", r.Path, r.Method)
	}
	for name := range r.Query {
		if !f.version.knowsParameter(r, name) {
			return f.refuse(r, "request [%s] contains unrecognized parameter: [%s]", r.Path, name)
		}
	}
	if err := checkBody(r); err != nil {
		return f.refuseWith(r, http.StatusBadRequest, "x_content_parse_exception", err.Error())
	}
	return nil
}

func (f *Front) translate(r *rig.Request) *rig.Reply {
	r.Query.Del("require_data_stream")
	r.Query.Del("_source_exclude_vectors")
	switch {
	case rig.IsInfo(r):
		return f.info(r)
	case rig.IsOpenPIT(r):
		return f.openPIT(r)
	case r.Path == "/_pit":
		return f.closePIT(r)
	case rig.IsSearch(r):
		return f.search(r)
	case strings.HasPrefix(r.Path, policyPath):
		return f.servePolicy(r)
	case r.Method == http.MethodGet && (isIndex(r) || usesAny(r, "_mapping", "_settings", "_field_caps", "_index_template", "_component_template")):
		return f.describe(r)
	case isWrite(r) && (isIndex(r) || usesAny(r, "_mapping", "_settings", "_index_template", "_component_template")):
		return f.define(r)
	default:
		return nil
	}
}

func (f *Front) info(r *rig.Request) *rig.Reply {
	reply := r.Forward()
	if !reply.OK() || r.Method == http.MethodHead {
		return reply
	}
	return reply.Set("version", f.version.info()).Set("tagline", `"You Know, for Search"`)
}

func (f *Front) refuse(r *rig.Request, format string, args ...any) *rig.Reply {
	return f.refuseWith(r, http.StatusBadRequest, "illegal_argument_exception", fmt.Sprintf(format, args...))
}

func (f *Front) refuseWith(r *rig.Request, status int, kind, reason string) *rig.Reply {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refused = append(f.refused, r.Method+" "+r.Path+": "+reason)
	return rig.Error(status, kind, reason)
}

// usesAny looks at the segments that name an API, and not at a document's id.
func usesAny(r *rig.Request, endpoints ...string) bool {
	for segment := range strings.SplitSeq(r.Path, "/") {
		if slices.Contains(endpoints, segment) {
			return true
		}
		if segment == "_doc" || segment == "_create" || segment == "_update" {
			break
		}
	}
	return false
}

// isIndex matches /INDEX.
func isIndex(r *rig.Request) bool {
	return strings.Count(r.Path, "/") == 1 && len(r.Path) > 1 && r.Path[1] != '_'
}

func isWrite(r *rig.Request) bool {
	return r.Method == http.MethodPut || r.Method == http.MethodPost
}
