// Package logdata generates the web service logs that the benchmark and the
// demo move. They are the same on every run, and about 465 bytes each.
package logdata

import (
	"bufio"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

// Mappings maps every field of the documents.
const Mappings = `{"properties":{
	"id":{"type":"keyword"},"@timestamp":{"type":"date"},"level":{"type":"keyword"},
	"service":{"type":"keyword"},"host":{"type":"keyword"},"client_ip":{"type":"ip"},
	"method":{"type":"keyword"},"path":{"type":"keyword"},"status":{"type":"short"},
	"bytes":{"type":"long"},"duration_ms":{"type":"double"},"trace_id":{"type":"keyword"},
	"user":{"properties":{"id":{"type":"long"},"plan":{"type":"keyword"}}},
	"tags":{"type":"keyword"},"message":{"type":"text"}}}`

var (
	levels   = strings.Fields("INFO INFO INFO INFO INFO DEBUG WARN ERROR")
	services = strings.Fields("checkout catalog search accounts billing shipping")
	methods  = strings.Fields("GET GET GET POST PUT DELETE")
	statuses = strings.Fields("200 200 200 200 201 304 404 500")
	plans    = strings.Fields("free team enterprise")
	regions  = strings.Fields("eu-west us-east ap-south")
	words    = strings.Fields(`request accepted cache miss upstream replied after retry connection pool
		order payment declined stock reserved session renewed token expired queue drained slow query
		planner chose index scan customer address validated invoice rendered timeout while waiting for lock`)
)

// Documents yields the id and the JSON of the first n documents. The id also
// stands in the field "id".
func Documents(n int) iter.Seq2[string, string] {
	return func(yield func(id, document string) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		pick := func(from []string) string { return from[random.IntN(len(from))] }
		start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		message := make([]string, 16)
		for i := range n {
			for w := range message {
				message[w] = pick(words)
			}
			id, service := fmt.Sprintf("log-%09d", i), pick(services)
			document := fmt.Sprintf(`{"id":%q,"@timestamp":%q,"level":%q,"service":%q,"host":"node-%02d","client_ip":"10.%d.%d.%d",`+
				`"method":%q,"path":"/api/%s/%d","status":%s,"bytes":%d,"duration_ms":%.2f,"trace_id":"%016x%016x",`+
				`"user":{"id":%d,"plan":%q},"tags":["prod",%q],"message":%q}`,
				id, start.Add(time.Duration(i)*37*time.Millisecond).Format("2006-01-02T15:04:05.000Z"), pick(levels), service,
				random.IntN(40), random.IntN(256), random.IntN(256), random.IntN(256),
				pick(methods), service, random.IntN(100000), pick(statuses), random.IntN(90000), random.ExpFloat64()*40,
				random.Uint64(), random.Uint64(), random.IntN(1000000), pick(plans), pick(regions), strings.Join(message, " "))
			if !yield(id, document) {
				return
			}
		}
	}
}

// Lines yields what format makes of each of the first n documents.
func Lines(n int, format func(id, document string) string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for id, document := range Documents(n) {
			if !yield(format(id, document)) {
				return
			}
		}
	}
}

// JSONLine is the format of a JSON lines file.
func JSONLine(_, document string) string { return document + "\n" }

// WriteFile writes texts to a file, one after the other.
func WriteFile(path string, texts iter.Seq[string]) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, 1<<20)
	for text := range texts {
		_, _ = buffer.WriteString(text) // Flush returns the error.
	}
	// Syncing now keeps the disk quiet while something is timed.
	return errors.Join(buffer.Flush(), file.Sync(), file.Close())
}
