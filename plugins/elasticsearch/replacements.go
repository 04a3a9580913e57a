package elasticsearch

import (
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/cluster"
)

// replacements tells of documents that took another's place. To the server
// that is a success, but it is also all that a clash of ids shows.
type replacements struct {
	res *service.Resources

	mu sync.Mutex // guards all below
	// watching is set while ids are inherited, the target is one, and nothing has been said.
	watching bool
	source   string // the _index of the last message
	several  bool
}

func newReplacements(res *service.Resources, operations *operations) *replacements {
	_, oneTarget := operations.index.Static()
	return &replacements{res: res, watching: oneTarget && operations.id.IsEmpty()}
}

func (r *replacements) note(batch service.MessageBatch, ops []bulk.Op) {
	var replaced int64
	for i := range ops {
		if ops[i].Replaced() {
			replaced++
		}
	}
	if replaced > 0 {
		adapter.Job(r.res).Note("replaced", replaced)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for i := 0; r.watching && !r.several && i < len(batch); i++ {
		if index, _ := batch[i].MetaGet(adapter.MetaIndex); index != "" && index != r.source {
			r.several = r.source != "" && cluster.StreamOrIndex(index) != cluster.StreamOrIndex(r.source)
			r.source = index
		}
	}
	if r.watching && r.several && replaced > 0 {
		r.watching = false
		r.res.Logger().Warn("Documents of several indices go into one under their own ids, and some have replaced others. " +
			"To keep equal ids apart, set id: ${! @_index }:${! @_id }")
	}
}
