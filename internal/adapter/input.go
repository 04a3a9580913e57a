package adapter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/job"
)

// Batch is what a Source emits.
type Batch struct {
	// Messages may be empty, for a position that moved past nothing to deliver.
	Messages service.MessageBatch
	// Confirm, if set, is called once these messages and all that were emitted
	// before them are acknowledged: the moment to move a checkpoint. Calls come
	// one at a time, in order, and must not block.
	Confirm func()
	// NoReplay gives up on a message at its first failure. The input reads on,
	// and fails the run at its end.
	NoReplay bool
}

// Source is the part of an input that knows where messages come from.
// It waits out passing faults itself; any error that it returns ends the run.
type Source interface {
	// Open checks what can be checked before the first message.
	Open(ctx context.Context) error
	// Run emits batches until the end, or until ctx is cancelled, after which it
	// must return promptly. emit may be called from several goroutines; it blocks
	// while too much is unacknowledged, and fails only when ctx is cancelled.
	Run(ctx context.Context, emit func(Batch) error) error
	// Close is called once on every way out, after Run has returned and after the
	// last Confirm, also if Open failed or was never called. It must bound its own time.
	Close() error
}

// Extent says whether a source has an end.
type Extent bool

// A Finite source that is stopped before its end fails the run; an Endless one does not.
const (
	Finite  Extent = true
	Endless Extent = false
)

// input gives a Source the guarantees that all our inputs share.
type input struct {
	res      *service.Resources
	job      *job.Job
	tally    Tally
	bytes    *service.MetricCounter
	source   Source
	sender   *sender // nil unless source is Searchable
	extent   Extent
	finished func()
	window   *window
	closeNow func()

	ctx    context.Context // cancelled when the input stops early
	stop   context.CancelFunc
	active sync.Mutex // held while the source's Open or Run is at work

	batches chan *delivery
	drained chan struct{} // closed when Run has returned and its batches have settled
	runErr  error         // set before drained is closed

	leftOut      atomic.Int64 // messages of NoReplay batches that failed
	firstLeftOut error        // set by whoever first raises leftOut, before its batch settles
}

// NewInput makes a Benthos input of source. It bounds what is unacknowledged,
// confirms batches in order, and ends the run on an error or a rejection.
func NewInput(res *service.Resources, source Source, extent Extent) service.BatchInput {
	in := &input{
		res:      res,
		job:      Job(res),
		tally:    NewTally(res),
		bytes:    res.Metrics().NewCounter("esferry_read_bytes"),
		source:   source,
		extent:   extent,
		finished: func() {},
		window:   newWindow(),
		batches:  make(chan *delivery),
		drained:  make(chan struct{}),
	}
	if feed := FeedOf(res); feed != nil && feed.res == res {
		in.window.feed = feed
	}
	if extent == Finite {
		in.finished = in.job.Expect()
	}
	in.ctx, in.stop = context.WithCancel(context.Background())
	in.closeNow = in.job.AtExit(in.close)
	return in
}

func (in *input) Connect(ctx context.Context) error {
	in.active.Lock()
	// Benthos cancels ctx on shutdown only; a failing run stops us through in.ctx.
	opened := context.AfterFunc(ctx, in.stop)
	err := in.source.Open(in.ctx)
	opened()
	if err != nil || in.ctx.Err() != nil {
		in.active.Unlock()
		if in.ctx.Err() == nil {
			Fail(in.res, err)
		}
		return service.ErrEndOfInput
	}
	in.sender = senderOf(in.source)
	go func() {
		defer close(in.drained)
		err := in.source.Run(in.ctx, in.emit)
		in.active.Unlock()
		// What was read before an error is still delivered.
		in.runErr = errors.Join(err, in.window.waitUntilEmpty(in.ctx))
	}()
	return nil
}

func (in *input) emit(batch Batch) (err error) {
	if admit := EscortOf(in.res).Admit; admit != nil {
		if batch.Messages, err = admit(in.ctx, batch.Messages); err != nil {
			return err
		}
	}
	if supervision, _ := in.job.Supervision(); supervision.Untouched {
		in.res.SetGeneric(soleSenderKey{}, in.sender)
	} else {
		markOrigins(batch.Messages, in.sender, !supervision.FinalFailures)
	}
	d, err := in.window.admit(in.ctx, batch)
	if err != nil {
		return err
	}
	if len(batch.Messages) == 0 {
		in.window.settle(d, true)
		return nil
	}
	return in.offer(d)
}

func (in *input) offer(d *delivery) error {
	select {
	case in.batches <- d:
		return nil
	case <-in.ctx.Done():
		return in.ctx.Err()
	}
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	if in.ctx.Err() == nil && !in.job.IsStopping() {
		select {
		case d := <-in.batches:
			batch, ack := in.deliver(d)
			return batch, ack, nil
		case <-in.drained:
			in.end()
		case <-in.job.Stopping():
		case <-in.ctx.Done():
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	in.stop()
	return nil, nil, service.ErrEndOfInput
}

func (in *input) end() {
	switch {
	case in.ctx.Err() != nil: // whatever stopped the input has said why
	case in.runErr != nil:
		Fail(in.res, in.runErr)
	case in.leftOut.Load() > 0:
		Fail(in.res, fmt.Errorf("%d of the messages failed and were not replayed; %w", in.leftOut.Load(), in.firstLeftOut))
	default:
		in.finished()
	}
}

func (in *input) Close(context.Context) error {
	in.closeNow()
	if in.endedByParent() {
		in.finished()
	}
	return nil
}

// endedByParent reports whether the pipeline itself asked for less than the whole input.
func (in *input) endedByParent() bool {
	_, supervised := in.job.Supervision()
	return supervised && !in.job.Interrupted() && in.leftOut.Load() == 0 && slices.Contains(ManagerOf(in.res).Path(), "read_until")
}

func (in *input) close() {
	in.stop()
	in.active.Lock()
	defer in.active.Unlock()
	in.window.close()
	if err := in.source.Close(); err != nil {
		Fail(in.res, fmt.Errorf("closing the input: %w", err))
	}
}
