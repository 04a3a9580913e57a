// Package verify_test drives esferry verify.
package verify_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

// pair is two indices that start with the same documents.
type pair struct {
	*rig.Server
	t              *testing.T
	source, target string
}

func newPair(t *testing.T, documents int) pair {
	t.Parallel()
	server := rig.NewServer(t)
	p := pair{server, t, server.CreateIndex("source", rig.Shards(2)), server.CreateIndex("target", rig.Shards(3))}
	p.Load(p.source, rig.Numbered(documents)...)
	p.Load(p.target, rig.Numbered(documents)...)
	return p
}

func (p pair) verify(flags ...string) rig.Result {
	return rig.Run(p.t, append([]string{"verify", p.IndexURL(p.source), p.IndexURL(p.target)}, flags...)...)
}

// spoil leaves the counts equal.
func (p pair) spoil() {
	p.Load(p.source, rig.Doc{ID: "spaced", Source: `{"a": ["1", " "]}`}, rig.Doc{ID: "big", Source: `{"n":9007199254740993}`})
	p.Load(p.target, rig.Doc{ID: "spaced", Source: `{"a":["1"," "]}`}, rig.Doc{ID: "big", Source: `{"n":9007199254740992}`})
	p.Bulk(p.target, `{"delete":{"_id":"1"}}`+"\n"+`{"delete":{"_id":"2"}}`+"\n")
	p.Load(p.target, rig.Doc{ID: "2", Routing: "elsewhere", Source: `{"id":"2","n":2}`}, rig.Doc{ID: "stray", Routing: "r", Source: `{}`})
}

var spoiled = []string{"missing 1", "different 2 routing", "different big content", "extra stray"}

func listed(result rig.Result) []string {
	var differences []string
	for line := range strings.Lines(result.Stdout) {
		fields := gjson.GetMany(line, "difference", "id", "in")
		differences = append(differences, strings.TrimSpace(fmt.Sprint(fields[0], fields[1], fields[2])))
	}
	return differences
}

func TestDifferencesAreListedAndRepaired(t *testing.T) {
	p := newPair(t, 30)
	require.Empty(t, p.verify().Succeeded("equal: source 30, target 30").Stdout)
	p.spoil()

	require.ElementsMatch(t, spoiled, listed(p.verify().Failed("source 32, target 32, missing 1, extra 1, different 2")))
	p.verify("--repair").Succeeded()
	p.verify().Succeeded()
	require.Equal(t, `{"n":9007199254740993}`, p.Sources(p.target)["big"])
	require.Empty(t, p.Docs(p.target)["2"].Routing)
	require.Zero(t, p.OpenContexts(p.source)+p.OpenContexts(p.target))
}

func TestADumpOnEitherSide(t *testing.T) {
	p := newPair(t, 30)
	p.spoil()
	dump := filepath.Join(t.TempDir(), "dump.jsonl.zst")
	rig.Run(t, "copy", p.IndexURL(p.source), dump).Succeeded()

	rig.Run(t, "verify", p.IndexURL(p.source), dump).Succeeded()
	rig.Run(t, "verify", dump, dump).Succeeded()
	require.ElementsMatch(t, spoiled, listed(rig.Run(t, "verify", dump, p.IndexURL(p.target), "--repair").Succeeded()))
	p.verify().Succeeded()

	rig.Run(t, "verify", rig.WriteFile(t, "plain.jsonl", `{"n":1}`), dump).Failed("is not a dump")
}

func TestTheLastLineOfADumpWins(t *testing.T) {
	p := newPair(t, 1)
	line := func(source string) string { return `{"_index":"i","_id":"0","_source":` + source + "}\n" }
	stored := `{"id":"0","n":0}`
	rig.Run(t, "verify", rig.WriteFile(t, "a.jsonl", line(`{"n":7}`)+line(stored)), p.IndexURL(p.target)).Succeeded("source 1")
	rig.Run(t, "verify", rig.WriteFile(t, "b.jsonl", line(stored)+line(`{"n":7}`)), p.IndexURL(p.target), "--repair", "--max-overwrites", "1").Succeeded("different 1")
	require.Equal(t, map[string]string{"0": `{"n":7}`}, p.Sources(p.target))
}

func TestSwappedArgumentsDoNotEmptyAnIndex(t *testing.T) {
	p := newPair(t, 20)
	p.source = p.CreateIndex("nearly-empty", "")
	p.Load(p.source, rig.Doc{ID: "new", Source: `{}`})

	p.verify("--repair").Failed("nothing was changed", "--max-deletes 20")
	p.verify("--repair", "--max-deletes", "19").Failed("nothing was changed")
	require.Equal(t, rig.Sources(rig.Numbered(20)), p.Sources(p.target))
	p.verify("--repair", "--max-deletes", "20").Succeeded()
	require.Equal(t, map[string]string{"new": `{}`}, p.Sources(p.target))
}

func TestNothingIsDeletedAfterAnIncompleteRead(t *testing.T) {
	p := newPair(t, 20)
	proxy := rig.NewProxy(t, p.URL, rig.When(rig.IsPage, rig.ShardFailure(3)))
	repair := []string{p.IndexURL(p.target), "--repair", "--max-deletes", "99", "--source-retry-for", "100ms"}
	rig.Run(t, append([]string{"verify", proxy.IndexURL(p.source)}, repair...)...).Failed("reading the source")

	cut := rig.WriteFile(t, "cut.jsonl", `{"_index":"i","_id":"0","_source":{}}`+"\n"+`{"_index":"i","_id":"1","_sou`)
	rig.Run(t, append([]string{"verify", cut}, repair...)...).Failed("cut.jsonl")
	require.Equal(t, rig.Sources(rig.Numbered(20)), p.Sources(p.target))
}

func TestARepairKeepsToItsScope(t *testing.T) {
	p := newPair(t, 5)
	p.Load(p.target, rig.Doc{ID: "in", Source: `{"n":100}`}, rig.Doc{ID: "out", Source: `{"n":-1}`}, rig.Doc{ID: "3", Source: `{"n":101}`})
	large := `{"range":{"n":{"gte":100}}}`
	want := rig.Sources(rig.Numbered(5)) // "3" has only stopped matching, so it is mended, not deleted
	want["out"] = `{"n":-1}`

	p.verify("--repair", "--max-deletes", "9", "--max-overwrites", "1", "--query", large).Succeeded()
	require.Equal(t, want, p.Sources(p.target))

	p.Load(p.target, rig.Doc{ID: "in", Source: `{"n":100}`})
	alias := p.Name("alias")
	p.Must("PUT", "/"+p.target+"/_alias/"+alias, `{"filter":{"range":{"n":{"gte":0}}}}`)
	rig.Run(t, "verify", p.IndexURL(p.source), p.IndexURL(alias), "--repair", "--max-deletes", "9").Succeeded("extra 1")
	require.Equal(t, want, p.Sources(p.target))
}

func TestPartitionsShareTheDifferences(t *testing.T) {
	p := newPair(t, 30)
	p.spoil()
	var found []string
	for share := range 3 {
		found = append(found, listed(p.verify("--partition", fmt.Sprint(share, "/3"), "--repair", "--max-deletes", "1", "--max-overwrites", "2").Succeeded())...)
	}
	require.ElementsMatch(t, spoiled, found)
	p.verify().Succeeded()
}

func TestADataStreamIsComparedAcrossItsBackingIndices(t *testing.T) {
	p := newPair(t, 1)
	p.source, p.target = p.Name("stream-source"), p.Name("stream-target")
	p.Must("PUT", "/_index_template/"+p.Name("streams"),
		`{"index_patterns":["`+p.Name("stream-*")+`"],"priority":600,"data_stream":{},"template":{"settings":{"number_of_replicas":0}}}`)
	create := func(stream, id string, n int) {
		p.Bulk(stream, fmt.Sprintf("{\"create\":{\"_id\":%q}}\n{\"@timestamp\":\"2026-01-01T00:00:00Z\",\"n\":%d}\n", id, n))
	}
	for _, id := range []string{"same", "changed", "missing"} {
		create(p.source, id, 1)
	}
	create(p.target, "same", 1)
	create(p.target, "changed", 2)
	p.Must("POST", "/"+p.target+"/_rollover", "")
	create(p.target, "same", 1)

	result := p.verify("--repair", "--max-deletes", "1", "--max-overwrites", "2").Succeeded()
	require.ElementsMatch(t, []string{"extra same", "different changed content", "missing missing"}, listed(result))
	require.Equal(t, p.Sources(p.source), p.Sources(p.target))
}

func TestAPatternIsComparedNameByName(t *testing.T) {
	p := newPair(t, 12)
	pattern, dump := p.IndexURL(p.Name("*")), filepath.Join(t.TempDir(), "dump.jsonl")
	rig.Run(t, "copy", pattern, dump).Succeeded()
	rig.Run(t, "verify", pattern, p.URL).Succeeded("source 24, target 24")

	p.Load(p.source, rig.Doc{ID: "moved", Source: `{}`})
	p.Bulk(p.target, `{"delete":{"_id":"5"}}`+"\n")
	rig.Run(t, "verify", dump, pattern, "--repair").Succeeded("missing 1, extra 1")
	p.verify().Succeeded("source 12, target 12")

	p.Must("DELETE", "/"+p.target, "")
	rig.Run(t, "verify", dump, pattern, "--repair").Failed("the target has no " + p.target)
}

func TestACopyWithPrefixedIDs(t *testing.T) {
	p := newPair(t, 8)
	first, second := p.CreateIndex("part-1", ""), p.CreateIndex("part-2", "")
	p.source, p.target = p.Name("part-*"), p.Name("merged")
	p.Load(first, append(rig.Numbered(8), rig.Doc{ID: "a:b", Routing: "r", Source: `{"n":1}`})...)
	p.Load(second, append(rig.Numbered(8), rig.Doc{ID: "a:b", Source: `{"n":2}`})...)
	copyShare := func(share string) {
		rig.Run(t, "copy", p.IndexURL(p.source), p.IndexURL(p.target), "--prefix-ids", "--partition", share).Succeeded()
		p.verify("--prefix-ids", "--partition", share).Succeeded()
	}
	copyShare("0/2")
	p.verify("--prefix-ids", "--partition", "1/2").Failed("target 0")
	copyShare("1/2")
	want, dump := p.Docs(p.target), filepath.Join(t.TempDir(), "dump.jsonl")
	rig.Run(t, "copy", p.IndexURL(p.source), dump).Succeeded()

	for _, source := range []string{p.IndexURL(p.source), dump} {
		p.Bulk(p.target, `{"delete":{"_id":"`+first+`:a:b","routing":"r"}}`+"\n")
		p.Load(p.target, rig.Doc{ID: second + ":3", Source: `{}`}, rig.Doc{ID: "3", Source: `{}`})
		result := rig.Run(t, "verify", source, p.IndexURL(p.target), "--prefix-ids", "--repair", "--max-deletes", "1").Succeeded()
		require.ElementsMatch(t, []string{"missing " + first + ":a:b", "different " + second + ":3 content", "extra 3"}, listed(result))
		require.Equal(t, want, p.Docs(p.target))
	}
	rig.Run(t, "verify", dump, p.IndexURL(p.Name("*")), "--prefix-ids").Failed("needs one index")
}
