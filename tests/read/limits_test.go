package read_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestConcurrencyIsACeilingOnAllRequests(t *testing.T) {
	f := newFixture(t, 5, 100)
	for _, concurrency := range []int{1, 3} {
		for _, plan := range []string{"pagination: auto", "pagination: scroll", "checkpoint: {file: checkpoint}"} {
			var gauge rig.Gauge
			f.proxy.Use(gauge.Measure, rig.Delay(10*time.Millisecond))
			f.requireAll(f.read(plan, "batch_size: 10", fmt.Sprint("concurrency: ", concurrency)))
			require.Equal(t, concurrency, gauge.Peak(), plan)
		}
	}
}

func TestRateIsACeiling(t *testing.T) {
	f := newFixture(t, 2, 300)
	start := time.Now()
	f.requireAll(f.read("rate: 300"))
	require.GreaterOrEqual(t, time.Since(start), time.Second)
	pages := f.proxy.Requests(rig.IsPage)
	for _, page := range pages {
		require.LessOrEqual(t, page.Get("size").Int(), int64(30))
	}
	require.Greater(t, pages[len(pages)-1].Time.Sub(pages[0].Time), 600*time.Millisecond, "the server should be spared too")
}

func TestPagesFitTheResultWindow(t *testing.T) {
	f := newFixture(t, 1, 50)
	f.Must("PUT", "/"+f.index+"/_settings", `{"max_result_window":12}`)
	for _, plan := range []string{"pagination: auto", "pagination: scroll", "checkpoint: {file: checkpoint}"} {
		f.requireAll(f.read(plan))
	}
}

func TestASmallResultTakesOneSearchAndNoContext(t *testing.T) {
	f := newFixture(t, 3, 10)
	f.requireAll(f.read())
	require.Len(t, f.proxy.Requests(rig.IsSearch), 1)
	require.Len(t, f.proxy.Requests(rig.Any), 7)
}

func TestOpenContextsAreCapped(t *testing.T) {
	f := newFixture(t, 40, 400)
	var gate rig.Gate
	f.proxy.Use(rig.When(isLaterPage, gate.Hold))
	process := f.command(f.index, "batch_size: 3").Start(t)
	process.WaitUntil("four readers", func() bool { return gate.Arrived() == 4 })
	require.LessOrEqual(t, f.OpenContexts(f.index), 32)
	gate.Open()
	f.requireAll(process.Wait())
}

// slowCounter counts bytes, after holding the first ones up.
type slowCounter struct{ bytes int }

func (c *slowCounter) Write(p []byte) (int, error) {
	if c.bytes == 0 {
		time.Sleep(time.Second) // the fault itself, and no wait for a condition
	}
	c.bytes += len(p)
	return len(p), nil
}

func TestMemoryIsBoundedUnderASlowOutputAndDocumentsThatGrow(t *testing.T) {
	f := newFixture(t, 1, 0)
	index := f.CreateIndex("large", `{"settings":{"number_of_replicas":0},"mappings":{"enabled":false}}`)
	// Small documents come first, so the sample suggests large pages.
	small, large := rig.Numbered(100), `{"text":"`+strings.Repeat("x", 1<<20)+`"}`
	f.Load(index, small...)
	const largeCount, copies = 24, 14
	for i := range largeCount / 4 {
		f.Load(index, rig.Doc{ID: fmt.Sprint("a", i), Source: large}, rig.Doc{ID: fmt.Sprint("b", i), Source: large},
			rig.Doc{ID: fmt.Sprint("c", i), Source: large}, rig.Doc{ID: fmt.Sprint("d", i), Source: large})
	}
	size := len(rig.Lines(small)) + largeCount*(len(large)+1)
	for _, plan := range []string{"pagination: scroll", "checkpoint: {file: checkpoint}"} {
		require.Len(t, f.command(index, plan).Run(t).Succeeded().Stdout, size, plan)
	}

	// The proxy presents the one shard many times, which makes more data than may be in memory.
	f.proxy.Use(
		forbid(rig.Endpoint("_stats")), // which would give the trick away
		rig.When(rig.Endpoint("_search_shards"), rig.Rewrite(func(r *rig.Reply) {
			r.Set("shards", "["+strings.Repeat(r.Get("shards.0").Raw+",", copies-1)+r.Get("shards.0").Raw+"]")
		})),
		rig.When(rig.IsSearch, rig.Nth(1, rig.Rewrite(func(r *rig.Reply) {
			r.Set("_shards.total", strconv.Itoa(copies)).Set("_shards.successful", strconv.Itoa(copies))
		}))),
	)
	var output slowCounter
	command := f.command(index, "concurrency: 2")
	command.Stdout, command.MaxMemory = &output, 256<<20
	command.Run(t).Succeeded()
	require.Equal(t, copies*size, output.bytes)
}
