package scan

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// The last look at the source waits out a passing fault, and must not hold up the exit.
const lastLookRetries, lastLookTimeout = 2 * time.Second, 5 * time.Second

// ErrBehind marks the error of a follower that was stopped while it could not catch up.
var ErrBehind = errors.New("stopped before the source was read to its end")

// CheckStop is for a follower that was told to stop, once Run has returned. It
// takes the position that the output has confirmed.
//
// A source in use always has some unread writes. Leaving them to the next run
// is no failure, unless the source is in no state to give them.
func (r *Reader) CheckStop(confirmed Position) error {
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
	if unread > 0 {
		c.opts.Warn(fmt.Sprintf("Stopped with up to %d writes to %s unread, which are left to the next run", unread, c.opts.Index))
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
