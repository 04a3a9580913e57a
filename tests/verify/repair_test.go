package verify_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// held is what an index holds, whatever its name.
func (p pair) held(index string) []rig.Doc {
	docs := p.All(index)
	for i := range docs {
		docs[i].Index = ""
	}
	return docs
}

// routingsApart are routings that lead to a shard each.
func (p pair) routingsApart(index string, shards int) []string {
	routings := make([]string, shards)
	for n := 0; slices.Contains(routings, ""); n++ {
		routing := fmt.Sprint("r", n)
		routings[p.Must("GET", "/"+index+"/_search_shards?routing="+routing, "").Get("shards.0.0.shard").Int()] = routing
	}
	return routings
}

func TestAnyMixOfDifferencesIsMendedWithDeletesLast(t *testing.T) {
	p := newPair(t, 1)
	random := rand.New(rand.NewPCG(1, 2))
	for _, index := range []string{p.source, p.target} {
		var docs []rig.Doc
		for id := 1; id < 300; id++ {
			if random.IntN(4) > 0 {
				routing := []string{"", "", "a", "b", "c"}[random.IntN(5)]
				docs = append(docs, rig.Doc{ID: strconv.Itoa(id), Routing: routing, Source: fmt.Sprintf(`{"n":%d}`, random.IntN(2))})
			}
		}
		p.Load(index, docs...)
	}
	proxy := rig.NewProxy(t, p.URL)

	rig.Run(t, "verify", p.IndexURL(p.source), proxy.IndexURL(p.target), "--repair", "--max-deletes", "300", "--max-overwrites", "300").Succeeded()
	require.ElementsMatch(t, p.held(p.source), p.held(p.target))
	var actions []string
	for _, item := range proxy.Items() {
		actions = append(actions, item.Action)
	}
	require.Equal(t, []string{"delete"}, slices.Compact(actions[slices.Index(actions, "delete"):]))
}

func TestNothingIsDeletedUnlessEveryWriteSucceeded(t *testing.T) {
	p := newPair(t, 40)
	// One routing leads to the shard that has the target's copy, and the others do not.
	for i, routing := range p.routingsApart(p.target, 3) {
		id := fmt.Sprint("moved-", i)
		p.Load(p.source, rig.Doc{ID: id, Routing: routing, Source: `{"n":1}`})
		p.Load(p.target, rig.Doc{ID: id, Routing: "old", Source: `{"n":1}`})
	}
	p.Load(p.target, rig.Doc{ID: "stray", Source: `{}`})
	before := p.held(p.target)
	proxy := rig.NewProxy(t, p.URL, rig.RejectItems(func(item rig.Item) int {
		if item.Action == "delete" {
			return 0
		}
		return http.StatusBadRequest
	}))

	result := rig.Run(t, "verify", p.IndexURL(p.source), proxy.IndexURL(p.target), "--repair")
	require.ElementsMatch(t, before, p.held(p.target))
	result.Failed("moved-0", "nothing was deleted")
}

func TestOverwritingMoreThanATenthNeedsAFlag(t *testing.T) {
	p := newPair(t, 20)
	p.Load(p.source, rig.Doc{ID: "0", Source: `{}`}, rig.Doc{ID: "1", Source: `{}`}, rig.Doc{ID: "2", Source: `{}`}, rig.Doc{ID: "new", Source: `{}`})

	p.verify("--repair").Failed("nothing was changed", "--max-overwrites 3")
	p.verify("--repair", "--max-overwrites", "2").Failed("nothing was changed")
	// Under a query the same three pass for extra, or for missing.
	p.verify("--repair", "--max-deletes", "9", "--query", `{"exists":{"field":"n"}}`).Failed("--max-overwrites 3")
	p.verify("--repair", "--query", `{"bool":{"must_not":{"exists":{"field":"n"}}}}`).Failed("--max-overwrites 3")
	require.Equal(t, rig.Sources(rig.Numbered(20)), p.Sources(p.target))

	p.verify("--repair", "--max-overwrites", "3", "--query", `{"bool":{"must_not":{"exists":{"field":"n"}}}}`).Succeeded()
	require.Equal(t, p.Sources(p.source), p.Sources(p.target))
}

func TestOneIDUnderThreeRoutingsDoesNotFitOneShard(t *testing.T) {
	p := newPair(t, 1)
	p.source, p.target = p.CreateIndex("three", rig.Shards(3)), p.CreateIndex("one", "")
	var docs []rig.Doc
	for n, routing := range p.routingsApart(p.source, 3) {
		docs = append(docs, rig.Doc{ID: "thrice", Routing: routing, Source: fmt.Sprintf(`{"n":%d}`, n)})
	}
	p.Load(p.source, docs...)
	p.Load(p.target, docs[1])

	p.verify("--repair").Failed(`"thrice"`, "shards of their own")
	require.Equal(t, docs[1:2], p.held(p.target))

	// With equal contents, the target refuses none of them.
	docs[0].Source, docs[2].Source = docs[1].Source, docs[1].Source
	p.Load(p.source, docs...)
	p.verify("--repair").Failed(`"thrice"`, "shards of their own")

	p.target = p.CreateIndex("three-more", rig.Shards(3))
	p.verify("--repair").Succeeded()
	require.ElementsMatch(t, docs, p.held(p.target))
}

func TestARepairThatDidNotMakeTheSidesEqualFails(t *testing.T) {
	p := newPair(t, 20)
	p.Load(p.source, rig.Doc{ID: "new", Source: `{"n":-1}`})
	p.Load(p.target, rig.Doc{ID: "stray", Source: `{"n":1}`})
	index := p.target
	p.target = p.Name("alias")
	p.Must("PUT", "/"+index+"/_alias/"+p.target, `{"filter":{"range":{"n":{"gte":0}}}}`)

	p.verify("--repair").Failed("not equal after the repair", `"new"`, "nothing was deleted")
	require.Contains(t, p.Sources(index), "stray")
}

func TestARepairFailsIfItsTargetIsDeletedMeanwhile(t *testing.T) {
	p := newPair(t, 20)
	p.Load(p.source, rig.Doc{ID: "new", Source: `{}`})
	var gate rig.Gate
	proxy := rig.NewProxy(t, p.URL, rig.When(rig.IsBulk, gate.Hold))

	repair := rig.Start(t, "verify", p.IndexURL(p.source), proxy.IndexURL(p.target), "--repair")
	repair.WaitUntil("it writes", gate.Reached)
	p.Must("DELETE", "/"+p.target, "")
	gate.Open()
	repair.Wait().Failed("20 of the documents still differ")
}

func TestDocumentsOfAnIndexThatWasNotReadStay(t *testing.T) {
	p := newPair(t, 1)
	first, second := p.CreateIndex("part-1", ""), p.CreateIndex("part-2", "")
	p.Load(first, rig.Numbered(30)...)
	p.Load(second, rig.Numbered(2)...)
	parts, merged, alias := p.IndexURL(p.Name("part-*")), p.Name("merged"), p.Name("all")
	rig.Run(t, "copy", parts, p.IndexURL(merged), "--prefix-ids").Succeeded()
	want := p.Sources(merged)
	p.Load(merged, rig.Doc{ID: first + ":gone", Source: `{}`})

	rig.Run(t, "verify", p.IndexURL(first), p.IndexURL(merged), "--prefix-ids", "--repair").Failed("2 of the extra documents were kept", second)
	require.Equal(t, want, p.Sources(merged))

	dump := filepath.Join(t.TempDir(), "first.jsonl")
	rig.Run(t, "copy", p.IndexURL(first), dump).Succeeded()
	p.Load(second, rig.Doc{ID: "own", Source: `{}`})
	p.Bulk(second, `{"delete":{"_id":"0"}}`+"\n"+`{"delete":{"_id":"1"}}`+"\n")
	p.Must("PUT", "/"+first+","+second+"/_alias/"+alias, "")
	for _, target := range []string{parts, p.IndexURL(alias)} {
		rig.Run(t, "verify", dump, target, "--repair").Failed("1 of the extra documents were kept", second)
		require.Contains(t, p.Sources(second), "own")
	}
}

func TestAPrunedSourceRepairsNothing(t *testing.T) {
	p := newPair(t, 20)
	whole, pruned := p.target, p.CreateIndex("pruned", `{"mappings":{"_source":{"excludes":["n"]}}}`)
	p.Load(pruned, rig.Numbered(20)...)
	p.Load(whole, rig.Doc{ID: "stray", Source: `{}`})
	dump := filepath.Join(t.TempDir(), "dump.jsonl")
	rig.Run(t, "copy", p.IndexURL(pruned), dump, "--allow-partial-source").Succeeded()
	before := p.Sources(whole)

	for _, source := range []string{p.IndexURL(pruned), dump} {
		rig.Run(t, "verify", source, p.IndexURL(whole), "--repair", "--allow-partial-source").Failed("leaves n out of _source", "a repair needs a whole view")
		require.Equal(t, before, p.Sources(whole))
	}
	rig.Run(t, "verify", p.IndexURL(whole), p.IndexURL(pruned), "--repair", "--allow-partial-source").Failed("a repair needs a whole view")
	require.Equal(t, 20, p.Count(pruned))
}
