package scan

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// stopLag is how far, beyond one interval, a follower without a checkpoint may be behind when it is stopped.
	stopLag = 2 * time.Second
	// The last look at the source waits out a passing fault, and must not hold up the exit.
	lastLookRetries, lastLookTimeout = 2 * time.Second, 5 * time.Second
)

// ErrBehind marks the error of a follower that was stopped while it could not catch up.
var ErrBehind = errors.New("stopped before the source was read to its end")

// CheckStop is for a follower that was told to stop, once Run has returned. It
// takes the position and the last AsOf that the output has confirmed.
//
// A source in use always has some unread writes. Leaving them is no failure if
// the next run can take them from a checkpoint, or if they are of the last moments.
func (r *Reader) CheckStop(confirmed Position, asOf time.Time) error {
	c := r.changes
	var unread int64
	for _, shard := range c.surveyed {
		unread += max(0, shard.newest-confirmed.seqNo(shard.index, shard.shard))
	}
	if unread == 0 && c.stall == nil {
		return nil
	}
	if err := c.lookOnceMore(); err != nil {
		return fmt.Errorf("%w: %w", ErrBehind, err)
	}
	left := fmt.Sprintf("up to %d writes to %s are unread", unread, c.opts.Index)
	switch {
	case unread == 0:
	case c.opts.From != nil:
		c.opts.Warn("Stopped while " + left + ": the next run takes them from the checkpoint")
	case asOf.IsZero() || c.ended.Sub(asOf) > c.opts.FollowInterval+stopLag:
		return fmt.Errorf("%w: %s, and there is no checkpoint to go on from", ErrBehind, left)
	}
	return nil
}

func (c *changeReader) lookOnceMore() error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), lastLookTimeout, fmt.Errorf("%v does not say how far %s has come", c.client, c.opts.Index))
	defer cancel()
	policy := c.client.Retry()
	policy.Budget, policy.Notify = lastLookRetries, nil
	return policy.Do(ctx, func() error {
		_, err := c.survey(ctx)
		return err
	})
}
