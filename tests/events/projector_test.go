package events

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
)

type order struct {
	Customer, Status, Carrier string
	Cents                     int
}

// orderHistory appends random events of a few orders, and applies them to model.
func orderHistory(db *standin.DB, random *rand.Rand, model map[string]order, events int) {
	for n := range events {
		stream := fmt.Sprintf("order-%d", random.IntN(40))
		current, exists := model[stream]
		var event standin.Event
		switch roll := random.IntN(10); {
		case !exists:
			event = standin.Event{Type: "OrderPlaced", Data: fmt.Sprintf(`{"customer":"c%d"}`, n)}
			current = order{Customer: fmt.Sprintf("c%d", n), Status: "placed"}
		case roll < 6:
			event = standin.Event{Type: "ItemAdded", Data: fmt.Sprintf(`{"cents":%d}`, n)}
			current.Cents += n
		case roll < 8:
			event = standin.Event{Type: "OrderShipped", Data: fmt.Sprintf(`{"carrier":"k%d"}`, n)}
			current.Status, current.Carrier = "shipped", fmt.Sprintf("k%d", n)
		case roll < 9:
			event = standin.Event{Type: "OrderViewed", Data: "not even JSON"}
		default:
			event = standin.Event{Type: "OrderCancelled"}
		}
		db.Append(stream, event)
		if model[stream] = current; event.Type == "OrderCancelled" {
			delete(model, stream)
		}
	}
}

func TestTheProjectorExampleEndsTheSameAfterCrashesAndReplays(t *testing.T) {
	t.Parallel()
	rig.NewServer(t).NeedsModule("painless")
	db, server, checkpoint := startDB(t, standin.Options{}), rig.NewServer(t), newCheckpoint(t)
	index, proxy := server.CreateIndex("orders", ""), rig.NewProxy(t, server.URL)
	example := rig.Command{Args: []string{"run", rig.Path("config/eventstore-projector.yaml")}, Env: []string{
		"ESFERRY_ESDB_URL=" + db.URL(), "ESFERRY_URL=" + proxy.URL, "ESFERRY_INDEX=" + index,
		"ESFERRY_CHECKPOINT=" + string(checkpoint), "ESFERRY_FOLLOW=false",
	}}
	random, model := rand.New(rand.NewPCG(1, 2)), map[string]order{}
	requireModel := func() {
		stored := map[string]order{}
		for id, source := range server.Sources(index) {
			var o order
			require.NoError(t, json.Unmarshal([]byte(source), &o))
			stored[id] = o
		}
		require.Equal(t, model, stored)
	}
	orderHistory(db, random, model, 200)
	example.Run(t).Succeeded()
	requireModel()
	early := rig.ReadFile(t, string(checkpoint))

	orderHistory(db, random, model, 400)
	for _, request := range []int{3, 8} {
		var gate rig.Gate
		proxy.Use(rig.When(rig.IsBulk, rig.After(request, gate.HoldReply)))
		process := example.Start(t)
		process.WaitUntil("a request that is applied but never answered", gate.Reached)
		process.Kill()
	}
	proxy.Use(rig.When(rig.IsBulk, rig.First(12, rig.Every(4, rig.DropReply))))
	example.Run(t).Succeeded()
	requireModel()
	assert.NotEqual(t, early, rig.ReadFile(t, string(checkpoint)))

	// The worst crash: everything was applied, and nothing of it was saved.
	proxy.Use()
	require.NoError(t, os.WriteFile(string(checkpoint), []byte(early), 0o600))
	example.Run(t).Succeeded()
	requireModel()
}
