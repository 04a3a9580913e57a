// Package plugins is esferry's bundle of Benthos components, for a build of your own.
package plugins

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/plugins/documentfile"
	"github.com/esferry/esferry/plugins/elasticsearch"
	"github.com/esferry/esferry/plugins/eventstore"
	"github.com/esferry/esferry/plugins/redis"
)

// Register adds every esferry component to env. It never replaces a component
// that env has: a name that is taken is an error.
func Register(env *service.Environment) error {
	return errors.Join(
		adapter.RegisterBatchOrder(env),
		documentfile.Register(env),
		elasticsearch.Register(env),
		eventstore.Register(env),
		redis.Register(env),
	)
}

// Outcome is nil if the stream that owns res has delivered everything, and
// otherwise the cause. Benthos itself reports no failure of a plugin, so ask
// this after Stream.Run has returned.
func Outcome(res *service.Resources) error {
	return adapter.Job(res).Outcome()
}
