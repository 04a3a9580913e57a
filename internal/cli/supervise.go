package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/job"
)

// settleTimeout is how long a run that has failed waits for the writes in progress.
const settleTimeout = 10 * time.Second

// supervise waits until the stream has ended or its job has failed, and
// returns nil only if the run is complete. A first signal calls stop, which
// must drain the stream; a second one gives up on that.
func supervise(j *job.Job, ended <-chan error, stop func()) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)

	var settle time.Duration
	for stopping, running := false, true; running; {
		select {
		case err := <-ended:
			if running = false; err != nil {
				j.Fail(err)
			}
		case <-j.Stopping():
			running, settle = false, settleTimeout
		case <-signals:
			if stopping {
				j.Abort(job.ErrInterrupted)
				continue
			}
			stopping = true
			j.Interrupt()
			go stop()
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), settle)
	defer cancel()
	go func() { // what a stream that has ended leaves unsettled never will be
		select {
		case <-ended:
			cancel()
		case <-ctx.Done():
		}
	}()
	j.Finish(ctx)
	return j.Outcome()
}

var errNotDrained = errors.New("stopped before every write in progress was confirmed")

// drainTime is how long after a signal Benthos lets a pipeline finish its writes.
// It then cuts them off, and either exits 0 or dumps its goroutines.
func drainTime(conf *service.ParsedConfig) time.Duration {
	delay, _ := conf.FieldDuration("shutdown_delay") // Benthos refuses a malformed one itself
	timeout, _ := conf.FieldDuration("shutdown_timeout")
	return delay + timeout*3/4
}

func withCounts(cause error, j *job.Job) error {
	return fmt.Errorf("%w\nesferry: incomplete: %s", cause, j.Summary())
}
