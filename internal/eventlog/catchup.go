package eventlog

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
)

const (
	// searchWindow is how many records the server scans between two reports of
	// its position, when a filter rejects them.
	searchWindow = 1000
	// quietLimit is how long a subscription that is to end may stay silent.
	// Servers before 23.10 never say that they have caught up, so when the
	// filter rejects the last records, silence is all that they send.
	quietLimit = time.Second
	// tombstoneRevision is the revision of the record that deletes a stream for good.
	tombstoneRevision = math.MaxInt64
)

// catchUp is one attempt at a read whose position we keep. It returns nil only
// if the read is to end, and is complete.
func (r *Reader) catchUp(ctx context.Context, client *esdb.Client) error {
	if err := r.locate(ctx, client); err != nil {
		return err
	}
	if !r.done() {
		if err := r.subscribe(ctx, client); err != nil {
			return err
		}
	}
	if !r.done() {
		return r.readRest(ctx, client)
	}
	return nil
}

// done reports whether a read that is to end has reached the head.
func (r *Reader) done() bool {
	return !r.Follow && (r.head == nil || !r.head.after(r.cursor))
}

// subscribe takes events until the subscription drops. If the read is to end,
// it returns nil at the head, or when the server seems to have no more.
func (r *Reader) subscribe(ctx context.Context, client *esdb.Client) error {
	subscribed, hangUp := context.WithCancel(ctx)
	defer hangUp()
	subscription, err := r.openSubscription(subscribed, client)
	if err != nil {
		return err
	}
	r.accepted()
	quiet := time.AfterFunc(math.MaxInt64, hangUp)
	defer quiet.Stop()

	for !r.done() {
		if !r.Follow {
			quiet.Reset(quietLimit)
		}
		message := subscription.Recv()
		quiet.Stop()
		switch {
		case message.EventAppeared != nil:
			err = r.deliver(ctx, message.EventAppeared)
		case message.CheckPointReached != nil:
			err = r.pass(ctx, Offset{Commit: message.CheckPointReached.Commit, Prepare: message.CheckPointReached.Prepare})
		case message.CaughtUp != nil && !r.Follow, subscribed.Err() != nil:
			return ctx.Err()
		case message.SubscriptionDropped != nil:
			err = message.SubscriptionDropped.Error
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) openSubscription(ctx context.Context, client *esdb.Client) (*esdb.Subscription, error) {
	if r.Stream != All {
		return client.SubscribeToStream(ctx, r.Stream, esdb.SubscribeToStreamOptions{From: r.cursor.inStream(), ResolveLinkTos: r.ResolveLinks})
	}
	return client.SubscribeToAll(ctx, esdb.SubscribeToAllOptions{
		From:            r.cursor.inAll(),
		ResolveLinkTos:  r.ResolveLinks,
		Filter:          r.serverFilter(),
		MaxSearchWindow: searchWindow,
	})
}

// readRest covers the way to the head with a plain read, which unlike a
// subscription has an end, and so proves that nothing wanted is left.
func (r *Reader) readRest(ctx context.Context, client *esdb.Client) error {
	records, err := r.read(ctx, client, esdb.Forwards, r.cursor, math.MaxInt64, r.ResolveLinks)
	if err != nil {
		return err
	}
	defer records.Close()
	for !r.done() {
		record, err := records.Recv()
		if errors.Is(err, io.EOF) { // the head has expired since the start
			return nil
		}
		if err == nil {
			err = r.deliver(ctx, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deliver queues a record if it is wanted, and moves the position to it.
func (r *Reader) deliver(ctx context.Context, record *esdb.ResolvedEvent) error {
	original := record.OriginalEvent()
	offset := r.offsetOf(original)
	switch {
	case offset.Revision == tombstoneRevision:
		return errStreamDeleted
	case !offset.after(r.cursor):
		return nil
	case !r.Follow && offset.after(&r.head.Offset):
		return r.pass(ctx, r.head.Offset)
	}
	last := r.landmark(original)
	r.cursor = &last.Offset
	var event Event
	if r.wanted(record) {
		event = Event{record: record.Event, id: last.Event}
		if record.Link != nil {
			event = newEvent(record.Event)
		}
	} else if !offset.after(r.position.After) {
		return nil
	}
	r.position.After, r.position.Last = r.cursor, last
	return r.queue.put(ctx, entry{event: event, position: r.position})
}

// pass moves the position to an offset up to which the filter found nothing.
// Both halves are kept: C:500/P:0 lies before the event at C:500/P:500.
func (r *Reader) pass(ctx context.Context, offset Offset) error {
	if !offset.valid() || !offset.after(r.cursor) {
		return nil
	}
	r.cursor = &offset
	if !offset.after(r.position.After) {
		return nil
	}
	r.position.After = r.cursor
	if last := r.position.Last; r.head != nil && !r.head.after(&offset) && (last == nil || r.head.after(&last.Offset)) {
		r.position.Last = r.head
	}
	return r.queue.put(ctx, entry{position: r.position})
}
