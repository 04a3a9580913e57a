package adapter

import (
	"context"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/checkpoint"
)

type targetChecksKey struct{ stream string }

// targetChecks is the set of a pipeline's *func(context.Context) error.
func targetChecks(res *service.Resources) *sync.Map {
	checks, _ := res.GetOrSetGeneric(targetChecksKey{streamName(res)}, new(sync.Map))
	return checks.(*sync.Map)
}

// GuardCheckpoint has check called before the pipeline's checkpoint is saved.
// Its error says that a target has lost what the position has passed, so that
// no later run may go on from there.
func GuardCheckpoint(res *service.Resources, check func(context.Context) error) (remove func()) {
	checks := targetChecks(res)
	checks.Store(&check, nil)
	return func() { checks.Delete(&check) }
}

func checkTargets(ctx context.Context, res *service.Resources) error {
	for check := range targetChecks(res).Range {
		if err := (*check.(*func(context.Context) error))(ctx); err != nil {
			return checkpoint.Void(err)
		}
	}
	return nil
}
