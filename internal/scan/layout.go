package scan

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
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
// It is not whole while some shard has no copy, as when its index is being created.
func (r *Reader) listShards(ctx context.Context) (layout []concreteIndex, whole bool, err error) {
	var listed struct {
		Indices map[string]struct{ Filter json.RawMessage }
		Shards  [][]shardCopy
	}
	if err := r.get(ctx, cluster.Path(r.opts.Index, "_search_shards"), nil, &listed); err != nil {
		return nil, false, err
	}
	shards, whole := map[string][]shardCopy{}, true
	for _, copies := range listed.Shards {
		if len(copies) == 0 {
			whole = false
			continue
		}
		shards[copies[0].Index] = append(shards[copies[0].Index], copies[0])
	}
	for _, name := range slices.Sorted(maps.Keys(listed.Indices)) {
		slices.SortFunc(shards[name], func(a, b shardCopy) int { return a.Number - b.Number })
		layout = append(layout, concreteIndex{name: name, shards: shards[name], filter: listed.Indices[name].Filter})
	}
	return layout, whole && len(shards) == len(layout), nil
}

// SplitByAliases divides query, which may be nil, into what the filters of the
// aliases in an expression let through, and the rest. Both are nil if nothing is filtered.
func SplitByAliases(ctx context.Context, client *cluster.Client, expression string, query json.RawMessage) (inside, outside json.RawMessage, err error) {
	r, err := newReader(ctx, client, Options{Index: expression, Query: query})
	if err != nil || cluster.NamesRemote(expression) {
		return nil, nil, err
	}
	layout, _, err := r.listShards(ctx)
	if cluster.Withheld(err) || cluster.IndexMissing(err) { // the read itself says what there is to say
		return nil, nil, nil
	}
	filters := map[string]bool{}
	for _, index := range layout {
		filters[string(rawjson.OneLine(index.filter))] = true
	}
	if len(filters) == 0 || filters[""] { // some index is read whole
		return nil, nil, err
	}
	with := func(occurrence string) json.RawMessage {
		clauses := fmt.Appendf(nil, `{"bool":{%q:[%s]}}`, occurrence, strings.Join(slices.Sorted(maps.Keys(filters)), ","))
		return filtered(r.query, []json.RawMessage{clauses})
	}
	return with("should"), with("must_not"), nil
}

func countShards(layout []concreteIndex) (count int64) {
	for _, index := range layout {
		count += int64(len(index.shards))
	}
	return count
}
