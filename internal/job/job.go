// Package job is what the parts of one run share: its counts, its progress,
// and the error that ends it. Benthos has no way for a plugin to fail a run.
package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// ErrInterrupted is the cause of a finite run that was stopped before its end.
var ErrInterrupted = errors.New("interrupted before the end of the input")

// Supervision is what the owner of the process tells a job. A job without it
// runs inside someone else's build, where a failure stops only the plugin that met it.
type Supervision struct {
	// Handled reports whether something above the output at this config path
	// takes the messages that it rejects.
	Handled func(outputPath []string) bool
	// FinalFailures says that every output waits out passing faults itself, so
	// that inputs need not keep messages ready for a replay.
	FinalFailures bool
	// FailAtEnd makes any rejection fail the run, but only after finite inputs
	// have delivered everything else.
	FailAtEnd bool
	// Straight says that nothing between the input and the output splits a
	// message, or can tell how messages are batched.
	Straight bool
}

// Job is one run. It is safe for concurrent use.
type Job struct {
	Counts
	Progress
	Probes
	Announcements
	// HeldBack is set once an output has acknowledged what it keeps only if the run completes.
	HeldBack atomic.Bool

	stopping chan struct{}
	aborted  chan struct{}

	mu          sync.Mutex // guards all below
	supervision *Supervision
	cause       error
	interrupted bool
	unfinished  int
	busy        int
	idle        chan struct{} // closed while busy is zero
	cleanups    []func()
}

// New returns a job that nothing supervises yet.
func New() *Job {
	j := &Job{stopping: make(chan struct{}), aborted: make(chan struct{}), idle: make(chan struct{})}
	close(j.idle)
	return j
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

// Abort is Fail for an output that could not start: it takes no messages, so
// the work in progress would never settle.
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

// Interrupt notes that the user asked the process to stop.
func (j *Job) Interrupt() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.interrupted = true
}

// Interrupted reports whether Interrupt was called.
func (j *Job) Interrupted() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.interrupted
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

// Busy notes work in progress, which a failing run waits for until done is called.
func (j *Job) Busy() (done func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.busy++; j.busy == 1 {
		j.idle = make(chan struct{})
	}
	return sync.OnceFunc(func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		if j.busy--; j.busy == 0 {
			close(j.idle)
		}
	})
}

// AtExit registers a clean-up that must run even if the stream is abandoned
// and its components are never closed. The result runs it too; it runs once.
func (j *Job) AtExit(cleanup func()) (runNow func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	runNow = sync.OnceFunc(cleanup)
	if j.supervision != nil { // nothing else calls Finish, and the list would only grow
		j.cleanups = append(j.cleanups, runNow)
	}
	return runNow
}

// Finish waits for the work in progress until ctx ends, then runs the clean-ups.
func (j *Job) Finish(ctx context.Context) {
	j.mu.Lock()
	idle := j.idle
	j.mu.Unlock()
	select {
	case <-idle:
	case <-j.aborted:
	case <-ctx.Done():
	}
	j.mu.Lock()
	cleanups := slices.Clone(j.cleanups)
	j.mu.Unlock()
	for _, cleanup := range cleanups {
		cleanup()
	}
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
