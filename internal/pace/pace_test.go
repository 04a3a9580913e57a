package pace_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/internal/pace"
)

func TestNeverRunsAheadOfTheRate(t *testing.T) {
	for _, rate := range []int{1, 7, 1000} {
		synctest.Test(t, func(t *testing.T) {
			limit, started, moved := pace.PerSecond(rate), time.Now(), 0
			for _, documents := range []int{1, 3, 2500, 1, 50} {
				require.NoError(t, limit.Wait(t.Context(), documents))
				moved += documents
				require.InDelta(t, float64(moved)/float64(rate), time.Since(started).Seconds(), 0.001)
			}
		})
	}
}
