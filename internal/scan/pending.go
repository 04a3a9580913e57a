package scan

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// An index refreshes by itself every second, unless it is told otherwise.
const ownRefreshWait, ownRefreshPause = 3 * time.Second, 200 * time.Millisecond

var (
	errWritesPending = errors.New("it has writes that are not searchable yet")
	errWritesUnknown = errors.New("writes that are not searchable yet may be left out")
)

// lastWrite is the newest write on one copy of a shard.
type lastWrite struct {
	index, shard, node string
	seqNo              int64
	buffered           bool // the copy holds documents that no search finds yet
}

// awaitOwnRefresh is for indices that could not be refreshed. It returns nil
// once every copy of their shards shows its last write. A last write that was
// a delete never shows, and leaves the matter unknown.
func (r *Reader) awaitOwnRefresh(ctx context.Context) error {
	unseen, err := r.lastWrites(ctx)
	for deadline := time.Now().Add(ownRefreshWait); err == nil; {
		var now []lastWrite
		if now, err = r.lastWrites(ctx); err != nil {
			break
		}
		if unseen = slices.DeleteFunc(unseen, func(w lastWrite) bool { return r.shows(ctx, w) }); len(unseen) == 0 {
			return nil
		}
		buffered := slices.ContainsFunc(now, func(n lastWrite) bool {
			return n.buffered && slices.ContainsFunc(unseen, func(w lastWrite) bool { return w.index == n.index && w.shard == n.shard })
		})
		switch {
		case !buffered:
			return errWritesUnknown
		case time.Now().After(deadline):
			return errWritesPending
		}
		select {
		case <-time.After(ownRefreshPause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if cluster.Withheld(err) {
		return errWritesUnknown
	}
	return err
}

func (r *Reader) lastWrites(ctx context.Context) (writes []lastWrite, err error) {
	if r.server.ManagesShards() || cluster.NamesRemote(r.opts.Index) {
		return nil, errWritesUnknown
	}
	var stats struct {
		Shards  struct{ Failed int } `json:"_shards"`
		Indices map[string]struct {
			Shards map[string][]struct {
				Routing struct{ Node string }
				SeqNo   struct {
					Newest int64 `json:"max_seq_no"`
				} `json:"seq_no"`
				Segments struct {
					Buffered int64 `json:"index_writer_memory_in_bytes"`
				}
			}
		}
	}
	const each = ",indices.*.shards.*."
	params := url.Values{"level": {"shards"}, "filter_path": {"_shards.failed" + each + "routing" + each + "seq_no" + each + "segments.index_writer_memory_in_bytes"}}
	if err := r.get(ctx, cluster.Path(r.opts.Index, "_stats", "segments"), params, &stats); err != nil {
		return nil, err
	}
	var reported []string
	for name, index := range stats.Indices {
		reported = append(reported, name)
		for shard, copies := range index.Shards {
			for _, c := range copies {
				writes = append(writes, lastWrite{name, shard, c.Routing.Node, c.SeqNo.Newest, c.Segments.Buffered > 0})
			}
		}
	}
	omitted, err := r.omitted(ctx, reported)
	if err == nil && (len(omitted) > 0 || len(writes) == 0 || stats.Shards.Failed > 0) {
		return nil, errWritesUnknown
	}
	return writes, err
}

// shows reports whether a search of the copy finds that write or a later one.
func (r *Reader) shows(ctx context.Context, w lastWrite) bool {
	if w.seqNo < 0 {
		return true
	}
	params := url.Values{"preference": {"_shards:" + w.shard + "|_only_nodes:" + w.node}}
	body := fmt.Appendf(nil, `{"size":0,"query":{"range":{"_seq_no":{"gte":%d}}}}`, w.seqNo)
	reply, err := r.send(ctx, r.server.Search(w.index, params, body))
	return err == nil && gjson.GetBytes(reply.Body, "hits.total.value").Int() > 0
}
