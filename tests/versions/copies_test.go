package versions_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/rig/sample"
	"github.com/esferry/esferry/tests/tools"
)

// copyEnds returns two servers on which a test has the same names.
func copyEnds(t *testing.T, from, to tools.Kind) (source, target *rig.Server) {
	t.Parallel()
	source = rig.Shared(t, from)
	return source, source.NamesOn(rig.Shared(t, to))
}

func TestOlderServersAreCopiedExportedRestoredAndVerified(t *testing.T) {
	t.Parallel()
	for _, kind := range []tools.Kind{tools.Elasticsearch7, tools.Elasticsearch8, tools.OpenSearch2} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			old, dump := rig.Shared(t, kind), filepath.Join(t.TempDir(), "dump.jsonl")
			index, alias, stream, all := old.Name("all-shop"), old.Name("lamps"), old.Name("all-logs"), old.Name("all-*")
			sample.CreateShop(old, index, `"`+alias+`":{"filter":{"term":{"name":"lamp"}},"routing":"us","is_write_index":true}`)
			hasStreams, counts := kind != tools.Elasticsearch7, "source 2, target 2" // its build here has no module for them
			if hasStreams {
				sample.CreateStream(old, stream)
				counts = "source 4, target 4"
			}
			defined, documents := sample.Definition(old, index), old.Docs(index)
			requireArrived := func(on *rig.Server, from string) {
				rig.Run(t, "verify", from, on.IndexURL(all)).Succeeded(counts)
				for _, part := range []string{"mappings", "aliases", "settings.index.[number_of_shards,number_of_replicas,sort,analysis,max_result_window]"} {
					require.JSONEq(t, defined.Get(part).Raw, sample.Definition(on, index).Get(part).Raw)
				}
				require.Equal(t, documents, on.Docs(index))
				require.Equal(t, 1, on.Count(alias))
				if hasStreams {
					require.Equal(t, stream+"-template", sample.StreamTemplate(on, stream))
					require.Equal(t, []string{"ip", "half_float"}, []string{sample.FieldType(on, stream, "host"), sample.FieldType(on, stream, "load")})
				}
			}

			for _, newest := range []tools.Kind{tools.Elasticsearch9, tools.OpenSearch3} {
				target := old.NamesOn(rig.Shared(t, newest))
				args := []string{"copy", old.IndexURL(all), target.URL, "--checkpoint", filepath.Join(t.TempDir(), "checkpoint")}
				rig.Run(t, append(args, "--dry-run")...).Succeeded()
				rig.Run(t, args...).Succeeded()
				requireArrived(target, old.IndexURL(all))
				rig.Run(t, args...).Succeeded("read 0")
			}

			rig.Run(t, "copy", old.IndexURL(index), old.IndexURL(old.Name("beside"))).Succeeded("wrote 2")
			require.Equal(t, old.Sources(index), old.Sources(old.Name("beside")))
			rig.Run(t, "copy", old.IndexURL(all), dump).Succeeded()
			old.Must("DELETE", "/"+index, "")
			if hasStreams {
				for _, path := range []string{"/_data_stream/" + stream, "/_index_template/" + stream + "-template", "/_component_template/" + stream + "-part"} {
					old.Must("DELETE", path, "")
				}
			}
			rig.Run(t, "copy", dump, old.URL).Succeeded()
			requireArrived(old, dump)
		})
	}
}

func TestATypeOfTheOtherProductIsNamedFirst(t *testing.T) {
	elastic, open := copyEnds(t, tools.Elasticsearch9, tools.OpenSearch3)
	flattened := elastic.CreateIndex("flattened", `{"mappings":{"properties":{"a":{"type":"flattened"},"b":{"properties":{"c":{"type":"flattened"}}}}}}`)
	flat := open.CreateIndex("flat", `{"mappings":{"properties":{"a":{"type":"flat_object"}}}}`)

	rig.Run(t, "copy", elastic.IndexURL(flattened), open.URL).Failed("field a has the type flattened", "field b.c", "flat_object")
	require.False(t, sample.Exists(open, flattened))
	plan := rig.Run(t, "copy", open.IndexURL(flat), elastic.URL, "--dry-run").Failed("flat_object").Stdout
	require.Contains(t, plan, "cannot be copied: the field a")

	blind := rig.NewProxy(t, open.URL, rig.When(func(r *rig.Request) bool { return r.Method == "GET" && !rig.IsInfo(r) }, rig.Status(403)))
	rig.Run(t, "copy", elastic.IndexURL(flattened), blind.IndexURL(open.CreateIndex("prepared", ""))).Succeeded()
}
