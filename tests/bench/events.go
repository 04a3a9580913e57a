package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/logdata"
	"github.com/esferry/esferry/tests/rig"
)

// The stand-in for EventStoreDB runs in this process, so its work counts
// against esferry and not against the ready-made requests.

// eventLog returns a database with n events, whose payloads are log documents.
func (b *bench) eventLog(n int) *standin.DB {
	db, err := standin.Start(standin.Options{})
	b.Check(err)
	b.Cleanup(db.Close)
	count := 0
	for _, payload := range logdata.Documents(n) {
		count++
		db.Append(fmt.Sprintf("service-%d", count%1000), standin.Event{Type: fmt.Sprintf("Logged%d", count%20), Data: payload, Metadata: `{"$correlationId":"batch"}`})
	}
	return db
}

// replicated returns the ids and documents that esferry makes of a log, so that
// the references send the very same.
func (b *bench) replicated(db *standin.DB) (documents [][2]string) {
	path := filepath.Join(b.TempDir(), "events.jsonl")
	b.esferry("copy", db.URL(), path, "--format", "dump")
	dump, err := os.ReadFile(path)
	b.Check(err)
	gjson.ForEachLine(string(dump), func(line gjson.Result) bool {
		documents = append(documents, [2]string{line.Get("_id").Str, line.Get("_source").Raw})
		return true
	})
	return documents
}

// eventStream returns a name that has the template which esferry makes, and no stream yet.
func (b *bench) eventStream() string {
	stream := b.server.Name("events")
	b.esferry("copy", b.eventLog(0).URL(), b.server.IndexURL(stream))
	b.server.Must("DELETE", "/_data_stream/"+stream, "")
	return stream
}

func (b *bench) intoEventStream(name string, want int, write func(stream string) measure) contender {
	stream := b.eventStream()
	return contender{name, func() measure {
		b.server.Must("PUT", "/_data_stream/"+stream, "")
		m := b.searchable(stream, write(stream))
		b.expect(stream, want)
		b.server.Must("DELETE", "/_data_stream/"+stream, "")
		return m
	}}
}

const producerPipeline = `
input:
  eventstore: {connection_string: %q, format: document, follow: %t, checkpoint: {file: %q}}
output:
  elasticsearch: {urls: [%q], index: %q, data_stream: {enabled: true}, %s}
`

func (b *bench) newCheckpoint() string { return filepath.Join(b.TempDir(), "events.checkpoint") }

func (b *bench) copyEvents(db *standin.DB, n int) contender {
	return b.intoEventStream("esferry copy", n, func(stream string) measure {
		return b.esferry("copy", db.URL(), b.server.IndexURL(stream), "--checkpoint", b.newCheckpoint())
	})
}

func eventsToDataStream(b *bench) comparison { return replicationOf(b, b.eventLog(b.docs), b.docs) }

func replicationOf(b *bench, db *standin.DB, n int) comparison {
	documents := b.replicated(db)
	items := func(yield func(string) bool) {
		for _, document := range documents {
			if !yield(bulkItem("create")(document[0], document[1])) {
				return
			}
		}
	}
	return comparison{
		reference: b.intoEventStream("ready-made bulk requests", n, b.readyMade(items)),
		ours: []contender{
			b.copyEvents(db, n),
			b.intoEventStream("esferry run", n, func(stream string) measure {
				return b.pipeline(producerPipeline, db.URL(), false, b.newCheckpoint(), b.server.URL, stream, "")
			}),
		},
		target: target{timeRatio: 1.4},
	}
}

// eventsAgainstSingleRequests sends only a thirtieth of the events one by one,
// as the Eventuous connector does, and scales that time up.
func eventsAgainstSingleRequests(b *bench) comparison {
	const share = 30
	db := b.eventLog(b.docs)
	var requests []request
	for _, document := range b.replicated(db)[:b.docs/share] {
		requests = append(requests, request{"POST", "/_bulk", []byte(bulkItem("create")(document[0], document[1]))})
	}
	return comparison{
		reference: b.intoEventStream("a request an event, scaled up", len(requests), func(stream string) measure {
			return measure{time: share * b.send(stream, requests, 1).time}
		}),
		ours:   []contender{b.copyEvents(db, b.docs)},
		target: target{speedup: 10},
	}
}

// eventsOfManyTypes has a tenth of the events, in 200 types with six fields of their own, for each of
// which the server stops to change the mapping.
func eventsOfManyTypes(b *bench) comparison {
	const types = 200
	wide, count := b.eventLog(0), 0
	for _, payload := range logdata.Documents(b.docs / 10) {
		count++
		own := fmt.Sprintf(`{"name%[1]d":"a","code%[1]d":"b","note%[1]d":"c","count%[1]d":1,"price%[1]d":1.5,"done%[1]d":true,`, count%types)
		wide.Append(fmt.Sprintf("service-%d", count%1000), standin.Event{Type: fmt.Sprintf("Logged%d", count%types), Data: own + payload[1:]})
	}
	return replicationOf(b, wide, count)
}

func eventLatency(b *bench) comparison {
	const events = 200
	var median measure
	follow := b.intoEventStream("", 1+events, func(stream string) measure {
		median = b.medianDelay(stream, events)
		return measure{}
	})
	return comparison{
		// The refresh that ends the run is no part of the delay.
		ours:   []contender{{"append to confirmed write, median", func() measure { follow.run(); return median }}},
		target: target{time: 50 * time.Millisecond},
	}
}

// medianDelay times each event from its append until esferry prints the server's result.
func (b *bench) medianDelay(stream string, events int) measure {
	db, path := b.eventLog(1), filepath.Join(b.TempDir(), "follow.yaml")
	b.Check(os.WriteFile(path, fmt.Appendf(nil, producerPipeline, db.URL(), true, b.newCheckpoint(), b.server.URL, stream, "results: {stdout: {}}"), 0o600))
	cmd := exec.CommandContext(b.Context, rig.Binary(b), "run", path)
	stdout, err := cmd.StdoutPipe()
	b.Check(err)
	b.Check(cmd.Start())
	results := bufio.NewScanner(stdout)
	awaitResult := func() {
		if !results.Scan() {
			b.Fatalf("esferry ended early: %v", cmd.Wait())
		}
	}
	awaitResult() // of the event that was there: esferry has caught up
	var delays []time.Duration
	for _, payload := range logdata.Documents(events) {
		delays = append(delays, timed(func() {
			db.Append("service-1", standin.Event{Type: "Logged", Data: payload})
			awaitResult()
		}).time)
	}
	b.Check(cmd.Process.Signal(os.Interrupt))
	b.Check(cmd.Wait())
	slices.Sort(delays)
	return measure{time: delays[events/2]}
}
