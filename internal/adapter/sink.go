package adapter

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/job"
	"github.com/esferry/esferry/internal/retry"
)

// Sink is the part of an output that knows where messages go. It waits out
// passing faults itself.
type Sink interface {
	// Open checks what can be checked before the first message. An error ends the run.
	Open(ctx context.Context) error
	// Write is called for several batches at once. It must call turn.InOrder
	// once, and send nothing if that fails. It returns nil, or an entry for each
	// message: nil if confirmed, a *Rejection, or any other error, which ends the run.
	Write(ctx context.Context, batch service.MessageBatch, turn *Turn) (failures []error)
	Close(ctx context.Context) error
}

// output gives a Sink the guarantees that all our outputs share.
type output struct {
	Sink
	job      *job.Job
	reporter *Reporter
	halted   atomic.Pointer[error]
}

// NewOutput makes a Benthos output of sink, for a constructor that uses OrderedBatching.
func NewOutput(res *service.Resources, sink Sink) service.BatchOutput {
	return &output{Sink: sink, job: Job(res), reporter: NewReporter(res)}
}

func (o *output) Connect(ctx context.Context) error {
	err := o.Open(ctx)
	if err == nil || ctx.Err() != nil {
		return err
	}
	if _, supervised := o.job.Supervision(); supervised {
		o.job.Abort(err)
		<-ctx.Done() // taking no messages keeps them from a fallback, too
		return err
	}
	// In another build an absent server is waited for, as its own outputs do.
	// Otherwise each message is refused, which lets an input of ours end.
	if retry.GaveUp(err) {
		return err
	}
	o.halt(err)
	return nil
}

func (o *output) halt(cause error) error {
	if halted := o.halted.Load(); halted != nil {
		return *halted
	}
	halted := o.reporter.Halt(cause)
	if o.halted.CompareAndSwap(nil, &halted) {
		if _, supervised := o.job.Supervision(); !supervised {
			o.reporter.res.Logger().Errorf("%v", halted)
		}
	}
	return *o.halted.Load()
}

func (o *output) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	defer o.job.Busy()()
	turn := TurnOf(batch)
	turn.refusal = func() error {
		if halted := o.halted.Load(); halted != nil {
			return *halted
		}
		// Dead letters are still taken from a run that is ending.
		if o.job.IsStopping() && (o.reporter.endedRun.Load() || !slices.ContainsFunc(batch, isDeadLetter)) {
			return o.job.Err()
		}
		return nil
	}
	failures := o.Write(ctx, batch, turn)
	failed := false
	for i, failure := range failures {
		if _, rejected := errors.AsType[*Rejection](failure); failure != nil && !rejected {
			failures[i] = o.halt(failure)
		}
		failed = failed || failure != nil
	}
	turn.Finish(failed)
	return o.reporter.Report(batch, failures)
}

func isDeadLetter(msg *service.Message) bool {
	cause, _ := msg.MetaGet(MetaFallbackError)
	_, rejected := ParseRejection(cause)
	return rejected
}
