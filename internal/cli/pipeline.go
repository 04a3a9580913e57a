package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/job"
)

// drainTimeout is how long a command that was told to stop waits for the writes in progress.
const drainTimeout = 20 * time.Second

// runPipeline runs a command's pipeline, and returns nil only if every
// document has arrived. With report set, it shows progress and a summary.
func runPipeline(env *service.Environment, pipeline section, report bool) error {
	stream, err := buildStream(env, pipeline)
	if err != nil {
		return err
	}
	return runStream(stream, report)
}

func runStream(stream *service.Stream, report bool) error {
	if err := takeOverStop(); err != nil {
		return err
	}
	j := adapter.Job(stream.Resources())
	// Our inputs hear of each rejection, and read on.
	j.Supervise(job.Supervision{
		Fate: func([]string, string) job.Fate { return job.Handled }, Interrupted: stops.requested,
		FinalFailures: true, FailAtEnd: true, Straight: true, Untouched: true,
	})

	started, stopProgress := time.Now(), func() {}
	if report {
		stopProgress = stderr.showProgress(j)
	}
	ended := make(chan error, 2)
	go func() { ended <- stream.Run(context.Background()) }()
	err := supervise(j, ended, func() {
		if stream.StopWithin(drainTimeout) != nil {
			ended <- errNotDrained
		}
	})
	stopProgress()
	if err != nil {
		return withCounts(withoutConfigPath(err), j)
	}
	if report {
		stderr.printf("%s in %v", j.Summary(), time.Since(started).Round(time.Millisecond))
	}
	return nil
}

// withoutConfigPath takes off Benthos's note of where a component stands in a pipeline that nobody saw.
func withoutConfigPath(err error) error {
	for strings.HasPrefix(err.Error(), "failed to init ") && errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func buildStream(env *service.Environment, pipeline section) (*service.Stream, error) {
	text, err := pipeline.render(true)
	if err != nil {
		return nil, err
	}
	builder := env.NewStreamBuilder()
	builder.DisableLinting() // the constructors check the same, and name no line of a file that nobody saw
	// A command opens no port, so nobody could see its metrics.
	if err := errors.Join(builder.SetYAML(text), builder.SetMetricsYAML("none: {}")); err != nil {
		return nil, err
	}
	builder.SetThreads(1)
	builder.SetLogger(stderr.logger())
	return builder.Build()
}
