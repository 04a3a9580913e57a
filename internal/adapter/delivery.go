package adapter

import (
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

// deliver hands Benthos a copy of d's messages, since processors change
// messages in place and a replay needs them as they were.
func (in *input) deliver(d *delivery) (service.MessageBatch, service.AckFunc) {
	batch := d.messages.Copy()
	indexer := batch.Index()
	if d.replayed == nil {
		in.job.Read.Add(int64(len(batch)))
	}
	done := in.job.Busy()
	return batch, func(_ context.Context, nack error) error {
		defer done()
		if d.replayed != nil {
			d.replayed <- sortFailures(d, indexer, nack)
			return nil
		}
		err := sortFailures(d, indexer, nack)
		if retry.IsTransient(err) {
			// Benthos waits for this function before it shuts down, and reads nothing meanwhile.
			go func() { in.settle(d, in.replay(d, err)) }()
			return nil
		}
		in.settle(d, err)
		return nil
	}
}

// sortFailures leaves in d the messages that failed, and returns a transient
// error if all of them are worth another attempt.
func sortFailures(d *delivery, indexer *service.Indexer, nack error) error {
	if nack == nil {
		return nil
	}
	failures := make([]error, len(d.messages))
	traced := false
	if batchErr, ok := errors.AsType[*service.BatchError](nack); ok {
		batchErr.WalkMessagesIndexedBy(indexer, func(i int, _ *service.Message, err error) bool {
			if err != nil {
				failures[i], traced = err, true
			}
			return true
		})
	}
	var failed service.MessageBatch
	var verdict error
	for i, failure := range failures {
		if !traced {
			failure = nack
		} else if failure == nil {
			continue
		}
		_, rejected := ParseRejection(failure.Error())
		switch {
		case errors.Is(failure, ErrHalted):
			return failure
		case rejected:
			if verdict == nil {
				verdict = &unhandledError{failure}
			}
		case d.messages[i].GetError() != nil:
			return fmt.Errorf("%w; no output took that message", d.messages[i].GetError())
		default:
			failed = append(failed, d.messages[i])
		}
	}
	if d.messages = failed; verdict != nil {
		return verdict
	}
	return retry.Transient(fmt.Errorf("the output keeps failing: %s", nack.Error()))
}

func (in *input) replay(d *delivery, first error) error {
	d.replayed = make(chan error, 1)
	d.replayed <- first
	attempts := 0
	return replayPolicy.Do(in.ctx, func() error {
		if attempts++; attempts > 1 {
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
		in.window.settle(d, !in.runFailed())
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
