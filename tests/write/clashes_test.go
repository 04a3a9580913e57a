package write_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

const clashOfX = `two documents have the id "x"`

// withThreeRoutings makes an index that holds the id x once in each of its three shards.
func (f *fixture) withThreeRoutings() string {
	index := f.CreateIndex("routed", rig.Shards(3))
	for n := 0; f.Count(index) < 3; n++ {
		f.Load(index, rig.Doc{ID: "x", Routing: fmt.Sprint(n), Source: fmt.Sprintf(`{"n":%d}`, n)})
	}
	return index
}

// withTwoIndices makes a pattern's two indices, of which each holds one of the ids.
func (f *fixture) withTwoIndices(first, second string) (pattern string, indices [2]string) {
	prefix := f.Name("source")
	for i, id := range []string{first, second} {
		indices[i] = fmt.Sprintf("%s-%d", prefix, i)
		f.Must("PUT", "/"+indices[i], rig.Shards(1))
		f.Load(indices[i], rig.Doc{ID: id, Source: fmt.Sprintf(`{"n":%d}`, i)})
	}
	return prefix + "-*", indices
}

func (f *fixture) reading(index string, fields ...string) string {
	return fmt.Sprintf("{elasticsearch: {urls: [%q], index: %q, %s}}", f.URL, index, strings.Join(fields, ", "))
}

func (f *fixture) between(input, output string) rig.Command {
	return rig.Pipeline(f.t, "input: "+input+"\noutput: "+output)
}

func (f *fixture) checkpoint() string {
	return fmt.Sprintf("checkpoint: {file: %q}", filepath.Join(f.t.TempDir(), "checkpoint"))
}

func TestOneIDUnderSeveralRoutings(t *testing.T) {
	f := newFixture(t)
	source, dump := f.withThreeRoutings(), filepath.Join(t.TempDir(), "dump.jsonl")
	rig.Run(t, "copy", f.IndexURL(source), dump).Succeeded()
	for _, from := range []string{f.IndexURL(source), dump} {
		for _, flags := range [][]string{nil, {"--prefix-ids"}, {"--rejects", f.deadLetters}} {
			rig.Run(t, append([]string{"copy", from, f.IndexURL(f.index)}, flags...)...).Failed(clashOfX, "one shard", "--overwrite")
		}
		asMany := f.CreateIndex(filepath.Base(from), rig.Shards(3))
		for range 2 {
			rig.Run(t, "copy", from, f.IndexURL(asMany)).Succeeded()
		}
		require.Equal(t, 3, f.Count(asMany))
	}
	rig.Run(t, "copy", f.IndexURL(source), f.IndexURL(f.index), "--overwrite").Succeeded()
	rig.Run(t, "copy", f.IndexURL(source), f.IndexURL(f.index), "--id", "n").Succeeded()
}

func TestOneIDInTwoBackingIndices(t *testing.T) {
	f := newFixture(t)
	stream := f.Name("stream")
	f.Must("PUT", "/_index_template/"+stream, fmt.Sprintf(`{"index_patterns":[%q],"data_stream":{},"template":%s}`, stream, rig.Shards(1)))
	for n := range 2 {
		f.Must("PUT", "/"+stream+"/_create/x?refresh=true", fmt.Sprintf(`{"@timestamp":"2024-01-01","n":%d}`, n))
		f.Must("POST", "/"+stream+"/_rollover", "")
	}
	rig.Run(t, "copy", f.IndexURL(stream), f.IndexURL(f.index)).Failed(clashOfX, "-000001", "-000002")
	rig.Run(t, "copy", f.IndexURL(stream), f.IndexURL(f.index), "--prefix-ids").Failed(clashOfX)
	rig.Run(t, "copy", f.IndexURL(stream), f.IndexURL(f.index), "--overwrite").Succeeded()
}

func TestAParentAndItsChildInAnOldDump(t *testing.T) {
	f := newFixture(t)
	const parent = `{"_index":"old","_type":"question","_id":"x","_source":{"n":1}}` + "\n"
	const child = `{"_index":"old","_type":"answer","_id":"x","_parent":"x","_source":{"n":2}}` + "\n"
	file, converted := rig.WriteFile(t, "old.json", parent+child), filepath.Join(t.TempDir(), "converted.jsonl.gz")
	rig.Run(t, "copy", file, f.IndexURL(f.index)).Failed(clashOfX, `"question"`, `"answer"`)
	rig.Command{Args: []string{"copy", "-", f.IndexURL(f.index)}, Stdin: strings.NewReader(parent + child)}.Run(t).Failed(clashOfX)
	rig.Run(t, "copy", file, converted).Succeeded()
	rig.Run(t, "copy", converted, f.IndexURL(f.index)).Failed(clashOfX)

	for range 2 {
		f.run(parent+child, f.output("id: '${! @_type }:${! @_id }'")).Succeeded()
		f.run(parent+child, f.output("index: '"+f.index+"-${! @_type }'")).Succeeded()
	}
	require.Equal(t, 2, f.Count(f.index+"-*"))
}

func TestSeveralIndicesIntoOne(t *testing.T) {
	f := newFixture(t)
	pattern, indices := f.withTwoIndices("x", "x")
	input := f.reading(pattern)
	f.between(input, f.output()).Run(t).Failed(clashOfX, indices[0], indices[1])
	f.between(input, f.withFallback("api: single")).Run(t).Failed(clashOfX)
	f.between(fmt.Sprintf("{sequence: {inputs: [%s, %s]}}", f.reading(indices[0]), f.reading(indices[1])), f.output()).Run(t).Failed(clashOfX)
	renamed := func(name string) string {
		return f.output("index: '${! @_index }'") + fmt.Sprintf("\npipeline: {processors: [mapping: 'meta _index = %q + %s']}", f.index, name)
	}
	f.between(input, renamed(`""`)).Run(t).Failed(clashOfX)

	// Each of these finds its ids taken when it runs again.
	apart := map[string]rig.Command{
		"overwrite": f.between(input, f.output("overwrite: true")),
		"own id":    f.between(input, f.output("id: '${! @_id }'")),
		"prefixed":  f.between(input, f.output("id: '${! @_index }:${! @_id }'")),
		"renamed":   f.between(input, renamed(`@_index.slice(-2)`)),
		"a query":   f.between(f.reading(pattern, "query: {term: {n: 0}}"), f.output()),
		"switched": f.between(input, fmt.Sprintf("{switch: {cases: [{check: this.n == 0, output: %s}, {output: %s}]}}",
			f.output(), f.output("index: "+f.index+"-other"))),
	}
	for name, command := range apart {
		t.Log(name)
		command.Run(t).Succeeded()
		command.Run(t).Succeeded()
	}
}

func TestWhatIsNoClash(t *testing.T) {
	f := newFixture(t)
	pattern, indices := f.withTwoIndices("x", "y")
	f.proxy.Use(rig.When(rig.IsBulk, rig.First(1, rig.DropReply)))
	for range 2 {
		f.between(f.reading(pattern), f.output()).Run(t).Succeeded()
	}
	const twice = `{"_index":"a","_id":"x","_source":{"n":1}}` + "\n" + `{"_index":"b","_id":"y","_source":{}}` + "\n" + `{"_index":"a","_id":"x","_source":{"n":2}}`
	f.run(twice, f.output()).Succeeded()
	rerouted := bulkLines(`index r ,"routing":"1"`, `{}`, `delete r ,"routing":"1"`, `index r ,"routing":"2"`, `{}`)
	for range 2 {
		f.run(rerouted, f.output()).Succeeded()
	}

	follower := f.between(f.reading(pattern, "follow: true", "follow_interval: 20ms"), f.output()).Start(t)
	arrives := func(source string) {
		follower.WaitUntil(source, func() bool { return f.Sources(f.index)["x"] == source })
	}
	arrives(`{"n":0}`)
	f.Load(indices[0], rig.Doc{ID: "x", Routing: "another", Source: `{"n":10}`})
	arrives(`{"n":10}`)
	f.Must("DELETE", "/"+indices[0]+"/_doc/x?refresh=true", "")
	f.Load(indices[1], rig.Doc{ID: "x", Source: `{"n":11}`})
	arrives(`{"n":11}`)
	follower.Stop().Succeeded()
}

func TestAClashIsFoundAcrossRuns(t *testing.T) {
	t.Run("in indices", func(t *testing.T) {
		f := newFixture(t)
		pattern, indices := f.withTwoIndices("x", "y")
		merging := f.between(f.reading(pattern, f.checkpoint()), f.output())
		byName := f.between(f.reading(pattern, f.checkpoint()), f.output("index: '"+f.index+"-${! @_index }'"))
		for _, source := range []string{`{"n":5}`, `{"n":6}`} {
			f.Load(indices[0], rig.Doc{ID: "x", Source: source})
			merging.Run(t).Succeeded()
		}
		for _, source := range []string{`{"n":7}`, `{"n":8}`} {
			f.Load(indices[1], rig.Doc{ID: "x", Source: source})
			merging.Run(t).Failed(clashOfX)
			byName.Run(t).Succeeded()
		}
		merging.Run(t).Failed(clashOfX)
	})
	t.Run("in a dump, after a kill", func(t *testing.T) {
		f := newFixture(t)
		dump := rig.WriteFile(t, "dump.jsonl", `{"_index":"a","_id":"x","_source":{}}`+"\n"+`{"_index":"b","_id":"x","_source":{}}`+"\n")
		checkpoint := filepath.Join(t.TempDir(), "checkpoint")
		load := f.between(fmt.Sprintf("{document_file: {paths: [%q], batch_size: 1, checkpoint: {file: %q}}}", dump, checkpoint), f.output("batching: {count: 1}"))
		var gate rig.Gate
		f.proxy.Use(rig.When(rig.IsBulk, rig.After(1, gate.HoldReply)))
		first := load.Start(t)
		first.WaitUntil("the first document is passed", func() bool { return gate.Reached() && strings.Contains(rig.ReadFile(t, checkpoint), "position") })
		first.Kill()
		gate.Open()
		load.Run(t).Failed(clashOfX, "read 1,")
	})
}

func TestManyIDsAreAskedForWithinASmallResultWindow(t *testing.T) {
	f := newFixture(t)
	pattern, indices := f.withTwoIndices("x", "y")
	f.Load(indices[0], rig.Numbered(100)...)
	f.Must("PUT", "/"+pattern+"/_settings", `{"index.max_result_window":10}`)
	for range 2 {
		f.between(f.reading(pattern), f.output()).Run(t).Succeeded()
	}
	f.Load(indices[1], rig.Doc{ID: "x", Source: `{}`})
	f.between(f.reading(pattern), f.output()).Run(t).Failed(clashOfX)
}

func TestThePartsOfAMessageInDifferentBatches(t *testing.T) {
	f := newFixture(t)
	const order = `{"_id":"o","_source":{"lines":[{"line":1},{"line":2},{"line":3}]}}`
	const unpack = "\npipeline: {processors: [{mapping: root = this.lines}, {unarchive: {format: json_array}}, {split: {}}]}"
	for _, batching := range []string{"batching: {count: 1}", "batching: {count: 2}"} {
		f.run(order, f.output(batching)+unpack).Failed("several documents of one message", `"o"`)
		f.run(order, f.output(batching, "id: '${! @_id }-${! this.line }'")+unpack).Succeeded()
	}
	require.Equal(t, 4, f.Count(f.index))
}
