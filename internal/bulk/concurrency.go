package bulk

import (
	"math/bits"
	"time"
)

const (
	startConcurrency = 4
	maxConcurrency   = 32
	// minConcurrency lets other documents pass one request that is backing off.
	minConcurrency = 2

	// A reply this many times slower than the fastest has waited in a queue.
	unqueued = 1.4
	queued   = 2.5
)

// concurrency finds how many requests the server can use at once. More are
// worth sending while replies come as fast as ever, which means that their
// time goes to the distance and not to a queue.
type concurrency struct {
	limit, ceiling int
	// fastest is the least time a byte, for each power of two of request size.
	fastest [bits.UintSize + 1]float64
}

func newConcurrency(ceiling int) concurrency {
	if ceiling == 0 {
		return concurrency{limit: startConcurrency, ceiling: maxConcurrency}
	}
	return concurrency{limit: ceiling, ceiling: ceiling}
}

func (c *concurrency) answered(bytes int, elapsed time.Duration, workWaits bool) {
	cost, fastest := float64(elapsed)/float64(bytes), &c.fastest[bits.Len(uint(bytes))]
	if *fastest == 0 || cost < *fastest {
		*fastest = cost
	}
	switch {
	case workWaits && (cost <= unqueued**fastest || c.limit < startConcurrency):
		c.limit = min(c.limit+1, c.ceiling)
	case cost > queued**fastest && c.limit > startConcurrency:
		c.limit--
	}
}

func (c *concurrency) pushedBack() {
	c.limit = min(max(c.limit/2, minConcurrency), c.ceiling)
}
