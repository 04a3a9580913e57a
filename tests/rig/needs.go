package rig

import "fmt"

// IsOpenSearch tells OpenSearch from Elasticsearch.
func (s *Server) IsOpenSearch() bool {
	s.t.Helper()
	return s.Must("GET", "/", "").Get("version.distribution").Str == "opensearch"
}

// Flavor is the value of the field `flavor` for the server.
func (s *Server) Flavor() string {
	s.t.Helper()
	if s.IsOpenSearch() {
		return "opensearch"
	}
	return "elasticsearch"
}

// NeedsOpenSearch skips a test of a feature that Elasticsearch does not have.
func (s *Server) NeedsOpenSearch(feature string) {
	s.t.Helper()
	if !s.IsOpenSearch() {
		s.t.Skipf("only OpenSearch has %s", feature)
	}
}

// NeedsElasticsearch skips a test of a feature that OpenSearch does not have.
func (s *Server) NeedsElasticsearch(feature string) {
	s.t.Helper()
	if s.IsOpenSearch() {
		s.t.Skipf("only Elasticsearch has %s", feature)
	}
}

// RunsLifecycles reports whether the server has ISM or ILM, as none that the tests install does.
func (s *Server) RunsLifecycles() bool {
	s.t.Helper()
	if s.IsOpenSearch() {
		return s.Do("GET", "/_plugins/_ism/policies", "").Status != 400
	}
	return s.Do("GET", "/_ilm/policy", "").OK()
}

// HasModule reports whether the server has a module whose name holds this
// word, such as "painless", "ingest-common", "analysis-common" or "reindex".
func (s *Server) HasModule(word string) bool {
	s.t.Helper()
	modules := s.Must("GET", "/_nodes/_local/plugins?filter_path=nodes.*.modules.name", "")
	return modules.Get(fmt.Sprintf("nodes.*.modules.#(name%%%q)", "*"+word+"*")).Exists()
}

// NeedsModule skips the test on an Elasticsearch without the module, as the one
// that the tests install is. OpenSearch must have it, so that the test runs somewhere.
func (s *Server) NeedsModule(word string) {
	s.t.Helper()
	switch {
	case s.HasModule(word):
	case s.IsOpenSearch():
		s.t.Fatalf("OpenSearch has no module %s", word)
	default:
		s.t.Skipf("this Elasticsearch lacks the module %s", word)
	}
}
