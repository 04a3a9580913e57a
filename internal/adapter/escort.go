package adapter

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/format"
)

// Escort is how a command stays with the pipeline that it has built. Any field may be nil.
type Escort struct {
	// Admit sees each batch of our inputs before anything else does, and returns
	// the messages to go on with. Its error ends the input, whereas a processor's
	// would only reject the messages, and let the checkpoint pass them.
	Admit func(context.Context, service.MessageBatch) (service.MessageBatch, error)
	// Target takes the place of checkpoint.target in each save, for a target that grows.
	Target func() string
	// Files is for document_file to go on with, as the command has looked at them, and a pipe is read only once.
	Files *format.Reader
}

type escortKey struct{}

// SetEscort must be called before the stream runs.
func SetEscort(res *service.Resources, escort Escort) { res.SetGeneric(escortKey{}, escort) }

// EscortOf returns what SetEscort was given, if anything.
func EscortOf(res *service.Resources) Escort {
	set, _ := res.GetGeneric(escortKey{})
	escort, _ := set.(Escort)
	return escort
}
