package job

import (
	"context"
	"slices"
	"sync"
)

// Busy notes a write in progress, which a failing run waits for until done is called.
func (j *Job) Busy() (done func()) { return j.writes.begin() }

// Delivering notes messages between their input and its acknowledgement. A failing
// run waits for them too, so that its dead letters arrive, unless Strand is called.
func (j *Job) Delivering() (done func()) { return j.deliveries.begin() }

// Strand says that some messages will never be acknowledged.
func (j *Job) Strand() {
	j.mu.Lock()
	defer j.mu.Unlock()
	closeOnce(j.stranded)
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
	select {
	case <-j.deliveries.idle():
	case <-j.stranded:
	case <-j.aborted:
	case <-ctx.Done():
	}
	select {
	case <-j.writes.idle():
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

// work is a sync.WaitGroup that may be added to during a wait, and whose wait can be left.
type work struct {
	mu    sync.Mutex
	count int
	ended chan struct{} // closed when count returns to zero
}

func (w *work) begin() (done func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.count++; w.count == 1 {
		w.ended = make(chan struct{})
	}
	return sync.OnceFunc(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.count--; w.count == 0 {
			close(w.ended)
		}
	})
}

func (w *work) idle() <-chan struct{} {
	w.begin()() // makes the channel of work that has never begun
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ended
}
