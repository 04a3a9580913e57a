package versions_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/rig/sample"
	"github.com/esferry/esferry/tests/tools"
)

// metricsIn defines a time series for the years from one to before another, or with no range if they are zero.
func metricsIn(from, to int) string {
	span := ""
	if from > 0 {
		span = fmt.Sprintf(`,"time_series":{"start_time":"%d-01-01T00:00:00Z","end_time":"%d-01-01T00:00:00Z"}`, from, to)
	}
	return `{"settings":{"number_of_shards":2,"number_of_replicas":0,"mode":"time_series","routing_path":["host"]` + span + `},
		"mappings":{"properties":{"@timestamp":{"type":"date"},"host":{"type":"keyword","time_series_dimension":true},"load":{"type":"long","time_series_metric":"gauge"}}}}`
}

func putMetricsTemplate(server *rig.Server, stream string, from, to int) {
	server.Must("PUT", "/_index_template/"+stream+"-template", `{"index_patterns":["`+stream+`"],"priority":600,"data_stream":{},"template":`+metricsIn(from, to)+`}`)
}

func metricsOf(year, count int) (docs []rig.Doc) {
	for i := range count {
		docs = append(docs, rig.Doc{Source: fmt.Sprintf(`{"@timestamp":"%d-06-01T00:%02d:00.000Z","host":"h%d","load":%d}`, year, i/5, i%5, i)})
	}
	return docs
}

func sortedSources(server *rig.Server, name string) []string {
	return slices.Sorted(slices.Values(strings.Fields(rig.Lines(server.All(name)))))
}

func spanOf(server *rig.Server, name string) string {
	return sample.Definition(server, name).Get("settings.index.time_series.[start_time,end_time]").Raw
}

func TestTimeSeriesAreCopiedResumedAndRestoredFrom8To9(t *testing.T) {
	source, target := copyEnds(t, tools.Elasticsearch8, tools.Elasticsearch9)
	index, stream, all := source.CreateIndex("all-index", metricsIn(2020, 2022)), source.Name("all-stream"), source.Name("all-*")
	putMetricsTemplate(source, stream, 2020, 2021)
	source.Must("PUT", "/_data_stream/"+stream, "")
	putMetricsTemplate(source, stream, 2021, 2022)
	source.Must("POST", "/"+stream+"/_rollover", "")
	for _, name := range []string{index, stream} {
		source.Load(name, slices.Concat(metricsOf(2020, 20), metricsOf(2021, 20))...)
	}
	requireArrived := func(suffix string) {
		for _, name := range []string{index, stream} {
			require.Equal(t, sortedSources(source, name), sortedSources(target, name+suffix))
			require.Equal(t, `["2020-01-01T00:00:00Z","2022-01-01T00:00:00Z"]`, spanOf(target, name+suffix))
		}
	}

	// The first run stores documents that it never hears of, so the second sends them again.
	lossy := rig.NewProxy(t, target.URL, rig.When(rig.IsBulk, func(r *rig.Request) *rig.Reply {
		if reply := r.Forward(); !strings.Contains(string(reply.Body), `"status":201`) {
			return reply
		}
		return rig.Status(401)(r)
	}))
	checkpoint := filepath.Join(t.TempDir(), "checkpoint")
	rig.Run(t, "copy", source.IndexURL(all), lossy.URL, "--checkpoint", checkpoint, "--batch-size", "10").Failed("401")
	require.NotZero(t, target.Count(all))
	rig.Run(t, "copy", source.IndexURL(all), target.URL, "--checkpoint", checkpoint).Succeeded()
	requireArrived("")
	require.Equal(t, stream+"-template", sample.StreamTemplate(target, stream))
	require.NotContains(t, string(target.Must("GET", "/_index_template/"+stream+"-template", "").Body), "start_time", "which would stop a rollover")
	rig.Run(t, "verify", source.IndexURL(all), target.URL).Succeeded("source 80, target 80")

	for _, name := range []string{index, stream} {
		dump := filepath.Join(t.TempDir(), "dump.jsonl")
		rig.Run(t, "copy", source.IndexURL(name), dump).Succeeded()
		for range 2 {
			rig.Run(t, "copy", dump, target.IndexURL(name+"-restored")).Succeeded()
		}
	}
	requireArrived("-restored")

	open := source.NamesOn(rig.Shared(t, tools.OpenSearch3))
	rig.Run(t, "copy", source.IndexURL(all), open.URL).Succeeded("wrote 80", "time_series_dimension is left out")
	require.Equal(t, source.Sources(stream), open.Sources(stream))
}

func TestANewTimeSeriesStreamIsOpenedForOldDocuments(t *testing.T) {
	t.Parallel()
	for _, kind := range []tools.Kind{tools.Elasticsearch8, tools.Elasticsearch9} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := rig.Shared(t, kind)
			stream, file := server.Name("metrics"), rig.WriteFile(t, "in.jsonl", rig.Lines(metricsOf(2001, 10)))
			putMetricsTemplate(server, stream, 0, 0)

			// This run is killed before it has handed the stream back to the user's template.
			var gate rig.Gate
			proxy := rig.NewProxy(t, server.URL, rig.When(func(r *rig.Request) bool { return r.Method == http.MethodDelete }, gate.Hold))
			process := rig.Start(t, "copy", file, proxy.IndexURL(stream))
			process.WaitUntil("the stream", gate.Reached)
			process.Kill()
			require.NotEqual(t, stream+"-template", sample.StreamTemplate(server, stream))

			rig.Run(t, "copy", file, server.IndexURL(stream)).Succeeded("wrote 10")
			require.Equal(t, `["1970-01-01T00:00:00Z"]`, spanOf(server, stream))
			require.Equal(t, stream+"-template", sample.StreamTemplate(server, stream))
		})
	}
}
