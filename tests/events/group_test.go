package events

import (
	"strings"
	"testing"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/events/standin"
)

func TestAGroupAcknowledgesLinksByTheirOwnIDs(t *testing.T) {
	t.Parallel()
	d := anyDatabase(t)
	d.append(d.stream("a"), numbered(0, 25)...)
	var links []standin.Event
	for revision := range 25 {
		links = append(links, linkTo(d.stream("a"), revision), linkTo(d.stream("missing"), 0))
	}
	d.append(d.stream("category"), links...)
	// The server sends twice the batch size before it waits.
	process := toStdout(t, d.url, "stream: "+d.stream("category"), "group: g", "batch_size: 5").Start(t)
	waitForLines(process, 25)
	assert.ElementsMatch(t, payloads(0, 25), lines(process.Stop().Succeeded("Created group").Stdout))
}

func TestMembersOfAGroupShareTheWork(t *testing.T) {
	t.Parallel()
	db := startDB(t, standin.Options{})
	first := toStdout(t, db.URL(), "group: g", "batch_size: 10").Start(t)
	second := toStdout(t, db.URL(), "group: g", "batch_size: 10").Start(t)
	waitForSubscriptions(first, db, 2)
	db.Append("a", numbered(0, 500)...)
	first.WaitUntil("all events", func() bool { return strings.Count(first.Stdout()+second.Stdout(), "\n") >= 500 })
	one, other := lines(first.Stop().Succeeded().Stdout), lines(second.Stop().Succeeded().Stdout)
	assert.NotEmpty(t, one)
	assert.NotEmpty(t, other)
	assert.ElementsMatch(t, payloads(0, 500), append(one, other...))
	assert.Equal(t, 500, db.Acknowledged("g"), "the last acknowledgements arrive before the exit")
}

func TestAGroupFindsTheLeaderAndFollowsItsChange(t *testing.T) {
	t.Parallel()
	db := startDB(t, standin.Options{Nodes: 3})
	db.Append("a", numbered(0, 4)...)
	follower := "esdb://" + db.Nodes[2].Address() + "?tls=false"
	process := toStdout(t, follower, "stream: a", "group: g", "start_from: 0", quickRetries).Start(t)
	process.WaitUntil("the acknowledgements", func() bool { return db.Acknowledged("g") == 4 })
	db.Nodes[0].Down()
	db.Append("a", numbered(4, 8)...)
	waitForLines(process, 7)

	d := connect(t, "esdb://"+db.Nodes[1].Address()+"?tls=false")
	require.NoError(t, d.DeletePersistentSubscription(t.Context(), "a", "g", esdb.DeletePersistentSubscriptionOptions{}))
	assert.Equal(t, payloads(1, 8), lines(process.Wait().Failed(`group "g" of a was deleted`).Stdout))
}
