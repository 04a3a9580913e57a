package scan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
)

// shardState is a shard as its primary reports it.
type shardState struct {
	part
	uuid, history string
	filter, view  uint32
	primary       tenure
	at            int64 // the shard's position
	// settled is the global checkpoint: every write up to it is on every copy.
	// Later ones can become visible out of order.
	settled int64
	newest  int64
}

// tenure tells one time as a shard's primary from another.
type tenure struct {
	node string
	term int64
}

type indexStats struct {
	UUID   string
	Shards map[string][]copyStats
}

type copyStats struct {
	Routing struct {
		Primary     bool
		State, Node string
	}
	SeqNo *struct {
		Newest  int64 `json:"max_seq_no"`
		Settled int64 `json:"global_checkpoint"`
	} `json:"seq_no"`
	Docs   *struct{ Count int64 }
	Commit struct {
		UserData struct {
			History string `json:"history_uuid"`
		} `json:"user_data"`
	}
	Leases struct {
		Term int64 `json:"primary_term"`
	} `json:"retention_leases"`
}

const statsPaths = "indices.*.uuid,indices.*.shards.*.routing,indices.*.shards.*.seq_no,indices.*.shards.*.docs.count," +
	"indices.*.shards.*.commit.user_data.history_uuid,indices.*.shards.*.retention_leases.primary_term"

// errUnreported is for a shard that is being created, deleted or recovered, or has lost its node.
var errUnreported = errors.New("has no primary that reports its sequence numbers")

func unreported(shard string) error {
	return retry.Transient(fmt.Errorf("%s %w", shard, errUnreported))
}

// fetchStats makes one attempt.
func (c *changeReader) fetchStats(ctx context.Context, index string) (map[string]indexStats, error) {
	stats, err := c.shardStats(ctx, index)
	return stats, c.unsupported(err, cluster.Monitor)
}

func (r *Reader) shardStats(ctx context.Context, index string) (map[string]indexStats, error) {
	req := cluster.Request{Method: http.MethodGet, Path: cluster.Path(index, "_stats", "docs"), Query: url.Values{"level": {"shards"}, "filter_path": {statsPaths}}}
	response, err := r.send(ctx, req)
	if cluster.BlockedOnPurpose(err) {
		err = retry.Permanent(err)
	}
	if err != nil {
		return nil, err
	}
	var stats struct{ Indices map[string]indexStats }
	if err := json.Unmarshal(response.Body, &stats); err != nil {
		return nil, cluster.Garbled(req, err)
	}
	return stats.Indices, nil
}

// asReported brings a shard's state up to date, and holds it against the position.
func (c *changeReader) asReported(s shardState, stats indexStats) (shardState, error) {
	primaries := slices.DeleteFunc(slices.Clone(stats.Shards[strconv.Itoa(s.shard)]), func(reported copyStats) bool {
		// One that is still replaying its translog would seem to have lost writes.
		return !reported.Routing.Primary || reported.Routing.State == "INITIALIZING" || reported.SeqNo == nil
	})
	// There are two while the nodes hear of a change, one after the other.
	if len(primaries) != 1 || stats.UUID == "" {
		return s, unreported(fmt.Sprintf("shard %d of %s", s.shard, s.index))
	}
	primary := primaries[0]
	s.uuid, s.history = stats.UUID, primary.Commit.UserData.History
	s.primary, s.preference = tenure{primary.Routing.Node, primary.Leases.Term}, c.server.OnPrimary(s.shard, primary.Routing.Node)
	s.settled, s.newest = primary.SeqNo.Settled, primary.SeqNo.Newest
	c.mu.Lock()
	defer c.mu.Unlock()
	return s, c.position.check(s)
}

// keptPrimary reports whether the searches since the shard's last refresh went to
// the copy that was refreshed as its primary. A replica that has just taken over
// holds every write, but may not show them yet, and its reply has no sign of that.
// If not, the shard is readied for those searches to be made again.
func (c *changeReader) keptPrimary(ctx context.Context, shard *shardState) (kept bool, err error) {
	var now shardState
	kept = true
	err = c.client.Retry().Do(ctx, func() error {
		stats, err := c.fetchStats(ctx, shard.index)
		if err == nil {
			now, err = c.asReported(*shard, stats[shard.index])
		}
		kept = kept && !errors.Is(err, errUnreported)
		return err
	})
	if err != nil || kept && now.primary == shard.primary {
		return err == nil, err
	}
	shard.primary, shard.preference = now.primary, now.preference
	return false, c.refreshWhole(ctx, shard.index) // which waits until a new primary has caught up
}
