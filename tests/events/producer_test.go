package events

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/rig/esfront"
)

// storedPayloads returns the payload of every document, wherever in it that is kept.
func storedPayloads(t *testing.T, server *rig.Server, stream string) (all []string) {
	for _, doc := range server.All(stream) {
		binary, err := base64.StdEncoding.DecodeString(gjson.Get(doc.Source, "unindexed.messageBase64").Str)
		require.NoError(t, err)
		payload := gjson.Get(doc.Source, "unindexed.message").Str + string(binary)
		if message := gjson.Get(doc.Source, "message"); message.Type != gjson.Null {
			payload = message.Raw
		}
		all = append(all, payload)
	}
	return all
}

func count(server *rig.Server, stream, query string) int {
	return int(server.Must("POST", "/"+stream+"/_count", `{"query":`+query+`}`).Get("count").Int())
}

const hasReason = `{"exists":{"field":"unindexed.reason"}}`

func producer(t *testing.T, db *standin.DB, url, stream, outputFields string, inputFields ...string) rig.Command {
	return rig.Pipeline(t, inputYAML(db.URL(), append(inputFields, "format: document")...)+
		fmt.Sprintf("output:\n  elasticsearch: {urls: [%q], index: %s, %s}\n", url, stream, outputFields))
}

func TestNoPayloadIsLostOrStopsTheRun(t *testing.T) {
	t.Parallel()
	fitting := []string{
		`{"total":10,"item":{"sku":"a"},"at":"2026-01-02"}`, `{"z":9223372036854775807,"a":1.10,"at":"unknown"}`, `{}`,
		`{"long":"` + strings.Repeat("é", 40_000) + `"}`,
	}
	unfitting := []string{
		"", "plain text", "\xff\xff\xff", `[1,2]`, `"text"`, `{"cut":`, `{"total":"n/a"}`, `{"item":"flat"}`, `{"total":{"net":1}}`,
		`{"twice":1,"twice":2}`, `{"":1}`, strings.Repeat(`{"a":`, 30) + "1" + strings.Repeat("}", 30), strings.Repeat(`{"a":`, 2000) + "1" + strings.Repeat("}", 2000),
	}
	db, server := startDB(t, standin.Options{}), rig.NewServer(t)
	copied, piped, plain := server.Name("copied"), server.Name("piped"), server.Name("plain")
	var all []string
	for _, payload := range append(fitting, unfitting...) {
		db.Append("a", standin.Event{Type: "Odd", Data: payload, Metadata: `{"user":"ann"}`})
		// Requests run side by side, so only in a run of its own is the first event sure to set the types.
		if all = append(all, payload); len(all) == 1 {
			rig.Run(t, "copy", db.URL(), server.IndexURL(copied)).Succeeded()
			producer(t, db, server.URL, piped, "data_stream: {enabled: true}", toHead).Run(t).Succeeded()
		}
	}
	for _, metadata := range []string{"\x08\xff", `{"user.name":"ann"}`} {
		db.Append("a", standin.Event{Type: "OddMetadata", Data: `{"total":1}`, Metadata: metadata})
		all = append(all, `{"total":1}`)
	}
	summary := fmt.Sprintf("unindexed %d", len(unfitting)+2)

	rig.Run(t, "copy", db.URL(), server.IndexURL(copied)).Succeeded(summary, "unindexed.reason")
	producer(t, db, server.URL, piped, "data_stream: {enabled: true}", toHead).Run(t).Succeeded()
	producer(t, db, server.URL, plain, "", toHead).Run(t).Succeeded()
	assert.ElementsMatch(t, all, storedPayloads(t, server, plain))
	for _, stream := range []string{copied, piped} {
		assert.ElementsMatch(t, all, storedPayloads(t, server, stream))
		assert.Equal(t, len(unfitting)+2, count(server, stream, hasReason))
		assert.Equal(t, len(fitting)+len(unfitting), count(server, stream, `{"bool":{"filter":[{"term":{"messageType":"Odd"}},{"term":{"metadata.user":"ann"}}]}}`))
		assert.Equal(t, 2, count(server, stream, `{"match_phrase":{"unindexed.reason":"message.total"}}`))
		assert.Equal(t, 3, count(server, stream, `{"exists":{"field":"message.total"}}`), "odd metadata costs the payload nothing")
	}

	// A new backing index would take events that the old one refused, as other documents.
	for range 2 {
		rig.Run(t, "copy", db.URL(), server.IndexURL(copied)).Succeeded(fmt.Sprintf("already so %d", len(all)))
		server.Must("POST", "/"+copied+"/_rollover", "")
	}
	assert.ElementsMatch(t, all, storedPayloads(t, server, copied))
}

func TestAnIndexThatRunsOutOfFieldsStillTakesEveryEvent(t *testing.T) {
	t.Parallel()
	db, server := startDB(t, standin.Options{}), rig.NewServer(t)
	var all []string
	for n := range 30 {
		all = append(all, fmt.Sprintf(`{"field%d":true}`, n))
		db.Append("a", standin.Event{Type: "Wide", Data: all[n], Metadata: fmt.Sprintf(`{"key%d":"v"}`, n/10)})
	}
	const small = `{"settings":{"number_of_replicas":0,"mapping.total_fields.limit":35}}`
	index, stream := server.CreateIndex("index", small), server.Name("stream")
	server.Must("PUT", "/_index_template/"+server.Name("own"), fmt.Sprintf(`{"index_patterns":[%q],"data_stream":{},"template":%s}`, stream+"*", small))
	for _, target := range []string{index, stream} {
		rig.Run(t, "copy", db.URL(), server.IndexURL(target)).Succeeded("unindexed")
		assert.ElementsMatch(t, all, storedPayloads(t, server, target))
		assert.Greater(t, count(server, target, `{"match_phrase":{"unindexed.reason":"total fields"}}`), 10)
	}
}

func TestOrdinaryPayloadsCanBeFilteredAndAggregated(t *testing.T) {
	t.Parallel()
	db, server := startDB(t, standin.Options{}), rig.NewServer(t)
	values := []string{`"Two Words"`, `7`, `0.5`, `true`, `"2026-03-04T05:06:07Z"`}
	var filters, everyField []string
	var events []standin.Event
	for kind := range 200 {
		var fields []string
		for n := range 15 {
			name := fmt.Sprintf("t%df%d", kind, n)
			fields = append(fields, fmt.Sprintf(`%q:%s`, name, values[n%5]))
			if kind%40 == 39 {
				filters = append(filters, fmt.Sprintf(`{"term":{"message.%s":%s}}`, name, values[n%5]))
			}
		}
		everyField = append(everyField, fields...)
		events = append(events, standin.Event{Type: fmt.Sprintf("Type%d", kind), Data: "{" + strings.Join(fields, ",") + "}"})
	}
	// One event with every field spares the server 200 updates of its mapping.
	db.Append("a", standin.Event{Type: "Snapshot", Data: "{" + strings.Join(everyField, ",") + "}"})
	db.Append("a", events...)
	db.Append("a", standin.Event{Type: "Paid", Data: `{"sum":10,"id":9007199254740992}`}, standin.Event{Type: "Paid", Data: `{"sum":10.99,"id":9007199254740993}`})
	stream := server.Name("events")
	rig.Run(t, "copy", db.URL(), server.IndexURL(stream)).Succeeded("wrote 203")

	assert.Zero(t, count(server, stream, hasReason))
	assert.Equal(t, 1+5, count(server, stream, `{"bool":{"minimum_should_match":15,"should":`+rig.JSONArray(filters)+`}}`))
	usable := server.Must("GET", "/"+stream+"/_field_caps?fields=message.t*", "").Get("fields|@values|#.*|#(aggregatable==true)#|#(searchable==true)#|#").Int()
	assert.EqualValues(t, 200*(15+3+3), usable, "every field, and the subfields of whole numbers and dates")
	found := server.Must("POST", "/"+stream+"/_search", `{"size":0,"aggs":{"sum":{"sum":{"field":"message.sum"}},"words":{"terms":{"field":"message.t0f0"}},
		"months":{"date_histogram":{"field":"message.t0f4.date","calendar_interval":"month"}}}}`).Get("aggregations")
	assert.InDelta(t, 20.99, found.Get("sum.value").Float(), 1e-9)
	assert.Equal(t, "Two Words", found.Get("words.buckets.0.key").Str)
	assert.Equal(t, "2026-03-01T00:00:00.000Z", found.Get("months.buckets.0.key_as_string").Str)
	assert.Equal(t, 1, count(server, stream, `{"term":{"message.id.exact":"9007199254740993"}}`))
	assert.Equal(t, 1+200, count(server, stream, `{"query_string":{"query":"words"}}`))
}

func TestEachEventIsStoredOnceAcrossDropsKillsAndRollovers(t *testing.T) {
	t.Parallel()
	db, server, checkpoint := startDB(t, standin.Options{Old: true}), rig.NewServer(t), newCheckpoint(t)
	var underWay atomic.Int64
	proxy, stream := rig.NewProxy(t, server.URL, func(r *rig.Request) *rig.Reply {
		underWay.Add(1)
		defer underWay.Add(-1)
		return r.Forward()
	}), server.Name("events")
	args := []string{"copy", db.URL(), proxy.IndexURL(stream), "--checkpoint", string(checkpoint), "--batch-size", "50"}
	db.DropEvery(170, standin.ErrTooSlow)
	random := rand.New(rand.NewPCG(3, 4))
	const rounds, perRound = 5, 400
	for round := range rounds {
		db.Append(fmt.Sprintf("s-%d", round), numbered(round*perRound, (round+1)*perRound)...)
		killAt := len(proxy.Requests(rig.IsBulk)) + 1 + random.IntN(6)
		process := rig.Start(t, append(args, "--follow")...)
		process.WaitUntil("the moment to kill it", func() bool { return len(proxy.Requests(rig.IsBulk)) >= killAt })
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
		process.Kill()
		// The rollover races with the dead run's last requests; the next run does not.
		server.Must("POST", "/"+stream+"/_rollover", "")
		rig.Eventually(t, "the server to finish them", func() bool { return underWay.Load() == 0 })
	}
	rig.Run(t, args...).Succeeded()
	assert.ElementsMatch(t, payloads(0, rounds*perRound), storedPayloads(t, server, stream))
	rig.Run(t, args...).Succeeded("read 0")
}

func TestAReplayRemovesWhatAKilledRunWroteAcrossARollover(t *testing.T) {
	t.Parallel()
	db, server := startDB(t, standin.Options{}), rig.NewServer(t)
	proxy, stream := rig.NewProxy(t, server.URL), server.Name("events")
	db.Append("a", numbered(0, 3)...)
	rig.Run(t, "copy", db.URL(), proxy.IndexURL(stream)).Succeeded()
	for range 2 {
		server.Must("POST", "/"+stream+"/_rollover", "")
		for _, request := range proxy.Requests(rig.IsBulk) {
			server.Must("POST", request.Path, string(request.Body))
		}
	}
	require.Equal(t, 9, server.Count(stream))
	rig.Run(t, "copy", db.URL(), server.IndexURL(stream)).Succeeded("already so 3")
	assert.ElementsMatch(t, payloads(0, 3), storedPayloads(t, server, stream))
}

func TestTheCheckpointHoldsStillWhileTheTargetIsDown(t *testing.T) {
	t.Parallel()
	db, server, checkpoint := startDB(t, standin.Options{}), rig.NewServer(t), newCheckpoint(t)
	proxy, stream := rig.NewProxy(t, server.URL), server.Name("events")
	before := db.Append("a", numbered(0, 10)...)
	process := rig.Start(t, "copy", db.URL(), proxy.IndexURL(stream), "--checkpoint", string(checkpoint), "--follow")
	process.WaitUntil("the first events", func() bool { return checkpoint.after("commit") == before.Position })

	proxy.Down()
	last := db.Append("a", numbered(10, 500)...)
	process.WaitForStderr("Retrying")
	assert.Never(t, func() bool { return checkpoint.after("commit") != before.Position }, 400*time.Millisecond, 20*time.Millisecond)
	proxy.Up()
	process.WaitUntil("the backlog", func() bool { return checkpoint.after("commit") == last.Position })
	process.Stop().Succeeded("wrote 500")
	assert.ElementsMatch(t, payloads(0, 500), storedPayloads(t, server, stream))
}

func TestTheCheckpointNeverPassesAStalledRequest(t *testing.T) {
	t.Parallel()
	db, server, checkpoint := startDB(t, standin.Options{}), rig.NewServer(t), newCheckpoint(t)
	var gate rig.Gate
	proxy, stream := rig.NewProxy(t, server.URL, rig.When(rig.IsBulk, rig.First(1, gate.Hold))), server.Name("events")
	args := []string{"copy", db.URL(), proxy.IndexURL(stream), "--checkpoint", string(checkpoint)}
	stalled := db.Append("a", numbered(0, 1)...)
	process := rig.Start(t, append(args, "--follow")...)
	process.WaitUntil("the first request", gate.Reached)
	db.Append("a", numbered(1, 5)...)
	process.WaitUntil("the later events", func() bool { return server.Count(stream) == 4 })
	assert.Never(t, func() bool { return checkpoint.after("commit") >= stalled.Position }, 400*time.Millisecond, 20*time.Millisecond)
	process.Kill()
	rig.Run(t, args...).Succeeded("wrote 1,")
	assert.ElementsMatch(t, payloads(0, 5), storedPayloads(t, server, stream))
}

// The tiers need ILM, which the test server lacks, so the example meets a stand-in for it.
func TestTheProducerExample(t *testing.T) {
	t.Parallel()
	db, server, checkpoint := startDB(t, standin.Options{}), rig.NewServer(t), newCheckpoint(t)
	server.NeedsElasticsearch("ILM")
	var ilm esfront.ILM
	front, stream := rig.NewProxy(t, server.URL, ilm.Serve), server.Name("events")
	all := []string{`{"total":10}`, `{"total":"n/a"}`, "text"}
	var last standin.Record
	for _, payload := range all {
		last = db.Append("a", standin.Event{Type: "Paid", Data: payload})
	}
	process := rig.Command{Args: []string{"run", rig.Path("config/eventstore-producer.yaml")}, Env: []string{
		"ESFERRY_ESDB_URL=" + db.URL(), "ESFERRY_URL=" + front.URL, "ESFERRY_API_KEY=id:key",
		"ESFERRY_INDEX=" + stream, "ESFERRY_CHECKPOINT=" + string(checkpoint),
	}}.Start(t)
	process.WaitUntil("the events", func() bool { return checkpoint.after("commit") == last.Position })
	process.Stop().Succeeded()

	assert.ElementsMatch(t, all, storedPayloads(t, server, stream))
	assert.Equal(t, 2, count(server, stream, hasReason))
	assert.Equal(t, "10d", gjson.Get(ilm.Policy(stream), "policy.phases.hot.actions.rollover.max_age").Str)
	assert.Equal(t, "ApiKey aWQ6a2V5", front.Requests(rig.IsBulk)[0].Header.Get("Authorization"))
}

func TestAPipelinesOwnMappingsAreLaidOverThoseForEvents(t *testing.T) {
	t.Parallel()
	db, server := startDB(t, standin.Options{}), rig.NewServer(t)
	stream := server.Name("events")
	db.Append("a", standin.Event{Type: "Seen", Data: `{"from":"10.0.0.1","count":1,"sum":1}`})
	producer(t, db, server.URL, stream, `data_stream: {template: {settings: {index.mapping.total_fields.limit: 500}, mappings: {
    properties: {message: {properties: {from: {type: ip}}}},
    dynamic_templates: [{counts: {match: count, mapping: {type: short}}}]}}}`, toHead).Run(t).Succeeded()
	index := server.Must("GET", "/"+stream, "").Get("@values|0")
	assert.Equal(t, `["short","ip","double"]`, index.Get("mappings.properties.message.properties|[count.type,from.type,sum.type]").Raw)
	assert.Equal(t, "500", index.Get("settings.index.mapping.total_fields.limit").Str)
	assert.Contains(t, index.Get("settings.index.query.default_field").Raw, "allText")
}
