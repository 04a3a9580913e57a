package esfront

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

func (f *Front) search(r *rig.Request) *rig.Reply {
	inPIT := r.Get("pit").Exists()
	sort := r.Get("sort").Array()
	switch {
	case sortPosition(sort, "_id") >= 0 && f.version.atLeast(8, 0):
		return f.refuse(r, "Fielddata access on the _id field is disallowed")
	case sortPosition(sort, "_shard_doc") >= 0 && !f.version.atLeast(7, 12):
		return f.refuse(r, "No mapping found for [_shard_doc] in order to sort on")
	case sortPosition(sort, "_shard_doc") >= 0 && !inPIT:
		return f.refuse(r, "[_shard_doc] sort field cannot be used without [point in time]")
	case inPIT && r.Path != "/_search":
		return f.refuse(r, "[indices] cannot be used with point in time")
	case inPIT && r.Get("slice").Exists() && !f.version.atLeast(7, 15):
		return f.refuse(r, "[slice] can only be used with [scroll] requests")
	}

	if r.Get("_source.exclude_vectors").Exists() {
		if !f.version.knowsExcludeVectors() {
			return f.refuse(r, "Unknown key for a VALUE_BOOLEAN in [exclude_vectors].")
		}
		r.Body = rig.SetJSON(r.Body, "_source.exclude_vectors", "")
		if len(r.Get("_source").Map()) == 0 {
			r.Body = rig.SetJSON(r.Body, "_source", "")
		}
	}
	if !inPIT {
		return nil
	}

	pit := f.findPIT(r.Get("pit.id").Str)
	if pit == nil {
		return f.refuse(r, "invalid id: [%s]", r.Get("pit.id").Str)
	}
	if len(pit.shards) == 0 {
		empty := `{"timed_out":false,"_shards":` + noShards + `,"hits":{"total":{"value":0,"relation":"eq"},"hits":[]}}`
		return rig.JSON(http.StatusOK, empty).Set("pit_id", f.freshID(pit))
	}
	r.Body = rig.SetJSON(r.Body, "pit.id", strconv.Quote(pit.upstreamID))
	reply := f.searchPIT(r, pit)
	if reply.Get("pit_id").Exists() {
		reply.Set("pit_id", f.freshID(pit))
	}
	return reply
}

func (f *Front) searchPIT(r *rig.Request, pit *pointInTime) *rig.Reply {
	sort, after := r.Get("sort").Array(), r.Get("search_after").Array()
	// The tiebreak is implied in any sort, unless search_after leaves it out.
	if f.version.atLeast(7, 12) && len(sort) > 0 && sortPosition(sort, "_shard_doc") < 0 && (len(after) == 0 || len(after) == len(sort)+1) {
		r.Body = rig.SetJSON(r.Body, "sort", rig.JSONArray(append(raw(sort), `{"_shard_doc":"asc"}`)))
	}
	if r.Get("slice").Exists() && pit.spansIndices() {
		return pit.slicedPage(r)
	}
	return pit.page(*r)
}

// page sorts by _index before OpenSearch's _shard_doc, and presents the pair as
// one value.
func (p *pointInTime) page(r rig.Request) *rig.Reply {
	sort := r.Get("sort").Array()
	at := sortPosition(sort, "_shard_doc")
	if at < 0 {
		return r.Forward()
	}
	order := cmp.Or(sort[at].Get("_shard_doc.order").Str, sort[at].Get("_shard_doc").Str, "asc")
	pair := []string{`{"_index":"` + order + `"}`, `{"_shard_doc":"` + order + `"}`}
	r.Body = rig.SetJSON(r.Body, "sort", rig.JSONArray(slices.Replace(raw(sort), at, at+1, pair...)))
	if after := r.Get("search_after").Array(); len(after) > at {
		index, local := p.toOpenSearch(after[at].Int())
		pair = []string{strconv.Quote(index), strconv.FormatInt(local, 10)}
		r.Body = rig.SetJSON(r.Body, "search_after", rig.JSONArray(slices.Replace(raw(after), at, at+1, pair...)))
	}

	reply := r.Forward()
	hits := raw(reply.Get("hits.hits").Array())
	if len(hits) == 0 {
		return reply
	}
	for i, hit := range hits {
		if values := gjson.Get(hit, "sort").Array(); len(values) > at+1 {
			shardDoc := strconv.FormatInt(p.toElasticsearch(values[at].Str, values[at+1].Int()), 10)
			hits[i] = string(rig.SetJSON([]byte(hit), "sort", rig.JSONArray(slices.Replace(raw(values), at, at+2, shardDoc))))
		}
	}
	return reply.Set("hits.hits", rig.JSONArray(hits))
}

// slicedPage picks a slice's hits out of the whole result, since OpenSearch
// slices each index by itself. That is slow, and meant for small indices.
func (p *pointInTime) slicedPage(r *rig.Request) *rig.Reply {
	size := 10
	if r.Get("size").Exists() {
		size = int(r.Get("size").Int())
	}
	if sort := r.Get("sort").Array(); sortPosition(sort, "_shard_doc") < 0 {
		r.Body = rig.SetJSON(r.Body, "sort", rig.JSONArray(append(raw(sort), `"_shard_doc"`)))
	}
	if filter := r.Query.Get("filter_path"); filter != "" {
		r.Query.Set("filter_path", filter+",hits.hits.sort")
	}
	hits, reply := p.sliceHits(*r, size)
	if !reply.OK() {
		return reply
	}
	if reply.Get("hits.total").Exists() {
		whole := *r
		whole.Body = rig.SetJSON(rig.SetJSON(r.Body, "search_after", ""), "_source", "false")
		all, counted := p.sliceHits(whole, -1)
		if !counted.OK() {
			return counted
		}
		reply.Set("hits.total", fmt.Sprintf(`{"value":%d,"relation":"eq"}`, len(all)))
	}
	return reply.Set("hits.hits", rig.JSONArray(hits))
}

// sliceHits returns up to limit hits, or all if that is negative, and the last reply.
func (p *pointInTime) sliceHits(r rig.Request, limit int) (hits []string, last *rig.Reply) {
	const step = 1000
	id, total := r.Get("slice.id").Int(), r.Get("slice.max").Int()
	at := strconv.Itoa(sortPosition(r.Get("sort").Array(), "_shard_doc"))
	r.Body = rig.SetJSON(rig.SetJSON(r.Body, "slice", ""), "size", strconv.Itoa(step))
	for {
		last = p.page(r)
		page := last.Get("hits.hits").Array()
		for _, hit := range page {
			if len(hits) != limit && p.sliceOf(hit.Get("sort."+at).Int(), total) == id {
				hits = append(hits, hit.Raw)
			}
		}
		if len(hits) == limit || len(page) < step {
			return hits, last
		}
		r.Body = rig.SetJSON(r.Body, "search_after", page[step-1].Get("sort").Raw)
	}
}

// sortPosition returns where a sort names field, or -1.
func sortPosition(sort []gjson.Result, field string) int {
	return slices.IndexFunc(sort, func(key gjson.Result) bool { return key.Str == field || key.Get(field).Exists() })
}

func raw(values []gjson.Result) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = value.Raw
	}
	return texts
}
