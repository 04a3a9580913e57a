// Package job is what the parts of one run share: its counts, its progress,
// and the error that ends it. Benthos has no way for a plugin to fail a run.
package job

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// ErrInterrupted is the cause of a finite run that was stopped before its end.
var ErrInterrupted = errors.New("interrupted before the end of the input")

// Fate is what the outputs around an output do with a message that it fails.
type Fate int

// The fates, from the one that helps a message least.
const (
	Returned Fate = iota // the input hears of the failure
	Replayed             // the message comes again, and the input may never hear
	Handled              // another output takes the message, or it is dropped on purpose
)

// Supervision is what the owner of the process tells a job. A job without it
// runs inside someone else's build, where a failure stops only the plugin that met it.
type Supervision struct {
	// Fate is that of the messages which the output at this config path fails for this reason.
	Fate func(outputPath []string, reason string) Fate
	// Interrupted reports whether the user has asked the process to stop.
	Interrupted func() bool
	// FinalFailures says that every output waits out passing faults itself, so
	// that inputs need not keep messages ready for a replay.
	FinalFailures bool
	// FailAtEnd makes any rejection fail the run, but only after finite inputs
	// have delivered everything else.
	FailAtEnd bool
	// Straight says that nothing between the input and the output splits a
	// message, or can tell how messages are batched.
	Straight bool
	// Unsplit says that nothing makes two messages of one.
	Unsplit bool
	// Untouched says that there is one input, and that its messages reach the output as they are.
	Untouched bool
}

// Job is one run. It is safe for concurrent use.
type Job struct {
	Counts
	Progress
	Probes
	// HeldBack is set once an output has acknowledged what it keeps only if the run completes.
	HeldBack atomic.Bool

	stopping chan struct{}
	aborted  chan struct{}
	stranded chan struct{}

	writes, deliveries work

	mu          sync.Mutex // guards all below
	supervision *Supervision
	cause       error
	unfinished  int
	cleanups    []func()
}

// New returns a job that nothing supervises yet.
func New() *Job {
	return &Job{stopping: make(chan struct{}), aborted: make(chan struct{}), stranded: make(chan struct{})}
}

// Supervise makes a failure end the whole run.
func (j *Job) Supervise(s Supervision) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.supervision = &s
	if j.cause != nil {
		closeOnce(j.stopping)
	}
}

// Supervision returns what Supervise was given, and whether it was called.
func (j *Job) Supervision() (Supervision, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.supervision == nil {
		return Supervision{}, false
	}
	return *j.supervision, true
}

// Fail ends the run once the work in progress has settled. The first cause is kept.
func (j *Job) Fail(cause error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.cause == nil {
		j.cause = cause
	}
	if j.supervision != nil {
		closeOnce(j.stopping)
	}
}

// Abort is Fail without the wait, for work in progress that would never settle.
func (j *Job) Abort(cause error) {
	j.Fail(cause)
	j.mu.Lock()
	defer j.mu.Unlock()
	closeOnce(j.aborted)
}

// Stopping is closed when a supervised run has failed.
func (j *Job) Stopping() <-chan struct{} { return j.stopping }

// IsStopping reports whether Stopping is closed.
func (j *Job) IsStopping() bool { return isClosed(j.stopping) }

// Err is the first cause given to Fail, or nil.
func (j *Job) Err() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.cause
}

// Interrupted reports whether the user has asked the process to stop.
func (j *Job) Interrupted() bool {
	s, _ := j.Supervision()
	return s.Interrupted != nil && s.Interrupted()
}

// Expect notes an input that has an end. The run is incomplete until finished is called.
func (j *Job) Expect() (finished func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unfinished++
	return sync.OnceFunc(func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.unfinished--
	})
}

// Outcome is nil if the run, ending now, has succeeded, and otherwise why not.
// A stop that the user asked for is a success where no input has an end.
func (j *Job) Outcome() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch rejected := j.Rejected.Load(); {
	case j.cause != nil:
		return j.cause
	case j.unfinished > 0:
		return ErrInterrupted
	case rejected > 0 && j.supervision != nil && j.supervision.FailAtEnd:
		return fmt.Errorf("%s rejected", plural(rejected, "document was", "documents were"))
	}
	return nil
}

// Complete reports whether every input came to its end and nothing failed:
// the condition for showing a result that must be whole.
func (j *Job) Complete() bool {
	return !j.Interrupted() && j.Outcome() == nil
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func closeOnce(signal chan struct{}) {
	if !isClosed(signal) {
		close(signal)
	}
}
