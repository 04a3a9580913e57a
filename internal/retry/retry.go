// Package retry holds the one loop in which esferry waits out passing faults.
package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// Policy says how long a passing fault is waited out.
type Policy struct {
	Initial time.Duration // the first wait
	Max     time.Duration // the longest wait
	// Budget is the time without progress after which Do gives up; zero means never.
	Budget time.Duration
	// Notify, if set, hears of each fault before the wait that follows it.
	Notify func(fault error)
}

// Default waits out an outage of five minutes.
func Default() Policy {
	return Policy{Initial: 50 * time.Millisecond, Max: 5 * time.Second, Budget: 5 * time.Minute}
}

// Do calls attempt until it returns nil or an error that is not transient.
// The error with which it gives up is not transient, so loops can be nested.
func (p Policy) Do(ctx context.Context, attempt func() error) error {
	waits := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(p.Initial),
		backoff.WithMaxInterval(max(p.Max, p.Initial)),
		backoff.WithMultiplier(2),
		backoff.WithMaxElapsedTime(0),
	)
	var stalledSince time.Time
	for {
		fault := attempt()
		if fault == nil {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !IsTransient(fault) {
			return fault
		}
		if _, progressed := errors.AsType[progress](fault); progressed || stalledSince.IsZero() {
			stalledSince = time.Now()
			waits.Reset()
		}
		wait := waits.NextBackOff()
		if p.Budget > 0 {
			left := p.Budget - time.Since(stalledSince)
			if left <= 0 {
				return Permanent(fmt.Errorf("%w after %v: %w", errGaveUp, p.Budget, fault))
			}
			wait = min(wait, left)
		}
		if p.Notify != nil {
			p.Notify(fault)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

var errGaveUp = errors.New("gave up")

// GaveUp reports whether err is that of a fault which outlasted the budget.
func GaveUp(err error) bool { return errors.Is(err, errGaveUp) }

type classified interface {
	error
	Transient() bool
}

// IsTransient reports whether another attempt may succeed. The outermost
// error with a Transient method decides; with none, the answer is no.
func IsTransient(err error) bool {
	c, ok := errors.AsType[classified](err)
	return ok && c.Transient()
}

type marked struct {
	error
	transient bool
}

func (m marked) Transient() bool { return m.transient }
func (m marked) Unwrap() error   { return m.error }

// Transient marks err as worth another attempt.
func Transient(err error) error { return marked{err, true} }

// Permanent marks err as not worth another attempt.
func Permanent(err error) error { return marked{err, false} }

type progress struct{ error }

func (p progress) Unwrap() error { return p.error }

// AfterProgress marks a fault whose attempt also got work done, which starts
// the waits and the budget anew.
func AfterProgress(err error) error { return progress{err} }
