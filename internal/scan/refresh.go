package scan

import (
	"context"
	"errors"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
)

func (r *Reader) refreshIfAllowed(ctx context.Context) error {
	if r.opts.SkipRefresh || !r.server.CanRefresh() {
		return nil
	}
	err := r.refresh(ctx, r.opts.Index, false)
	if cluster.Withheld(err) || errors.Is(err, cluster.ErrShardsFailed) {
		r.opts.Warn("The source could not be refreshed, so writes that are not searchable yet are left out: " + err.Error())
		return nil
	}
	return err
}

// refresh makes the writes so far searchable. With whole set, it also waits for shards that fail.
func (r *Reader) refresh(ctx context.Context, index string, whole bool) error {
	return r.client.Retry().Do(ctx, func() error {
		if err := r.requests.Acquire(ctx, 1); err != nil {
			return err
		}
		defer r.requests.Release(1)
		err := r.client.Refresh(ctx, index, false)
		if whole && errors.Is(err, cluster.ErrShardsFailed) {
			return retry.Transient(err)
		}
		return err
	})
}
