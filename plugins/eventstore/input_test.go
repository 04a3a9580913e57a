package eventstore

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/esferry/esferry/tests/events/standin"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startDB(t *testing.T, events int) (*standin.DB, standin.Record) {
	db, err := standin.Start(standin.Options{})
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db, db.Append("a", slices.Repeat([]standin.Event{{Type: "Counted", Data: "{}"}}, events)...)
}

func connected(t *testing.T, db *standin.DB, yaml string) service.BatchInput {
	conf, err := inputSpec().ParseYAML(fmt.Sprintf("connection_string: %s\n%s", db.URL(), yaml), nil)
	require.NoError(t, err)
	input, err := newInput(conf, service.MockResources())
	require.NoError(t, err)
	require.NoError(t, input.Connect(t.Context()))
	return input
}

// take reads so many events, and returns the acknowledgements of their batches.
func take(t *testing.T, input service.BatchInput, events int) (acks []service.AckFunc) {
	for events > 0 {
		batch, ack, err := input.ReadBatch(t.Context())
		require.NoError(t, err)
		events, acks = events-len(batch), append(acks, ack)
	}
	return acks
}

func storedCommit(path string) uint64 {
	data, _ := os.ReadFile(path)
	return gjson.GetBytes(data, "position.after.commit").Uint()
}

func TestAcknowledgementsInRandomOrderNeverMoveThePositionBack(t *testing.T) {
	db, last := startDB(t, 20_000)
	path := filepath.Join(t.TempDir(), "checkpoint")
	input := connected(t, db, "batch_size: 1\ncheckpoint: {file: "+path+"}")
	acks := take(t, input, 20_000)
	// Each is up to 3,000 places out of turn, so that the position moves all the while.
	random := rand.New(rand.NewPCG(4, 4))
	for chunk := range slices.Chunk(acks, 3000) {
		random.Shuffle(len(chunk), func(i, j int) { chunk[i], chunk[j] = chunk[j], chunk[i] })
	}
	var highest uint64
	for _, ack := range acks {
		require.NoError(t, ack(t.Context(), nil))
		stored := storedCommit(path)
		require.GreaterOrEqual(t, stored, highest)
		highest = stored
	}
	assert.Eventually(t, func() bool { return storedCommit(path) == last.Position }, time.Second, 10*time.Millisecond)
	require.NoError(t, input.Close(t.Context()))
}

func TestAFiltersPositionWaitsForAnUnacknowledgedEvent(t *testing.T) {
	db, event := startDB(t, 1)
	db.Append("noise", slices.Repeat([]standin.Event{{Type: "Noise"}}, 5000)...)
	path := filepath.Join(t.TempDir(), "checkpoint")
	input := connected(t, db, "filter: {type_prefixes: [Counted]}\ncheckpoint: {file: "+path+"}")
	take(t, input, 1)
	db.Append("a", standin.Event{Type: "Counted"})
	require.NoError(t, take(t, input, 1)[0](t.Context(), nil))
	require.NoError(t, input.Close(t.Context()))
	assert.Less(t, storedCommit(path), event.Position)
}

func TestAGroupHearsOnlyOfConfirmedEvents(t *testing.T) {
	db, _ := startDB(t, 3)
	input := connected(t, db, "group: g\nbatch_size: 2")
	acks := take(t, input, 3)
	require.NoError(t, acks[0](t.Context(), nil))
	require.NoError(t, input.Close(t.Context()))
	confirmed := db.Acknowledged("g")
	assert.Contains(t, []int{1, 2}, confirmed)

	input = connected(t, db, "group: g")
	for _, ack := range take(t, input, 3-confirmed) {
		require.NoError(t, ack(t.Context(), nil))
	}
	require.NoError(t, input.Close(t.Context()))
	assert.Equal(t, 3, db.Acknowledged("g"))
}

func TestShutdownDuringAnOutageNeitherPanicsNorHangs(t *testing.T) {
	for round := range 40 {
		db, _ := startDB(t, 200)
		mode := []string{"", "follow: false", "stream: a", "group: g"}[round%4]
		input := connected(t, db, "backoff: {initial_interval: 1ms}\n"+mode)
		// The two moments sweep across connecting, reading and reconnecting.
		var both sync.WaitGroup
		both.Go(func() {
			time.Sleep(time.Duration(round%10) * 500 * time.Microsecond)
			db.Close()
		})
		both.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(round)*200*time.Microsecond)
			defer cancel()
			for ctx.Err() == nil {
				_, _, _ = input.ReadBatch(ctx)
			}
			assert.NoError(t, input.Close(t.Context()))
		})
		both.Wait()
	}
}
