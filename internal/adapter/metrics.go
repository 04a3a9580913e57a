package adapter

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/job"
)

// Tally counts one component's documents, for the run's summary and for the metrics.
type Tally struct {
	counts    *job.Counts
	documents *service.MetricCounter
}

// NewTally returns the tally of the component that was given res.
func NewTally(res *service.Resources) Tally {
	return Tally{&Job(res).Counts, res.Metrics().NewCounter("esferry_documents", "outcome")}
}

// Confirmed counts documents that the target has written, and those that needed no write.
func (t Tally) Confirmed(written, alreadySo int64) {
	t.add(&t.counts.Written, "written", written)
	t.add(&t.counts.AlreadySo, "already_so", alreadySo)
}

func (t Tally) read(documents int64)     { t.add(&t.counts.Read, "read", documents) }
func (t Tally) rejected(documents int64) { t.add(&t.counts.Rejected, "rejected", documents) }

func (t Tally) add(count *atomic.Int64, outcome string, documents int64) {
	count.Add(documents)
	t.documents.Incr(documents, outcome) // also zero, so that a series exists before its first rise
}

// RequestMeter returns the function that records each request to a server.
// api is one of a few fixed words: an address or a path could hold a secret.
func RequestMeter(res *service.Resources) func(api string, took time.Duration, sent, received int) {
	latency := res.Metrics().NewTimer("esferry_request_latency_ns", "api")
	bytes := res.Metrics().NewCounter("esferry_request_bytes", "direction")
	return func(api string, took time.Duration, sent, received int) {
		latency.Timing(took.Nanoseconds(), api)
		bytes.Incr(int64(sent), "sent")
		bytes.Incr(int64(received), "received")
	}
}

// Age is a gauge of the time since a moment. It rises by itself, as a stalled
// run is just when it matters.
type Age struct {
	gauge *service.MetricGauge
	since atomic.Pointer[time.Time]
}

// FollowLag is the gauge of an input that has no end, kept until ctx does. Move it,
// from Batch.Confirm, to the time up to which the source has been delivered.
func FollowLag(ctx context.Context, res *service.Resources) *Age {
	return newAge(ctx, res, "esferry_follow_lag_seconds")
}

func newAge(ctx context.Context, res *service.Resources, name string) *Age {
	a := &Age{gauge: res.Metrics().NewGauge(name)}
	a.Move(time.Now())
	go func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ticks:
				a.show()
			case <-ctx.Done():
				return
			}
		}
	}()
	return a
}

// Move sets the moment. It does nothing to a nil Age, or with the zero time.
func (a *Age) Move(since time.Time) {
	if a != nil && !since.IsZero() {
		a.since.Store(&since)
		a.show()
	}
}

func (a *Age) show() {
	a.gauge.SetFloat64(max(time.Since(*a.since.Load()), 0).Round(time.Millisecond).Seconds())
}
