package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
)

// survey makes one attempt to learn how far every shard has come, in one request
// while the set of indices stays the same. With errUnreported it still returns
// the shards of the indices that report whole: the refresh of another would
// wait a minute for the missing primary.
func (c *changeReader) survey(ctx context.Context) (states []shardState, err error) {
	defer func() {
		if ctx.Err() != nil {
			return
		}
		if c.stall = err; err == nil {
			c.surveyed = states
		}
	}()
	stats, err := c.fetchStats(ctx, c.opts.Index)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(stats))
	if err := c.checkReported(ctx, names); err != nil {
		return nil, err
	}
	if err := c.relist(ctx, names); err != nil {
		return nil, err
	}
	var missing error
	if !c.listedWhole {
		missing = unreported("a shard of " + c.opts.Index)
	}
	for _, index := range c.layout {
		shards, err := c.statesOf(index, stats[index.name])
		if errors.Is(err, errUnreported) {
			missing = err
		} else if err != nil {
			return nil, err
		}
		states = append(states, shards...)
	}
	if err := c.checkAbsences(); err != nil {
		return nil, err
	}
	return states, missing
}

// surveyAll waits until every shard reports.
func (c *changeReader) surveyAll(ctx context.Context) (states []shardState, err error) {
	err = c.client.Retry().Do(ctx, func() error {
		states, err = c.survey(ctx)
		return err
	})
	return states, err
}

func (c *changeReader) statesOf(index concreteIndex, stats indexStats) (states []shardState, err error) {
	for _, shard := range index.shards {
		state := shardState{part: index.part(shard.Number, ""), filter: checksum(index.filter), view: c.viewOf(index.name)}
		state.at = c.position.seqNo(index.name, shard.Number)
		if state, err = c.asReported(state, stats); err != nil {
			return nil, err
		}
		states = append(states, state)
	}
	return states, nil
}

// relist resolves the expression again unless it still stands for the named indices.
func (c *changeReader) relist(ctx context.Context, names []string) error {
	if c.listedWhole && len(names) > 0 && slices.EqualFunc(c.layout, names, func(index concreteIndex, name string) bool { return index.name == name }) {
		return nil
	}
	layout, whole, err := c.listShards(ctx)
	if err != nil {
		return c.unsupported(err, cluster.ViewMetadata)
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
	var indices map[string]struct{ Settings, Defaults map[string]string }
	if err := c.get(ctx, cluster.Path(c.opts.Index, "_settings", setting), url.Values{"flat_settings": {"true"}, "include_defaults": {"true"}}, &indices); err != nil {
		return c.unsupported(err, cluster.ViewMetadata)
	}
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		if cmp.Or(indices[name].Settings[setting], indices[name].Defaults[setting]) == "true" {
			return fmt.Errorf("index %s %s, as it keeps no sequence numbers: it has %s, which the columnar modes set by default. "+
				"Read it whole, with neither; a query on its timestamp can split the work", name, cannotTrack, setting)
		}
	}
	return nil
}

const cannotTrack = "cannot be read with a checkpoint or followed"

// unsupported explains the refusal of a request that reading by _seq_no cannot do without.
func (c *changeReader) unsupported(err error, privilege cluster.Privilege) error {
	if !cluster.Withheld(err) || cluster.IndexClosed(err) {
		return err
	}
	return fmt.Errorf("%s on %v %s, which takes the privilege %s on it and a server that reports sequence numbers: %w", c.opts.Index, c.client, cannotTrack, c.server.Privilege(privilege), err)
}
