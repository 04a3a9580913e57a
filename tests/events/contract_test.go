// Package events tests the replication of EventStoreDB through the built binary.
//
// The contract tests state what the input relies on a server to do. They and
// every test that uses anyDatabase run against the server named in
// ESFERRY_TEST_ESDB_URL (24.10 or later) if there is one, and else against the stand-in.
package events

import (
	"context"
	"errors"
	"io"
	"math"
	"testing"
	"time"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/esferry/esferry/tests/events/standin"
)

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func drain(records *esdb.ReadStream, err error) (all []*esdb.ResolvedEvent, _ error) {
	for err == nil {
		var record *esdb.ResolvedEvent
		if record, err = records.Recv(); err == nil {
			all = append(all, record)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return all, err
}

// untilCaughtUp returns the payloads and the checkpoints that a subscription sends before it is live.
func untilCaughtUp(t *testing.T, subscription *esdb.Subscription) (data []string, checkpoints []esdb.Position) {
	for {
		switch message := subscription.Recv(); {
		case message.EventAppeared != nil:
			data = append(data, string(message.EventAppeared.Event.Data))
		case message.CheckPointReached != nil:
			checkpoints = append(checkpoints, *message.CheckPointReached)
		case message.CaughtUp != nil:
			return data, checkpoints
		case message.SubscriptionDropped != nil:
			require.NoError(t, message.SubscriptionDropped.Error)
		}
	}
}

func (d *database) ownStreams() *esdb.SubscriptionFilter {
	return &esdb.SubscriptionFilter{Type: esdb.StreamFilterType, Prefixes: []string{d.prefix}}
}

func requireClientCode(t *testing.T, want esdb.ErrorCode, err error) {
	t.Helper()
	var clientErr *esdb.Error
	require.ErrorAs(t, err, &clientErr)
	require.Equal(t, want, clientErr.Code())
}

func TestContractRecords(t *testing.T) {
	t.Parallel()
	d := anyDatabase(t)
	id := uuid.New()
	position := d.append(d.stream("a"), standin.Event{ID: id, Type: "Noted", Data: "\xff\x00", Metadata: "meta", Binary: true})
	d.append(d.stream("b"), standin.Event{ID: id, Type: "Noted", Data: "not JSON"})

	records, err := drain(d.ReadAll(bounded(t), esdb.ReadAllOptions{From: position}, 1))
	require.NoError(t, err)
	record := records[0].Event
	assert.Equal(t, position, record.Position, "a read includes its start")
	assert.Equal(t, record.Position.Commit, record.Position.Prepare)
	assert.Equal(t, []any{id, "Noted", "\xff\x00", "meta", "application/octet-stream"},
		[]any{record.EventID, record.EventType, string(record.Data), string(record.UserMetadata), record.ContentType})
	assert.WithinDuration(t, time.Now(), record.CreatedDate, time.Hour)

	records, err = drain(d.ReadStream(bounded(t), d.stream("b"), esdb.ReadStreamOptions{}, math.MaxInt64))
	require.NoError(t, err)
	assert.Equal(t, id, records[0].Event.EventID, "event ids need not be unique")
	assert.Equal(t, "application/json", records[0].Event.ContentType, "the content type is not checked")

	last, err := drain(d.ReadAll(bounded(t), esdb.ReadAllOptions{From: esdb.End{}, Direction: esdb.Backwards}, 1))
	require.NoError(t, err)
	assert.GreaterOrEqual(t, last[0].Event.Position.Commit, records[0].Event.Position.Commit)
}

func TestContractSubscriptionsExcludeTheirStart(t *testing.T) {
	t.Parallel()
	d := anyDatabase(t)
	first := d.append(d.stream("a"), numbered(0, 1)...)
	d.append(d.stream("a"), numbered(1, 3)...)
	for from, want := range map[esdb.StreamPosition][]string{esdb.Start{}: payloads(0, 3), esdb.Revision(0): payloads(1, 3)} {
		subscription, err := d.SubscribeToStream(bounded(t), d.stream("a"), esdb.SubscribeToStreamOptions{From: from})
		require.NoError(t, err)
		data, _ := untilCaughtUp(t, subscription)
		assert.Equal(t, want, data)
	}
	for from, want := range map[esdb.Position][]string{first: payloads(1, 3), {Commit: first.Commit}: payloads(0, 3)} {
		subscription, err := d.SubscribeToAll(bounded(t), esdb.SubscribeToAllOptions{From: from, Filter: d.ownStreams()})
		require.NoError(t, err)
		data, _ := untilCaughtUp(t, subscription)
		assert.Equal(t, want, data, "from %v", from)
	}
}

func TestContractFiltersReportTheirPosition(t *testing.T) {
	t.Parallel()
	d := anyDatabase(t)
	start := d.append(d.stream("a"), numbered(0, 1)...)
	d.append(d.stream("a"), standin.Event{Type: "A" + d.prefix + "z", Data: "{}"})
	d.append(d.stream("a"), numbered(0, 200)...)
	filter := &esdb.SubscriptionFilter{Type: esdb.EventFilterType, Regex: d.prefix + "(?!y)"}
	subscription, err := d.SubscribeToAll(bounded(t), esdb.SubscribeToAllOptions{From: start, Filter: filter})
	require.NoError(t, err)
	data, checkpoints := untilCaughtUp(t, subscription)
	assert.Equal(t, []string{"{}"}, data, "an expression is .NET's, and unanchored")
	require.GreaterOrEqual(t, len(checkpoints), 5)
	assert.Greater(t, checkpoints[len(checkpoints)-1].Commit, checkpoints[0].Commit)
}

func TestContractBadPositions(t *testing.T) {
	t.Parallel()
	d := anyDatabase(t)
	first := d.append(d.stream("a"), numbered(0, 1)...)
	d.append(d.stream("a"), numbered(1, 2)...)
	_, err := drain(d.ReadAll(bounded(t), esdb.ReadAllOptions{From: esdb.Position{Commit: first.Commit + 1, Prepare: first.Commit + 1}}, 1))
	assert.Equal(t, codes.InvalidArgument, status.Code(err), "inside a record: %v", err)

	subscription, err := d.SubscribeToStream(bounded(t), d.stream("a"), esdb.SubscribeToStreamOptions{From: esdb.Revision(3)})
	require.NoError(t, err)
	untilCaughtUp(t, subscription)
	d.append(d.stream("a"), numbered(2, 5)...)
	assert.Equal(t, `{"n":4}`, string(subscription.Recv().EventAppeared.Event.Data), "past the end, events are dropped without an error")
}

func TestContractDeletedStreams(t *testing.T) {
	t.Parallel()
	d := anyDatabase(t)
	soft, hard := d.stream("soft"), d.stream("hard")
	d.append(soft, numbered(0, 2)...)
	d.softDelete(soft)
	for _, stream := range []string{soft, d.stream("missing")} {
		_, err := drain(d.ReadStream(bounded(t), stream, esdb.ReadStreamOptions{}, 1))
		requireClientCode(t, esdb.ErrorCodeResourceNotFound, err)
	}

	d.append(hard, numbered(0, 1)...)
	subscription, err := d.SubscribeToStream(bounded(t), hard, esdb.SubscribeToStreamOptions{From: esdb.Start{}})
	require.NoError(t, err)
	untilCaughtUp(t, subscription)
	d.tombstone(hard)
	tombstone := subscription.Recv().EventAppeared.Event
	assert.Equal(t, "$streamDeleted", tombstone.EventType)
	assert.EqualValues(t, math.MaxInt64, tombstone.EventNumber)
	assert.Equal(t, codes.FailedPrecondition, status.Code(subscription.Recv().SubscriptionDropped.Error))
	_, err = drain(d.ReadStream(bounded(t), hard, esdb.ReadStreamOptions{}, 1))
	requireClientCode(t, esdb.ErrorCodeStreamDeleted, err)
}

func TestContractLinks(t *testing.T) {
	t.Parallel()
	d := anyDatabase(t)
	d.append(d.stream("kept"), numbered(0, 1)...)
	d.append(d.stream("gone"), numbered(1, 2)...)
	d.append(d.stream("links"), linkTo(d.stream("gone"), 0), linkTo(d.stream("kept"), 0))
	d.tombstone(d.stream("gone"))
	records, err := drain(d.ReadStream(bounded(t), d.stream("links"), esdb.ReadStreamOptions{ResolveLinkTos: true}, 2))
	require.NoError(t, err)
	assert.Nil(t, records[0].Event)
	assert.Equal(t, "$>", records[0].Link.EventType)
	assert.Equal(t, d.stream("kept"), records[1].Event.StreamID)
	assert.EqualValues(t, 1, records[1].OriginalEvent().EventNumber)
}

func TestContractGroups(t *testing.T) {
	t.Parallel()
	d := anyDatabase(t)
	stream := d.stream("a")
	d.append(stream, numbered(0, 3)...)
	join := func() (*esdb.PersistentSubscription, error) {
		return d.SubscribeToPersistentSubscription(bounded(t), stream, "group", esdb.SubscribeToPersistentSubscriptionOptions{BufferSize: 1})
	}
	create := func() error {
		return d.CreatePersistentSubscription(bounded(t), stream, "group", esdb.PersistentStreamSubscriptionOptions{StartFrom: esdb.Revision(1)})
	}
	_, err := join()
	requireClientCode(t, esdb.ErrorCodeResourceNotFound, err)
	require.NoError(t, create())
	requireClientCode(t, esdb.ErrorCodeResourceAlreadyExists, create())

	member, err := join()
	require.NoError(t, err)
	first := member.Recv().EventAppeared.Event
	assert.EqualValues(t, 1, first.Event.EventNumber, "a group includes its start")
	require.NoError(t, member.Ack(first))
	assert.EqualValues(t, 2, member.Recv().EventAppeared.Event.Event.EventNumber)
	require.NoError(t, member.Close())

	member, err = join()
	require.NoError(t, err)
	assert.EqualValues(t, 2, member.Recv().EventAppeared.Event.Event.EventNumber, "what a member leaves unacknowledged comes again")
	require.NoError(t, d.DeletePersistentSubscription(bounded(t), stream, "group", esdb.DeletePersistentSubscriptionOptions{}))
	assert.NotNil(t, member.Recv().SubscriptionDropped)
}
