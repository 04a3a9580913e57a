package plugins_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"

	"github.com/esferry/esferry/plugins"
	"github.com/esferry/esferry/tests/rig"
)

func newBuilder(t *testing.T, input string) *service.StreamBuilder {
	env := service.NewEnvironment()
	require.NoError(t, plugins.Register(env))
	builder := env.NewStreamBuilder()
	require.NoError(t, builder.SetLoggerYAML("level: off"))
	require.NoError(t, builder.AddInputYAML(input))
	return builder
}

func outcome(t *testing.T, builder *service.StreamBuilder) error {
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(t.Context()))
	return plugins.Outcome(stream.Resources())
}

func fileInput(t *testing.T, lines string) string {
	return fmt.Sprintf("document_file: {paths: [%q]}", rig.WriteFile(t, "in.jsonl", lines))
}

func TestANameThatIsTakenIsAnError(t *testing.T) {
	env := service.NewEnvironment()
	require.NoError(t, env.RegisterOutput("elasticsearch", service.NewConfigSpec().Summary("the host's"), nil))

	require.ErrorContains(t, plugins.Register(env), `already has the output "elasticsearch"`)
	env.WalkOutputs(func(name string, view *service.ConfigView) {
		require.Equal(t, name == "elasticsearch", view.Summary() == "the host's")
	})
}

func TestEmbeddedRunsReportTheirOutcome(t *testing.T) {
	server := rig.NewServer(t)
	source, target := server.CreateIndex("source", ""), server.CreateIndex("target", `{"mappings":{"properties":{"n":{"type":"long"}}}}`)
	docs := rig.Numbered(3000)
	server.Load(source, docs...)
	write := func(address, input string) error {
		builder := newBuilder(t, input)
		require.NoError(t, builder.AddOutputYAML(fmt.Sprintf("elasticsearch: {urls: [%q], index: %s, batching: {count: 100}}", address, target)))
		return outcome(t, builder)
	}

	require.NoError(t, write(server.URL, fmt.Sprintf("elasticsearch: {urls: [%q], index: %s, batch_size: 100}", server.URL, source)))
	require.Equal(t, rig.Sources(docs), server.Sources(target))

	require.ErrorContains(t, write(server.URL, fileInput(t, `{"n":"text"}`)), "parsing_exception")
	require.ErrorContains(t, write(rig.NewProxy(t, server.URL, rig.Status(401)).URL, fileInput(t, `{}`)), "401")
	require.ErrorContains(t, write(server.URL, fmt.Sprintf("document_file: {paths: [%q]}", filepath.Join(t.TempDir(), "none"))), "none")
}

func TestOnlyWhatAnotherOutputFailedIsReplayed(t *testing.T) {
	builder := newBuilder(t, fileInput(t, "{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n"))
	require.NoError(t, builder.AddProcessorYAML("mutation: root.n = this.n * 10"))
	var mu sync.Mutex
	var seen []string
	require.NoError(t, builder.AddBatchConsumerFunc(func(_ context.Context, batch service.MessageBatch) error {
		mu.Lock()
		defer mu.Unlock()
		for _, msg := range batch {
			body, _ := msg.AsBytes()
			seen = append(seen, string(body))
		}
		if len(batch) > 1 {
			return service.NewBatchError(batch, errors.New("some failed")).Failed(1, errors.New("not now"))
		}
		return nil
	}))

	require.NoError(t, outcome(t, builder))
	require.Equal(t, []string{`{"n":10}`, `{"n":20}`, `{"n":30}`, `{"n":20}`}, seen)
}
