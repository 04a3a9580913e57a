package job

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
)

// Announcements are all that one pipeline's inputs and outputs tell each other apart
// from the messages themselves, for which Benthos has no channel.
type Announcements struct {
	shape   atomic.Pointer[Shape]
	columns atomic.Pointer[func() []string]
	numbers atomic.Pointer[NumberRules]
	index   chan Index // nil unless one is expected
}

// Shape is what an input that builds its own documents tells the outputs that
// index them, so that a pipeline needs no setting to store every one.
type Shape struct {
	// Settings and Mappings, in JSON, suit the documents. They apply where an
	// output creates a data stream, below any that it is given.
	Settings, Mappings string
	// Reserved are the mappings that Simplify's results need. Any index that
	// takes the documents gets them, while it still has room for new fields.
	Reserved string
	// Names reports whether document is of this shape and id is its own id, so
	// that whatever is stored under that id is some form of it.
	Names func(id string, document []byte) bool
	// Simplify returns a form of a document to try after the index has refused
	// it for reason, or nil. It is called again if that one is refused too.
	Simplify func(document []byte, reason string) []byte
	// Simplified hears of each document that was stored in a simpler form.
	Simplified func(original []byte)
}

// SetShape is for an input's constructor, which runs before those of the outputs.
func (a *Announcements) SetShape(shape *Shape) { a.shape.Store(shape) }

// Shape returns what SetShape was given, or nil.
func (a *Announcements) Shape() *Shape { return a.shape.Load() }

// SetColumns lets an input that knows its fields announce them, as dotted
// paths, before its first message. Only an output that writes a header has
// the function called, and only once.
func (a *Announcements) SetColumns(columns func() []string) {
	once := sync.OnceValue(columns)
	a.columns.Store(&once)
}

// Columns returns the announced columns, or nil.
func (a *Announcements) Columns() []string {
	if columns := a.columns.Load(); columns != nil {
		return (*columns)()
	}
	return nil
}

// NumberRules returns the dynamic templates for a new index that gets the rows of
// a table, of which documents are the first as they have reached the output.
type NumberRules = func(documents [][]byte) ([]json.RawMessage, error)

// SetNumberRules comes before a table's first row. Those of the first table stay.
func (a *Announcements) SetNumberRules(rules NumberRules) { a.numbers.CompareAndSwap(nil, &rules) }

// NumberRules returns nil unless an input reads a table.
func (a *Announcements) NumberRules() NumberRules {
	if rules := a.numbers.Load(); rules != nil {
		return *rules
	}
	return nil
}

// Index is an output's offer to ready its index for a table, as format.Index describes.
type Index func(ctx context.Context, guess func() (json.RawMessage, error)) (wantsText func(field, date string) bool, err error)

// ExpectIndex says, before the components are built, that the input is files whose
// documents go unchanged to an elasticsearch output, alone or as a fallback's first tier.
func (a *Announcements) ExpectIndex() { a.index = make(chan Index, 1) }

// OfferIndex is for the constructor of an output that stands in that place.
func (a *Announcements) OfferIndex(index Index) {
	select {
	case a.index <- index:
	default: // none is expected
	}
}

// Index waits for the offer, as an input starts before the outputs are built.
// It returns nil if none is expected, or if ctx ends first.
func (a *Announcements) Index(ctx context.Context) Index {
	if a.index == nil {
		return nil
	}
	select {
	case index := <-a.index:
		return index
	case <-ctx.Done():
		return nil
	}
}
