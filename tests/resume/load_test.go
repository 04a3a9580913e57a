package resume_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

const toStdout = "output: {stdout: {}}"

func TestKilledLoadOfDocumentsWithoutIDs(t *testing.T) {
	t.Parallel()
	for _, suffix := range suffixes {
		t.Run(suffix, func(t *testing.T) {
			j, server := newJob(t), rig.NewServer(t)
			// Large documents make several batches of a few, so that a kill falls inside a file.
			index := server.CreateIndex("target", `{"settings":{"number_of_replicas":0},"mappings":{"dynamic":false}}`)
			var want []string
			for n := range 1500 {
				want = append(want, fmt.Sprintf(`{"n":"%04d","pad":%q}`, n/2, strings.Repeat("x", 4000)))
			}
			j.add("a"+suffix, strings.Join(want[:1000], "\n"))
			j.add("b"+suffix, strings.Join(want[1000:], "\n"))
			proxy := rig.NewProxy(t, server.URL)
			load := func(flags ...string) rig.Command {
				return j.copy(append(flags, j.path("?"+suffix), proxy.IndexURL(index))...)
			}

			// The first kill comes before anything is confirmed.
			var gate rig.Gate
			proxy.Use(rig.When(rig.IsBulk, gate.HoldReply))
			require.True(t, j.killOnce(load(), func() int64 { return int64(gate.Arrived()) }))
			gate.Open()
			for range 2 {
				j.killOnce(load("--rate", "300"), j.linesPassed)
			}
			require.NotContains(t, load().Run(t).Succeeded().Stderr, "read 1500")
			require.True(t, slices.Equal(want, slices.Sorted(maps.Values(server.Sources(index)))))
			load().Run(t).Succeeded("read 0")
		})
	}
}

func TestASlowLoadDoesNotStartOver(t *testing.T) {
	j, server := newJob(t), rig.NewServer(t)
	index, file := server.CreateIndex("target", ""), j.add("in.jsonl", strings.Repeat("{}\n", 1500))
	require.True(t, j.killOnce(j.copy(file, server.IndexURL(index), "--rate", "50"), j.linesPassed))
	require.Less(t, j.linesPassed(), int64(1500))
	require.NotContains(t, j.copy(file, server.IndexURL(index)).Run(t).Succeeded().Stderr, "read 1500")
	require.Equal(t, 1500, server.Count(index))
}

// linesPassed is the number of records that the checkpoint's last bookmark has passed.
func (j *job) linesPassed() (records int64) {
	data, _ := os.ReadFile(j.checkpoint) // none yet is none passed
	if _, last, found := strings.Cut(string(data), `"last":"`); found {
		_, err := fmt.Sscan(strings.Fields(last)[7], &records)
		require.NoError(j.t, err)
	}
	return records
}

func TestUnrelatedLoadsDoNotOverwriteEachOther(t *testing.T) {
	j, server := newJob(t), rig.NewServer(t)
	index := server.CreateIndex("target", "")
	load := j.copy(j.add("in.jsonl", "{}\n{}\n"), server.IndexURL(index))
	load.Run(t).Succeeded()
	require.NoError(t, os.Remove(j.checkpoint))
	load.Run(t).Succeeded()
	require.Equal(t, 4, server.Count(index))

	server.Must("DELETE", "/"+index, "")
	server.Must("PUT", "/"+index, rig.Shards(1))
	load.Run(t).Failed("belongs to another target")
}

func TestAMendedLineIsLoadedAndNothingIsDoubled(t *testing.T) {
	j, server := newJob(t), rig.NewServer(t)
	index := server.CreateIndex("target", "")
	load := j.copy(j.add("in.jsonl", "{\"n\":1}\n{\"n\":two}\n{\"n\":3}\n"), server.IndexURL(index))
	load.Run(t).Failed("line 2")
	require.NoError(t, os.WriteFile(j.path("in.jsonl"), []byte("{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n"), 0o600))
	load.Run(t).Succeeded()
	require.Equal(t, 3, server.Count(index))
}

func TestReplayOfABulkFile(t *testing.T) {
	j, server := newJob(t), rig.NewServer(t)
	server.NeedsModule("painless")
	index := server.CreateIndex("target", "")
	proxy := rig.NewProxy(t, server.URL)
	server.Load(index, rig.Doc{ID: "old", Source: `{}`})
	load := j.copy(j.add("ops.ndjson", `{"create":{}}
{"n":1}
{"create":{"_id":"made"}}
{"n":2}
{"delete":{"_id":"old"}}
{"update":{"_id":"counted"}}
{"script":"ctx._source.n++","upsert":{"n":10}}
`), proxy.IndexURL(index))
	var gate rig.Gate
	proxy.Use(rig.When(rig.IsBulk, gate.HoldReply))
	process := load.Start(t)
	process.WaitUntil("the operations to be applied", func() bool { return server.Count(index) == 3 && server.Sources(index)["old"] == "" })
	process.Kill()
	gate.Open()
	load.Run(t).Succeeded("already so 3")
	require.ElementsMatch(t, []string{`{"n":1}`, `{"n":2}`, `{"n":11}`}, slices.Collect(maps.Values(server.Sources(index))))
}

func TestFilesThatGrowOrAppear(t *testing.T) {
	j := newJob(t)
	load := j.fromFiles(j.path("*.jsonl*"), toStdout)
	j.add("b.jsonl", "{\"n\":1}\n{\"n\":")
	j.add("c.jsonl.gz", `{"n":2}`)
	require.Equal(t, "{\"n\":1}\n{\"n\":2}\n", load.Run(t).Failed("b.jsonl, line 2: the file ends inside a record").Stdout)

	j.add("a.jsonl", "{\"n\":3}\n")
	j.add("b.jsonl", "4}\n")
	j.add("c.jsonl.gz", "\n{\"n\":5}\n")
	require.Equal(t, "{\"n\":3}\n{\"n\":4}\n{\"n\":5}\n", load.Run(t).Succeeded().Stdout)

	require.NoError(t, os.Remove(j.path("a.jsonl")))
	require.Empty(t, load.Run(t).Succeeded().Stdout)

	require.NoError(t, os.WriteFile(j.path("b.jsonl"), []byte("{\"n\":1}\n{\"n\":9}\n{}\n"), 0o600))
	require.Empty(t, load.Run(t).Failed("checkpoint "+j.checkpoint, "b.jsonl is not the file that was read").Stdout)
	j.fromFiles(j.path("c.jsonl.gz"), toStdout).Run(t).Failed("belongs to another source")
}

func TestTheCheckpointOfManyFilesIsSmall(t *testing.T) {
	j := newJob(t)
	const files = 500
	for n := range files {
		j.add(fmt.Sprintf("a-rather-long-name-for-part-%d.jsonl", n), "{}\n")
	}
	load := j.fromFiles(j.path("*.jsonl"), toStdout)
	require.Len(t, strings.Fields(load.Run(t).Succeeded().Stdout), files)
	require.Less(t, j.size("checkpoint"), int64(70*files))
	require.Empty(t, load.Run(t).Succeeded().Stdout)
}

func TestWhatALoadCannotDoIsRefused(t *testing.T) {
	j := newJob(t)
	j.copy("-", j.path("out")).Run(t).Failed("standard input cannot be read with a checkpoint")
	j.copy(j.add("in", "{}\n"), j.path("out"), "--partition", "0/2").Run(t).Failed("--partition needs an index as the source")
	j.copy(j.path("in"), j.checkpoint).Run(t).Failed("--checkpoint must name a file of its own")
	require.NoFileExists(t, j.path("out"))
}
