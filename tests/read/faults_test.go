package read_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

var pageFaults = map[string]rig.Rule{
	"short page with a failed shard": rig.ShardFailure(9),
	"empty page with a failed shard": rig.ShardFailure(0),
	"timed out":                      rig.TimedOut(0),
	"empty page with no sign":        rig.ShortPage(0),
	"lost reply":                     rig.DropReply,
	"lost request":                   rig.DropRequest,
	"cut reply":                      rig.CutReply,
	"garbled reply":                  rig.GarbleReply,
	"reply without hits":             rig.Answer(200, `{}`),
	"busy":                           rig.Status(429),
	"bad gateway":                    rig.Status(502),
}

func TestAPassingFaultCostsNoDocumentAndALastingOneFailsTheRun(t *testing.T) {
	for _, plan := range []string{"pagination: search_after", "pagination: scroll", "checkpoint: {file: checkpoint}"} {
		t.Run(plan, func(t *testing.T) {
			f := newFixture(t, 1, 50)
			// The first search is the sample, and the second the first page.
			for name, fault := range pageFaults {
				t.Log(name)
				f.proxy.Use(rig.When(rig.IsPage, rig.Nth(3, fault)))
				f.requireAll(f.read(plan, "batch_size: 10"))
			}
			for name, fault := range pageFaults {
				t.Log("lasting", name)
				f.proxy.Use(rig.When(rig.IsPage, rig.After(2, fault)))
				f.read(plan, "batch_size: 10", "backoff: {initial_interval: 2ms, max_elapsed_time: 20ms}").Failed("incomplete: read 10,")
			}
		})
	}
}

func TestAShortPageIsNotTheEnd(t *testing.T) {
	f := newFixture(t, 1, 50)
	f.proxy.Use(rig.When(rig.IsPage, rig.ShortPage(6)))
	f.requireAll(f.read("batch_size: 10"))
	f.requireAll(f.read("batch_size: 10", "checkpoint: {file: checkpoint}"))

	// A scroll has moved past what was left out, and finds it when it starts again.
	f.proxy.Use(rig.When(rig.IsScroll, rig.Nth(1, rig.ShortPage(6))))
	f.requireAll(f.read("batch_size: 10", "pagination: scroll").Succeeded("Restarting"))
}

func TestMoreHitsThanTheTotalFailTheRun(t *testing.T) {
	f := newFixture(t, 1, 50, rig.When(rig.IsSearch, rig.After(1, rig.Rewrite(func(r *rig.Reply) { r.Set("hits.total", `{"value":25,"relation":"eq"}`) }))))
	f.read("batch_size: 10").Failed("counted 25 documents, but returned 30")
}

func TestFaultsOnEveryKindOfRequestAreWaitedOut(t *testing.T) {
	f := newFixture(t, 3, 100)
	for _, plan := range plans(t) {
		f.proxy.Use(rig.Every(4, rig.Status(503)))
		f.requireAll(f.read(plan...))
	}
}

// expire is the rule that closes a page's context on the server before it passes the request on.
func (f *fixture) expire(meanwhile func()) rig.Rule {
	return func(r *rig.Request) *rig.Reply {
		switch {
		case rig.IsScroll(r):
			f.Must("DELETE", "/_search/scroll", `{"scroll_id":`+r.Get("scroll_id").Raw+`}`)
		case f.IsOpenSearch():
			f.Must("DELETE", "/_search/point_in_time", `{"pit_id":[`+r.Get("pit.id").Raw+`]}`)
		default:
			f.Must("DELETE", "/_pit", `{"id":`+r.Get("pit.id").Raw+`}`)
		}
		meanwhile()
		return nil
	}
}

func TestAnExpiredContextIsRestartedOnlyWhereNothingIsSkipped(t *testing.T) {
	for _, pagination := range paginations {
		t.Run(pagination, func(t *testing.T) {
			f := newFixture(t, 1, 50)
			f.proxy.Use(rig.When(isLaterPage, rig.Nth(2, f.expire(func() {}))))
			result := f.read("batch_size: 10", "pagination: "+pagination)
			f.requireAll(result.Succeeded("Restarting", "skipping the 20 documents"))

			deleting := func(id string) rig.Rule {
				return rig.When(isLaterPage, rig.Nth(2, f.expire(func() { f.Must("DELETE", "/"+f.index+"/_doc/"+id+"?refresh=true", "") })))
			}
			f.proxy.Use(deleting("3"))
			f.requireAll(f.read("batch_size: 10", "pagination: "+pagination))

			// Without the statistics, a deleted document cannot be told from an index that was made anew.
			f.proxy.Use(deleting("4"), forbid(rig.Endpoint("_stats")))
			f.read("batch_size: 10", "pagination: "+pagination).Failed("would skip or repeat", "checkpoint")
			require.Zero(t, f.OpenContexts(f.index))
		})
	}
}

func TestWritesDuringAReadDoNotChangeIt(t *testing.T) {
	f := newFixture(t, 6, 120)
	var gate rig.Gate
	f.proxy.Use(rig.When(isLaterPage, gate.Hold))
	process := f.command(f.index, "batch_size: 5", "concurrency: 7").Start(t)
	process.WaitUntil("every shard's second page", func() bool { return gate.Arrived() == 6 })
	var deletes strings.Builder
	for _, doc := range f.docs[60:] {
		fmt.Fprintf(&deletes, "{\"delete\":{\"_id\":%q}}\n", doc.ID)
	}
	f.Bulk(f.index, deletes.String())
	f.Load(f.index, rig.Doc{ID: "0", Source: `{"n":-1}`}, rig.Doc{ID: "new", Source: `{"n":-2}`})
	gate.Open()
	f.requireAll(process.Wait())
}

func TestContextsAreClosedOnEveryWayOut(t *testing.T) {
	f := newFixture(t, 3, 200)
	for _, pagination := range paginations {
		fields := []string{"batch_size: 5", "pagination: " + pagination}

		var gate rig.Gate
		f.proxy.Use(rig.When(isLaterPage, gate.Hold))
		process := f.command(f.index, fields...).Start(t)
		process.WaitUntil("a second page", gate.Reached)
		require.Positive(t, f.OpenContexts(f.index))
		process.Stop().Failed("interrupted")
		require.Zero(t, f.OpenContexts(f.index), "after a signal")

		f.proxy.Use(rig.When(isLaterPage, rig.Nth(4, rig.Status(400))))
		f.read(fields...).Failed(rig.Injected)
		require.Zero(t, f.OpenContexts(f.index), "after a failed page")

		f.proxy.Use()
		refusing := fmt.Sprintf("output: {elasticsearch: {urls: [%q], index: x}}", rig.NewProxy(t, f.URL, rig.When(rig.IsBulk, rig.Status(403))).URL)
		rig.RunPipeline(t, input(f.proxy.URL, f.index, append(fields, "rate: 100")...)+refusing).Failed("403")
		require.Zero(t, f.OpenContexts(f.index), "after a failed output")
	}
}

func TestContextsStayAliveUnderASlowOutput(t *testing.T) {
	for _, pagination := range paginations {
		t.Run(pagination, func(t *testing.T) {
			// The server looks for expired contexts only once a minute, so the proxy does it.
			var mu sync.Mutex
			lastUsed, longestSilence := map[string]time.Time{}, time.Duration(0)
			f := newFixture(t, 1, 100, func(r *rig.Request) *rig.Reply {
				mu.Lock()
				defer mu.Unlock()
				if id := r.Get("pit.id").Str + r.Get("scroll_id").Str; id != "" {
					if last, used := lastUsed[id]; used {
						longestSilence = max(longestSilence, time.Since(last))
					}
					lastUsed[id] = time.Now()
				}
				return nil
			})
			const stall = `pipeline: {processors: [{sleep: {duration: '${! if this.n == 0 { "3s" } else { "0s" } }'}}]}` + "\n"
			f.requireAll(rig.RunPipeline(t, input(f.proxy.URL, f.index, "batch_size: 5", "keep_alive: 2s", "pagination: "+pagination)+stall+toStdout))
			mu.Lock()
			defer mu.Unlock()
			require.Less(t, longestSilence, 2*time.Second)
			require.Greater(t, longestSilence, 400*time.Millisecond, "the output should have held the reader up")
		})
	}
}

func TestAnIndexDeletedDuringTheReadFailsIt(t *testing.T) {
	f := newFixture(t, 1, 50)
	f.proxy.Use(rig.When(isLaterPage, rig.Nth(1, func(*rig.Request) *rig.Reply {
		f.Must("DELETE", "/"+f.index, "")
		return nil
	})))
	result := f.read("batch_size: 10", "backoff: {}").Failed(f.index)
	require.Equal(t, 10, strings.Count(result.Stdout, "\n"))
}
