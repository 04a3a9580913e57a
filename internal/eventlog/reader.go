// Package eventlog reads EventStoreDB and KurrentDB: every wanted event once
// and in order, across dropped subscriptions and outages.
package eventlog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"google.golang.org/grpc/codes"

	"github.com/esferry/esferry/internal/retry"
)

const (
	// A server that has never answered is more likely mistyped than down. These
	// limit the attempts to reach it, and the wait for one that hangs.
	startBudget  = 4 * time.Second
	startTimeout = 8 * time.Second
	// steadyAfter is how long a subscription that brings nothing must last to
	// count as the end of an outage.
	steadyAfter = time.Second
	// unexplainedLimit is how often in a row the server may fail at the same
	// place without a reason, as old ones do at a position inside a record.
	unexplainedLimit = 5
)

// Config describes a read.
type Config struct {
	Connection Connection
	Source
	Start Start
	// Follow keeps reading. Without it the read ends at the head as it stood
	// at the start.
	Follow bool
	// Group names a persistent subscription. The server then keeps the position.
	Group     string
	BatchSize int
	Retry     retry.Policy
	// Infof and Warnf take log lines.
	Infof, Warnf func(format string, args ...any)
}

// Reader is a read under way.
type Reader struct {
	Config
	queue  *queue
	cancel context.CancelFunc

	answered  atomic.Bool            // whether the server has ever answered
	healthy   atomic.Bool            // whether it accepted the attempt that is under way
	lastCause atomic.Pointer[string] // why the latest attempt failed
	lastAck   atomic.Int64           // when the group was last acknowledged, in Unix nanoseconds

	// The rest belongs to the goroutine that runs the attempts.
	position   Position
	placed     bool      // whether position is set, from a checkpoint or from Start
	cursor     *Offset   // the next subscription begins after it
	head       *Landmark // the last record when the run began
	acceptedAt time.Time // when the server last accepted an attempt
	subscribed bool      // whether it ever has
}

// Open starts reading in the background, from a stored position if there is one.
func Open(config Config, stored *Position) *Reader {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Reader{Config: config, queue: newQueue(config.BatchSize), cancel: cancel}
	if stored != nil {
		r.position, r.cursor, r.placed = *stored, stored.After, true
	}
	if r.Connection.dropsCredentials() {
		r.Warnf("The credentials for %s are not sent, because the connection string has tls=false", r.Connection)
	}
	go func() {
		// A timer, because the client's discovery ignores contexts.
		defer time.AfterFunc(startTimeout, r.endIfUnanswered).Stop()
		err := r.run(ctx)
		if err != nil {
			r.queue.end(fmt.Errorf("%s: %w", r.Connection, err))
		}
		r.queue.end(io.EOF)
	}()
	return r
}

// Next returns the next batch. After the last it returns io.EOF, or the reason
// why reading cannot go on.
func (r *Reader) Next(ctx context.Context) (Batch, error) { return r.queue.take(ctx) }

// Close ends the read. It does not wait for a connection attempt, which cannot
// be interrupted and cleans up after itself.
func (r *Reader) Close() {
	r.awaitAcks()
	r.cancel()
}

// Reach returns an error unless the server is serving the read. The client's
// keep-alive notices a server that has fallen silent.
func (r *Reader) Reach(context.Context) error {
	if r.healthy.Load() {
		return nil
	}
	return r.unreachable()
}

func (r *Reader) unreachable() error {
	cause := "no answer"
	if last := r.lastCause.Load(); last != nil {
		cause = *last
	}
	return fmt.Errorf("%s cannot be reached: %s", r.Connection, cause)
}

func (r *Reader) endIfUnanswered() {
	if r.answered.Load() {
		return
	}
	r.queue.end(fmt.Errorf("%w; check the address, and that tls in the connection string matches the server", r.unreachable()))
	r.cancel()
}

// run makes attempts until one completes the read, or another is of no use.
func (r *Reader) run(ctx context.Context) error {
	policy := r.Retry
	policy.Notify = func(fault error) {
		// Before the first answer, the fault belongs in the one final message.
		if r.answered.Load() && r.Retry.Notify != nil {
			r.Retry.Notify(fmt.Errorf("%s: %w", r.Connection, fault))
		}
	}
	began, unexplained := time.Now(), 0
	return policy.Do(ctx, func() error {
		before := r.cursor
		err := r.attempt(ctx)
		if err == nil {
			return nil
		}
		accepted := r.healthy.Swap(false)
		if final := r.finalCause(err); final != nil {
			return final
		}
		cause := briefly(err)
		r.lastCause.Store(&cause)
		if time.Since(began) > startBudget {
			r.endIfUnanswered()
		}
		steady := r.Follow && accepted && time.Since(r.acceptedAt) > steadyAfter
		progressed := steady || (r.cursor != nil && r.cursor.after(before))
		if unexplained++; progressed || !hasCode(err, codes.Unknown) {
			unexplained = 0
		}
		if unexplained == unexplainedLimit {
			return fmt.Errorf("reading %s from %s keeps failing (%s); the position may not be one of this log", r.Stream, r.describe(r.cursor), cause)
		}
		fault := retry.Transient(errors.New(cause))
		if progressed {
			return retry.AfterProgress(fault)
		}
		return fault
	})
}

// attempt reads through a client of its own, on this goroutine alone. A client
// that is kept sticks to a dead node or closes itself for good, and one that is
// closed during a call panics.
func (r *Reader) attempt(ctx context.Context) (err error) {
	config := r.Connection.config
	client, err := esdb.NewClient(&config)
	if err != nil {
		return finalError{err}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		// The client panics on any message that it does not expect.
		if cause := recover(); cause != nil {
			err = finalf("a reply cannot be read: %v", cause)
		}
		cancel()
		_ = client.Close() // always nil
	}()
	if r.Group != "" {
		return r.consumeGroup(ctx, client)
	}
	return r.catchUp(ctx, client)
}

// accepted notes that the server has taken the read.
func (r *Reader) accepted() {
	r.healthy.Store(true)
	r.acceptedAt = time.Now()
	r.answered.Store(true)
	if !r.subscribed {
		r.subscribed = true
		r.Infof("Subscribed to %s of %s", r.Stream, r.Connection)
	}
}
