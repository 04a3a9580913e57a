package adapter

import (
	"context"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/sync/semaphore"
)

const (
	// windowBytes bounds what one input has unacknowledged, and so its memory.
	windowBytes = 40 << 20
	// messageOverhead is about what Benthos adds to each message on its way.
	messageOverhead = 1000
)

// delivery is a batch between its source and its acknowledgement.
type delivery struct {
	messages service.MessageBatch // those not yet confirmed
	replayed chan error           // the outcome of each replay; nil before the first
	bytes    int64
	weight   int64
	noReplay bool

	// Guarded by the window's lock.
	confirm func()
	sent    bool // Benthos has had the messages
	settled bool
}

// window tracks unacknowledged batches, which settle in any order, and confirms them in theirs.
type window struct {
	room *semaphore.Weighted
	feed *Feed // nil without a checkpoint

	mu      sync.Mutex
	waiting []*delivery // not yet confirmed, oldest first
	closed  bool        // nothing more is confirmed
}

func newWindow() *window { return &window{room: semaphore.NewWeighted(windowBytes)} }

// SizeOf is the bytes in a batch. A message that is only structured is not encoded just to be weighed.
func SizeOf(batch service.MessageBatch) (size int) {
	for _, msg := range batch {
		if msg.HasBytes() {
			body, _ := msg.AsBytes()
			size += len(body)
		}
	}
	return size
}

// admit blocks until there is room for the batch. One that outweighs the window goes alone.
func (w *window) admit(ctx context.Context, batch Batch) (*delivery, error) {
	d := &delivery{messages: batch.Messages, bytes: int64(SizeOf(batch.Messages)), confirm: batch.Confirm, noReplay: batch.NoReplay}
	d.weight = min(d.bytes+int64(1+len(batch.Messages))*messageOverhead, windowBytes)
	if w.feed.needsRest() {
		if err := w.waitUntilEmpty(ctx); err != nil {
			return nil, err
		}
	}
	if err := w.room.Acquire(ctx, d.weight); err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = append(w.waiting, d)
	return d, nil
}

// send must come before any output can have the batch.
func (w *window) send(d *delivery) {
	w.mu.Lock()
	defer w.mu.Unlock()
	d.sent = true
	w.feed.noteSent()
}

// settle ends a batch's wait. If it was not acknowledged, neither it nor any
// later batch is ever confirmed. Room is given back in order, so that a source
// cannot run far ahead of its checkpoint.
func (w *window) settle(d *delivery, acknowledged bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	d.settled = true
	if !acknowledged {
		d.confirm = func() { w.closed = true }
	}
	var freed int64
	for len(w.waiting) > 0 && w.waiting[0].settled {
		oldest := w.waiting[0]
		w.waiting = w.waiting[1:]
		if oldest.confirm != nil && !w.closed {
			oldest.confirm()
		}
		freed += oldest.weight
	}
	if !w.closed && !slices.ContainsFunc(w.waiting, func(d *delivery) bool { return d.sent }) {
		w.feed.rest()
	}
	w.room.Release(freed)
}

func (w *window) waitUntilEmpty(ctx context.Context) error {
	if err := w.room.Acquire(ctx, windowBytes); err != nil {
		return err
	}
	w.room.Release(windowBytes)
	return nil
}

func (w *window) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
}
