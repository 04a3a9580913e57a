package scan

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
)

// concreteIndex is one of the indices behind an expression, as the expression's aliases narrow it.
type concreteIndex struct {
	name   string
	shards []shardCopy     // those that the aliases' routing leaves
	filter json.RawMessage // the aliases' filter, which a search of the index itself lacks
}

// shardCopy is the copy of a shard that the server would search. A read that
// starts again must return to it, as each copy has an order of its own.
type shardCopy struct {
	Index  string
	Number int `json:"shard"`
	Node   string
}

func (c concreteIndex) part(shard int, preference string) part {
	return part{index: c.name, shard: shard, preference: preference, filters: []json.RawMessage{c.filter}}
}

// listShards resolves the expression into indices, in the order of their names.
func (r *Reader) listShards(ctx context.Context) ([]concreteIndex, error) {
	var listed struct {
		Indices map[string]struct{ Filter json.RawMessage }
		Shards  [][]shardCopy
	}
	if err := r.get(ctx, cluster.Path(r.opts.Index, "_search_shards"), nil, &listed); err != nil {
		return nil, err
	}
	shards := map[string][]shardCopy{}
	for _, copies := range listed.Shards {
		if len(copies) > 0 {
			shards[copies[0].Index] = append(shards[copies[0].Index], copies[0])
		}
	}
	var layout []concreteIndex
	for _, name := range slices.Sorted(maps.Keys(listed.Indices)) {
		slices.SortFunc(shards[name], func(a, b shardCopy) int { return a.Number - b.Number })
		layout = append(layout, concreteIndex{name: name, shards: shards[name], filter: listed.Indices[name].Filter})
	}
	return layout, nil
}

func countShards(layout []concreteIndex) (count int64) {
	for _, index := range layout {
		count += int64(len(index.shards))
	}
	return count
}
