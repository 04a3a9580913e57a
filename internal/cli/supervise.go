package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/esferry/esferry/internal/job"
)

// settleTimeout is how long a run that has failed waits for the writes in progress.
const settleTimeout = 10 * time.Second

// supervise waits until the stream has ended or its job has failed, and
// returns nil only if the run is complete. A first signal calls stop, which
// must drain the stream; a second one gives up on that.
func supervise(j *job.Job, ended <-chan error, stop func()) error {
	defer context.AfterFunc(stops.first, stop)()
	defer context.AfterFunc(stops.second, func() { j.Abort(job.ErrInterrupted) })()

	settling, cancel := context.WithCancel(context.Background())
	go func() { // what a stream that has ended leaves unsettled never will be
		defer cancel()
		if err := <-ended; err != nil {
			j.Fail(err)
		}
	}()
	select {
	case <-settling.Done():
	case <-j.Stopping():
		defer time.AfterFunc(settleTimeout, cancel).Stop()
	}
	j.Finish(settling)
	return j.Outcome()
}

var errNotDrained = errors.New("stopped before every write in progress was confirmed")

func withCounts(cause error, j *job.Job) error {
	return fmt.Errorf("%w\nesferry: incomplete: %s", cause, j.Summary())
}
