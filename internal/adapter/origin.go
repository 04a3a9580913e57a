package adapter

import (
	"context"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// The metadata that tells apart documents with one id, beside MetaIndex and MetaRouting.
const (
	// MetaType is the mapping type of a document from a server before Elasticsearch 7.
	MetaType = "_type"
	// MetaBackingIndex is where a document is stored, once MetaIndex has been made its stream's name.
	MetaBackingIndex = "_backing_index"
)

// Origin is shared by all the messages that processors and replays have made of one.
type Origin struct {
	// ID is the MetaID that the input gave it, if any.
	ID string

	replayable bool
	mu         sync.Mutex
	receipts   []*receipt
	replayed   bool // some receipt is from a replay
}

type (
	originKey struct{}
	replayKey struct{}
)

func markOrigins(batch service.MessageBatch, replayable bool) {
	origins := make([]Origin, len(batch))
	for i, msg := range batch {
		origin := &origins[i]
		if origin.ID, _ = msg.MetaGet(MetaID); origin.ID != "" || replayable {
			origin.replayable = replayable
			batch[i] = msg.WithContext(context.WithValue(msg.Context(), originKey{}, origin))
		}
	}
}

// OriginOf returns nil for a message of another project's input, and may for
// one that nothing could have split or replayed.
func OriginOf(msg *service.Message) *Origin {
	origin, _ := msg.Context().Value(originKey{}).(*Origin)
	return origin
}

// markReplay tells the messages of one replay from those of any other.
func markReplay(batch service.MessageBatch, number int) {
	for i, msg := range batch {
		batch[i] = msg.WithContext(context.WithValue(msg.Context(), replayKey{}, number))
	}
}
