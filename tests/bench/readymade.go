package main

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/esferry/esferry/tests/logdata"
)

// Requests that were built beforehand and are sent by a bare HTTP client show
// the limit that the server sets.

type request struct {
	method, path string // the path follows the index
	body         []byte
}

type bulkShape struct{ bytes, concurrency int }

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}

// warmUp loads the server until its JVM has compiled the hot paths, and then
// finds the bulk requests that it takes fastest.
func (b *bench) warmUp() {
	load := func(n int, shape bulkShape) time.Duration {
		requests := bulkRequests(logdata.Lines(n, bulkItem("index")), shape.bytes)
		return b.intoIndex("", n, func(index string) measure { return b.send(index, requests, shape.concurrency) }).run().time
	}
	progress("warming the server")
	for range 2 {
		load(b.docs, bulkShape{2 * mebibyte, 4})
	}

	var fastest time.Duration
	for _, size := range []int{1, 2, 5} {
		for _, concurrency := range []int{2, 4, 8} {
			shape := bulkShape{size * mebibyte, concurrency}
			if took := load(min(b.docs, 100000), shape); fastest == 0 || took < fastest {
				fastest, b.best = took, shape
			}
		}
	}
	progress("ready-made requests do best at %d MiB, %d at once", b.best.bytes/mebibyte, b.best.concurrency)
}

// bulkItem formats a document as one operation of a bulk body.
func bulkItem(action string) func(id, document string) string {
	return func(id, document string) string {
		return fmt.Sprintf("{%q:{\"_id\":%q}}\n%s\n", action, id, document)
	}
}

// readyMade builds bulk requests of the best shape out of pieces of a bulk body,
// and returns the function that sends them. No piece is split.
func (b *bench) readyMade(pieces iter.Seq[string]) func(index string) measure {
	requests := bulkRequests(pieces, b.best.bytes)
	return func(index string) measure { return b.send(index, requests, b.best.concurrency) }
}

func bulkRequests(pieces iter.Seq[string], size int) []request {
	var requests []request
	for piece := range pieces {
		if len(requests) == 0 || len(requests[len(requests)-1].body)+len(piece) > size {
			requests = append(requests, request{"POST", "/_bulk?filter_path=errors", make([]byte, 0, size)})
		}
		last := &requests[len(requests)-1]
		last.body = append(last.body, piece...)
	}
	return requests
}

func (b *bench) send(index string, requests []request, concurrency int) measure {
	return timed(func() {
		var senders errgroup.Group
		senders.SetLimit(concurrency)
		for _, r := range requests {
			senders.Go(func() error { return b.sendOne(index, r) })
		}
		b.Check(senders.Wait())
	})
}

func (b *bench) sendOne(index string, r request) error {
	outgoing, err := http.NewRequestWithContext(b.Context, r.method, b.server.IndexURL(index)+r.path, bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	outgoing.Header.Set("Content-Type", "application/json")
	response, err := client.Do(outgoing)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 || gjson.GetBytes(reply, "errors").Bool() {
		return fmt.Errorf("%s %s: status %d: %s", r.method, r.path, response.StatusCode, reply)
	}
	return err
}
