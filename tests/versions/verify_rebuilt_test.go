package versions_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

// logLine is a document of which logsdb respells nearly everything.
func logLine(n int) string {
	return fmt.Sprintf(`{"key":"k%d","took":7.123456789,"@timestamp":"2024-01-01T12:00:00.123456+02:00","http.status":"200","tags":["b","a"],"none":null}`, n)
}

const logMappings = `"mappings":{"properties":{"took":{"type":"float"},"tags":{"type":"keyword"},"http.status":{"type":"long"}}}`

func logLines(count int) (docs []rig.Doc) {
	for n := range count {
		docs = append(docs, rig.Doc{ID: fmt.Sprint("k", n), Source: logLine(n)})
	}
	return docs
}

func TestALogsIndexIsVerifiedByWhatItKeeps(t *testing.T) {
	t.Parallel()
	server := rig.Shared(t, tools.Elasticsearch9)
	plain, logs := server.CreateIndex("plain", ""), server.CreateIndex("logs", `{"settings":{"mode":"logsdb"},`+logMappings+`}`)
	docs, dump := logLines(40), filepath.Join(t.TempDir(), "logs.jsonl")
	server.Load(plain, docs...)

	// The index maps most fields only during this repair.
	rig.Run(t, "verify", server.IndexURL(plain), server.IndexURL(logs), "--repair").Succeeded("missing 40")
	rig.Run(t, "copy", server.IndexURL(logs), dump).Succeeded()
	for _, side := range []string{server.IndexURL(logs), dump} {
		rig.Run(t, "verify", server.IndexURL(plain), side).Succeeded("equal: source 40")
		rig.Run(t, "verify", side, server.IndexURL(plain)).Succeeded("equal: source 40")
	}

	for n, change := range [][2]string{{"7.123456789", "7.123458"}, {".123456+", ".124456+"}, {`"b","a"`, `"a","b"`}, {"null", `"some"`}} {
		server.Load(plain, rig.Doc{ID: docs[n].ID, Source: strings.Replace(docs[n].Source, change[0], change[1], 1)})
	}
	rig.Run(t, "verify", server.IndexURL(plain), server.IndexURL(logs), "--repair").Succeeded("missing 0, extra 0, different 4")
	rig.Run(t, "verify", server.IndexURL(plain), server.IndexURL(logs)).Succeeded()
}

func TestARepeatedLoadIntoALogsStreamIsAlreadySo(t *testing.T) {
	t.Parallel()
	server := rig.Shared(t, tools.Elasticsearch9)
	stream := server.Name("stream")
	server.Must("PUT", "/_index_template/"+stream, fmt.Sprintf(
		`{"index_patterns":[%q],"priority":600,"data_stream":{},"template":{"settings":{"mode":"logsdb"},%s}}`, stream, logMappings))
	server.Must("PUT", "/_data_stream/"+stream, "")
	load := func(lines string) rig.Result {
		return rig.Run(t, "copy", rig.WriteFile(t, "logs.jsonl", lines), server.IndexURL(stream), "--id", "key")
	}

	// The first run is killed before it hears that its documents are stored.
	var gate rig.Gate
	proxy := rig.NewProxy(t, server.URL, rig.When(rig.IsBulk, gate.HoldReply))
	file := rig.WriteFile(t, "first.jsonl", rig.Lines(logLines(20)))
	resumable := []string{"copy", file, proxy.IndexURL(stream), "--id", "key", "--checkpoint", file + ".checkpoint"}
	first := rig.Start(t, resumable...)
	first.WaitUntil("the documents are stored", gate.Reached)
	first.Kill()
	gate.Open()
	rig.Run(t, resumable...).Succeeded("already so 20")

	load(rig.Lines(logLines(30))).Succeeded("wrote 10", "already so 20")
	server.Must("POST", "/"+stream+"/_rollover", "")
	load(rig.Lines(logLines(40))).Succeeded("wrote 10", "already so 30")
	load(strings.Replace(logLine(1)+"\n"+logLine(35), "7.123456789", "7.123458", 2)).Failed("rejected 2", "the stored document differs")
	require.Equal(t, 40, server.Count(stream))
}

func TestVectorsAreVerifiedAtThePrecisionThatIsKept(t *testing.T) {
	t.Parallel()
	for kind, definition := range map[tools.Kind]string{
		tools.Elasticsearch9: `{"mappings":{"properties":{"v":{"type":"dense_vector","dims":3},"s":{"type":"sparse_vector"}}}}`,
		tools.OpenSearch3KNN: `{"settings":{"knn":true},"mappings":{"properties":{"v":{"type":"knn_vector","dimension":3,"method":{"name":"hnsw","engine":"lucene"}}}}}`,
	} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := rig.Shared(t, kind)
			plain, vectors, again := server.CreateIndex("plain", ""), server.CreateIndex("vectors", definition), server.CreateIndex("again", definition)
			var docs []rig.Doc
			for n := range 50 {
				docs = append(docs, rig.Doc{ID: fmt.Sprint(n), Source: fmt.Sprintf(`{"v":[0.123456789012,%d.77,-1e-3],"s":{"a":7.77},"price":1.10}`, n)})
			}
			server.Load(plain, docs...)
			server.Load(vectors, docs...)
			dump := filepath.Join(t.TempDir(), "vectors.jsonl")
			rig.Run(t, "copy", server.IndexURL(vectors), dump).Succeeded()
			rig.Run(t, "copy", server.IndexURL(vectors), server.IndexURL(again)).Succeeded()

			rig.Run(t, "verify", server.IndexURL(vectors), server.IndexURL(again)).Succeeded()
			rig.Run(t, "verify", server.IndexURL(plain), server.IndexURL(again)).Succeeded()
			rig.Run(t, "verify", dump, server.IndexURL(plain)).Succeeded()

			for n, change := range [][2]string{{"0.123456789012", "0.12345685"}, {`"a":7.77`, `"a":7.79`}, {"1.10", "1.1000000001"}} {
				server.Load(plain, rig.Doc{ID: docs[n].ID, Source: strings.Replace(docs[n].Source, change[0], change[1], 1)})
			}
			rig.Run(t, "verify", server.IndexURL(plain), server.IndexURL(vectors), "--repair").Succeeded("missing 0, extra 0, different 3")
		})
	}
}

// measurement is the value that a host had on a day of January 2024.
func measurement(host string, day int, value float64) rig.Doc {
	return rig.Doc{Source: fmt.Sprintf(`{"value":%v,"host.name":%q,"core":"1","@timestamp":"2024-01-%02dT02:00:00+02:00"}`, value, host, day)}
}

// createSeries makes an index or a stream that takes the days of January 2024 before end.
func createSeries(server *rig.Server, stream bool, end int) string {
	definition := fmt.Sprintf(`{"settings":{"number_of_shards":2,"number_of_replicas":0,"mode":"time_series","routing_path":["host.name"],
		"time_series":{"start_time":"2024-01-01T00:00:00Z","end_time":"2024-01-%02dT00:00:00Z"}},
		"mappings":{"properties":{"host.name":{"type":"keyword","time_series_dimension":true},"core":{"type":"long","time_series_dimension":true},
		"value":{"type":"float","time_series_metric":"gauge"}}}}`, end)
	if !stream {
		return server.CreateIndex("series", definition)
	}
	name := server.Name("series")
	server.Must("PUT", "/_index_template/"+name, fmt.Sprintf(`{"index_patterns":[%q],"priority":600,"data_stream":{},"template":%s}`, name, definition))
	server.Must("PUT", "/_data_stream/"+name, "")
	return name
}

func TestTimeSeriesAreVerifiedAndRepairedAcrossVersions(t *testing.T) {
	t.Parallel()
	for name, stream := range map[string]bool{"index": false, "stream": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old, recent := rig.Shared(t, tools.Elasticsearch8), rig.Shared(t, tools.Elasticsearch9)
			source, target := createSeries(old, stream, 30), createSeries(recent, stream, 25)
			from, to := old.IndexURL(source), recent.IndexURL(target)
			var docs []rig.Doc
			for day := 1; day <= 20; day++ {
				docs = append(docs, measurement("a", day, 0.123456789), measurement("b", day, 1))
			}
			old.Load(source, docs...)
			recent.Load(target, append([]rig.Doc{measurement("b", 1, 2), measurement("c", 1, 1)}, docs[2:]...)...)

			listed := rig.Run(t, "verify", from, to, "--repair").Succeeded("source 40, target 40, missing 1, extra 1, different 1").Stdout
			require.Contains(t, listed, `"host.name":"c"`)
			require.ElementsMatch(t, bodiesIn(old, source), bodiesIn(recent, target))

			dump, file := filepath.Join(t.TempDir(), "dump.jsonl"), rig.WriteFile(t, "plain.jsonl", rig.Lines(docs))
			rig.Run(t, "copy", from, dump).Succeeded()
			for _, sides := range [][2]string{{from, to}, {dump, to}, {file, to}, {to, file}, {file, dump}} {
				rig.Run(t, "verify", sides[0], sides[1]).Succeeded("equal: source 40, target 40")
			}
			rig.Run(t, "verify", from, to, "--partition", "0/2").Succeeded()
			rig.Run(t, "verify", rig.WriteFile(t, "more.jsonl", rig.Lines(append(docs, measurement("d", 1, 1)))), to, "--repair").Succeeded("missing 1")

			// The target has one too many, and refuses this one for its time.
			old.Load(source, measurement("a", 28, 1))
			rig.Run(t, "verify", from, to, "--repair", "--max-deletes", "1000").Failed("nothing was deleted")
			require.Equal(t, 41, recent.Count(target))
		})
	}
}

func bodiesIn(server *rig.Server, index string) (bodies []string) {
	for _, doc := range server.All(index) {
		bodies = append(bodies, doc.Source)
	}
	return bodies
}
