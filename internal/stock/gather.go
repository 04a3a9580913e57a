package stock

import (
	"cmp"
	"io"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
)

// gatherer stands on both sides of a scanner, and merges the messages that come
// out between two of its reads. So none waits while a pipe is quiet.
type gatherer struct {
	stream io.Reader
	emit   func(service.MessageBatch) error

	mu      sync.Mutex // guards all below, as a decompressor may read ahead in a goroutine
	pending service.MessageBatch
	bytes   int
	reading bool
	err     error
}

func (g *gatherer) Read(p []byte) (int, error) {
	if err := g.setReading(true); err != nil {
		return 0, err
	}
	n, err := g.stream.Read(p)
	return n, cmp.Or(g.setReading(false), err)
}

func (g *gatherer) setReading(reading bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reading = reading
	return g.pass()
}

func (g *gatherer) add(batch service.MessageBatch) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pending, g.bytes = append(g.pending, batch...), g.bytes+adapter.SizeOf(batch)
	if full := adapter.DefaultBatching(); g.reading || len(g.pending) >= full.Count || g.bytes >= full.ByteSize {
		return g.pass()
	}
	return g.err
}

func (g *gatherer) flush() error { return g.setReading(false) }

func (g *gatherer) pass() error {
	if len(g.pending) > 0 && g.err == nil {
		g.err = g.emit(g.pending)
		g.pending, g.bytes = make(service.MessageBatch, 0, len(g.pending)), 0
	}
	return g.err
}
