package adapter

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/job"
)

// ErrHalted marks the failure of a message that is not to blame: its output has stopped for good.
var ErrHalted = errors.New("the output has stopped")

// loggedRejections bounds the log of a run in which every message is bad.
const loggedRejections = 100

// Reporter turns what an output did into what Benthos and the job need to hear.
type Reporter struct {
	res      *service.Resources
	job      *job.Job
	tally    Tally
	logged   atomic.Int64
	endedRun atomic.Bool // by a rejection that nothing handled
}

// NewReporter returns the reporter for the output that was given res.
func NewReporter(res *service.Resources) *Reporter {
	return &Reporter{res: res, job: Job(res), tally: NewTally(res)}
}

// Halt ends the run, and returns the error for each message that cause left unconfirmed.
func (r *Reporter) Halt(cause error) error {
	r.endRun(cause)
	return fmt.Errorf("%w: %w", ErrHalted, cause)
}

// Report returns the error for WriteBatch. failures is nil, or has an entry
// for each message: nil if it was confirmed, a *Rejection, or an error from
// Halt. Rejections are counted and logged, and end the run if nothing handles them.
func (r *Reporter) Report(batch service.MessageBatch, failures []error) error {
	var first error
	var rejections []*Rejection
	failed := 0
	for _, failure := range failures {
		if failure == nil {
			continue
		}
		if failed++; first == nil {
			first = failure
		}
		if rejection, ok := errors.AsType[*Rejection](failure); ok {
			rejections = append(rejections, rejection)
		}
	}
	r.tally.rejected(int64(len(rejections)))
	for _, rejection := range rejections {
		r.rejected(rejection)
	}
	if first == nil {
		return nil
	}
	batchErr := service.NewBatchError(batch, fmt.Errorf("%d of %d messages failed, the first with: %s", failed, len(batch), first.Error()))
	for i, failure := range failures {
		if failure != nil {
			batchErr.Failed(i, &memberError{failure, batchErr})
		}
	}
	return batchErr
}

func (r *Reporter) rejected(rejection *Rejection) {
	switch logged := r.logged.Add(1); {
	case logged <= loggedRejections:
		r.res.Logger().Warnf("Rejected: %.2000s", rejection) // an id that is too long is quoted whole
	case logged == loggedRejections+1:
		r.res.Logger().Warn("Further rejections are counted, not logged")
	}
	if fate := r.fate(rejection); fate != job.Handled {
		r.endedRun.Store(true)
		r.endRun(&unhandledError{rejection.Error(), fate == job.Replayed})
	}
}

// Handled reports whether a message that this output fails is left to something
// above it: a fallback, or the host of a run that has no supervisor.
func (r *Reporter) Handled(failure error) bool { return r.fate(failure) == job.Handled }

func (r *Reporter) fate(failure error) job.Fate {
	if s, supervised := r.job.Supervision(); supervised {
		return s.Fate(ManagerOf(r.res).Path(), failure.Error())
	}
	return job.Handled
}

func (r *Reporter) endRun(cause error) {
	r.job.Fail(cause)
	if r.fate(cause) == job.Replayed {
		r.job.Strand()
	}
}

type unhandledError struct {
	rejection string
	replayed  bool
}

func (e *unhandledError) Error() string {
	remedy := ""
	if e.replayed {
		remedy = " (a retry, a fan_out broker or a retrying switch passes no failure up: put the fallback inside it)"
	}
	return "a message was rejected, and no fallback output took it" + remedy + ": " + e.rejection
}

// memberError is one message's error that also unwraps to its batch's. The
// batcher hands each source batch only the first error among its members;
// through this one, the rest of them are still known to have succeeded.
type memberError struct {
	own   error
	batch *service.BatchError
}

func (e *memberError) Error() string   { return e.own.Error() }
func (e *memberError) Unwrap() []error { return []error{e.own, e.batch} }
