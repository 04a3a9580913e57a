// Package ship_test checks what running esferry in production rests on:
// metrics, readiness, help, the manual and the files under deploy.
package ship_test

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

const quickRetries = "backoff: {initial_interval: 5ms, max_interval: 50ms}"

// running is a pipeline with its HTTP port open.
type running struct {
	*rig.Process
	t       *testing.T
	address string
}

func serve(t *testing.T, format string, args ...any) running {
	address := freeAddress(t)
	pipeline := fmt.Sprintf("http: {address: %q}\n", address) + fmt.Sprintf(format, args...)
	return running{rig.Pipeline(t, pipeline).Start(t), t, address}
}

func startDB(t *testing.T) *standin.DB {
	db, err := standin.Start(standin.Options{})
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}

func freeAddress(t *testing.T) string {
	listener, err := tools.Listen()
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// get returns a status of zero until the pipeline has started, and while the port is closed.
func (s running) get(path string) (status int, body string) {
	// Benthos serves while it still adds routes, with no lock between the two, which the race detector reports.
	if !strings.Contains(s.Stderr(), "Launching") {
		return 0, ""
	}
	reply, err := http.Get("http://" + s.address + path)
	if err != nil {
		return 0, ""
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	require.NoError(s.t, err)
	return reply.StatusCode, string(text)
}

func (s running) awaitReady(want int) (body string) {
	s.t.Helper()
	s.WaitUntil(fmt.Sprint("/ready to say ", want), func() bool {
		var status int
		status, body = s.get("/ready")
		return status == want
	})
	return body
}

// awaitMetric waits for a series, given as its name and some of its labels, whose value is accepted.
func (s running) awaitMetric(series string, accept func(float64) bool) {
	s.t.Helper()
	words := strings.Fields(series)
	s.WaitUntil("a fitting value of "+series, func() bool {
		_, text := s.get("/metrics")
		return slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
			value, _ := strconv.ParseFloat(line[strings.LastIndex(line, " ")+1:], 64)
			lacks := func(label string) bool { return !strings.Contains(line, label) }
			return strings.HasPrefix(line, words[0]+"{") && !slices.ContainsFunc(words[1:], lacks) && accept(value)
		})
	})
}

func is(want float64) func(float64) bool     { return func(v float64) bool { return v == want } }
func above(limit float64) func(float64) bool { return func(v float64) bool { return v > limit } }
func below(limit float64) func(float64) bool { return func(v float64) bool { return v < limit } }

func TestMetricsOfAFollowedIndex(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	source := server.CreateIndex("source", `{"mappings":{"dynamic":false}}`)
	target := server.CreateIndex("target", `{"mappings":{"properties":{"n":{"type":"long"}}}}`)
	server.Load(source, rig.Doc{ID: "a", Source: `{"n":1}`}, rig.Doc{ID: "b", Source: `{"n":2}`}, rig.Doc{ID: "bad", Source: `{"n":"x"}`})
	proxy := rig.NewProxy(t, server.URL, rig.When(rig.IsBulk, rig.First(2, rig.Status(429))))
	s := serve(t, `
input: {elasticsearch: {urls: [%q], index: %s, follow: true, follow_interval: 100ms, checkpoint: {file: %q}}}
output: {fallback: [{elasticsearch: {urls: [%q], index: %s, %s}}, {drop: {}}]}
`, server.URL, source, filepath.Join(t.TempDir(), "position"), proxy.URL, target, quickRetries)

	s.awaitMetric(`esferry_documents outcome="read"`, is(3))
	s.awaitMetric(`esferry_read_bytes`, is(23))
	s.awaitMetric(`esferry_documents outcome="written"`, is(2))
	s.awaitMetric(`esferry_documents outcome="rejected"`, is(1))
	s.awaitMetric(`esferry_retries path="root.output`, is(2))
	s.awaitMetric(`esferry_request_latency_seconds_count api="bulk"`, above(2))
	s.awaitMetric(`esferry_request_bytes direction="sent" path="root.output`, above(23))
	s.awaitMetric(`esferry_request_bytes direction="received" path="root.input`, above(23))
	s.awaitMetric(`output_latency_seconds_count`, above(0))

	proxy.Down()
	server.Load(source, rig.Doc{ID: "c", Source: `{"n":3}`})
	s.awaitMetric("esferry_follow_lag_seconds", above(2))
	s.awaitMetric("esferry_checkpoint_age_seconds", above(1.5))
	proxy.Up()
	s.awaitMetric("esferry_checkpoint_age_seconds", below(1.5))
	s.awaitMetric("esferry_follow_lag_seconds", below(1))
	s.Stop().Succeeded()
}

func TestReadyFollowsIdleServersAndShowsNoSecret(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := server.CreateIndex("source", "")
	var starting rig.Gate
	source, target := rig.NewProxy(t, server.URL), rig.NewProxy(t, server.URL, starting.Hold)
	s := serve(t, `
input: {elasticsearch: {urls: [%q], index: %s, follow: true, %s}}
output: {elasticsearch: {urls: [%q], index: %s, headers: {X-Key: hunter2}}}
`, source.URL, index, quickRetries, target.URL, server.Name("target"))

	s.awaitReady(503)
	starting.Open()
	for _, proxy := range []*rig.Proxy{source, target} {
		s.awaitReady(200)
		proxy.Down()
		require.Contains(t, s.awaitReady(503), proxy.URL[strings.LastIndex(proxy.URL, ":"):])
		proxy.Up()
	}
	s.awaitReady(200)
	target.Use(rig.Answer(502, "bad gateway for hunter2"))
	_, metrics := s.get("/metrics")
	require.NotContains(t, s.awaitReady(503)+metrics, "hunter2")
}

func TestOneNodeThatAnswersIsReady(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	first, second := rig.NewProxy(t, server.URL), rig.NewProxy(t, server.URL)
	s := serve(t, `
input: {generate: {mapping: root = deleted(), interval: 1h}}
output: {elasticsearch: {urls: [%q, %q], index: %s}}
`, first.URL, second.URL, server.Name("target"))

	s.awaitReady(200)
	first.Down()
	for range 4 {
		status, body := s.get("/ready")
		require.Equal(t, 200, status, body)
	}
}

func TestEventsIntoRedis(t *testing.T) {
	t.Parallel()
	db, redis := startDB(t), rig.StartRedis(t)
	s := serve(t, `
input: {eventstore: {connection_string: %q, %s}}
output: {redis: {url: "redis://%[3]s", command: set, key: '${! @_id }', %[2]s}}
`, db.URL(), quickRetries, redis.Address)
	s.awaitReady(200)

	redis.Kill()
	db.Append("orders", standin.Event{Type: "Placed", Data: "{}"})
	require.Contains(t, s.awaitReady(503), "Redis")
	s.awaitMetric("esferry_follow_lag_seconds", above(2.5))
	require.NoError(t, redis.Start(t.Context()))
	s.awaitMetric(`esferry_documents outcome="written"`, is(1))
	s.awaitMetric("esferry_follow_lag_seconds", below(2))
	s.awaitReady(200)

	db.Nodes[0].Down()
	require.Contains(t, s.awaitReady(503), "cannot be reached")
	require.NoError(t, db.Nodes[0].Up())
	s.awaitReady(200)
}

func TestABadMetricOfThePipelineHidesNoOther(t *testing.T) {
	t.Parallel()
	s := serve(t, `
input: {generate: {mapping: root = "ff".decode("hex"), interval: 1h}}
pipeline:
  processors:
    - metric: {type: counter, name: not a name}
    - metric: {type: gauge, name: output_sent, value: "1"}
    - metric: {type: counter, name: seen, labels: {text: '${! content() }'}}
    - metric: {type: counter, name: seen}
output: {drop: {}}
`)
	s.awaitMetric(`seen text="?"`, is(1))
	s.awaitMetric(`seen path="root.pipeline.processors.3"`, is(1))
}
