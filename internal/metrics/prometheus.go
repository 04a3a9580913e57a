// Package metrics is the binary's Prometheus exporter. It is no part of the
// bundle, since a host may have an exporter of the same name.
package metrics

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redpanda-data/benthos/v4/public/service"
)

// buckets reach from a nearby server's quickest reply to beyond the default timeout.
var buckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 150}

// Register adds the exporter to env.
func Register(env *service.Environment) error {
	spec := service.NewConfigSpec().
		Stable().
		Summary("Serves the metrics at `/metrics`, on the port that the `http` block opens.").
		Description("It is the default exporter of `esferry run`, and no part of the bundle. " +
			"Timers become histograms in seconds, and the `_ns` that ends a timer's name becomes `_seconds`.").
		Field(service.NewObjectField("").Default(map[string]any{}))
	return env.RegisterMetricsExporter("prometheus", spec, func(_ *service.ParsedConfig, log *service.Logger) (service.MetricsExporter, error) {
		return &exporter{log: log}, nil
	})
}

// exporter is an unchecked collector. A registry would refuse a name that comes
// with two sets of labels, as it does in streams mode.
type exporter struct {
	log     *service.Logger
	vectors sync.Map // of prometheus.Collector, by vectorKey
}

type vectorKey struct{ kind, name, labels string }

func (e *exporter) Describe(chan<- *prometheus.Desc) {}

func (e *exporter) Collect(metrics chan<- prometheus.Metric) {
	for _, vector := range e.vectors.Range {
		vector.(prometheus.Collector).Collect(metrics)
	}
}

// HandlerFunc is what Benthos serves at /metrics.
func (e *exporter) HandlerFunc() http.HandlerFunc {
	registry := prometheus.NewRegistry()
	registry.MustRegister(e, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// One bad name from a pipeline's own `metric` processor must not hide all other metrics.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, ErrorLog: e}).ServeHTTP
}

// Println takes the handler's errors.
func (e *exporter) Println(parts ...any) { e.log.Warnf("Some metrics are left out: %v", parts) }

func (e *exporter) Close(context.Context) error { return nil }

type vector[M any] interface {
	prometheus.Collector
	WithLabelValues(...string) M
}

// series returns the function that finds a series of fresh, or of an equal vector that was there first.
func series[M any](e *exporter, kind, name string, labels []string, fresh vector[M]) func([]string) M {
	kept, _ := e.vectors.LoadOrStore(vectorKey{kind, name, strings.Join(labels, ",")}, fresh)
	return func(values []string) M {
		valid := make([]string, len(values))
		for i, value := range values {
			valid[i] = strings.ToValidUTF8(value, "?") // or the client would panic
		}
		return kept.(vector[M]).WithLabelValues(valid...)
	}
}

func (e *exporter) NewCounterCtor(name string, labels ...string) service.MetricsExporterCounterCtor {
	find := series(e, "counter", name, labels, prometheus.NewCounterVec(prometheus.CounterOpts{Name: name}, labels))
	return func(values ...string) service.MetricsExporterCounter { return counter{find(values)} }
}

func (e *exporter) NewGaugeCtor(name string, labels ...string) service.MetricsExporterGaugeCtor {
	find := series(e, "gauge", name, labels, prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name}, labels))
	return func(values ...string) service.MetricsExporterGauge { return gauge{find(values)} }
}

func (e *exporter) NewTimerCtor(name string, labels ...string) service.MetricsExporterTimerCtor {
	if stem, found := strings.CutSuffix(name, "_ns"); found {
		name = stem + "_seconds"
	}
	find := series(e, "timer", name, labels, prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Buckets: buckets}, labels))
	return func(values ...string) service.MetricsExporterTimer { return timer{find(values)} }
}

type counter struct{ series prometheus.Counter }

func (c counter) Incr(count int64)          { c.IncrFloat64(float64(count)) }
func (c counter) IncrFloat64(count float64) { c.series.Add(max(count, 0)) }

type gauge struct{ series prometheus.Gauge }

func (g gauge) Set(value int64)          { g.series.Set(float64(value)) }
func (g gauge) SetFloat64(value float64) { g.series.Set(value) }

type timer struct{ series prometheus.Observer }

func (t timer) Timing(nanoseconds int64) { t.series.Observe(time.Duration(nanoseconds).Seconds()) }
