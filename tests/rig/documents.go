package rig

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Doc is a document. Source holds its bytes exactly as the server has them.
type Doc struct {
	Index   string // set by reads, ignored by Load
	ID      string
	Routing string
	Source  string
}

// Numbered returns n small documents with the ids "0" to "n-1", each of the form
// {"id":"7","n":7}.
func Numbered(n int) []Doc {
	docs := make([]Doc, n)
	for i := range docs {
		docs[i] = Doc{ID: strconv.Itoa(i), Source: fmt.Sprintf(`{"id":"%d","n":%d}`, i, i)}
	}
	return docs
}

// Lines returns the sources of docs as JSON lines.
func Lines(docs []Doc) string {
	var lines strings.Builder
	for _, doc := range docs {
		lines.WriteString(doc.Source + "\n")
	}
	return lines.String()
}

// Sources returns the source of each of docs by its id.
func Sources(docs []Doc) map[string]string {
	sources := make(map[string]string, len(docs))
	for _, doc := range docs {
		sources[doc.ID] = doc.Source
	}
	return sources
}

// Shards returns the body that creates an index with n shards and no replicas.
func Shards(n int) string {
	return fmt.Sprintf(`{"settings":{"number_of_shards":%d,"number_of_replicas":0}}`, n)
}

// CreateIndex creates the index Name(hint) and returns its name. An empty body
// means Shards(1).
func (s *Server) CreateIndex(hint, body string) string {
	s.t.Helper()
	if body == "" {
		body = Shards(1)
	}
	index := s.Name(hint)
	s.Must("PUT", "/"+index, body)
	return index
}

// Load indexes docs and makes them searchable. A document without an id is
// created under one of the server's choice, which also suits a data stream.
func (s *Server) Load(index string, docs ...Doc) {
	s.t.Helper()
	var body strings.Builder
	for _, doc := range docs {
		action, meta := "create", map[string]string{}
		if doc.ID != "" {
			action, meta["_id"] = "index", doc.ID
		}
		if doc.Routing != "" {
			meta["routing"] = doc.Routing
		}
		fmt.Fprintf(&body, "%s\n%s\n", encode(map[string]any{action: meta}), doc.Source)
	}
	s.Bulk(index, body.String())
}

// Bulk sends a bulk body, all of whose items have to succeed, and makes the
// outcome searchable.
func (s *Server) Bulk(index, body string) {
	s.t.Helper()
	reply := s.Must("POST", "/"+index+"/_bulk?refresh=true&filter_path=errors,items.*.error", body)
	if reply.Get("errors").Bool() {
		s.t.Fatalf("bulk into %s: %s", index, reply.Get("items.0").Raw)
	}
}

// Refresh makes all writes to index searchable.
func (s *Server) Refresh(index string) {
	s.t.Helper()
	s.Must("POST", "/"+index+"/_refresh", "")
}

// Count refreshes index and counts its documents. A missing index has none.
func (s *Server) Count(index string) int {
	s.t.Helper()
	s.Must("POST", "/"+index+"/_refresh?ignore_unavailable=true", "")
	path := "/" + index + "/_count?ignore_unavailable=true" + s.freshest
	// An index that is being created has no shard to search yet.
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if reply := s.Do("GET", path, ""); reply.OK() {
			return int(reply.Get("count").Int())
		} else if reply.Status != 503 {
			break
		}
	}
	return int(s.Must("GET", path, "").Get("count").Int())
}

// All refreshes index, which may be a pattern, an alias or a data stream, and
// returns all its documents, also those that share an id.
func (s *Server) All(index string) []Doc {
	s.t.Helper()
	s.Refresh(index)
	page := s.Must("POST", "/"+index+"/_search?scroll=1m&allow_partial_search_results=false"+s.freshest, `{"size":5000,"sort":["_doc"]}`)
	total := int(page.Get("hits.total.value").Int())
	var docs []Doc
	for {
		hits := page.Get("hits.hits").Array()
		for _, hit := range hits {
			docs = append(docs, Doc{
				Index:   hit.Get("_index").Str,
				ID:      hit.Get("_id").Str,
				Routing: hit.Get("_routing").Str,
				Source:  hit.Get("_source").Raw,
			})
		}
		scroll := page.Get("_scroll_id").Str
		if len(docs) >= total || len(hits) == 0 {
			if scroll != "" {
				s.Do("DELETE", "/_search/scroll", fmt.Sprintf(`{"scroll_id":%q}`, scroll))
			}
			break
		}
		page = s.Must("POST", "/_search/scroll", fmt.Sprintf(`{"scroll":"1m","scroll_id":%q}`, scroll))
	}
	if len(docs) != total {
		s.t.Fatalf("read %d of the %d documents in %s", len(docs), total, index)
	}
	return docs
}

// Docs is All by id. An id that stands twice fails the test.
func (s *Server) Docs(index string) map[string]Doc {
	s.t.Helper()
	docs := map[string]Doc{}
	for _, doc := range s.All(index) {
		if _, seen := docs[doc.ID]; seen {
			s.t.Fatalf("%s holds the id %q more than once", index, doc.ID)
		}
		docs[doc.ID] = doc
	}
	return docs
}

// Sources is Docs with the sources alone.
func (s *Server) Sources(index string) map[string]string {
	s.t.Helper()
	sources := map[string]string{}
	for id, doc := range s.Docs(index) {
		sources[id] = doc.Source
	}
	return sources
}

// OpenContexts counts the scrolls and points in time that are open on index,
// one for each shard that they hold.
func (s *Server) OpenContexts(index string) int {
	s.t.Helper()
	return int(s.Must("GET", "/"+index+"/_stats/search", "").Get("_all.total.search.open_contexts").Int())
}
