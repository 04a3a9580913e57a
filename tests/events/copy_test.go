package events

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
)

func TestTheCheckpointOfACopyKnowsItsTarget(t *testing.T) {
	t.Parallel()
	db, server, checkpoint := startDB(t, standin.Options{}), rig.NewServer(t), newCheckpoint(t)
	stream := server.Name("events")
	copyTo := func(url string) rig.Result {
		return rig.Run(t, "copy", db.URL(), url, "--checkpoint", string(checkpoint))
	}
	db.Append("a", numbered(0, 3)...)
	copyTo(server.IndexURL(stream)).Succeeded("wrote 3")

	db.Append("a", numbered(3, 4)...)
	oldest := server.Must("POST", "/"+stream+"/_rollover", "").Get("old_index").Str
	copyTo(rig.NewProxy(t, server.URL).IndexURL(stream)).Succeeded("read 1, wrote 1")
	server.Must("DELETE", "/"+oldest, "") // as retention would
	copyTo(server.IndexURL(stream)).Succeeded("read 0")

	copyTo(server.IndexURL(server.CreateIndex("other", ""))).Failed(string(checkpoint), "another target")
	otherCluster := rig.NewProxy(t, server.URL, rig.When(rig.IsInfo, rig.Rewrite(func(r *rig.Reply) { r.Set("cluster_uuid", `"other"`) })))
	copyTo(otherCluster.IndexURL(stream)).Failed(string(checkpoint), "another target")

	server.Must("DELETE", "/_data_stream/"+stream, "")
	copyTo(server.IndexURL(stream)).Failed(string(checkpoint), "was deleted")
	server.Must("PUT", "/_data_stream/"+stream, "") // which the refused run has not done
	server.Must("POST", "/"+stream+"/_rollover", "")
	copyTo(server.IndexURL(stream)).Failed(string(checkpoint), "made anew")
	assert.Zero(t, server.Count(stream))
}

func TestAnIndexThatWasMadeAnewIsAnotherTarget(t *testing.T) {
	t.Parallel()
	db, server, checkpoint := startDB(t, standin.Options{}), rig.NewServer(t), newCheckpoint(t)
	db.Append("a", numbered(0, 3)...)
	index := server.CreateIndex("events", "")
	args := []string{"copy", db.URL(), server.IndexURL(index), "--checkpoint", string(checkpoint)}
	rig.Run(t, args...).Succeeded("wrote 3")
	rig.Run(t, args...).Succeeded("read 0")
	server.Must("DELETE", "/"+index, "")
	server.CreateIndex("events", "")
	rig.Run(t, args...).Failed("made anew")
}

func TestCopyTakesConnectionFlagsAndPrintsNoPassword(t *testing.T) {
	t.Parallel()
	ca, server := rig.NewCA(t), rig.NewServer(t)
	certificate, err := tls.LoadX509KeyPair(ca.ServerCertFile, ca.ServerKeyFile)
	require.NoError(t, err)
	db := startDB(t, standin.Options{Certificate: &certificate, Credentials: "admin:s3cr3t"})
	db.Append("a", numbered(0, 2)...)
	db.Append("$ce-b", db.Append("b", numbered(2, 3)...).Link())
	password := []string{"ESFERRY_SOURCE_PASSWORD=s3cr3t"}

	printed := rig.Command{Args: []string{"copy", "kurrentdb://admin@" + db.Hosts(), "-", "--source-ca", ca.File, "--stream", "$ce-b"}, Env: password}.Run(t).Succeeded()
	assert.Equal(t, `{"n":2}`, gjson.Get(printed.Stdout, "message").Raw)

	stream := server.Name("events")
	config := rig.Run(t, "copy", "esdb://admin:s3cr3t@"+db.Hosts(), server.IndexURL(stream), "--source-insecure", "--print-config").Succeeded().Stdout
	assert.NotContains(t, config, "s3cr3t")
	assert.False(t, server.Do("GET", "/"+stream, "").OK(), "printing creates nothing")
	pipeline := rig.Pipeline(t, config)
	pipeline.Env = password
	pipeline.Run(t).Succeeded()
	assert.Equal(t, stream, server.Must("GET", "/_data_stream/"+stream, "").Get("data_streams.0.name").Str)
	assert.ElementsMatch(t, payloads(0, 3), storedPayloads(t, server, stream))
}

func TestFollowingIntoAFileWritesAsItGoes(t *testing.T) {
	t.Parallel()
	db, path := startDB(t, standin.Options{}), filepath.Join(t.TempDir(), "events.jsonl")
	db.Append("a", numbered(0, 2)...)
	process := rig.Start(t, "copy", db.URL(), path, "--follow")
	process.WaitUntil("the events", func() bool {
		data, _ := os.ReadFile(path)
		return len(lines(string(data))) == 2
	})
	process.Stop().Succeeded("wrote 2")
}

func TestCopyRefusesWhatDoesNotApplyToEvents(t *testing.T) {
	t.Parallel()
	db, server := startDB(t, standin.Options{}), rig.NewServer(t)
	target := server.IndexURL(server.Name("events"))
	for want, args := range map[string][]string{
		"only a source":          {target, db.URL()},
		"names no data stream":   {db.URL(), server.URL},
		"--id does not apply":    {db.URL(), target, "--id", "messageId"},
		"--query needs":          {db.URL(), target, "--query", "{}"},
		"--source-api-key":       {db.URL(), target, "--source-api-key", "k"},
		"--checkpoint must name": {db.URL(), "out.jsonl", "--checkpoint", "out.jsonl"},
		"--stream needs":         {target, "-", "--stream", "a"},
		"not a valid index name": {db.URL(), server.IndexURL(server.Name("events") + "A")},
	} {
		rig.Run(t, append([]string{"copy"}, args...)...).Failed(want)
	}
}

func TestLoadingAFileOfEventsDoublesNone(t *testing.T) {
	t.Parallel()
	db, server := startDB(t, standin.Options{}), rig.NewServer(t)
	db.Append("a", append(numbered(0, 2), standin.Event{Type: "Big", Data: `{"z":1.10,"n":9007199254740993}`})...)
	for name, target := range map[string]string{"events.csv": server.CreateIndex("table", ""), "events.jsonl": server.Name("events")} {
		rig.Run(t, "copy", db.URL(), server.IndexURL(target)).Succeeded()
		path := filepath.Join(t.TempDir(), name)
		rig.Run(t, "copy", db.URL(), path).Succeeded()
		assert.Contains(t, rig.ReadFile(t, path), "1.10")
		rig.Run(t, "copy", path, server.IndexURL(target)).Succeeded()
		assert.Equal(t, 3, server.Count(target), name)
	}
}
