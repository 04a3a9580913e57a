package adapter

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestConfirmsInOrderAndNeverPastAFailure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		acknowledged := rapid.SliceOfN(rapid.SampledFrom([]bool{true, true, true, true, false}), 1, 30).Draw(t, "acknowledged")
		w, confirmed := newWindow(), 0
		var order []int
		var deliveries []*delivery
		for i := range acknowledged {
			d, err := w.admit(context.Background(), Batch{Confirm: func() {
				require.Equal(t, confirmed, i)
				confirmed++
			}})
			require.NoError(t, err)
			order, deliveries = append(order, i), append(deliveries, d)
		}

		done := make([]bool, len(acknowledged)+1)
		for _, i := range rapid.Permutation(order).Draw(t, "order") {
			w.settle(deliveries[i], acknowledged[i])
			done[i] = acknowledged[i]
			unbroken := 0
			for done[unbroken] {
				unbroken++
			}
			require.Equal(t, unbroken, confirmed)
		}
		require.NoError(t, w.waitUntilEmpty(context.Background()))
	})
}

func TestAFullWindowHoldsTheSourceBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWindow()
		huge := Batch{Messages: service.MessageBatch{service.NewMessage(make([]byte, 2*windowBytes))}}
		first, err := w.admit(t.Context(), huge)
		require.NoError(t, err)

		admitted := make(chan error, 1)
		go func() {
			_, err := w.admit(t.Context(), Batch{})
			admitted <- err
		}()
		synctest.Wait()
		require.Empty(t, admitted)
		w.settle(first, true)
		require.NoError(t, <-admitted)
	})
}
