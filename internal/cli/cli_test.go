package cli

import (
	"context"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/esferry/esferry/internal/job"
)

func TestFlagsMayStandAnywhere(t *testing.T) {
	for typed, want := range map[string]string{
		"copy a --id n b --print-config": "copy --id n --print-config -- a b",
		"copy - --id=n --rate -1 -":      "copy --id=n --rate -1 -- - -",
		"copy --id n -- --a b":           "copy --id n -- --a b",
		"copy a b --id":                  "copy --id",
		"run a --chilled":                "run a --chilled",
	} {
		got := flagsFirst(strings.Fields("esferry "+typed), commands(nil))
		require.Equal(t, "esferry "+want, strings.Join(got, " "))
	}
}

func TestUsersTextSurvivesThePipeline(t *testing.T) {
	t.Setenv("A", "replaced")
	pieces := rapid.SampledFrom([]string{"${A}", "${A:x}", "${{A}}", "${! a }", "$", "{", `\`, `"`, "'", "\n", ": ", "#", "null", "1e3", "é"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 1, 5).Draw(t, "text"), "")
		rendered, err := section{"plain": text, "hidden": secret{text, "B"}}.render(true)
		require.NoError(t, err)

		env := service.NewEnvironment()
		var got []string
		spec := service.NewConfigSpec().Fields(service.NewStringField("plain"), service.NewStringField("hidden"))
		require.NoError(t, env.RegisterRateLimit("probe", spec, func(conf *service.ParsedConfig, _ *service.Resources) (service.RateLimit, error) {
			plain, _ := conf.FieldString("plain")
			hidden, _ := conf.FieldString("hidden")
			got = []string{plain, hidden}
			return nil, nil
		}))
		builder := env.NewStreamBuilder()
		require.NoError(t, builder.AddRateLimitYAML("label: p\nprobe:\n  "+strings.ReplaceAll(rendered, "\n", "\n  ")))
		stream, err := builder.Build()
		require.NoError(t, err)
		require.NoError(t, stream.Resources().AccessRateLimit(context.Background(), "p", func(service.RateLimit) {}))
		require.Equal(t, []string{text, text}, got)
	})
}

func TestTheFateOfAFailedMessage(t *testing.T) {
	for _, c := range []struct {
		output, path string
		want         job.Fate
	}{
		{`{}`, "output", job.Returned},
		{`{"fallback":[{},{}]}`, "output.fallback.0", job.Handled},
		{`{"fallback":[{},{}]}`, "output.fallback.1", job.Returned},
		{`{"fallback":[{"fallback":[{}]},{}]}`, "output.fallback.0.fallback.0", job.Handled},
		{`{"drop_on":{"error":"true","output":{}}}`, "output.drop_on.output", job.Handled},
		{`{"drop_on":{"error_patterns":["conflict"],"output":{}}}`, "output.drop_on.output", job.Handled},
		{`{"drop_on":{"error_patterns":["^429"],"output":{}}}`, "output.drop_on.output", job.Returned},
		{`{"broker":{"outputs":[{"fallback":[{},{}]},{}]}}`, "output.broker.outputs.0.fallback.0", job.Handled},
		{`{"fallback":[{"broker":{"outputs":[{},{}]}},{}]}`, "output.fallback.0.broker.outputs.0", job.Replayed},
		{`{"fallback":[{"broker":{"pattern":"greedy","outputs":[{},{}]}},{}]}`, "output.fallback.0.broker.outputs.0", job.Handled},
		{`{"fallback":[{"retry":{"output":{}}},{}]}`, "output.fallback.0.retry.output", job.Replayed},
		{`{"fallback":[{"retry":{"max_retries":"2","output":{}}},{}]}`, "output.fallback.0.retry.output", job.Replayed},
		{`{"retry":{"max_retries":"2","output":{}}}`, "output.retry.output", job.Replayed},
		{`{"retry":{"output":{"resource":"r"}}}`, "output_resources", job.Replayed},
		{`{"resource":"r"}`, "output_resources", job.Returned},
		{`{"resource":"r"}`, "output_resources.fallback.0", job.Handled},
		{`{"resource":"r"}`, "output_resources.fallback.1", job.Returned},
		{`{"fallback":[{"resource":"r"},{}]}`, "output_resources", job.Handled},
	} {
		tree := configTree{gjson.Parse(`{"output":` + c.output + `,"output_resources":[{"drop":{}},{"label":"r","fallback":[{"file":{}},{"file":{}}]}]}`)}
		require.Equal(t, c.want, tree.fate(strings.Split(c.path, "."), "409 conflict"), "%s at %s", c.output, c.path)
	}
}
