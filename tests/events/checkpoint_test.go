package events

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
)

func TestACheckpointThatDoesNotFitIsRefused(t *testing.T) {
	t.Parallel()
	type change func(t *testing.T, db *standin.DB, backup standin.Record) *standin.DB
	another := func(events int) change {
		return func(t *testing.T, _ *standin.DB, _ standin.Record) *standin.DB {
			db := startDB(t, standin.Options{})
			db.Append("a", numbered(0, events)...)
			return db
		}
	}
	restored := func(since []standin.Event) change {
		return func(_ *testing.T, db *standin.DB, backup standin.Record) *standin.DB {
			db.Restore(backup)
			db.Append("a", since...)
			return db
		}
	}
	for name, change := range map[string]change{
		"a shorter database":             another(3),
		"a longer database":              another(30),
		"a database without the stream":  another(0),
		"a backup":                       restored(nil),
		"a backup that has grown alike":  restored(numbered(5, 30)),
		"a backup that has grown unlike": restored(noise(30)),
	} {
		for _, stream := range []string{"$all", "a"} {
			t.Run(name+" of "+stream, func(t *testing.T) {
				t.Parallel()
				db, checkpoint := startDB(t, standin.Options{}), newCheckpoint(t)
				backup := db.Append("a", numbered(0, 5)...)
				db.Append("a", numbered(5, 10)...)
				fields := []string{"stream: " + stream, checkpoint.field()}
				toStdout(t, db.URL(), append(fields, toHead)...).Run(t).Succeeded()
				stored := rig.ReadFile(t, string(checkpoint))

				result := toStdout(t, change(t, db, backup).URL(), fields...).Run(t).Failed("checkpoint "+string(checkpoint), "delete the checkpoint")
				assert.Empty(t, result.Stdout)
				assert.Equal(t, stored, rig.ReadFile(t, string(checkpoint)))
			})
		}
	}
}

func TestACheckpointOfOtherSettingsOrACorruptOneIsRefused(t *testing.T) {
	t.Parallel()
	db, checkpoint := startDB(t, standin.Options{}), newCheckpoint(t)
	db.Append("a", numbered(0, 2)...)
	toStdout(t, db.URL(), checkpoint.field(), toHead).Run(t).Succeeded()
	toStdout(t, db.URL(), checkpoint.field(), "stream: a").Run(t).Failed(string(checkpoint), "another source")
	toStdout(t, db.URL(), checkpoint.field(), onlyCounted).Run(t).Failed(`its type filter is ""`)
	require.NoError(t, os.Truncate(string(checkpoint), 40))
	toStdout(t, db.URL(), checkpoint.field()).Run(t).Failed(string(checkpoint), "is corrupt")
}

func TestACheckpointOutlivesItsAddressAndAScavenge(t *testing.T) {
	t.Parallel()
	for _, stream := range []string{"$all", "a"} {
		db, checkpoint := startDB(t, standin.Options{Nodes: 2}), newCheckpoint(t)
		read := func(node int) []string {
			url := "esdb://" + db.Nodes[node].Address() + "?tls=false"
			return lines(toStdout(t, url, "stream: "+stream, checkpoint.field(), toHead).Run(t).Succeeded().Stdout)
		}
		db.Append("a", numbered(0, 3)...)
		assert.Equal(t, payloads(0, 3), read(0))
		db.Scavenge(func(record standin.Record) bool { return record.Stream == "a" })
		db.Append("a", numbered(3, 5)...)
		assert.Equal(t, payloads(3, 5), read(1))
		db.Scavenge(func(standin.Record) bool { return true })
		db.Append("a", numbered(5, 6)...)
		assert.Equal(t, payloads(5, 6), read(0))
		assert.Empty(t, read(0))
	}
}

func TestALogThatIsReplacedDuringAnOutageEndsTheRun(t *testing.T) {
	t.Parallel()
	db := startDB(t, standin.Options{})
	backup := db.Append("a", numbered(0, 2)...)
	db.Append("a", numbered(2, 4)...)
	process := toStdout(t, db.URL(), quickRetries).Start(t)
	waitForLines(process, 4)
	db.Close()
	db.Restore(backup)
	db.Append("a", numbered(4, 9)...)
	require.NoError(t, db.Nodes[0].Up())
	assert.Equal(t, payloads(0, 4), lines(process.Wait().Failed("restored from a backup").Stdout))
}

func cacheYAML(url, index string) string {
	return fmt.Sprintf("cache_resources: [{label: kept, elasticsearch: {urls: [%q], index: %s}}]\n", url, index)
}

func TestACheckpointInTheElasticsearchCache(t *testing.T) {
	t.Parallel()
	db, server := startDB(t, standin.Options{}), rig.NewServer(t)
	proxy, index := rig.NewProxy(t, server.URL), server.Name("checkpoints")
	const key = "jobs/a b?#"
	pipeline := rig.Pipeline(t, inputYAML(db.URL(), toHead, fmt.Sprintf("checkpoint: {cache: kept, key: %q}", key))+"output: {stdout: {}}\n"+cacheYAML(proxy.URL, index))
	db.Append("a", numbered(0, 3)...)
	assert.Equal(t, payloads(0, 3), lines(pipeline.Run(t).Succeeded().Stdout))
	assert.Contains(t, server.Sources(index)[key], `\"version\":1`)

	db.Append("a", numbered(3, 5)...)
	proxy.Use(rig.When(rig.Endpoint("_doc"), rig.Answer(404, "no route")))
	assert.Empty(t, pipeline.Run(t).Failed(key, "cannot be read").Stdout, "a gateway's 404 is not a fresh start")
	proxy.Use(rig.When(rig.Endpoint("_doc"), rig.Every(2, rig.Status(503))))
	assert.Equal(t, payloads(3, 5), lines(pipeline.Run(t).Succeeded().Stdout))
}

func TestTheElasticsearchCacheServesAnyUse(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	result := rig.RunPipeline(t, cacheYAML(server.URL, server.Name("cache"))+`
input:
  generate:
    count: 9
    interval: ""
    mapping: |
      let step = [["get", ""], ["add", "ff00"], ["add", "01"], ["get", ""], ["set", ""], ["get", ""], ["delete", ""], ["delete", ""], ["get", ""]].index(counter() - 1)
      meta operator = $step.0
      root = $step.1.decode("hex")
pipeline:
  processors:
    - switch:
        - {check: '@operator == "get"', processors: [{cache: {resource: kept, operator: get, key: k}}]}
        - {check: '@operator == "add"', processors: [{cache: {resource: kept, operator: add, key: k, value: "${! content() }"}}]}
        - {check: '@operator == "set"', processors: [{cache: {resource: kept, operator: set, key: k, value: "${! content() }"}}]}
        - processors: [{cache: {resource: kept, operator: delete, key: k}}]
    - mapping: 'root = error().or("=" + content().encode("hex"))'
    - catch: []
output: {stdout: {}}
`).Succeeded()
	const absent = "operator failed for key 'k': key does not exist"
	assert.Equal(t, []string{absent, "=ff00", "key already exists: k", "=ff00", "=", "=", "=", "=", absent}, lines(result.Stdout))
}
