package write_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

const timeSeries = `{
"settings":{"number_of_replicas":0,"index.mode":"time_series","index.routing_path":["host"],
  "index.time_series.start_time":"2024-01-01T00:00:00Z","index.time_series.end_time":"2025-01-01T00:00:00Z"},
"mappings":{"properties":{"@timestamp":{"type":"date"},"host":{"type":"keyword","time_series_dimension":true},"v":{"type":"long"}}}}`

func sample(second, value int) string {
	return fmt.Sprintf(`{"@timestamp":"2024-01-01T00:00:%02d.000Z","host":"a","v":%d}`, second, value)
}

func TestATimeSeriesTakesDocumentsWithoutTheirIDs(t *testing.T) {
	t.Parallel()
	targets := map[string]func(f *fixture) string{
		"index": func(f *fixture) string { return f.CreateIndex("series", timeSeries) },
		"stream": func(f *fixture) string {
			name := f.Name("series")
			f.Must("PUT", "/_index_template/"+name, fmt.Sprintf(`{"index_patterns":[%q],"data_stream":{},"template":%s}`, name, timeSeries))
			return name
		},
	}
	for kind, create := range targets {
		for _, api := range []string{"bulk", "single"} {
			t.Run(kind+" "+api, func(t *testing.T) {
				f := newFixture(t)
				f.NeedsElasticsearch("time series")
				f.index = create(f)
				lines := `{"_id":"x","_source":` + sample(1, 1) + "}\n" + `{"_source":` + sample(2, 2) + "}\n"
				if kind == "index" { // no stream takes a routing
					lines = strings.Replace(lines, `"_id"`, `"_routing":"r","_id"`, 1)
				}
				output := f.output("api: " + api)

				withoutID := func(r *rig.Request) bool {
					return isWrite(r) && (rig.IsBulk(r) && r.Items()[0].ID == "" || strings.HasSuffix(r.Path, "/_doc"))
				}
				f.proxy.Use(rig.When(withoutID, rig.First(1, rig.DropReply)))
				f.run(lines, output).Succeeded()
				require.Equal(t, 2, f.Count(f.index))
				rig.Run(t, "copy", rig.WriteFile(t, "again", lines), f.IndexURL(f.index)).Succeeded("wrote 0, rejected 0, already so 2")

				f.run(sample(1, 99), output).Failed("the stored document differs")
				if kind == "index" {
					f.run(sample(1, 99), f.output("api: "+api, "overwrite: true")).Succeeded()
					require.Contains(t, fmt.Sprint(f.Sources(f.index)), `"v":99`)
				}
				require.Equal(t, 2, f.Count(f.index))
			})
		}
	}
}

func TestDropIDsSendsNone(t *testing.T) {
	f := newFixture(t)
	const dump = `{"_id":"x","_source":{"n":1}}` + "\n" + `{"_source":{"n":2}}`
	f.run(dump, f.output("drop_ids: true")).Succeeded()
	require.Equal(t, []string{"", ""}, f.sentIDs())
	require.Equal(t, 2, f.Count(f.index))

	f.run(dump, f.output("drop_ids: true", idField)).Failed("id or drop_ids")
	rig.RunPipeline(t, fmt.Sprintf("input: {document_file: {paths: [%q], checkpoint: {file: %q}}}\noutput: %s",
		rig.WriteFile(t, "dump", dump), filepath.Join(t.TempDir(), "checkpoint"), f.output("drop_ids: true"))).Failed("drop_ids cannot go with a checkpoint")
	require.Equal(t, 2, f.Count(f.index))

	f.run(dump, f.output("server_ids: true")).Succeeded()
	require.Contains(t, f.Sources(f.index), "x")
}
