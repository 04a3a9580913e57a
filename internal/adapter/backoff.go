package adapter

import (
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/time/rate"

	"github.com/esferry/esferry/internal/retry"
)

const fieldBackoff = "backoff"

// stallLogInterval keeps an outage to a line every few seconds, however many requests wait.
const stallLogInterval = 5 * time.Second

// BackoffField is the `backoff` field of a component that talks to a server.
func BackoffField() *service.ConfigField {
	defaults := retry.Default()
	return service.NewBackOffField(fieldBackoff, true, &backoff.ExponentialBackOff{
		InitialInterval: defaults.Initial,
		MaxInterval:     defaults.Max,
		MaxElapsedTime:  defaults.Budget,
	}).Description("How an outage or a busy server is waited out. After `max_elapsed_time` with no progress, the run fails.").Advanced()
}

// RetryPolicy reads BackoffField into a policy that shows its retries in the log and the metrics.
func RetryPolicy(conf *service.ParsedConfig, res *service.Resources) (retry.Policy, error) {
	waits, err := conf.FieldBackOff(fieldBackoff)
	if err != nil {
		return retry.Policy{}, err
	}
	if waits.InitialInterval <= 0 {
		return retry.Policy{}, fmt.Errorf("%s.initial_interval must be above zero", fieldBackoff)
	}
	retries := res.Metrics().NewCounter("esferry_retries")
	retries.Incr(0) // a series that begins with its first rise hides that rise
	sometimes := &rate.Sometimes{Interval: stallLogInterval}
	return retry.Policy{
		Initial: min(waits.InitialInterval, waits.MaxInterval),
		Max:     waits.MaxInterval,
		Budget:  waits.MaxElapsedTime,
		Notify: func(fault error) {
			retries.Incr(1)
			sometimes.Do(func() { res.Logger().Warnf("Retrying after: %v", fault) })
		},
	}, nil
}
