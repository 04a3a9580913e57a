// Package elasticsearch holds the Benthos components that talk to Elasticsearch and OpenSearch.
package elasticsearch

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Register adds this package's components to env.
func Register(env *service.Environment) error {
	return errors.Join(
		registerInput(env),
		registerOutput(env),
		registerRequest(env),
		registerCache(env),
	)
}
