package eventlog

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"google.golang.org/grpc/codes"
)

const (
	// groupTimeout is how long a group that we create waits for an
	// acknowledgement. It outlasts an output's outage, and costs nothing after a
	// crash, since the server redelivers as soon as a member's connection ends.
	groupTimeout = 10 * time.Minute
	// ackFlush is how long acknowledgements get to reach the server. They have
	// no reply, and closing the subscription discards those not yet sent.
	ackFlush = 250 * time.Millisecond
)

// member is one connection to a group.
type member struct {
	mu           sync.Mutex // the client does not guard its sends
	subscription *esdb.PersistentSubscription
}

// receipt is what acknowledges one record: it is good only on the connection
// that delivered it.
type receipt struct {
	member *member
	record *esdb.ResolvedEvent
}

// Acknowledge tells the group, if there is one, that a batch is confirmed. If
// the connection has gone meanwhile, the server delivers the events again.
func (r *Reader) Acknowledge(batch Batch) {
	records := map[*member][]*esdb.ResolvedEvent{}
	for _, receipt := range batch.receipts {
		records[receipt.member] = append(records[receipt.member], receipt.record)
	}
	for member, records := range records {
		member.mu.Lock()
		_ = member.subscription.Ack(records...) // a broken connection shows in Recv
		member.mu.Unlock()
		r.lastAck.Store(time.Now().UnixNano())
	}
}

func (r *Reader) awaitAcks() {
	time.Sleep(min(ackFlush, time.Until(time.Unix(0, r.lastAck.Load()).Add(ackFlush))))
}

// consumeGroup is one attempt at a read whose position the server keeps.
func (r *Reader) consumeGroup(ctx context.Context, client *esdb.Client) error {
	subscription, err := r.join(ctx, client)
	if hasClientCode(err, esdb.ErrorCodeNotLeader) {
		// Only this client knows by now where the leader is.
		subscription, err = r.join(ctx, client)
	}
	if err != nil {
		return err
	}
	r.accepted()
	member := &member{subscription: subscription}
	for {
		message := subscription.Recv()
		if message.SubscriptionDropped != nil {
			return message.SubscriptionDropped.Error
		}
		record := message.EventAppeared.Event
		offset := r.offsetOf(record.OriginalEvent())
		if offset.Revision == tombstoneRevision {
			return errStreamDeleted
		}
		r.cursor = &offset
		// Unwanted records are acknowledged too, or they would hold their places for ever.
		next := entry{receipt: receipt{member, record}}
		// A group begins at its start, and every other read after it.
		if r.wanted(record) && (r.Start.after == nil || offset != *r.Start.after) {
			next.event = newEvent(record.Event)
		}
		if err := r.queue.put(ctx, next); err != nil {
			return err
		}
	}
}

// join connects to the group. Creating it comes second, since that takes
// rights which a consumer need not have.
func (r *Reader) join(ctx context.Context, client *esdb.Client) (*esdb.PersistentSubscription, error) {
	subscription, err := r.connectToGroup(ctx, client)
	if !hasCode(err, codes.NotFound) {
		return subscription, err
	}
	r.answered.Store(true)
	if r.subscribed {
		return nil, finalf("group %q of %s was deleted", r.Group, r.Stream)
	}
	if r.Start.after != nil {
		head, err := r.lookUp(ctx, client, esdb.Backwards, nil)
		if err == nil || errors.Is(err, errNoStream) {
			err = r.place(ctx, client, head)
		}
		if err != nil {
			return nil, err
		}
	}
	switch err := r.createGroup(ctx, client); {
	case err == nil:
		r.Infof("Created group %q of %s", r.Group, r.Stream)
	case !hasCode(err, codes.AlreadyExists): // another member may have been first
		return nil, err
	}
	return r.connectToGroup(ctx, client)
}

func (r *Reader) connectToGroup(ctx context.Context, client *esdb.Client) (*esdb.PersistentSubscription, error) {
	// One batch is written while the next arrives.
	options := esdb.SubscribeToPersistentSubscriptionOptions{BufferSize: uint32(min(2*r.BatchSize, math.MaxInt32))}
	if r.Stream == All {
		return client.SubscribeToPersistentSubscriptionToAll(ctx, r.Group, options)
	}
	return client.SubscribeToPersistentSubscription(ctx, r.Stream, r.Group, options)
}

func (r *Reader) createGroup(ctx context.Context, client *esdb.Client) error {
	settings := esdb.SubscriptionSettingsDefault()
	settings.ResolveLinkTos = r.ResolveLinks
	settings.MessageTimeout = int32(groupTimeout.Milliseconds())
	// The server parks an event that has used up its retries, and nobody would notice.
	settings.MaxRetryCount = math.MaxInt32
	// Pinned keeps the events of a stream with one member, as far as the server can.
	settings.ConsumerStrategyName = esdb.ConsumerStrategyPinned
	settings.ReadBatchSize, settings.HistoryBufferSize, settings.LiveBufferSize = 500, 5000, 5000

	inAll, inStream := r.Start.after.inAll(), r.Start.after.inStream()
	if r.Start.end {
		inAll, inStream = esdb.End{}, esdb.End{}
	}
	if r.Stream == All {
		return client.CreatePersistentSubscriptionToAll(ctx, r.Group, esdb.PersistentAllSubscriptionOptions{Settings: &settings, StartFrom: inAll, Filter: r.serverFilter()})
	}
	return client.CreatePersistentSubscription(ctx, r.Stream, r.Group, esdb.PersistentStreamSubscriptionOptions{Settings: &settings, StartFrom: inStream})
}
