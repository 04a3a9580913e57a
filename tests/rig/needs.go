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
