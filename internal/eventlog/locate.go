package eventlog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"google.golang.org/grpc/codes"
)

// lookupTimeout bounds the read of a single record.
const lookupTimeout = 30 * time.Second

var errNoStream = errors.New("the stream does not exist")

// locate makes sure that the position is one of this server's log. The server
// will not: given one past the end, it silently drops events up to there.
// It runs on every attempt, since another database may be behind the address.
func (r *Reader) locate(ctx context.Context, client *esdb.Client) error {
	head, err := r.lookUp(ctx, client, esdb.Backwards, nil)
	missing := errors.Is(err, errNoStream)
	if err != nil && !missing {
		return err
	}
	r.answered.Store(true)
	if missing {
		if err := r.admitMissingStream(); err != nil {
			return err
		}
	}
	var first *Landmark
	if r.Stream == All {
		if first, err = r.lookUp(ctx, client, esdb.Forwards, nil); err != nil {
			return err
		}
	}
	if !r.placed {
		err = r.place(ctx, client, head)
	} else {
		err = r.recognise(ctx, client, first, head)
	}
	if err != nil {
		return err
	}

	if !r.subscribed {
		r.head = head
	} else if !r.Follow && head != nil && r.head.after(&head.Offset) {
		return fmt.Errorf("this node's log ends at %s, before the head that the run began with", r.describe(&head.Offset))
	}
	// A filter's position may lie just beyond the last visible record. Nothing
	// wanted lies between the two, and only the record is sure to be there.
	if r.Stream == All && r.cursor != nil && head != nil && r.cursor.after(&head.Offset) {
		r.cursor = &head.Offset
	}
	r.position.First = first
	if r.placed {
		return nil
	}
	r.placed = true
	if !r.Start.end {
		return nil
	}
	// Stored at once: a restart would find a later end, and skip what lies between.
	return r.queue.put(ctx, entry{position: r.position})
}

func (r *Reader) admitMissingStream() error {
	switch {
	case r.position.After != nil:
		return &MisfitError{Reason: fmt.Sprintf("is in stream %q, which was deleted or is not in this database", r.Stream), short: true}
	case !r.Follow:
		return finalf("stream %q does not exist or was deleted", r.Stream)
	case !r.subscribed:
		r.Warnf("Stream %q does not exist or was deleted; waiting for its next event", r.Stream)
	}
	return nil
}

// place sets the position of a run that has none stored.
func (r *Reader) place(ctx context.Context, client *esdb.Client, head *Landmark) error {
	switch after := r.Start.after; {
	case r.Start.end && head != nil:
		r.position = Position{After: &head.Offset, Last: head}
	case after != nil:
		if head == nil || after.after(&head.Offset) {
			return finalf("start_from is %s, but %s", r.describe(after), r.describeEnd(head))
		}
		if _, err := r.lookUp(ctx, client, esdb.Forwards, after); hasCode(err, codes.InvalidArgument) {
			return finalf("start_from is %s, where no record of the log begins", r.describe(after))
		}
		r.position = Position{After: after}
	}
	r.cursor = r.position.After
	return nil
}

// recognise looks for the position's landmarks in the log.
func (r *Reader) recognise(ctx context.Context, client *esdb.Client, first, head *Landmark) error {
	known, last := r.position.First, r.position.Last
	if r.position.After != nil && !r.position.After.valid() {
		return &MisfitError{Reason: "is not one that a log can have"}
	}
	// Scavenging only removes records, so a log's first can only be a later one.
	if known != nil && first != nil && *first != *known && !first.after(&known.Offset) {
		return &MisfitError{Reason: "belongs to another database: this log begins with a different record"}
	}
	if last == nil || (head == nil && r.Stream != All) { // the events of a stream may all have expired
		return nil
	}
	if head == nil || last.after(&head.Offset) {
		reason := fmt.Sprintf("is at %s, but %s: this is another database, or an earlier backup", r.describe(&last.Offset), r.describeEnd(head))
		return &MisfitError{Reason: reason, short: true}
	}
	found, err := r.lookUp(ctx, client, esdb.Forwards, &last.Offset)
	if err != nil && !hasCode(err, codes.InvalidArgument) {
		return err
	}
	switch {
	case found != nil && *found == *last:
		return nil
	case found != nil && found.after(&last.Offset):
		// The record was scavenged or truncated. If the first of $all is gone too,
		// the new first must at least stand on the same side of it in time as in place.
		if known == nil || *first == *known || first.after(&last.Offset) != writtenBefore(first.Event, last.Event) {
			return nil
		}
	}
	reason := fmt.Sprintf("does not fit the log: its record at %s is not there, so this is another database, or one restored from a backup", r.describe(&last.Offset))
	return &MisfitError{Reason: reason}
}

func (r *Reader) describeEnd(head *Landmark) string {
	if head == nil {
		return r.Stream + " is empty"
	}
	return fmt.Sprintf("%s ends at %s", r.Stream, r.describe(&head.Offset))
}

// lookUp returns the first record that a read finds, or nil.
func (r *Reader) lookUp(ctx context.Context, client *esdb.Client, direction esdb.Direction, from *Offset) (*Landmark, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	records, err := r.read(ctx, client, direction, from, 1, false)
	if err != nil {
		return nil, err
	}
	defer records.Close()
	record, err := records.Recv()
	switch {
	case err == nil:
		return r.landmark(record.OriginalEvent()), nil
	case errors.Is(err, io.EOF):
		return nil, nil
	case hasClientCode(err, esdb.ErrorCodeResourceNotFound) && !hasCode(err, codes.NotFound):
		return nil, errNoStream
	}
	return nil, err
}

// read opens a plain read, which includes the record at from. A backward read
// always begins at the end.
func (r *Reader) read(ctx context.Context, client *esdb.Client, direction esdb.Direction, from *Offset, count uint64, resolve bool) (*esdb.ReadStream, error) {
	inAll, inStream := from.inAll(), from.inStream()
	if direction == esdb.Backwards {
		inAll, inStream = esdb.End{}, esdb.End{}
	}
	if r.Stream == All {
		return client.ReadAll(ctx, esdb.ReadAllOptions{Direction: direction, From: inAll, ResolveLinkTos: resolve}, count)
	}
	return client.ReadStream(ctx, r.Stream, esdb.ReadStreamOptions{Direction: direction, From: inStream, ResolveLinkTos: resolve}, count)
}
