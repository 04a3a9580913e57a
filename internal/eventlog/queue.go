package eventlog

import (
	"context"
	"sync"
	"time"
)

const (
	// maxBatchBytes closes a batch of large events early.
	maxBatchBytes = 1 << 20
	// linger is how long a batch that is not full waits for more. It gives
	// large batches while catching up, at little delay once live.
	linger = 3 * time.Millisecond
)

// Batch is a run of the log. It may hold no events, when it only moves the
// position past records that are not wanted.
type Batch struct {
	Events []Event
	// Position is where to go on once this batch and all before it are confirmed.
	Position Position

	receipts []receipt
}

// queue hands batches from the goroutine that talks to the server to the one
// that calls Next. It holds one batch, so a slow output slows the subscription.
type queue struct {
	limit int
	// Each of these holds at most one wake-up call.
	ready, emptied chan struct{}

	mu      sync.Mutex // guards all below
	batch   Batch
	records int
	bytes   int
	err     error
}

func newQueue(limit int) *queue {
	return &queue{limit: limit, ready: make(chan struct{}, 1), emptied: make(chan struct{}, 1)}
}

func wake(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func (q *queue) full() bool { return len(q.batch.Events) >= q.limit || q.bytes >= maxBatchBytes }

// entry is what one message of the server adds to a batch. Any part may be zero.
type entry struct {
	event    Event
	position Position
	receipt  receipt
}

// put waits for room and extends the batch.
func (q *queue) put(ctx context.Context, e entry) error {
	q.mu.Lock()
	for q.full() {
		q.mu.Unlock()
		select {
		case <-q.emptied:
		case <-ctx.Done():
			return ctx.Err()
		}
		q.mu.Lock()
	}
	defer q.mu.Unlock()
	q.batch.Position = e.position
	if e.event.record != nil {
		q.batch.Events = append(q.batch.Events, e.event)
		q.bytes += e.event.size()
	}
	if e.receipt.member != nil {
		q.batch.receipts = append(q.batch.receipts, e.receipt)
	}
	if q.records++; q.records == 1 || q.full() {
		wake(q.ready)
	}
	return nil
}

// end makes take return err once the last batch is gone. The first call counts.
func (q *queue) end(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err == nil {
		q.err = err
	}
	wake(q.ready)
}

func (q *queue) take(ctx context.Context) (Batch, error) {
	var lingering <-chan time.Time
	for due := false; ; {
		q.mu.Lock()
		if q.records > 0 && (due || q.full() || q.err != nil) {
			batch := q.batch
			q.batch, q.records, q.bytes = Batch{}, 0, 0
			q.mu.Unlock()
			wake(q.emptied)
			return batch, nil
		}
		started, err := q.records > 0, q.err
		q.mu.Unlock()
		if err != nil {
			return Batch{}, err
		}
		if started && lingering == nil {
			lingering = time.After(linger)
		}
		select {
		case <-q.ready:
		case <-lingering:
			due = true
		case <-ctx.Done():
			return Batch{}, ctx.Err()
		}
	}
}
