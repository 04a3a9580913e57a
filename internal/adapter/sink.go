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
	// Write is called for several batches at once. It hands its work on inside
	// turn.InOrder, and sends nothing if that fails. It returns nil, or an entry for each
	// message: nil if confirmed, a *Rejection, or any other error, which ends the run.
	Write(ctx context.Context, batch service.MessageBatch, turn *Turn) (failures []error)
	Close(ctx context.Context) error
}

// output gives a Sink the guarantees that all our outputs share.
type output struct {
	Sink
	job      *job.Job
	reporter *Reporter
	tried    bool // Open has run to its end
	halted   atomic.Pointer[error]
}

// RegisterOutput adds an output whose spec has BatchingFields. build returns
// its sink, and the batching that suits it where the user sets none.
func RegisterOutput(env *service.Environment, name string, spec *service.ConfigSpec,
	build func(*service.ParsedConfig, *service.Resources) (Sink, service.BatchPolicy, error),
) error {
	if err := Free("output", name, env.WalkOutputs); err != nil {
		return err
	}
	return env.RegisterBatchOutput(name, spec, func(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
		sink, policy, err := build(conf, res)
		if err != nil {
			return nil, policy, 0, err
		}
		policy, maxInFlight, err := orderedBatching(env, conf, policy)
		return &output{Sink: sink, job: Job(res), reporter: NewReporter(res)}, policy, maxInFlight, err
	})
}

func (o *output) Connect(ctx context.Context) error {
	err := o.Open(ctx)
	if o.tried = err == nil || ctx.Err() == nil; err == nil || !o.tried {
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
	_ = o.halt(err) // WriteBatch gives it to each message
	return nil
}

func (o *output) Close(ctx context.Context) error {
	// An empty input ends the stream at once, which must not spare the target its checks and set-up.
	if !o.tried && o.job.Complete() {
		if err := o.Open(ctx); err != nil {
			Fail(o.reporter.res, err)
		}
	}
	return o.Sink.Close(ctx)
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
	turn := turnOf(batch)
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
	write := o.reporter.Take(batch)
	var failures []error
	if len(write.Fresh) > 0 {
		failures = o.Write(ctx, write.Fresh, turn)
	}
	failed := false
	for i, failure := range failures {
		if _, rejected := errors.AsType[*Rejection](failure); failure != nil && !rejected {
			failures[i] = o.halt(failure)
		}
		failed = failed || failure != nil
	}
	turn.finish(failed)
	return o.reporter.Report(batch, write.Outcomes(failures))
}

func isDeadLetter(msg *service.Message) bool {
	cause, _ := msg.MetaGet(MetaFallbackError)
	_, rejected := ParseRejection(cause)
	return rejected
}
