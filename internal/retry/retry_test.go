package retry_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/internal/retry"
)

var errBusy = retry.Transient(errors.New("busy"))

func TestGivesUpWhenTheBudgetIsSpent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		err := retry.Default().Do(t.Context(), func() error { return errBusy })

		require.Equal(t, 5*time.Minute, time.Since(started))
		require.EqualError(t, err, "gave up after 5m0s: busy")
		require.True(t, retry.GaveUp(err))
		require.False(t, retry.IsTransient(err), "an outer loop must not start over")
	})
}

func TestProgressRenewsTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		err := retry.Default().Do(t.Context(), func() error {
			if time.Since(started) > 20*time.Minute {
				return nil
			}
			time.Sleep(time.Minute)
			return retry.AfterProgress(errBusy)
		})
		require.NoError(t, err)
	})
}

func TestOtherErrorsAreNotRetried(t *testing.T) {
	attempts, wrong := 0, errors.New("wrong")
	err := retry.Default().Do(t.Context(), func() error { attempts++; return wrong })
	require.Equal(t, wrong, err)
	require.Equal(t, 1, attempts)
}

func TestCancellingEndsTheWait(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	stopped := errors.New("stopped")
	policy := retry.Policy{Initial: time.Hour, Notify: func(error) { cancel(stopped) }}
	require.Equal(t, stopped, policy.Do(ctx, func() error { return errBusy }))
}
