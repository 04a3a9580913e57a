package scan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
)

// shardState is a shard as its primary reports it.
type shardState struct {
	part
	mark Mark // at the shard's position
	// settled is the global checkpoint: every write up to it is on every copy.
	// Later ones can become visible out of order.
	settled int64
	newest  int64
}

type indexStats struct {
	UUID   string
	Shards map[string][]struct {
		Routing struct {
			Primary     bool
			State, Node string
		}
		SeqNo *struct {
			Newest  int64 `json:"max_seq_no"`
			Settled int64 `json:"global_checkpoint"`
		} `json:"seq_no"`
	}
}

// errUnreported is for a shard that is being created, deleted or recovered.
var errUnreported = errors.New("has no primary that reports its sequence numbers")

// survey asks how far every shard has come, in one request while the set of
// indices stays the same. With errUnreported it still returns the other shards.
func (c *changeReader) survey(ctx context.Context) ([]shardState, error) {
	var stats struct{ Indices map[string]indexStats }
	params := url.Values{"level": {"shards"}, "filter_path": {"indices.*.uuid,indices.*.shards.*.routing,indices.*.shards.*.seq_no"}}
	if err := c.get(ctx, cluster.Path(c.opts.Index, "_stats", "docs"), params, &stats); err != nil {
		return nil, c.unsupported(err, "the monitor privilege")
	}
	if err := c.relist(ctx, slices.Sorted(maps.Keys(stats.Indices))); err != nil {
		return nil, err
	}
	var states []shardState
	var unreported error
	if !c.listedWhole {
		unreported = retry.Transient(fmt.Errorf("a shard of %s %w", c.opts.Index, errUnreported))
	}
	for _, index := range c.layout {
		for _, shard := range index.shards {
			state, found := c.stateOf(index, shard.Number, stats.Indices[index.name])
			if !found {
				unreported = retry.Transient(fmt.Errorf("shard %d of %s %w", shard.Number, index.name, errUnreported))
				continue
			}
			if err := c.position.check(state); err != nil {
				return nil, err
			}
			states = append(states, state)
		}
	}
	return states, unreported
}

// surveyAll waits until every shard reports.
func (c *changeReader) surveyAll(ctx context.Context) (states []shardState, err error) {
	err = c.client.Retry().Do(ctx, func() error {
		states, err = c.survey(ctx)
		return err
	})
	return states, err
}

func (c *changeReader) stateOf(index concreteIndex, shard int, stats indexStats) (shardState, bool) {
	for _, reported := range stats.Shards[strconv.Itoa(shard)] {
		// One that is still replaying its translog would seem to have lost writes.
		if reported.Routing.Primary && reported.Routing.State != "INITIALIZING" && reported.SeqNo != nil && stats.UUID != "" {
			return shardState{
				part:    index.part(shard, c.server.OnPrimary(shard, reported.Routing.Node)),
				mark:    Mark{index: index.name, uuid: stats.UUID, filter: checksum(index.filter), shard: shard, seqNo: c.position.seqNo(index.name, shard)},
				settled: reported.SeqNo.Settled,
				newest:  reported.SeqNo.Newest,
			}, true
		}
	}
	return shardState{}, false
}

// relist resolves the expression again unless it still stands for the named indices.
func (c *changeReader) relist(ctx context.Context, names []string) error {
	if c.listedWhole && len(names) > 0 && slices.EqualFunc(c.layout, names, func(index concreteIndex, name string) bool { return index.name == name }) {
		return nil
	}
	layout, whole, err := c.listShards(ctx)
	if err != nil {
		return c.unsupported(err, "the view_index_metadata privilege")
	}
	c.layout, c.listedWhole = layout, whole
	if err := c.checkSources(ctx); err != nil {
		return err
	}
	return c.checkSequenceNumbers(ctx)
}

// checkSequenceNumbers refuses indices that do not keep their _seq_no.
func (c *changeReader) checkSequenceNumbers(ctx context.Context) error {
	if !c.server.MayDropSequenceNumbers() {
		return nil
	}
	const setting = "index.disable_sequence_numbers"
	var indices map[string]struct{ Settings map[string]string }
	if err := c.get(ctx, cluster.Path(c.opts.Index, "_settings", setting), url.Values{"flat_settings": {"true"}}, &indices); err != nil {
		return c.unsupported(err, "the view_index_metadata privilege")
	}
	for name, index := range indices {
		if index.Settings[setting] == "true" {
			return fmt.Errorf("index %s %s: it has %s", name, cannotTrack, setting)
		}
	}
	return nil
}

const cannotTrack = "cannot be read with a checkpoint or followed"

// unsupported explains the refusal of a request that reading by _seq_no cannot do without.
func (c *changeReader) unsupported(err error, privilege string) error {
	if !cluster.Withheld(err) || cluster.IndexClosed(err) {
		return err
	}
	return fmt.Errorf("%s on %v %s, which takes %s on it and a server that reports sequence numbers: %w", c.opts.Index, c.client, cannotTrack, privilege, err)
}
