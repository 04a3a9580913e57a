// Package released_test opens files that the first release wrote.
//
// They are in testdata as it wrote them, of an index released-orders with the
// documents rig.Numbered(5). Only their folder's path and its digest were taken
// out. Never write them anew: a later release adds files of its own.
package released_test

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

// The fixtures have passed the first five of these.
var (
	all   = rig.Numbered(8)
	later = all[5:]
)

// fixture is a copy of testdata.
type fixture struct {
	*rig.Server
	t      *testing.T
	folder string
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	f := fixture{rig.NewServer(t), t, t.TempDir()}
	require.NoError(t, os.CopyFS(f.folder, os.DirFS("testdata")))
	return f
}

func (f fixture) path(name string) string { return filepath.Join(f.folder, name) }

func (f fixture) stored(checkpoint, path string) string {
	return gjson.Get(rig.ReadFile(f.t, f.path(checkpoint)), path).Str
}

// replace takes pairs of texts, of which the file must hold each first one.
func (f fixture) replace(name string, pairs ...string) {
	text := rig.ReadFile(f.t, f.path(name))
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(f.t, text, pairs[i])
	}
	require.NoError(f.t, os.WriteFile(f.path(name), []byte(strings.NewReplacer(pairs...).Replace(text)), 0o600))
}

// newSource makes the index that a checkpoint has read, with later documents.
func (f fixture) newSource(checkpoint string) string {
	source := f.CreateIndex("orders", "")
	f.Load(source, all...)
	uuid := f.Must("GET", "/"+source+"/_settings", "").Get("*.settings.index.uuid").Str
	f.replace(checkpoint, f.stored(checkpoint, "position.released-orders.uuid"), uuid, "released-orders", source)
	return source
}

// bind puts the identifiers of a target on server in the place of the stored ones.
func (f fixture) bind(checkpoint string, server *rig.Server, target string) {
	entries := strings.Fields(f.stored(checkpoint, "target"))
	stored := strings.Split(entries[len(entries)-1], "/")
	require.Len(f.t, stored, 4)
	settings := server.Must("GET", "/"+target+"/_settings", "")
	f.replace(checkpoint,
		stored[0], server.Must("GET", "/", "").Get("cluster_uuid").Str,
		stored[1]+"/"+stored[2], target+"/"+settings.Get("@keys.0").Str,
		stored[3], settings.Get("*.settings.index.uuid").Str)
}

func (f fixture) copy(from, to, checkpoint string) rig.Result {
	return rig.Run(f.t, "copy", from, to, "--checkpoint", f.path(checkpoint))
}

func TestTheCheckpointOfACopyBetweenIndices(t *testing.T) {
	const checkpoint = "index.checkpoint"
	f := newFixture(t)
	source, target := f.newSource(checkpoint), f.CreateIndex("target", "")
	// The checkpoint cannot tell when an earlier restore was, so that must not count against it.
	snapshot := f.Snapshot(target)
	f.Restore(snapshot)
	f.bind(checkpoint, f.Server, target)

	f.copy(f.IndexURL(source), f.IndexURL(target), checkpoint).Succeeded("read 3, wrote 3")
	require.Equal(t, rig.Sources(later), f.Sources(target))

	f.Restore(snapshot)
	f.copy(f.IndexURL(source), f.IndexURL(target), checkpoint).Failed(target, "restored from a snapshot")
}

func TestACheckpointLearnsItsSourcesHistoryThoughNothingIsNew(t *testing.T) {
	const checkpoint = "index.checkpoint"
	f := newFixture(t)
	source, target := f.newSource(checkpoint), f.CreateIndex("target", "")
	f.bind(checkpoint, f.Server, target)
	f.replace(checkpoint, "[4]", "[7]")
	f.copy(f.IndexURL(source), f.IndexURL(target), checkpoint).Succeeded("read 0")

	f.Restore(f.Snapshot(source))
	f.copy(f.IndexURL(source), f.IndexURL(target), checkpoint).Failed(source, "restored from a snapshot")
}

func TestTheCheckpointOfACopyThatKeepsNames(t *testing.T) {
	const checkpoint = "by-name.checkpoint"
	f, kind := newFixture(t), tools.OpenSearch3
	if f.IsOpenSearch() {
		kind = tools.Elasticsearch9
	}
	source, other := f.newSource(checkpoint), rig.Shared(t, kind)
	other.Must("PUT", "/"+source, rig.Shards(1))
	t.Cleanup(func() { other.Must("DELETE", "/"+source, "") })
	f.bind(checkpoint, other, source)

	f.copy(f.IndexURL(source), other.URL, checkpoint).Succeeded("read 3, wrote 3")
	require.Equal(t, rig.Sources(later), other.Sources(source))
}

func TestTheCheckpointOfALoad(t *testing.T) {
	const checkpoint = "load.checkpoint"
	f := newFixture(t)
	file, target := f.path("load.jsonl"), f.CreateIndex("target", "")
	digest := sha256.Sum256([]byte(file)) // as the first release makes it
	f.replace(checkpoint, "FOLDER", f.folder, "PATH_DIGEST", base64.RawURLEncoding.EncodeToString(digest[:9]))
	f.bind(checkpoint, f.Server, target)
	require.NoError(t, os.WriteFile(file, []byte(rig.ReadFile(t, file)+rig.Lines(later)), 0o600))

	f.copy(file, f.IndexURL(target), checkpoint).Succeeded("read 3, wrote 3")
	require.ElementsMatch(t, strings.Fields(rig.Lines(later)), slices.Collect(maps.Values(f.Sources(target))))
}

func TestTheCheckpointOfAnExport(t *testing.T) {
	const checkpoint = "export.checkpoint"
	f := newFixture(t)
	source, file := f.newSource(checkpoint), f.path("export.jsonl.gz")
	f.replace(checkpoint, "FOLDER", f.folder)
	f.copy(f.IndexURL(source), file, checkpoint).Succeeded("read 3, wrote 3")

	unpacked, err := gzip.NewReader(strings.NewReader(rig.ReadFile(t, file)))
	require.NoError(t, err)
	text, err := io.ReadAll(unpacked)
	require.NoError(t, err)
	require.Equal(t, `["0","1","2","3","4","5","6","7"]`, gjson.GetBytes(text, "..#._id").Raw)
	require.EqualValues(t, len(all), gjson.Get(rig.ReadFile(t, file+".meta.json"), "documents").Int())
}

func TestTheCheckpointOfAnEventLog(t *testing.T) {
	const checkpoint = "events.checkpoint"
	f := newFixture(t)
	db, err := standin.Start(standin.Options{})
	require.NoError(t, err)
	t.Cleanup(db.Close)
	for n := range all {
		db.Append("orders", standin.Event{Type: "Counted", Data: fmt.Sprintf(`{"n":%d}`, n)})
	}
	db.Pin()
	target := f.CreateIndex("events", "")
	snapshot := f.Snapshot(target)
	f.bind(checkpoint, f.Server, target)

	f.copy(db.URL(), f.IndexURL(target), checkpoint).Succeeded("read 3, wrote 3")
	require.Equal(t, "[5,6,7]", f.Must("GET", "/"+target+"/_search?sort=streamPosition", "").Get("hits.hits.#._source.message.n").Raw)

	f.Restore(snapshot)
	f.copy(db.URL(), f.IndexURL(target), checkpoint).Failed(target, "restored from a snapshot")
}

func TestADumpWithItsManifest(t *testing.T) {
	f := newFixture(t)
	dump, target := f.path("dump.jsonl"), f.Name("target")
	rig.Run(t, "copy", dump, f.IndexURL(target)).Succeeded("wrote 5")
	require.Equal(t, rig.Sources(all[:5]), f.Sources(target))
	require.Equal(t, "short", f.Must("GET", "/"+target+"/_mapping", "").Get("*.mappings.properties.n.type").Str)
	rig.Run(t, "verify", dump, f.IndexURL(target)).Succeeded()

	f.replace("dump.jsonl", `{"_index":"released-orders","_id":"4","_source":{"id":"4","n":4}}`+"\n", "")
	rig.Run(t, "copy", dump, f.IndexURL(target)).Failed("counts 5")
}

func TestRejects(t *testing.T) {
	f := newFixture(t)
	target := f.CreateIndex("target", `{"mappings":{"properties":{"n":{"type":"keyword"}}}}`)
	rig.Run(t, "copy", f.path("rejects.jsonl"), f.IndexURL(target)).Succeeded("wrote 2")
	require.Equal(t, map[string]string{"a": `{"id":"a","n":"many"}`, "b": `{"id":"b","n":70000}`}, f.Sources(target))
}
