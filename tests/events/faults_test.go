package events

import (
	"math"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/events/standin"
)

const onlyCounted = "filter: {type_prefixes: [Counted]}"

func TestAPositionBeforeTheNextRecordDoesNotSkipIt(t *testing.T) {
	t.Parallel()
	db, checkpoint := startDB(t, standin.Options{}), newCheckpoint(t)
	process := toStdout(t, db.URL(), checkpoint.field()).Start(t)
	waitForSubscriptions(process, db, 1)
	next := db.End()
	db.Announce(next, 0)
	process.WaitUntil("the checkpoint", func() bool { return checkpoint.after("commit") == next })
	process.Stop().Succeeded()
	assert.Zero(t, checkpoint.after("prepare"))

	assert.Empty(t, toStdout(t, db.URL(), checkpoint.field(), toHead).Run(t).Succeeded().Stdout, "it lies past the last record, and fits")
	assert.Equal(t, next, checkpoint.after("commit"))
	require.Equal(t, next, db.Append("a", numbered(0, 1)...).Position)
	assert.Equal(t, payloads(0, 1), lines(toStdout(t, db.URL(), checkpoint.field(), toHead).Run(t).Succeeded().Stdout))
}

func TestAPositionThatMeansTheEndIsNotStored(t *testing.T) {
	t.Parallel()
	db, checkpoint := startDB(t, standin.Options{Old: true}), newCheckpoint(t)
	process := toStdout(t, db.URL(), onlyCounted, checkpoint.field()).Start(t)
	waitForSubscriptions(process, db, 1)
	db.Announce(math.MaxUint64, math.MaxUint64)
	// A true position follows, to show that the false one has been seen.
	next := db.End()
	db.Announce(next, 0)
	process.WaitUntil("the checkpoint", func() bool { return checkpoint.after("commit") != 0 })
	process.Stop().Succeeded()
	assert.Equal(t, next, checkpoint.after("commit"))

	db.Append("a", numbered(0, 1)...)
	assert.Equal(t, payloads(0, 1), lines(toStdout(t, db.URL(), onlyCounted, checkpoint.field(), toHead).Run(t).Succeeded().Stdout))
}

func TestDeadLinksArePassedByTheirOwnRevision(t *testing.T) {
	t.Parallel()
	d, checkpoint := anyDatabase(t), newCheckpoint(t)
	kept, gone, category := d.stream("kept"), d.stream("gone"), d.stream("category")
	d.append(kept, numbered(0, 2)...)
	d.append(gone, numbered(7, 8)...)
	d.append(category, linkTo(kept, 0), linkTo(gone, 0), linkTo(kept, 1), linkTo(gone, 0))
	d.tombstone(gone)
	result := toStdout(t, d.url, "stream: "+category, "resolve_links: true", checkpoint.field(), toHead).Run(t).Succeeded()
	assert.Equal(t, payloads(0, 2), lines(result.Stdout))
	assert.EqualValues(t, 3, checkpoint.after("revision"))
}

func TestDroppedSubscriptionsLeaveNoGapAndNoRepeat(t *testing.T) {
	t.Parallel()
	for stream, cause := range map[string]error{"$all": standin.ErrTooSlow, "a": nil} {
		db := startDB(t, standin.Options{Old: true})
		db.Append("a", numbered(0, 300)...)
		db.DropEvery(32, cause)
		process := toStdout(t, db.URL(), "stream: "+stream, quickRetries).Start(t)
		waitForLines(process, 300)
		db.Append("a", numbered(300, 600)...)
		waitForLines(process, 600)
		assert.Equal(t, payloads(0, 600), lines(process.Stop().Succeeded().Stdout))
		assert.Greater(t, db.Subscriptions(), 600/32)
	}
}

func TestTheRunOutlivesANodeAndThenTheWholeCluster(t *testing.T) {
	t.Parallel()
	db := startDB(t, standin.Options{Nodes: 3})
	db.Append("a", numbered(0, 5)...)
	process := toStdout(t, db.URL(), quickRetries).Start(t)
	waitForLines(process, 5)

	db.Nodes[0].Down()
	db.Append("a", numbered(5, 10)...)
	waitForLines(process, 10)

	db.Close()
	db.Append("a", numbered(10, 15)...)
	refuseConnections(t, db.Nodes[2].Address(), 12) // the client alone gives up for good after ten
	require.NoError(t, db.Nodes[2].Up())
	waitForLines(process, 15)
	assert.Equal(t, payloads(0, 15), lines(process.Stop().Succeeded("Retrying").Stdout))
}

func TestAnOutageThatOutlastsTheBackoffEndsTheRun(t *testing.T) {
	t.Parallel()
	db := startDB(t, standin.Options{})
	process := toStdout(t, db.URL(), "backoff: {max_elapsed_time: 200ms}").Start(t)
	process.WaitForStderr("Subscribed")
	db.Close()
	process.Wait().Failed("gave up after 200ms", db.Hosts())
}

func TestASubscriptionThatAlwaysDropsAtOnceIsNotTriedForEver(t *testing.T) {
	t.Parallel()
	db := startDB(t, standin.Options{})
	db.Append("a", numbered(0, 1)...)
	db.DropEvery(0, standin.ErrUnavailable)
	toStdout(t, db.URL(), "backoff: {max_elapsed_time: 200ms}").Run(t).Failed("gave up after 200ms", "Server Is Not Ready")
}

func TestThePositionAdvancesPastWhatTheFilterRejects(t *testing.T) {
	t.Parallel()
	db, checkpoint := startDB(t, standin.Options{Old: true}), newCheckpoint(t)
	process := toStdout(t, db.URL(), onlyCounted, checkpoint.field()).Start(t)
	process.WaitForStderr("Subscribed") // although a log this small brings no message at all

	db.Append("a", numbered(0, 1)...)
	late := db.Append("noise", noise(98_000)...)
	db.Append("noise", noise(2_000)...)
	process.WaitUntil("the checkpoint", func() bool { return checkpoint.after("commit") > late.Position })
	assert.Equal(t, payloads(0, 1), lines(process.Kill().Stdout))

	db.Append("a", numbered(1, 2)...)
	assert.Equal(t, payloads(1, 2), lines(toStdout(t, db.URL(), onlyCounted, checkpoint.field(), toHead).Run(t).Succeeded().Stdout))
}

func noise(count int) []standin.Event {
	return slices.Repeat([]standin.Event{{Type: "Noise"}}, count)
}

// refuseConnections returns when so many attempts to connect have failed.
func refuseConnections(t *testing.T, address string, attempts int) {
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	defer listener.Close()
	require.NoError(t, listener.(*net.TCPListener).SetDeadline(time.Now().Add(time.Minute)))
	for range attempts {
		connection, err := listener.Accept()
		require.NoError(t, err)
		require.NoError(t, connection.Close())
	}
}
