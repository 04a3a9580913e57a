package cluster

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/rawjson"
)

// Search is a search of index, or of the body's point in time if index is
// empty. It sees all that the index holds, as it is stored, or it fails. The
// API _count cannot be made to do that.
func (s Server) Search(index string, params url.Values, body []byte) Request {
	return s.Adapt(func(s Server) Request {
		req := Request{Method: http.MethodPost, Path: "/_search", Query: url.Values{}, Body: body}
		if index != "" {
			req.Path, req.Query = Path(index, "_search"), s.onCurrentCopies(params)
		}
		req.Query.Set("allow_partial_search_results", "false")
		if s.AtLeast(OpenSearch, 2, 9) {
			req.Query.Set("search_pipeline", NoPipeline) // an index's default one may filter and rewrite hits
		}
		return req
	})
}

// ReplicasMayLag reports whether only a primary is sure to show all writes
// after a refresh, as under OpenSearch's segment replication, and whether a
// search can ask for one. Telling which indices replicate so would take a privilege.
func (s Server) ReplicasMayLag() bool { return s.AtLeast(OpenSearch, 2, 8) && !s.Serverless }

// onCurrentCopies returns params, changed so that a search leaves out no shard and takes no copy that lags.
func (s Server) onCurrentCopies(params url.Values) url.Values {
	changed := url.Values{}
	maps.Copy(changed, params)
	if s.Flavor == Elasticsearch && s.Major == 7 {
		changed.Set("ignore_throttled", "false") // or frozen indices are skipped without a word
	}
	switch shards, _, _ := strings.Cut(params.Get("preference"), "|"); {
	case s.ReplicasMayLag() && shards == "":
		changed.Set("preference", "_primary")
	case s.ReplicasMayLag():
		changed.Set("preference", shards+"|_primary")
	}
	return changed
}

// HasPIT reports whether the server has points in time whose hits can be put in a total order.
func (s Server) HasPIT() bool {
	return s.AtLeast(Elasticsearch, 7, 12) || s.AtLeast(OpenSearch, 2, 4)
}

// HasScroll is false for Amazon's Serverless.
func (s Server) HasScroll() bool { return !s.Serverless || s.Flavor == Elasticsearch }

// OpenPIT is the request that opens a point in time on every shard, or fails.
func (s Server) OpenPIT(index string, params url.Values) Request {
	return s.Adapt(func(s Server) Request {
		req := Request{Method: http.MethodPost, Path: Path(index, "_pit"), Query: s.onCurrentCopies(params)}
		if s.Flavor == OpenSearch {
			req.Path = Path(index, "_search", "point_in_time")
			req.Query.Set("allow_partial_pit_creation", "false")
		}
		return req
	})
}

// PITID is the id in the reply to OpenPIT.
func (s Server) PITID(reply []byte) string {
	if s.Flavor == Elasticsearch {
		return gjson.GetBytes(reply, "id").Str
	}
	return gjson.GetBytes(reply, "pit_id").Str
}

// ClosePIT is the request that closes a point in time.
func (s Server) ClosePIT(id string) Request {
	quoted := string(rawjson.AppendString(nil, id))
	if s.Flavor == Elasticsearch {
		return Request{Method: http.MethodDelete, Path: "/_pit", Body: []byte(`{"id":` + quoted + `}`)}
	}
	return Request{Method: http.MethodDelete, Path: "/_search/point_in_time", Body: []byte(`{"pit_id":[` + quoted + `]}`)}
}

// SortKeys is a sort by the named fields, each in its natural direction.
func SortKeys(fields ...string) []json.RawMessage {
	keys := make([]json.RawMessage, len(fields))
	for i, field := range fields {
		keys[i] = rawjson.AppendString(nil, field)
	}
	return keys
}

// Tiebreaker is the end of a sort that gives no two hits of a point in time
// the same values. cheap is false where a scroll should be preferred to it.
func (s Server) Tiebreaker() (keys []json.RawMessage, cheap bool) {
	switch {
	case s.Flavor == Elasticsearch:
		return SortKeys("_shard_doc"), s.Major != 0 || s.Serverless
	case s.Major != 0 && s.AtLeast(OpenSearch, 3, 3):
		return SortKeys("_index", "_shard_doc"), true // here _shard_doc repeats across indices
	}
	// This loads every id into the server's heap, but Serverless has no scroll.
	return SortKeys("_index", "_id"), s.Serverless
}

// ShardTiebreaker is what a sort by _doc needs at its end in a point in time on
// one shard. Elasticsearch would add it unasked.
func (s Server) ShardTiebreaker() []json.RawMessage {
	if s.Flavor == Elasticsearch {
		return SortKeys("_shard_doc")
	}
	return nil
}

// MustCountWhenSorting reports whether a search that sorts by a field needs
// `track_total_hits: true` on every page. With less, OpenSearch takes short
// cuts that drop documents which lack the field.
func (s Server) MustCountWhenSorting() bool { return s.Flavor == OpenSearch }

// BreaksOnMissingDates reports whether a sort by a date fails where a document
// lacks it and the field's format cannot print the year that stands in for it.
// Such a sort needs a `format` of its own, which came with 7.13.
func (s Server) BreaksOnMissingDates() bool {
	return s.Flavor == Elasticsearch && s.Major == 7 && s.Minor >= 13
}

// BreaksOnHalfFloats reports whether a sort by a half_float may fail unless it
// is cast to a double. It does on 8.19, and no longer on 9.5.
func (s Server) BreaksOnHalfFloats() bool {
	return s.AtLeast(Elasticsearch, 8, 19) && (s.Major == 0 || !s.AtLeast(Elasticsearch, 9, 5))
}

// ListsLongStrings reports whether _ignored names the fields in which a string was past ignore_above.
func (s Server) ListsLongStrings() bool { return s.AtLeast(Elasticsearch, 8, 0) }

// OmitsVectors reports whether hits lack their vectors unless `exclude_vectors` is false.
// Older servers refuse that option, so use it inside Adapt.
func (s Server) OmitsVectors() bool { return s.AtLeast(Elasticsearch, 9, 2) }

// OnShard is the preference for one shard, and for its copy on node while that is there.
func OnShard(shard int, node string) string {
	if node == "" {
		return "_shards:" + strconv.Itoa(shard)
	}
	return OnShard(shard, "") + "|_prefer_nodes:" + node
}

// Pinned turns a search that prefers a node into one that only this node may
// answer. Otherwise the cluster itself would pass a page that has just killed
// the node on to the next copy.
func Pinned(req Request) (pinned Request, changed bool) {
	shard, node, changed := strings.Cut(req.Query.Get("preference"), "|_prefer_nodes:")
	if changed {
		req.Query = maps.Clone(req.Query)
		req.Query.Set("preference", shard+"|_only_nodes:"+node)
	}
	if req.forOldest != nil && changed {
		oldest, _ := Pinned(*req.forOldest)
		req.forOldest = &oldest
	}
	return req, changed
}

// OnPrimary is the preference for a copy of a shard that, once refreshed, shows
// every write up to the global checkpoint. Under OpenSearch's segment
// replication only the primary does; in Elasticsearch every copy.
func (s Server) OnPrimary(shard int, primaryNode string) string {
	if s.AtLeast(OpenSearch, 2, 8) {
		return OnShard(shard, "") + "|_primary"
	}
	return OnShard(shard, primaryNode)
}

// MayDropSequenceNumbers reports whether an index can be set to keep no _seq_no.
func (s Server) MayDropSequenceNumbers() bool { return s.AtLeast(Elasticsearch, 9, 0) }
