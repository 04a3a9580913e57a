package esfront

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/esferry/esferry/tests/rig"
)

type shard struct {
	index  string
	number int64
}

// pointInTime is one of OpenSearch's, with its shards numbered across indices.
type pointInTime struct {
	upstreamID string // empty if there are no shards
	shards     []shard
	closed     bool // guarded by Front.mu
}

// OpenPITs counts the points in time that were opened and not closed.
func (f *Front) OpenPITs() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	open := 0
	for _, pit := range f.pits {
		if !pit.closed {
			open++
		}
	}
	return open
}

const pitIDFormat = "pit-%d-%d" // its place in Front.pits, and a serial number

// freshID returns a new id each time, as JSON. Earlier ones stay valid.
func (f *Front) freshID(pit *pointInTime) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pitIDs++
	return strconv.Quote(fmt.Sprintf(pitIDFormat, slices.Index(f.pits, pit), f.pitIDs))
}

// findPIT returns nil for an id that the front has not given out.
func (f *Front) findPIT(id string) *pointInTime {
	f.mu.Lock()
	defer f.mu.Unlock()
	var place, serial int
	if _, err := fmt.Sscanf(id, pitIDFormat, &place, &serial); err != nil || place < 0 || place >= len(f.pits) {
		return nil
	}
	return f.pits[place]
}

func (f *Front) openPIT(r *rig.Request) *rig.Reply {
	if !r.Query.Has("keep_alive") {
		return f.refuse(r, "Validation Failed: 1: [keep_alive] is not specified;")
	}
	target := strings.TrimSuffix(r.Path, "/_pit")
	partial := cmp.Or(r.Query.Get("allow_partial_search_results"), "false")
	r.Query.Del("allow_partial_search_results")
	r.Query.Del("filter_path")
	r.Body = nil

	listing := *r
	listing.Path, listing.Query = target+"/_search_shards", url.Values{}
	for name, values := range r.Query {
		if name != "keep_alive" {
			listing.Query[name] = values
		}
	}
	reply := listing.Forward()
	if !reply.OK() {
		return reply
	}
	pit := &pointInTime{}
	for _, primary := range reply.Get("shards.#.0").Array() {
		pit.shards = append(pit.shards, shard{primary.Get("index").Str, primary.Get("shard").Int()})
	}
	slices.SortFunc(pit.shards, func(a, b shard) int { return cmp.Or(cmp.Compare(a.index, b.index), cmp.Compare(a.number, b.number)) })

	// Elasticsearch opens one on no shards too, which OpenSearch cannot.
	reply = rig.JSON(http.StatusOK, `{"_shards":`+noShards+`}`)
	if len(pit.shards) > 0 {
		r.Path = target + "/_search/point_in_time"
		r.Query.Set("allow_partial_pit_creation", partial)
		if reply = r.Forward(); !reply.OK() {
			return reply
		}
		pit.upstreamID = reply.Get("pit_id").Str
	}
	f.mu.Lock()
	f.pits = append(f.pits, pit)
	f.mu.Unlock()
	if !f.version.atLeast(8, 16) {
		reply.Set("_shards", "")
	}
	return reply.Set("pit_id", "").Set("creation_time", "").Set("id", f.freshID(pit))
}

const noShards = `{"total":0,"successful":0,"skipped":0,"failed":0}`

func (f *Front) closePIT(r *rig.Request) *rig.Reply {
	pit := f.findPIT(r.Get("id").Str)
	if pit == nil || r.Method != http.MethodDelete {
		return f.refuse(r, "invalid id: [%s]", r.Get("id").Str)
	}
	f.mu.Lock()
	wasClosed := pit.closed
	pit.closed = true
	f.mu.Unlock()
	if wasClosed {
		return rig.JSON(http.StatusNotFound, `{"succeeded":true,"num_freed":0}`)
	}
	if pit.upstreamID != "" {
		r.Path, r.Body = "/_search/point_in_time", fmt.Appendf(nil, `{"pit_id":[%q]}`, pit.upstreamID)
		if reply := r.Forward(); !reply.OK() {
			return reply
		}
	}
	return rig.JSON(http.StatusOK, fmt.Sprintf(`{"succeeded":true,"num_freed":%d}`, len(pit.shards)))
}

// A _shard_doc value is a shard in the high half and a document in the low.
// Elasticsearch numbers the shards across the point in time, and OpenSearch
// within each index.
const docBits = 32

func (p *pointInTime) toElasticsearch(index string, shardDoc int64) int64 {
	place := slices.Index(p.shards, shard{index, shardDoc >> docBits})
	return int64(place)<<docBits | shardDoc&(1<<docBits-1)
}

func (p *pointInTime) toOpenSearch(shardDoc int64) (index string, local int64) {
	place := min(max(shardDoc>>docBits, 0), int64(len(p.shards)-1))
	return p.shards[place].index, shardDoc + (p.shards[place].number-place)<<docBits
}

func (p *pointInTime) spansIndices() bool {
	return p.shards[0].index != p.shards[len(p.shards)-1].index
}

// sliceOf deals whole shards to the slices or, with more slices than shards,
// deals each shard's documents to the slices that it has.
func (p *pointInTime) sliceOf(shardDoc, total int64) int64 {
	place, shards := shardDoc>>docBits, int64(len(p.shards))
	if total <= shards {
		return place % total
	}
	sharing := (total - place + shards - 1) / shards
	return place + shards*(shardDoc&(1<<docBits-1)%sharing)
}
