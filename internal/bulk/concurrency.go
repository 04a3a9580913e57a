package bulk

import (
	"cmp"
	"math/bits"
	"time"
)

const (
	// Single calls are cheap, and the server syncs its log once for all that wait.
	usualBulkRequests, usualSingleCalls = 4, 16

	maxConcurrency = 32
	// minConcurrency lets other documents pass one request that is backing off.
	minConcurrency = 2

	// A reply this many times slower than the fastest has waited in a queue.
	unqueued = 1.25
	queued   = 1.75
)

// concurrency finds how many requests the server can use at once. More are
// worth sending while replies come as fast as ever, which means that their
// time goes to the distance and not to a queue.
type concurrency struct {
	limit, ceiling int
	usual          int // only a 429 takes the limit below it
	// fastest is the least time a byte, for each power of two of request size.
	fastest [bits.UintSize + 1]float64
}

func newConcurrency(conf Config) concurrency {
	usual := usualBulkRequests
	if conf.Single {
		usual = usualSingleCalls
	}
	return concurrency{limit: cmp.Or(conf.Concurrency, usual), ceiling: cmp.Or(conf.Concurrency, maxConcurrency), usual: usual}
}

func (c *concurrency) answered(bytes int, elapsed time.Duration, workWaits bool) {
	cost, fastest := float64(elapsed)/float64(bytes), &c.fastest[bits.Len(uint(bytes))]
	if *fastest == 0 || cost < *fastest {
		*fastest = cost
	}
	switch {
	case workWaits && (cost <= unqueued**fastest || c.limit < c.usual):
		c.limit = min(c.limit+1, c.ceiling)
	case cost > queued**fastest && c.limit > c.usual:
		c.limit--
	}
}

func (c *concurrency) pushedBack() {
	c.limit = min(max(c.limit/2, minConcurrency), c.ceiling)
}
