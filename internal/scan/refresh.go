package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
)

// refreshIfAllowed lets a user who may not refresh go on, unless the server shows that the read would miss writes.
func (r *Reader) refreshIfAllowed(ctx context.Context) error {
	if r.opts.SkipRefresh || !r.server.CanRefresh() {
		return nil
	}
	cause := r.refresh(ctx, r.opts.Index, false)
	if !cluster.Withheld(cause) && !errors.Is(cause, cluster.ErrShardsFailed) {
		return cause
	}
	outcome := r.awaitOwnRefresh(ctx)
	if !errors.Is(outcome, errWritesPending) && !errors.Is(outcome, errWritesUnknown) {
		return outcome
	}
	r.sight.Stale = fmt.Errorf("%s could not be refreshed, and %w: %w", r.opts.Index, outcome, cause)
	refuse := errors.Is(outcome, errWritesPending) || errors.Is(cause, errRefreshedInPart)
	if refuse && !r.opts.AllowPartialSource && !r.opts.OwnView {
		return fmt.Errorf("%w; %s", r.sight.Stale, acceptPartialSource)
	}
	r.opts.Warn(fmt.Sprintf("Reading on, although %v", r.sight.Stale))
	return nil
}

var errRefreshedInPart = errors.New("the refresh reached only some indices")

// refresh makes the writes so far searchable. With whole set, it also waits for shards that fail.
func (r *Reader) refresh(ctx context.Context, index string, whole bool) error {
	err := r.refreshOnce(ctx, index, whole)
	if err != nil && !cluster.Forbidden(err) || cluster.BlockedOnPurpose(err) {
		return err
	}
	// A name is refreshed or refused, but a pattern may have been narrowed, and a list refused for one of its names.
	names := cluster.SplitNames(index)
	if slices.ContainsFunc(names, isPattern) || err != nil && len(names) > 1 {
		return r.refreshEach(ctx, whole, err)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", r.server.Lacks(cluster.Maintenance, names), err)
	}
	return nil
}

// refreshEach names each readable index outright. Where there is no security, outcome stands.
func (r *Reader) refreshEach(ctx context.Context, whole bool, outcome error) error {
	readable, err := r.omitted(ctx, nil)
	if err != nil || len(readable) == 0 {
		return cmp.Or(err, outcome)
	}
	forbidden, err := cluster.ForbiddenAmong(readable, func(index string) error { return r.refreshOnce(ctx, index, whole) })
	switch len(forbidden) {
	case 0:
		return err
	case len(readable):
		return r.server.Lacks(cluster.Maintenance, forbidden)
	}
	return fmt.Errorf("%w, as %w", errRefreshedInPart, r.server.Lacks(cluster.Maintenance, forbidden))
}

func (r *Reader) refreshOnce(ctx context.Context, index string, whole bool) error {
	return r.client.Retry().Do(ctx, func() error {
		err := r.inTurn(ctx, func() error { return r.client.Refresh(ctx, index, false) })
		if whole && errors.Is(err, cluster.ErrShardsFailed) {
			return retry.Transient(err)
		}
		return err
	})
}
