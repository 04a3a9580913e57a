package adapter

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Origin is shared by all the messages that processors have made of one.
type Origin struct {
	// ID is the MetaID that the input gave it.
	ID string
}

type originKey struct{}

func markOrigins(batch service.MessageBatch) {
	for i, msg := range batch {
		if id, found := msg.MetaGet(MetaID); found {
			batch[i] = msg.WithContext(context.WithValue(msg.Context(), originKey{}, &Origin{id}))
		}
	}
}

// OriginOf returns nil for a message that came with no id, or that nothing could have split.
func OriginOf(msg *service.Message) *Origin {
	origin, _ := msg.Context().Value(originKey{}).(*Origin)
	return origin
}
