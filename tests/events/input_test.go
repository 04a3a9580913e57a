package events

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
)

func TestPayloadsComeUnchangedWithTheirEnvelopeAsMetadata(t *testing.T) {
	t.Parallel()
	d := anyDatabase(t)
	id := uuid.New()
	const payload = `{"z": 9007199254740993, "a":1.10}`
	position := d.append(d.stream("order"), standin.Event{ID: id, Type: "Placed", Data: payload, Metadata: `{"user":{"id":7},"retry":true}`})
	fields := []string{"stream: " + d.stream("order"), toHead}
	assert.Equal(t, payload+"\n", toStdout(t, d.url, fields...).Run(t).Succeeded().Stdout)

	printed := rig.RunPipeline(t, inputYAML(d.url, fields...)+"pipeline: {processors: [{mapping: 'root = @'}]}\noutput: {stdout: {}}").Succeeded().Stdout
	created, err := time.Parse(time.RFC3339Nano, gjson.Get(printed, `\@timestamp`).Str)
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now(), created, time.Hour)
	assert.JSONEq(t, fmt.Sprintf(`{"_id":%s,"@timestamp":%s,"messageId":%q,"messageType":"Placed","contentType":"application/json","stream":%q,
		"streamPosition":0,"globalPosition":%d,"metadata":{"user":"{\"id\":7}","retry":"true"}}`,
		gjson.Get(printed, "_id").Raw, gjson.Get(printed, `\@timestamp`).Raw, id, d.stream("order"), position.Commit), printed)
}

func TestIDsAreStableAndDifferForAnyTwoEvents(t *testing.T) {
	t.Parallel()
	twin := standin.Event{ID: uuid.New(), Type: "Same", Data: "{}"}
	ids := func(db *standin.DB, stream string) []string {
		yaml := inputYAML(db.URL(), "stream: "+stream, toHead) + "pipeline: {processors: [{mapping: 'root = @_id'}]}\noutput: {stdout: {}}"
		return lines(rig.RunPipeline(t, yaml).Succeeded().Stdout)
	}
	seen := map[string]bool{}
	for range 2 {
		db := startDB(t, standin.Options{})
		db.Append("a", twin, twin)
		db.Append("links", db.Append("b", twin).Link())
		all := ids(db, "$all")
		assert.Equal(t, all, append(ids(db, "a"), ids(db, "links")...), "however an event is read")
		for _, id := range all {
			seen[id] = true
		}
	}
	assert.Len(t, seen, 6)
}

func TestWhatIsRead(t *testing.T) {
	t.Parallel()
	db := startDB(t, standin.Options{})
	event := func(kind, name string) standin.Event { return standin.Event{Type: kind, Data: name} }
	placed := db.Append("order-1", event("OrderPlaced", "placed"))
	paid := db.Append("order-1", event("Paid", "paid"))
	db.Append("user-1", event("UserJoined", "joined"), event("Paid", "subscribed"))
	db.Append("$ce-order", placed.Link(), paid.Link())
	db.Append("$projections-x-result", event("Result", "result"))
	db.Append("$$order-1", event("$metadata", "acl"))

	for fields, want := range map[string]string{
		"":                                       "placed paid joined subscribed",
		"resolve_links: true":                    "placed paid joined subscribed",
		"system_events: true":                    `{"loginName":"admin"} placed paid joined subscribed 0@order-1 1@order-1 result acl`,
		"stream: order-1":                        "placed paid",
		"stream: $ce-order":                      "placed paid",
		"stream: $ce-order;resolve_links: false": "0@order-1 1@order-1",
		"stream: $ce-order;filter: {type_prefixes: [Pa]}":       "paid",
		"filter: {type_prefixes: [User, Order]}":                "placed joined",
		"filter: {type_regex: '^(?!Paid)'}":                     "placed joined",
		"filter: {stream_regex: order}":                         "placed paid",
		"filter: {stream_prefixes: [user-], type_regex: Paid}":  "subscribed",
		"filter: {stream_prefixes: [$ce-]};resolve_links: true": "placed paid",
		"start_from: end":                                  "",
		"stream: order-1;start_from: 0":                    "paid",
		fmt.Sprintf("start_from: %d", paid.Position):       "joined subscribed",
		fmt.Sprintf("start_from: C:%d/P:0", paid.Position): "paid joined subscribed",
	} {
		result := toStdout(t, db.URL(), append(strings.Split(fields, ";"), toHead)...).Run(t).Succeeded()
		assert.Equal(t, want, strings.Join(lines(result.Stdout), " "), fields)
	}

	before := db.Sent()
	toStdout(t, db.URL(), "filter: {type_prefixes: [User]}", toHead).Run(t).Succeeded()
	assert.Equal(t, 1, db.Sent()-before, "the server does the filtering")
}

func TestWithoutFollowTheRunEndsAtTheHeadOfItsStart(t *testing.T) {
	t.Parallel()
	for _, old := range []bool{false, true} {
		db := startDB(t, standin.Options{Old: old})
		db.Append("a", numbered(0, 50)...)
		db.Append("$stats", standin.Event{Type: "$statsCollected"})
		assert.Equal(t, payloads(0, 50), lines(toStdout(t, db.URL(), toHead).Run(t).Succeeded().Stdout), "the head is filtered out")

		db.DropEvery(10, standin.ErrUnavailable)
		subscriptions := db.Subscriptions()
		process := toStdout(t, db.URL(), toHead).Start(t)
		waitForSubscriptions(process, db, subscriptions+1)
		db.Append("a", numbered(50, 60)...)
		assert.Equal(t, payloads(0, 50), lines(process.Wait().Succeeded().Stdout), "the log grows meanwhile")
	}
}

func TestStartFromEndIsStoredAtOnce(t *testing.T) {
	t.Parallel()
	for _, stream := range []string{"$all", "a", "new"} {
		db, checkpoint := startDB(t, standin.Options{}), newCheckpoint(t)
		db.Append("a", numbered(0, 3)...)
		fields := []string{"stream: " + stream, "start_from: end", checkpoint.field()}
		process := toStdout(t, db.URL(), fields...).Start(t)
		process.WaitUntil("the checkpoint", func() bool {
			return db.Subscriptions() > 0 && strings.Contains(rig.ReadFile(t, string(checkpoint)), "position")
		})
		process.Kill()
		db.Append(strings.TrimPrefix(stream, "$"), numbered(3, 5)...)
		assert.Equal(t, payloads(3, 5), lines(toStdout(t, db.URL(), append(fields, toHead)...).Run(t).Succeeded().Stdout), stream)
	}
}

func TestTLSAndCredentials(t *testing.T) {
	t.Parallel()
	ca := rig.NewCA(t)
	certificate, err := tls.LoadX509KeyPair(ca.ServerCertFile, ca.ServerKeyFile)
	require.NoError(t, err)
	const password = "s3cr3t/@?#x"
	db := startDB(t, standin.Options{Certificate: &certificate, Credentials: "admin:" + password})
	db.Append("a", numbered(0, 2)...)
	trusted := db.Hosts() + "?tlsCaFile=" + ca.File

	for _, url := range []string{
		"esdb://admin:" + password + "@" + trusted,
		"kurrentdb://admin:s3cr3t%2F%40%3F%23x@" + trusted,
		"esdb+discover://admin:" + password + "@" + trusted,
		"kurrentdb+discover://admin:" + password + "@" + db.Hosts() + "/?tlsVerifyCert=false&throwOnAppendFailure=true",
	} {
		assert.Equal(t, payloads(0, 2), lines(toStdout(t, url, toHead).Run(t).Succeeded().Stdout), url)
	}
	plain := startDB(t, standin.Options{Credentials: "admin:" + password})
	for url, want := range map[string]string{
		"esdb://" + trusted:                                   "access denied",
		"esdb://admin:s3cr3t@" + trusted:                      "check the user name and password",
		"esdb://admin:s3cr3t@" + db.Hosts():                   "tlsCaFile",
		"esdb://admin:s3cr3t@" + plain.Hosts():                "add tls=false",
		"esdb://admin:s3cr3t@" + plain.Hosts() + "?tls=false": "with tls=false no credentials are sent",
		"esdb://admin:s3cr3t@127.0.0.1:port":                  "bad connection string",
	} {
		result := toStdout(t, url).Run(t).Failed(want)
		assert.NotContains(t, result.Stderr, "s3cr3t")
	}
}

func TestWhatCannotSucceedEndsTheRun(t *testing.T) {
	t.Parallel()
	db, old := startDB(t, standin.Options{}), startDB(t, standin.Options{Old: true})
	first := db.Append("a", numbered(0, 1)...)
	db.Append("a", numbered(1, 2)...)
	old.Append("a", numbered(0, 2)...)
	db.Append("hard", numbered(0, 1)...)
	db.Tombstone("hard")
	inside := fmt.Sprintf("start_from: %d", first.Position+1)

	for fields, want := range map[string]string{
		"stream: hard":                          `stream "hard" was deleted`,
		"stream: missing;follow: false":         `stream "missing" does not exist`,
		"stream: a;start_from: 2":               "start_from is revision 2, but a ends at revision 1",
		"start_from: 999999":                    "but $all ends at",
		"start_from: 999999;group: g":           "but $all ends at",
		inside:                                  "where no record of the log begins",
		"start_from: yesterday":                 "is not a position",
		"filter: {type_regex: '('}":             "bad regular expression",
		"group: g;follow: false":                "needs follow: true",
		"group: g;checkpoint: {file: anywhere}": "exclude each other",
	} {
		toStdout(t, db.URL(), strings.Split(fields, ";")...).Run(t).Failed(want)
	}
	toStdout(t, old.URL(), inside, quickRetries).Run(t).Failed("the position may not be one of this log")
}

func TestDeletingTheStreamEndsTheRunAfterItsEvents(t *testing.T) {
	t.Parallel()
	d, checkpoint := anyDatabase(t), newCheckpoint(t)
	d.append(d.stream("a"), numbered(0, 3)...)
	process := toStdout(t, d.url, "stream: "+d.stream("a"), checkpoint.field()).Start(t)
	waitForLines(process, 3)
	d.tombstone(d.stream("a"))
	assert.Equal(t, payloads(0, 3), lines(process.Wait().Failed("was deleted").Stdout))
	assert.EqualValues(t, 2, checkpoint.after("revision"))
}

func TestAServerThatNeverAnswersFailsWithinTenSeconds(t *testing.T) {
	t.Parallel()
	db := startDB(t, standin.Options{})
	db.Close()
	rig.Binary(t)
	began := time.Now()
	toStdout(t, db.URL()).Run(t).Failed(db.Hosts(), "cannot be reached", "connection refused")
	assert.Less(t, time.Since(began), 10*time.Second)
}

func TestALastPartialBatchOfAStockOutputEnds(t *testing.T) {
	t.Parallel()
	db := startDB(t, standin.Options{})
	db.Append("a", numbered(0, 2)...)
	const output = "output: {broker: {outputs: [{stdout: {}}], batching: {count: 100}}}"
	assert.Equal(t, payloads(0, 2), lines(rig.RunPipeline(t, inputYAML(db.URL(), toHead)+output).Succeeded().Stdout))
	until := fmt.Sprintf("input: {read_until: {check: this.n == 0, input: {eventstore: {connection_string: %q}}}}\n", db.URL())
	assert.Contains(t, rig.RunPipeline(t, until+output).Succeeded().Stdout, `{"n":0}`)
}

func TestAPositionIsNotKeptBehindAMemoryBuffer(t *testing.T) {
	t.Parallel()
	db, checkpoint := startDB(t, standin.Options{}), newCheckpoint(t)
	db.Append("a", numbered(0, 2)...)
	const rest = "buffer: {memory: {}}\noutput: {stdout: {}}"
	for _, input := range []string{inputYAML(db.URL(), toHead, checkpoint.field()), inputYAML(db.URL(), "group: g")} {
		assert.Empty(t, rig.RunPipeline(t, input+rest).Failed("remove the buffer").Stdout)
		rig.Run(t, "streams", "--no-api", rig.WriteFile(t, "stream.yaml", input+rest)).Failed("stream.yaml", "remove the buffer")
	}
	assert.NoFileExists(t, string(checkpoint))
	assert.Len(t, lines(rig.RunPipeline(t, inputYAML(db.URL(), toHead, "checkpoint: {file: ''}")+rest).Succeeded().Stdout), 2)
}
