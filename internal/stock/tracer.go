package stock

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// replaceTracer makes the tracer `none` free. Benthos starts a span for each
// message at each component, and the stock one allocates a context for every one.
func replaceTracer(env *service.Environment) error {
	spec := service.NewConfigSpec().Stable().Summary("Records no traces.").Field(service.NewObjectField("").Default(map[string]any{}))
	return env.RegisterOtelTracerProvider("none", spec, func(*service.ParsedConfig) (trace.TracerProvider, error) {
		return noTracing{}, nil
	})
}

type noTracing struct{ noop.TracerProvider }

func (noTracing) Tracer(string, ...trace.TracerOption) trace.Tracer { return noTracer{} }

type noTracer struct{ noop.Tracer }

var noSpan trace.Span = noop.Span{}

func (noTracer) Start(ctx context.Context, _ string, _ ...trace.SpanStartOption) (context.Context, trace.Span) {
	return ctx, noSpan
}
