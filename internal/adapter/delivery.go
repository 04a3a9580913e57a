package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/retry"
)

// replayPolicy is for messages that another project's output failed. Their
// errors do not say whether they may pass, so they get a short trial.
var replayPolicy = retry.Policy{Initial: 50 * time.Millisecond, Max: 2 * time.Second, Budget: 20 * time.Second}

// attempt is one trial of some messages at an output.
type attempt struct {
	originals service.MessageBatch
	// batch is a copy, since processors change messages in place and a replay needs them as they were.
	batch   service.MessageBatch
	indexer *service.Indexer // nil where no replay will follow
}

func newAttempt(messages service.MessageBatch) attempt {
	batch := messages.Copy()
	return attempt{originals: messages, batch: batch, indexer: batch.Index()}
}

// failed returns the messages that nack is about, with a transient error if
// all of them are worth another attempt.
func (a attempt) failed(nack error) (again service.MessageBatch, verdict error) {
	if nack == nil {
		return nil, nil
	}
	failures := make([]error, len(a.originals))
	traced := false
	if batchErr, ok := errors.AsType[*service.BatchError](nack); ok && a.indexer != nil {
		batchErr.WalkMessagesIndexedBy(a.indexer, func(i int, _ *service.Message, err error) bool {
			if err != nil {
				failures[i], traced = err, true
			}
			return true
		})
	}
	for i, failure := range failures {
		if !traced {
			failure = nack
		} else if failure == nil {
			continue
		}
		_, rejected := ParseRejection(failure.Error())
		switch msg := a.originals[i]; {
		case errors.Is(failure, ErrHalted):
			return nil, failure
		case rejected:
			verdict = cmp.Or(verdict, error(&unhandledError{rejection: failure.Error()}))
		case msg.GetError() != nil:
			return nil, fmt.Errorf("%w; no output took that message", msg.GetError())
		default:
			again = append(again, msg)
		}
	}
	return again, cmp.Or(verdict, retry.Transient(fmt.Errorf("the output keeps failing: %s", nack.Error())))
}

// WriteToChild writes messages to a component's own child output, and repeats those that fail.
func WriteToChild(ctx context.Context, child *service.OwnedOutput, messages service.MessageBatch) error {
	return replayPolicy.Do(ctx, func() (err error) {
		if len(messages) > 0 {
			trial := newAttempt(messages)
			messages, err = trial.failed(child.WriteBatch(ctx, trial.batch))
		}
		return err
	})
}

func (in *input) deliver(d *delivery) (service.MessageBatch, service.AckFunc) {
	in.window.send(d)
	trial, done := attempt{originals: d.messages, batch: d.messages}, in.job.Delivering()
	if supervision, _ := in.job.Supervision(); !supervision.FinalFailures {
		trial = newAttempt(d.messages)
	}
	if d.replayed == nil {
		in.tally.read(int64(len(d.messages)))
		in.bytes.Incr(d.bytes)
	}
	return trial.batch, func(_ context.Context, nack error) error {
		defer done()
		var err error
		switch d.messages, err = trial.failed(nack); {
		case d.replayed != nil:
			d.replayed <- err
		case d.noReplay && retry.IsTransient(err):
			if count := int64(len(d.messages)); in.leftOut.Add(count) == count {
				in.firstLeftOut = fmt.Errorf("the first with: %s", nack.Error())
			}
			in.window.settle(d, false)
		case retry.IsTransient(err):
			go func() { in.settle(d, in.replay(d, err)) }() // a shutdown waits for this function
		default:
			in.settle(d, err)
		}
		return nil
	}
}

func (in *input) replay(d *delivery, first error) error {
	d.replayed = make(chan error, 1)
	d.replayed <- first
	attempts := 0
	return replayPolicy.Do(in.ctx, func() error {
		if attempts++; attempts > 1 {
			markReplay(d.messages, attempts)
			if err := in.offer(d); err != nil {
				return err
			}
		}
		select {
		case err := <-d.replayed:
			return err
		case <-in.ctx.Done():
			return in.ctx.Err()
		}
	})
}

// settle takes the last word on a batch.
func (in *input) settle(d *delivery, failure error) {
	if failure == nil {
		// Once the run has failed, a fallback may be swallowing messages that were never tried.
		in.window.settle(d, !in.job.IsStopping())
		return
	}
	_, rejected := errors.AsType[*unhandledError](failure)
	supervision, _ := in.job.Supervision()
	if readOn := rejected && supervision.FailAtEnd && in.extent == Finite; !readOn && in.ctx.Err() == nil {
		Fail(in.res, failure)
		in.stop()
	}
	in.window.settle(d, false)
}
