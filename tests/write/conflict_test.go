package write_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestTheCheckOfAConflictWaitsForItsShard(t *testing.T) {
	f := newFixture(t)
	output := f.output(idField, "action: create")
	f.run(`{"id":"a"}`, output).Succeeded()
	const unavailable = `{"docs":[{"error":{"type":"no_shard_available_action_exception","reason":"none"}}]}`
	f.proxy.Use(rig.When(rig.Endpoint("_mget"), rig.First(2, rig.Answer(200, unavailable))))
	f.run(`{"id":"a"}`, output).Succeeded()
	require.Len(t, f.proxy.Requests(rig.Endpoint("_mget")), 3)
}
