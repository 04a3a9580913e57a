package scan

import (
	"context"
	"strconv"

	"github.com/esferry/esferry/internal/cluster"
)

// census is what the primaries say of their shards. It lacks those that do not report.
type census map[shardName]shardCensus

type shardName struct {
	index string
	shard int
}

type shardCensus struct {
	history         string // changes when the index is made anew or restored
	documents       int64
	settled, newest int64
}

// takeCensus returns nil where the server has no statistics, or keeps them from this user.
func (r *Reader) takeCensus(ctx context.Context, index string) (census, error) {
	if r.server.ManagesShards() || cluster.NamesRemote(index) {
		return nil, nil
	}
	var stats map[string]indexStats
	err := r.client.Retry().Do(ctx, func() (err error) {
		stats, err = r.shardStats(ctx, index)
		return err
	})
	if cluster.Withheld(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	taken := census{}
	for name, index := range stats {
		for number, copies := range index.Shards {
			shard, _ := strconv.Atoi(number)
			for _, c := range copies {
				if c.Routing.Primary && c.SeqNo != nil && c.Docs != nil {
					taken[shardName{name, shard}] = shardCensus{index.UUID + c.Commit.UserData.History, c.Docs.Count, c.SeqNo.Settled, c.SeqNo.Newest}
				}
			}
		}
	}
	return taken, nil
}

func (c census) documents() (count int64) {
	for _, shard := range c {
		count += shard.documents
	}
	return count
}

// unwrittenUntil reports whether no write was under way at s, and none was made before later.
func (s shardCensus) unwrittenUntil(later shardCensus) bool {
	return s.history == later.history && s.settled == s.newest && s.newest == later.newest
}
