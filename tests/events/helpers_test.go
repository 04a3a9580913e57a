package events

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
)

func startDB(t *testing.T, options standin.Options) *standin.DB {
	t.Helper()
	db, err := standin.Start(options)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}

// numbered returns events whose payloads are {"n":from} to {"n":to-1}.
func numbered(from, to int) (events []standin.Event) {
	for _, payload := range payloads(from, to) {
		events = append(events, standin.Event{Type: "Counted", Data: payload})
	}
	return events
}

func payloads(from, to int) (texts []string) {
	for n := from; n < to; n++ {
		texts = append(texts, fmt.Sprintf(`{"n":%d}`, n))
	}
	return texts
}

// toStdout is a pipeline that prints what the input reads. Each of fields is "name: value".
func toStdout(t *testing.T, url string, fields ...string) rig.Command {
	return rig.Pipeline(t, inputYAML(url, fields...)+"output: {stdout: {}}\n")
}

func inputYAML(url string, fields ...string) string {
	return fmt.Sprintf("input:\n  eventstore:\n    connection_string: %q\n    %s\n", url, strings.Join(fields, "\n    "))
}

const (
	toHead       = "follow: false"
	quickRetries = "backoff: {initial_interval: 5ms, max_interval: 50ms}"
)

func lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func waitForLines(process *rig.Process, count int) {
	process.WaitUntil(fmt.Sprintf("%d events", count), func() bool { return strings.Count(process.Stdout(), "\n") >= count })
}

func waitForSubscriptions(process *rig.Process, db *standin.DB, count int) {
	process.WaitUntil("the subscription", func() bool { return db.Subscriptions() >= count })
}

// checkpointFile is the path of a checkpoint.
type checkpointFile string

func newCheckpoint(t *testing.T) checkpointFile {
	return checkpointFile(filepath.Join(t.TempDir(), "events.checkpoint"))
}

func (c checkpointFile) field() string { return fmt.Sprintf("checkpoint: {file: %q}", c) }

// after returns "commit", "prepare" or "revision" of the stored position.
func (c checkpointFile) after(part string) uint64 {
	data, _ := os.ReadFile(string(c))
	return gjson.GetBytes(data, "position.after."+part).Uint()
}

// database is the server named in ESFERRY_TEST_ESDB_URL, or else a stand-in.
// It may hold other data, so a test keeps to streams of its own.
type database struct {
	*esdb.Client
	t      *testing.T
	url    string
	prefix string
}

func anyDatabase(t *testing.T) *database {
	url := os.Getenv("ESFERRY_TEST_ESDB_URL")
	if url == "" {
		url = startDB(t, standin.Options{}).URL()
	}
	return connect(t, url)
}

func connect(t *testing.T, url string) *database {
	config, err := esdb.ParseConnectionString(url)
	require.NoError(t, err)
	config.Logger = esdb.NoopLogging()
	client, err := esdb.NewClient(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return &database{Client: client, t: t, url: url, prefix: "esferry" + uuid.NewString()[:8] + "_"}
}

func (d *database) stream(name string) string { return d.prefix + name }

// append writes events, and returns the position of the last.
func (d *database) append(stream string, events ...standin.Event) esdb.Position {
	d.t.Helper()
	var data []esdb.EventData
	for _, event := range events {
		contentType := esdb.ContentTypeJson
		if event.Binary {
			contentType = esdb.ContentTypeBinary
		}
		data = append(data, esdb.EventData{EventID: event.ID, EventType: event.Type, ContentType: contentType, Data: []byte(event.Data), Metadata: []byte(event.Metadata)})
	}
	result, err := d.AppendToStream(d.t.Context(), stream, esdb.AppendToStreamOptions{}, data...)
	require.NoError(d.t, err)
	return esdb.Position{Commit: result.CommitPosition, Prepare: result.PreparePosition}
}

func linkTo(stream string, revision int) standin.Event {
	return standin.Record{Stream: stream, Revision: uint64(revision)}.Link()
}

func (d *database) softDelete(stream string) {
	_, err := d.DeleteStream(d.t.Context(), stream, esdb.DeleteStreamOptions{})
	require.NoError(d.t, err)
}

func (d *database) tombstone(stream string) {
	_, err := d.TombstoneStream(d.t.Context(), stream, esdb.TombstoneStreamOptions{})
	require.NoError(d.t, err)
}
