package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/esferry/esferry/internal/job"
)

// planningGrace is how long an interrupted command may go on planning. A read
// of a silent pipe, or a look at a large file, does not notice the interruption.
const planningGrace = 500 * time.Millisecond

// echoTime is how soon after the first signal another is the same request: the
// command timeout signals both its child and the child's process group.
const echoTime = 100 * time.Millisecond

// stopRequests are the signals by which the user ends the process.
type stopRequests struct {
	// first asks for an orderly stop, and second to give up on that.
	first, second context.Context
	// listen starts catching signals. Commands that move no data leave them to end the process.
	listen func()
	// witness keeps the first signal, and is never read.
	witness chan os.Signal
	// cleansUp is set by a command that has begun what only it can end, such as a search context.
	cleansUp atomic.Bool
}

var stops = newStopRequests()

func newStopRequests() *stopRequests {
	first, askFirst := context.WithCancel(context.Background())
	second, askSecond := context.WithCancel(context.Background())
	witness := make(chan os.Signal, 1)
	return &stopRequests{first: first, second: second, witness: witness, listen: sync.OnceFunc(func() {
		signal.Notify(witness, os.Interrupt, syscall.SIGTERM)
		signals := make(chan os.Signal, 2)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		go func() {
			<-signals
			askFirst()
			for echoes := time.Now().Add(echoTime); time.Now().Before(echoes); {
				<-signals
			}
			askSecond()
		}()
		if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
			relayHangup(first)
		}
	})}
}

// requested is true as soon as Benthos can have heard of a signal, which first is not.
func (s *stopRequests) requested() bool {
	signal.Notify(s.witness, os.Interrupt, syscall.SIGTERM) // returns once a signal on its way has reached every channel
	return len(s.witness) > 0
}

// relayHangup makes a SIGTERM of SIGHUP, which Benthos does not know. It does
// so once: a terminal that closes may send two, and means one.
func relayHangup(stopping context.Context) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		<-hangups
		if self, err := os.FindProcess(os.Getpid()); err == nil && stopping.Err() == nil {
			stderr.printf("stopping on SIGHUP, as the terminal has closed")
			_ = self.Signal(syscall.SIGTERM)
		}
	}()
}

// interruptible gives action a context that the first signal cancels, and ends
// it with the cause and the counts, however far it has come.
func interruptible(action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) (err error) {
		stops.listen()
		c.Context = stops.first
		ended := make(chan error, 1)
		go func() { ended <- action(c) }()
		select {
		case err = <-ended:
		case <-after(stops.first, planningGrace):
			if err = job.ErrInterrupted; stops.cleansUp.Load() {
				err = <-ended
			}
		}
		if err != nil && stops.first.Err() != nil && !stops.cleansUp.Load() {
			return interruptedAtTheStart()
		}
		return err
	}
}

func after(ctx context.Context, delay time.Duration) <-chan struct{} {
	passed := make(chan struct{})
	context.AfterFunc(ctx, func() { time.AfterFunc(delay, func() { close(passed) }) })
	return passed
}

// takeOverStop is for a command whose planning is over. From here on it must
// end by itself on a signal, and say how far it came.
func takeOverStop() error {
	stops.cleansUp.Store(true)
	if stops.first.Err() != nil {
		return interruptedAtTheStart()
	}
	return nil
}

func interruptedAtTheStart() error { return withCounts(job.ErrInterrupted, job.New()) }
