package follow_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestSourceAndTargetConvergeUnderEightWriters(t *testing.T) {
	f := newFixture(t, 3, 300)
	target := f.CreateIndex("target", "")
	f.proxy.Use(rig.Every(23, rig.DropReply), rig.Every(17, rig.Status(429)))
	process := f.pipeline(f.source, f.toIndex(target), following, "batch_size: 50").Start(t)
	process.WaitForStderr("deletes cannot be seen")

	var writers sync.WaitGroup
	for writer := range uint64(8) {
		writers.Go(func() {
			random := rand.New(rand.NewPCG(writer, 0))
			for round := range 40 {
				var body strings.Builder
				for i := range 10 {
					id := strconv.Itoa(random.IntN(300)) // shared with the other writers
					if i%2 == 0 {
						id = fmt.Sprintf("%d-%d-%d", writer, round, i)
					}
					fmt.Fprintf(&body, "{\"index\":{\"_id\":%q}}\n{\"writer\":%d,\"round\":%d}\n", id, writer, round)
				}
				f.Must("POST", "/"+f.source+"/_bulk", body.String())
			}
		})
	}
	writers.Wait()
	// The source is looked at only afterwards, since that refreshes it.
	process.WaitUntil("the checkpoint to pass every write", func() bool { return f.confirmed() == 300+8*40*10 })
	require.Equal(t, f.Sources(f.source), f.Sources(target))
	process.Stop().Succeeded()
}

func TestManySmallIndicesWithARolloverANewAndADeletedOne(t *testing.T) {
	const indices = 200
	f := newFixture(t, 1, 0)
	target, stream := f.CreateIndex("target", ""), f.Name("many-stream")
	const template = `{"settings":{"number_of_shards":1,"number_of_replicas":0},"mappings":{"dynamic":false}}`
	f.Must("PUT", "/_index_template/"+stream, fmt.Sprintf(`{"index_patterns":[%q],"priority":2,"data_stream":{},"template":%s}`, stream, template))
	f.Must("PUT", "/_index_template/"+f.Name("many"), fmt.Sprintf(`{"index_patterns":[%q],"priority":1,"template":%s}`, f.Name("many-*"), template))

	want := map[string]string{}
	write := func(version int, indices ...string) {
		var body strings.Builder
		for _, index := range indices {
			action, id, source := "index", index, fmt.Sprintf(`{"@timestamp":1,"version":%d}`, version)
			if index == stream {
				action, id = "create", fmt.Sprint(index, version)
			}
			want[id] = source
			fmt.Fprintf(&body, "{%q:{\"_index\":%q,\"_id\":%q}}\n%s\n", action, index, id, source)
		}
		require.False(t, f.Must("POST", "/_bulk", body.String()).Get("errors").Bool())
	}
	names := []string{stream}
	for i := range indices {
		names = append(names, f.Name(fmt.Sprint("many-", i)))
	}
	write(1, names...)
	process := f.pipeline(f.Name("many-*"), f.toIndex(target), following).Start(t)
	f.awaitEqual(process, want, target)

	write(2, names[:indices/2]...)
	f.Must("POST", "/"+stream+"/_rollover", "")
	f.Must("DELETE", "/"+names[indices], "")
	write(3, stream, f.Name("many-new"), names[1])
	f.awaitEqual(process, want, target)
	// A search that is under way counts too, and the output may still be comparing ids.
	process.WaitUntil("no context to be held", func() bool { return f.OpenContexts(f.Name("many-*")) == 0 })
	process.Stop().Succeeded(names[indices] + " is no longer part of")

	// The checkpoint outlives all that.
	write(4, stream)
	f.pipeline(f.Name("many-*"), f.toIndex(target)).Run(t).Succeeded()
	require.Equal(t, want, f.Sources(target))
}

func TestOnlyAShardThatChangedIsSearchedAndOnlyItsIndexRefreshed(t *testing.T) {
	f := newFixture(t, 3, 30)
	idle := f.CreateIndex("source-idle", "")
	f.Load(idle, rig.Doc{ID: "1", Source: `{"idle":true}`})
	process := f.pipeline(f.source+"*", toStdout, following).Start(t)
	process.WaitUntil("the first pass", func() bool { return len(strings.Fields(process.Stdout())) == 31 })

	before := len(f.proxy.Requests(rig.Any))
	f.put(f.source, "3", `{"changed":true}`)
	awaitOutput(process, "changed")
	polls := len(f.proxy.Requests(rig.Endpoint("_stats")))
	process.WaitUntil("further polls", func() bool { return len(f.proxy.Requests(rig.Endpoint("_stats"))) > polls+3 })

	var others []string
	for _, r := range f.proxy.Requests(rig.Any)[before:] {
		if !rig.Endpoint("_stats")(r) {
			others = append(others, r.Path)
		}
	}
	// A poll that finds the write not yet under the global checkpoint refreshes too, to move that on.
	require.Regexp(t, "^(/"+f.source+"/_refresh )+/"+f.source+"/_search$", strings.Join(others, " "))
	if searches := f.proxy.Requests(rig.IsSearch); f.IsOpenSearch() {
		require.Contains(t, searches[len(searches)-1].Query.Get("preference"), "|_primary")
	}
}

func TestNothingBeyondTheGlobalCheckpointIsRead(t *testing.T) {
	f := newFixture(t, 1, 10)
	globalCheckpoint := regexp.MustCompile(`"global_checkpoint":\d+`)
	f.proxy.Use(rig.When(rig.Endpoint("_stats"), rig.Rewrite(func(r *rig.Reply) {
		r.Body = globalCheckpoint.ReplaceAll(r.Body, []byte(`"global_checkpoint":4`))
	})))
	process := f.pipeline(f.source, toStdout, following).Start(t)
	process.WaitUntil("some polls", func() bool { return f.confirmed() == 5 && len(f.proxy.Requests(rig.Endpoint("_stats"))) > 3 })
	require.Equal(t, rig.Lines(rig.Numbered(5)), process.Stdout())

	f.proxy.Use()
	awaitOutput(process, `"n":9`)
	require.Equal(t, rig.Lines(rig.Numbered(10)), process.Stop().Succeeded().Stdout)
}

func TestAFailedRefreshSkipsNoWrite(t *testing.T) {
	f := newFixture(t, 1, 1)
	process := f.pipeline(f.source, toStdout, following).Start(t)
	awaitOutput(process, `"n":0`)
	const failed = `{"_shards":{"total":1,"successful":0,"failed":1,"failures":[{"reason":{"type":"es_rejected_execution_exception"}}]}}`
	f.proxy.Use(rig.When(rig.Endpoint("_refresh"), rig.First(2, rig.Answer(200, failed))))
	f.put(f.source, "late", `{"late":true}`)
	awaitOutput(process, "late")
}

func TestFollowWaitsOutAnOutageAndNeedsNoCheckpoint(t *testing.T) {
	f := newFixture(t, 1, 1)
	process := rig.Pipeline(t, fmt.Sprintf("input: {elasticsearch: {urls: [%q], index: %s, %s}}\noutput: %s", f.proxy.URL, f.source, following, toStdout)).Start(t)
	awaitOutput(process, `"n":0`)
	f.proxy.Down()
	f.put(f.source, "0", `{"n":1}`)
	process.WaitForStderr("Retrying")
	f.proxy.Up()
	awaitOutput(process, `"n":1`)
	require.Len(t, strings.Fields(process.Stop().Succeeded().Stdout), 2)
}

func TestAFollowedIndexThatIsMadeAnewOrGoneEndsTheRun(t *testing.T) {
	f := newFixture(t, 1, 5)
	byPattern, byName := f.pipeline(f.source+"*", toStdout, following).Start(t), rig.Pipeline(t,
		fmt.Sprintf("input: {elasticsearch: {urls: [%q], index: %s, %s}}\noutput: %s", f.URL, f.source, following, toStdout)).Start(t)
	awaitOutput(byPattern, `"n":4`)
	awaitOutput(byName, `"n":4`)

	f.Must("DELETE", "/"+f.source, "")
	byName.Wait().Failed(f.source, "no such index")
	byPattern.WaitForStderr("no longer part of")
	f.Load(f.source, rig.Numbered(3)...)
	byPattern.Wait().Failed("deleted and made anew")
}

func TestTheExampleFollowsAnIndex(t *testing.T) {
	f := newFixture(t, 1, 20)
	target := f.CreateIndex("target", "")
	process := rig.Command{
		Args: []string{"run", rig.Path("config/follow.yaml")},
		Env:  []string{"ESFERRY_URL=" + f.URL, "ESFERRY_INDEX=" + f.source, "ESFERRY_TARGET_URL=" + f.URL, "ESFERRY_TARGET_INDEX=" + target},
	}.Start(t)
	want := rig.Sources(rig.Numbered(20))
	f.awaitEqual(process, want, target)

	want["3"] = `{"n":-3}`
	f.put(f.source, "3", want["3"])
	f.awaitEqual(process, want, target)
	process.Stop().Succeeded()
}

func TestARecoveringPrimaryIsWaitedFor(t *testing.T) {
	f := newFixture(t, 1, 20)
	f.read()
	f.put(f.source, "late", `{"late":true}`)
	recovering := strings.NewReplacer("STARTED", "INITIALIZING", ":20", ":3")
	f.proxy.Use(rig.When(rig.Endpoint("_stats"), rig.First(2, rig.Rewrite(func(r *rig.Reply) { r.Body = []byte(recovering.Replace(string(r.Body))) }))))
	require.Equal(t, []string{`{"late":true}`}, f.read())
}

func TestAPatternThatMatchesNothingYetIsWaitedFor(t *testing.T) {
	f := newFixture(t, 1, 1)
	f.pipeline(f.Name("late"), toStdout, following).Run(t).Failed("check its name")
	f.pipeline(f.Name("late-*")+","+f.Name("late"), toStdout, following).Run(t).Failed("check its name")

	process := f.pipeline(f.Name("late-*"), toStdout, following).Start(t)
	process.WaitForStderr("matches no index yet")
	process.WaitUntil("further rounds", func() bool { return len(f.proxy.Requests(rig.Endpoint("_stats"))) > 5 })
	f.put(f.CreateIndex("late-1", ""), "1", `{"late":true}`)
	awaitOutput(process, `{"late":true}`)
	require.Equal(t, 1, strings.Count(process.Stop().Succeeded().Stderr, "matches no index yet"))
}

// A server lists a shard without any copy while it creates or recovers an index.
func TestAShardThatHadNoCopyWhenItWasListedIsStillRead(t *testing.T) {
	for name, listed := range map[string]string{"no copy": "[[]]", "no shard": "[]"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1, 3)
			f.proxy.Use(rig.When(rig.Endpoint("_search_shards"), rig.First(1, rig.Rewrite(func(r *rig.Reply) { r.Set("shards", listed) }))))
			require.Len(t, f.read(), 3)
		})
	}
}
