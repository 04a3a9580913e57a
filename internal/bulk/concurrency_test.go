package bulk

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// settle feeds c the replies of a server that works on so many requests at once, and queues the rest.
func settle(c *concurrency, serverSlots int) int {
	for range 200 {
		c.answered(DefaultRequestBytes, time.Duration(max(c.limit, serverSlots))*time.Second/time.Duration(serverSlots), true)
	}
	return c.limit
}

func TestConcurrencyFollowsTheServer(t *testing.T) {
	c := newConcurrency(Config{})
	require.Equal(t, maxConcurrency, settle(&c, 100), "up while only the distance costs time")
	require.LessOrEqual(t, settle(&c, 4), 10, "down when requests queue")
	for range 3 {
		c.pushedBack()
	}
	require.Equal(t, minConcurrency, c.limit)
	require.Equal(t, maxConcurrency, settle(&c, 100))
}

func TestConcurrencyNeverPassesTheUsers(t *testing.T) {
	for _, ceiling := range []int{1, 3, 64} {
		c := newConcurrency(Config{Concurrency: ceiling, Single: true})
		c.pushedBack()
		require.LessOrEqual(t, c.limit, ceiling)
		require.Equal(t, ceiling, settle(&c, 100))
	}
}
