package scan

import (
	"context"
	"encoding/json"
	"errors"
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
	listed, err := r.searchShards(ctx)
	if err != nil {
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

type shardList struct {
	Indices map[string]struct{ Filter json.RawMessage }
	Shards  [][]shardCopy
}

// searchShards fails where security has narrowed the list, which it does even for an index that is named outright.
func (r *Reader) searchShards(ctx context.Context) (shardList, error) {
	var earlier []string
	for {
		var listed shardList
		if err := r.get(ctx, cluster.Path(r.opts.Index, "_search_shards"), nil, &listed); err != nil {
			return listed, err
		}
		omitted, err := r.omitted(ctx, slices.Collect(maps.Keys(listed.Indices)))
		if err != nil || len(omitted) == 0 {
			return listed, err
		}
		// An index that is missing only once was created between the two requests.
		if again := slices.DeleteFunc(earlier, func(index string) bool { return !slices.Contains(omitted, index) }); len(again) > 0 {
			return listed, r.server.Lacks(cluster.ViewMetadata, again)
		}
		earlier = omitted
	}
}

// ErrFilterUnknown is the error of SplitByAliases where no one query says what the aliases let through.
var ErrFilterUnknown = errors.New("what its aliases filter out cannot be told")

// SplitByAliases divides query, which may be nil, into what the filters of the
// aliases in an expression let through, and the rest. Both are nil if nothing is filtered.
func SplitByAliases(ctx context.Context, client *cluster.Client, expression string, query json.RawMessage) (inside, outside json.RawMessage, err error) {
	r, err := newReader(ctx, client, Options{Index: expression, Query: query})
	if err != nil || cluster.NamesRemote(expression) {
		return nil, nil, err
	}
	layout, _, err := r.listShards(ctx)
	if cluster.Withheld(err) {
		return nil, nil, r.checkUnaliased(ctx, err)
	} else if cluster.IndexMissing(err) { // the read itself says what there is to say
		return nil, nil, nil
	}
	filters := map[string]bool{}
	for _, index := range layout {
		filters[string(rawjson.OneLine(index.filter))] = true
	}
	if filters[""] && len(filters) > 1 {
		return nil, nil, fmt.Errorf("%s: %w, as only some of its indices are read through a filter: take one alias or index at a time", expression, ErrFilterUnknown)
	}
	if len(filters) == 0 || filters[""] {
		return nil, nil, err
	}
	with := func(occurrence string) json.RawMessage {
		clauses := fmt.Appendf(nil, `{"bool":{%q:[%s]}}`, occurrence, strings.Join(slices.Sorted(maps.Keys(filters)), ","))
		return filtered(r.query, []json.RawMessage{clauses})
	}
	return with("should"), with("must_not"), nil
}

// checkUnaliased fails unless the expression reaches every index by its own name or its data stream's, and so through no filter.
func (r *Reader) checkUnaliased(ctx context.Context, withheld error) error {
	readable, err := r.client.Readable(ctx, r.opts.Index)
	if cluster.IndexMissing(err) {
		return nil
	} else if err != nil && !cluster.Withheld(err) {
		return err
	}
	aliased := func(index string) bool {
		return !cluster.TakesIn(r.opts.Index, index) && !cluster.TakesIn(r.opts.Index, cluster.StreamOrIndex(index))
	}
	if err != nil || slices.ContainsFunc(readable, aliased) {
		return fmt.Errorf("%s: %w without the privilege %s: %w", r.opts.Index, ErrFilterUnknown, r.server.Privilege(cluster.ViewMetadata), withheld)
	}
	return nil
}

func countShards(layout []concreteIndex) (count int64) {
	for _, index := range layout {
		count += int64(len(index.shards))
	}
	return count
}
