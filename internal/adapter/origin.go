package adapter

import (
	"bytes"
	"context"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/clash"
)

// The metadata that tells apart documents with one id, beside MetaIndex and MetaRouting.
const (
	// MetaType is the mapping type of a document from a server before Elasticsearch 7.
	MetaType = "_type"
	// MetaBackingIndex is where a document is stored, once MetaIndex has been made its stream's name.
	MetaBackingIndex = "_backing_index"
)

// Searchable is a Source that may hold several documents with one id.
type Searchable interface {
	// Namesakes lists all its documents that have the id of one of these. It may
	// leave out those that are in none of the indices, if any are given. It is
	// called from several goroutines, and also after Close.
	Namesakes(ctx context.Context, documents []clash.Document, indices []string) ([]clash.Document, error)
	// Subject identifies the cluster that holds the documents, if any does, and
	// which of them are read. It is called after Open.
	Subject() (server, selection string)
}

// sender is an input as Clashes knows it.
type sender struct {
	Searchable
	server string
	name   string // the same for an input that is started again
}

// senderOf returns nil for a source that cannot be asked.
func senderOf(source Source) *sender {
	searchable, ok := source.(Searchable)
	if !ok {
		return nil
	}
	server, selection := searchable.Subject()
	return &sender{searchable, server, server + " " + selection}
}

// soleSenderKey holds the *sender of a command's pipeline. Nothing there
// changes or splits a message, which spares each the cost of an Origin.
type soleSenderKey struct{}

// Origin is shared by all the messages that processors and replays have made of one.
type Origin struct {
	document clash.Document // as the input named it
	sender   *sender        // may be nil

	replayable bool
	mu         sync.Mutex
	parts      []storedPart
	receipts   []*receipt
	replayed   bool // some receipt is from a replay
}

type (
	originKey struct{}
	replayKey struct{}
)

func documentIn(msg *service.Message) (d clash.Document) {
	d.ID, _ = msg.MetaGet(MetaID)
	d.Type, _ = msg.MetaGet(MetaType)
	d.Routing, _ = msg.MetaGet(MetaRouting)
	if d.Index, _ = msg.MetaGet(MetaBackingIndex); d.Index == "" {
		d.Index, _ = msg.MetaGet(MetaIndex)
	}
	return d
}

func markOrigins(batch service.MessageBatch, from *sender, replayable bool) {
	var origins []Origin
	for i, msg := range batch {
		if _, hasID := msg.MetaGetMut(MetaID); !hasID && !replayable {
			continue
		}
		if origins == nil {
			origins = make([]Origin, len(batch))
		}
		origin := &origins[i]
		origin.document, origin.sender, origin.replayable = documentIn(msg), from, replayable
		batch[i] = msg.WithContext(context.WithValue(msg.Context(), originKey{}, origin))
	}
}

// OriginOf returns nil for a message of another project's input, and may for
// one that nothing could have split or replayed.
func OriginOf(msg *service.Message) *Origin {
	origin, _ := msg.Context().Value(originKey{}).(*Origin)
	return origin
}

// part says where one output has stored a part of a message, in one replay.
type part struct {
	output *Clashes
	space  Space
	replay int
}

type storedPart struct {
	part
	body []byte
}

// hasOtherPart reports whether another body has gone the same way. The same
// body comes again whenever an output around ours retries.
func (o *Origin) hasOtherPart(p part, body []byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, stored := range o.parts {
		if stored.part == p {
			return !bytes.Equal(stored.body, body)
		}
	}
	o.parts = append(o.parts, storedPart{p, body})
	return false
}

// markReplay tells the messages of one replay from those of any other.
func markReplay(batch service.MessageBatch, number int) {
	for i, msg := range batch {
		batch[i] = msg.WithContext(context.WithValue(msg.Context(), replayKey{}, number))
	}
}

// replayOf is zero for a message's first delivery.
func replayOf(msg *service.Message) int {
	replay, _ := msg.Context().Value(replayKey{}).(int)
	return replay
}
