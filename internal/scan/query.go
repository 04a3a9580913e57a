package scan

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
)

// search is the body of a search request.
type search struct {
	Query       json.RawMessage   `json:"query,omitempty"`
	PostFilter  json.RawMessage   `json:"post_filter,omitempty"`
	Size        int               `json:"size"`
	Sort        []json.RawMessage `json:"sort,omitempty"`
	SearchAfter json.RawMessage   `json:"search_after,omitempty"`
	PIT         *pitRef           `json:"pit,omitempty"`
	Source      sourceFilter      `json:"_source,omitzero"` // set by searchRequest
	Version     bool              `json:"version,omitempty"`
	SeqNo       bool              `json:"seq_no_primary_term,omitempty"`
	// Count is whether to count all hits, or the number up to which to count them.
	Count any `json:"track_total_hits"`
}

type pitRef struct {
	ID        string `json:"id"`
	KeepAlive string `json:"keep_alive"`
}

type sourceFilter struct {
	Includes       []string `json:"includes,omitempty"`
	ExcludeVectors *bool    `json:"exclude_vectors,omitempty"`
}

// newSearch asks for the matching documents that also pass the filters, and for their number.
func (r *Reader) newSearch(filters ...json.RawMessage) search {
	s := search{Query: filtered(r.query, filters), Sort: r.sort, Version: r.opts.Versions, SeqNo: r.opts.Versions, Count: true}
	if len(s.Sort) == 0 {
		s.Sort = r.orderBy("_doc")
	}
	return s
}

func (r *Reader) mustCount() bool { return len(r.sort) > 0 && r.server.MustCountWhenSorting() }

// orderBy gets scores by sorting on them last. With track_scores, every page
// would score every match.
func (r *Reader) orderBy(field string) []json.RawMessage {
	if r.opts.Scores || r.query != nil {
		return cluster.SortKeys(field, "_score")
	}
	return cluster.SortKeys(field)
}

func filtered(query json.RawMessage, filters []json.RawMessage) json.RawMessage {
	var present []json.RawMessage
	for _, filter := range filters {
		if filter != nil {
			present = append(present, filter)
		}
	}
	if present == nil {
		return query
	}
	if query == nil {
		query = json.RawMessage(`{"match_all":{}}`)
	}
	return fmt.Appendf(nil, `{"bool":{"must":[%s],"filter":%s}}`, query, encode(present))
}

// encode is for values whose raw parts have been checked.
func encode(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// parseQuery returns nil for all documents. It also takes a query inside
// {"query": ...}, as people paste it from a search request.
func parseQuery(text json.RawMessage) (json.RawMessage, error) {
	if len(text) == 0 {
		return nil, nil
	}
	if err := rawjson.Check(text); err != nil {
		return nil, fmt.Errorf("query: %w", err)
	}
	var clauses map[string]json.RawMessage
	if json.Unmarshal(text, &clauses) != nil || clauses == nil {
		return nil, errors.New(`query: must be an object, such as {"match": {"level": "ERROR"}}`)
	}
	inner, wrapped := clauses["query"]
	switch {
	case len(clauses) == 0:
		return nil, nil
	case wrapped && len(clauses) > 1:
		return nil, errors.New(`query: this is a whole search request; give only what stands under its "query"`)
	case wrapped:
		return parseQuery(inner)
	}
	return text, nil
}
