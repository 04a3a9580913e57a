package rig

import (
	"cmp"
	"crypto/rand"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/tools"
)

// T is the part of testing.TB that a Server needs, which a property test's
// *rapid.T has too.
type T interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Server is one test's handle on a search server.
type Server struct {
	// URL has no trailing slash, and may carry credentials.
	URL string

	t     T
	token string
	nodes []*tools.Daemon // of a private cluster
	// freshest is the parameter for reading copies that do not lag, where some may.
	freshest string
	cleanup  sync.Once
}

// NewServer returns the server under test: the one at ESFERRY_TEST_URL, or else
// the shared one of the kind in ESFERRY_TEST_KIND. Without one, the test fails.
func NewServer(t T) *Server {
	t.Helper()
	if address := os.Getenv("ESFERRY_TEST_URL"); address != "" {
		return ServerAt(t, address)
	}
	return Shared(t, KindUnderTest())
}

// KindUnderTest is the kind that ESFERRY_TEST_KIND names, or else OpenSearch 3.
func KindUnderTest() tools.Kind {
	return cmp.Or(tools.Kind(os.Getenv("ESFERRY_TEST_KIND")), tools.OpenSearch3)
}

// Shared returns the node of a kind, which other tests are using too.
func Shared(t T, kind tools.Kind) *Server {
	t.Helper()
	address, err := tools.Shared(kind)
	check(t, err)
	return ServerAt(t, address)
}

// ServerAt returns a handle on the server at address.
func ServerAt(t T, address string) *Server {
	return &Server{URL: strings.TrimRight(address, "/"), t: t, token: "esferry" + strings.ToLower(rand.Text()[:10])}
}

// Name returns the name that hint has on this handle, and on no other. When the
// test ends, every index, data stream, template, pipeline, repository and
// lifecycle policy whose name contains such a name is deleted. Name("logs-*") is a
// pattern that matches Name("logs-1").
func (s *Server) Name(hint string) string {
	s.cleanup.Do(func() { s.t.Cleanup(s.DeleteOwn) })
	return s.token + "-" + hint
}

// IndexURL returns the address of an index as the command line takes it.
func (s *Server) IndexURL(index string) string {
	return s.URL + "/" + index
}

var client = &http.Client{Timeout: 10 * time.Minute}

// Do sends one request and returns the reply, whatever its status. The path is
// sent as it is given, so escape what needs it.
func (s *Server) Do(method, path, body string) *Reply {
	s.t.Helper()
	request, err := http.NewRequest(method, s.Reachable()+path, strings.NewReader(body))
	check(s.t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	check(s.t, err)
	return &Reply{Status: response.StatusCode, Header: response.Header, Body: reply}
}

// Reachable is URL, unless that node of a private cluster is down and another is not.
func (s *Server) Reachable() string {
	if at := slices.IndexFunc(s.nodes, (*tools.Daemon).Running); at >= 0 {
		return s.nodes[at].URL
	}
	return s.URL
}

// Must is Do for a request that has to succeed.
func (s *Server) Must(method, path, body string) *Reply {
	s.t.Helper()
	reply := s.Do(method, path, body)
	if !reply.OK() {
		s.t.Fatalf("%s %s: status %d: %s", method, path, reply.Status, reply.Body)
	}
	return reply
}

// DeleteOwn deletes what has a name of this handle. It lists first and deletes
// by name, since a cluster may forbid deleting by pattern.
func (s *Server) DeleteOwn() {
	own := "*" + s.token + "*"
	for _, kind := range []struct{ list, names, path string }{
		{"/_data_stream/" + own, "data_streams.#.name", "/_data_stream/"},
		{"/_resolve/index/" + own + "?expand_wildcards=all", "indices.#.name", "/"},
		{"/_index_template/" + own, "index_templates.#.name", "/_index_template/"},
		{"/_component_template/" + own, "component_templates.#.name", "/_component_template/"},
		{"/_template/" + own, "@keys", "/_template/"},
		{"/_ingest/pipeline/" + own, "@keys", "/_ingest/pipeline/"},
		{"/_snapshot/" + own, "@keys", "/_snapshot/"},
		{"/_search/pipeline/" + own, "@keys", "/_search/pipeline/"},
		{"/_ilm/policy", "@keys", "/_ilm/policy/"},
		{"/_plugins/_ism/policies?size=1000", "policies.#._id", "/_plugins/_ism/policies/"},
	} {
		s.Do("GET", kind.list, "").Get(kind.names).ForEach(func(_, name gjson.Result) bool {
			if strings.Contains(name.Str, s.token) {
				s.deleteOne(kind.path + url.PathEscape(name.Str))
			}
			return true
		})
	}
}

func (s *Server) deleteOne(path string) {
	if reply := s.Do("DELETE", path, ""); !reply.OK() && reply.Status != http.StatusNotFound {
		s.t.Errorf("clean-up: DELETE %s: status %d: %s", path, reply.Status, reply.Body)
	}
}

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
