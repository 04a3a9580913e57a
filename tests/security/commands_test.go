package security

import (
	"fmt"
	"os"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// sources are what the commands of the privilege tables read.
type sources struct{ index, stream, file, dump, manifest string }

const definition = `{"settings":{"number_of_shards":1,"number_of_replicas":0},"mappings":{"properties":{"n":{"type":"short"},"ssn":{"type":"keyword"}}}}`

func (f fixture) newSources() sources {
	s := sources{index: f.CreateIndex("source", definition), stream: f.stream("source-stream")}
	f.Load(s.index, peopleOf("p")...)
	f.Load(s.stream, eventDocs()...)
	f.Must("PUT", "/"+s.index+"/_alias/"+s.index+"-alias", "")
	s.file = rig.WriteFile(f.t, "people.jsonl", rig.Lines(peopleOf("p")))
	dump := f.path("dump.jsonl")
	rig.Run(f.t, "copy", f.IndexURL(s.index), dump).Succeeded()
	s.dump, s.manifest = rig.ReadFile(f.t, dump), rig.ReadFile(f.t, dump+".meta.json")
	return s
}

// run is one command with its two users, and a name for its target.
type run struct {
	fixture
	sources
	reader, writer *rig.Server
	target         string
}

// A command returns its result, and a check of its work. With whole set, that includes what a warning may excuse.
type command func(run) (result rig.Result, requireDone func(whole bool))

// commands are the columns of the tables. A small batch makes a read take more than its first search.
var commands = map[string]command{
	"export": func(r run) (rig.Result, func(bool)) {
		dump := r.path("dump.jsonl")
		return rig.Run(r.t, "copy", r.reader.IndexURL(r.sources.index), dump, "--batch-size", "60"), func(whole bool) {
			require.Equal(r.t, people, strings.Count(rig.ReadFile(r.t, dump), "\n"))
			if whole {
				require.Contains(r.t, rig.ReadFile(r.t, dump+".meta.json"), `"short"`)
			}
		}
	},
	"load": func(r run) (rig.Result, func(bool)) {
		return rig.Run(r.t, "copy", r.file, r.writer.IndexURL(r.target)), func(bool) { require.Equal(r.t, people, r.Count(r.target)) }
	},
	"restore": func(r run) (rig.Result, func(bool)) {
		// Only an index that keeps its name gets its aliases.
		dump := rig.WriteFile(r.t, "dump.jsonl", strings.ReplaceAll(r.dump, r.sources.index, r.target))
		require.NoError(r.t, os.WriteFile(dump+".meta.json", []byte(strings.ReplaceAll(r.manifest, r.sources.index, r.target)), 0o600))
		return rig.Run(r.t, "copy", dump, r.writer.URL), func(whole bool) {
			if r.requireCopy(true); whole {
				require.Equal(r.t, people, r.Count(r.target+"-alias"))
			}
		}
	},
	"copy": func(r run) (rig.Result, func(bool)) {
		return r.copy().Wait(), r.requireCopy
	},
	"resume": func(r run) (rig.Result, func(bool)) {
		return r.copy("--checkpoint", r.path("checkpoint")).Wait(), r.requireCopy
	},
	"follow": func(r run) (rig.Result, func(bool)) {
		follower := r.copy("--follow")
		follower.WaitUntil("the copy or its failure", func() bool { return !follower.Running() || r.Count(r.target) == people })
		return follower.Stop(), r.requireCopy
	},
	"stream": func(r run) (rig.Result, func(bool)) {
		return rig.Run(r.t, "copy", r.reader.IndexURL(r.sources.stream), r.writer.IndexURL(r.target)), func(whole bool) {
			if require.Equal(r.t, events, r.Count(r.target)); whole {
				require.Equal(r.t, r.target, r.Must("GET", "/_data_stream/"+r.target, "").Get("data_streams.0.name").Str)
			}
		}
	},
	"verify": func(r run) (rig.Result, func(bool)) {
		result := r.verify(peopleOf("p"))
		return result, func(bool) { result.Succeeded("equal: source 100, target 100") }
	},
	"repair": func(r run) (rig.Result, func(bool)) {
		damaged := append(peopleOf("p")[1:], rig.Doc{ID: "extra", Source: `{}`})
		damaged[0].Source = `{"n":-1}`
		return r.verify(damaged, "--repair"), r.requireCopy
	},
	"sql": func(r run) (rig.Result, func(bool)) {
		result := rig.Run(r.t, "sql", r.reader.URL, fmt.Sprintf(`SELECT ssn FROM %q WHERE n >= 10 ORDER BY n`, r.sources.index))
		return result, func(bool) { require.Equal(r.t, people-10, strings.Count(result.Stdout, "secret")) }
	},
	"schema": func(r run) (rig.Result, func(bool)) {
		result := rig.Run(r.t, "schema", r.reader.IndexURL(r.sources.index))
		return result, func(bool) { require.Contains(r.t, result.Stdout, "ssn") }
	},
}

func (r run) copy(flags ...string) *rig.Process {
	return rig.Start(r.t, append([]string{"copy", r.reader.IndexURL(r.sources.index), r.writer.IndexURL(r.target), "--batch-size", "60"}, flags...)...)
}

func (r run) verify(held []rig.Doc, flags ...string) rig.Result {
	r.Must("PUT", "/"+r.target, definition)
	r.Load(r.target, held...)
	return rig.Run(r.t, append([]string{"verify", r.reader.IndexURL(r.sources.index), r.writer.IndexURL(r.target)}, flags...)...)
}

func (r run) requireCopy(withDefinition bool) {
	if require.Equal(r.t, rig.Sources(peopleOf("p")), r.Sources(r.target)); withDefinition {
		require.Equal(r.t, "short", r.Must("GET", "/"+r.target, "").Get("*.mappings.properties.n.type").Str)
	}
}
