package write_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestARefusedRequestIsSentAgain(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]rig.Rule{
		"429": rig.Status(429), "500": rig.Status(500), "503": rig.Status(503), "dropped": rig.DropRequest,
		"cut": rig.CutReply, "garbled": rig.GarbleReply, "no items": rig.Answer(200, `{"errors":false}`),
		"too few items": rig.Answer(200, `{"items":[{"index":{"status":201}}]}`),
	} {
		t.Run(name, func(t *testing.T) {
			f, docs := newFixture(t, rig.When(rig.IsBulk, rig.First(3, fault))), rig.Numbered(3)
			f.run(rig.Lines(docs), f.output(idField)).Succeeded("Retrying after")
			f.requireStored(rig.Sources(docs))
		})
	}
}

func TestALastingFaultEndsTheRunWithTrueCounts(t *testing.T) {
	t.Parallel()
	for status, cause := range map[int]string{401: "check the user name", 404: "404", 429: "gave up after 300ms", 500: "gave up after 300ms"} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			f := newFixture(t, rig.When(rig.IsBulk, rig.After(2, rig.Status(status))))
			output := f.output(idField, "max_request_size: 100B", "concurrency: 1", "backoff: {max_elapsed_time: 300ms}")
			f.run(rig.Lines(rig.Numbered(5)), output).Failed(cause, "read 5, wrote 2, rejected 0")
			require.Equal(t, 2, f.Count(f.index))
		})
	}
}

func TestAnOutageIsWaitedOut(t *testing.T) {
	f, docs := newFixture(t), rig.Numbered(100)
	f.proxy.Use(rig.When(rig.IsBulk, rig.First(1, func(r *rig.Request) *rig.Reply {
		f.proxy.Down()
		return rig.DropRequest(r)
	})))
	process := f.pipeline(rig.Lines(docs), f.output(idField)).Start(t)
	process.WaitForStderr("Retrying after")
	f.proxy.Up()
	process.Wait().Succeeded()
	f.requireStored(rig.Sources(docs))
}

func TestOnlyTheRejectedItemIsSentAgain(t *testing.T) {
	f, docs := newFixture(t, rig.RejectOnce(429, "1")), rig.Numbered(3)
	f.run(rig.Lines(docs), f.output(idField, "backoff: {initial_interval: 200ms}")).Succeeded()

	f.requireStored(rig.Sources(docs))
	require.Equal(t, []string{"0", "1", "2", "1"}, f.sentIDs())
	requests := f.proxy.Requests(rig.IsBulk)
	require.GreaterOrEqual(t, requests[1].Time.Sub(requests[0].Time), 100*time.Millisecond)
}

func TestOnePercentRejectedAtFirst(t *testing.T) {
	const count = 20000
	var unlucky []string
	for id := 0; id < count; id += 100 {
		unlucky = append(unlucky, strconv.Itoa(id))
	}
	f := newFixture(t, rig.RejectOnce(429, unlucky...))
	rig.Run(t, "copy", rig.WriteFile(t, "in.jsonl", rig.Lines(rig.Numbered(count))), f.proxy.IndexURL(f.index), "--id", "id").
		Succeeded("read 20000, wrote 20000, rejected 0")
	require.Equal(t, count, f.Count(f.index))
	require.Len(t, f.proxy.Items(), count+len(unlucky))
}

func TestALostReplyDoublesNothing(t *testing.T) {
	eachAPI(t, func(f *fixture, api string) {
		for i, action := range []string{"index", "create"} {
			f.proxy.Use(rig.When(isWrite, rig.First(2, rig.DropReply)))
			f.run("{\"n\":1}\n{\"n\":1}\n", f.output(api, "action: "+action)).Succeeded()
			require.Equal(f.t, 2*(i+1), f.Count(f.index))
		}
	})
}

func TestOneDocumentKeepsItsOrderWhileOthersPass(t *testing.T) {
	t.Parallel()
	for _, refused := range []bool{false, true} {
		t.Run(fmt.Sprint("refused=", refused), func(t *testing.T) {
			var gate rig.Gate
			first := func(r *rig.Request) bool { return strings.Contains(string(r.Body), `"v":1`) }
			rules := []rig.Rule{rig.When(first, rig.First(1, gate.Hold))}
			if refused {
				rules = append(rules, rig.When(first, rig.First(1, rig.Status(429))))
			}
			f := newFixture(t, rules...)
			lines := `{"op":"upsert","id":"gone","v":1}
{"op":"upsert","id":"gone","v":2}
{"op":"delete","id":"gone"}
{"op":"index","id":"other"}`
			output := f.output(idField, "action: '${! this.op }'", "exclude: [op]", "max_in_flight: 64", "batching: {count: 1}")
			process := f.pipeline(lines, output).Start(t)
			process.WaitUntil("the other document", func() bool { return gate.Reached() && f.Count(f.index) == 1 })
			gate.Open()
			process.Wait().Succeeded()
			f.requireStored(map[string]string{"other": `{"id":"other"}`})
		})
	}
}

func TestOrderHoldsAcrossManyBatchesInFlight(t *testing.T) {
	f := newFixture(t, rig.When(rig.IsBulk, rig.Every(5, rig.Status(429))))
	mapping := `let n = counter()` + "\n" + `root = {"id": $n % 20, "n": $n}`
	f.generate(1000, mapping, f.output(idField, "max_in_flight: 64", "batching: {count: 7}")).Run(t).Succeeded()

	want := map[string]string{}
	for n := 981; n <= 1000; n++ {
		want[strconv.Itoa(n%20)] = fmt.Sprintf(`{"id":%d,"n":%d}`, n%20, n)
	}
	f.requireStored(want)
}

func TestATooLargeRequestIsSplitAndTheSizeRemembered(t *testing.T) {
	const limit = 1 << 20
	f := newFixture(t, rig.MaxBody(limit))
	f.Must("PUT", "/"+f.index+"/_mapping", `{"dynamic":false}`)
	var lines strings.Builder
	for id := range 31 {
		size := 100 << 10
		if id == 7 {
			size = 2 << 20
		}
		fmt.Fprintf(&lines, "{\"id\":%d,\"text\":%q}\n", id, strings.Repeat("x", size))
	}
	f.run(lines.String(), f.withFallback(idField, "concurrency: 1", "max_request_size: 5MB")).Succeeded()

	require.Equal(t, 30, f.Count(f.index))
	require.Equal(t, []string{"7"}, f.rejected("id"))
	require.Contains(t, f.rejected("reason")[0], "413")
	tooLarge := f.proxy.Requests(func(r *rig.Request) bool { return len(r.Body) > limit })
	require.LessOrEqual(t, len(tooLarge), 4, "at most three halvings, and the one document")
}

func TestARequestRefusedWholeIsHalvedToTheCulprit(t *testing.T) {
	poisoned := func(r *rig.Request) bool { return strings.Contains(string(r.Body), `"n":13}`) }
	f := newFixture(t, rig.When(poisoned, rig.Status(400)))
	f.run(rig.Lines(rig.Numbered(50)), f.withFallback(idField)).Succeeded()
	require.Equal(t, 49, f.Count(f.index))
	require.Equal(t, []string{"13"}, f.rejected("id"))
}

func TestAWriteBlockIsWaitedOut(t *testing.T) {
	t.Parallel()
	for _, block := range []string{"read_only_allow_delete", "write"} {
		t.Run(block, func(t *testing.T) {
			f, docs := newFixture(t), rig.Numbered(10)
			set := func(value string) {
				f.Must("PUT", "/"+f.index+"/_settings", `{"index.blocks.`+block+`":`+value+`}`)
			}
			set("true")
			process := f.pipeline(rig.Lines(docs), f.output(idField)+"\nmetrics: {logger: {}}").Start(t)
			process.WaitForStderr("cluster_block_exception")
			set("null")
			process.Wait().Succeeded("esferry_retries")
			f.requireStored(rig.Sources(docs))
		})
	}
}

func TestAnItemThatAlwaysFailsInsideTheServerFailsAlone(t *testing.T) {
	f := newFixture(t, rig.RejectItems(func(item rig.Item) int { return map[string]int{"1": 500}[item.ID] }))
	f.run(rig.Lines(rig.Numbered(3)), f.withFallback(idField)).Succeeded()
	require.Equal(t, 2, f.Count(f.index))
	require.Equal(t, []string{"1"}, f.rejected("id"))
}

func TestRateAndConcurrencyAreCeilings(t *testing.T) {
	var gauge rig.Gauge
	f := newFixture(t, rig.When(rig.IsBulk, gauge.Measure), rig.When(rig.IsBulk, rig.Delay(20*time.Millisecond)))
	lines := rig.Lines(rig.Numbered(400))
	f.run(lines, f.output("concurrency: 2", "max_request_size: 2KB")).Succeeded()
	require.Equal(t, 2, gauge.Peak())

	sent := len(f.proxy.Requests(rig.IsBulk))
	started := time.Now()
	f.run(lines, f.output("rate: 400")).Succeeded()
	arrived := 0
	for _, request := range f.proxy.Requests(rig.IsBulk)[sent:] {
		arrived += len(request.Items())
		require.LessOrEqual(t, float64(arrived), 400*request.Time.Sub(started).Seconds())
	}
	require.Equal(t, 400, arrived)
}

func TestAmazonsThrottlingMeansBusy(t *testing.T) {
	f := newFixture(t, rig.When(rig.IsBulk, rig.First(3, rig.Answer(403, "403 Request throttled due to too many requests"))))
	f.run(rig.Lines(rig.Numbered(5)), f.output()).Succeeded()
	require.Equal(t, 5, f.Count(f.index))
}

func TestRequestsGrowAgainAfterABreakerHasPassed(t *testing.T) {
	const trips = 12
	tripped := func(*rig.Request) *rig.Reply {
		return rig.Error(429, "circuit_breaking_exception", "[parent] Data too large")
	}
	f := newFixture(t, rig.When(rig.IsBulk, rig.First(trips, tripped)))
	f.run(rig.Lines(rig.Numbered(5000)), f.output("concurrency: 1")).Succeeded()
	require.Equal(t, 5000, f.Count(f.index))

	taken := f.proxy.Requests(rig.IsBulk)[trips:]
	require.Len(t, taken[0].Items(), 1)
	require.Greater(t, len(taken[len(taken)-2].Items()), 100)
}

func TestANodeThatGoesAwayIsNoFaultOfTheDocument(t *testing.T) {
	failing := func(times int, answer string) rig.Rule {
		return rig.AnswerItems(func(rig.Item) string {
			if times--; times < 0 {
				return ""
			}
			return answer
		})
	}
	f := newFixture(t, failing(10, `{"status":500,"error":{"type":"node_closed_exception","reason":"node closed {node-1}"}}`))
	f.run(`{"id":"a"}`, f.output(idField)).Succeeded()
	f.requireStored(map[string]string{"a": `{"id":"a"}`})

	f.proxy.Use(failing(1, `{"status":503,"error":{"type":"unavailable_shards_exception","reason":"[docs][0] primary shard is not active Timeout: [1m]"}}`))
	f.run(`{}`, f.output("server_ids: true")).Failed("outcome unknown")
}
