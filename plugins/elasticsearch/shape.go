package elasticsearch

import (
	"context"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/job"
	"github.com/esferry/esferry/internal/provision"
)

// shaper applies what an input has announced about its documents. A nil *shaper does nothing.
type shaper struct {
	shape  *job.Shape
	forms  *bulk.Forms
	client *cluster.Client
	log    *service.Logger

	mu       sync.Mutex
	reserved map[string]bool // by index
}

func newShaper(res *service.Resources, client *cluster.Client) *shaper {
	shape := adapter.Announced(res).Shape()
	if shape == nil {
		return nil
	}
	forms := &bulk.Forms{Names: shape.Names, Simplify: shape.Simplify}
	return &shaper{shape: shape, forms: forms, client: client, log: res.Logger(), reserved: map[string]bool{}}
}

// prepare lets the writer try simpler forms, and makes room for them.
func (s *shaper) prepare(ctx context.Context, ops []bulk.Op) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range ops {
		op := &ops[i]
		op.Forms = s.forms
		// A processor may have made something else of the document, for an index that is not ours to change.
		if op.Outcome != bulk.Rejected && !s.reserved[op.Index] && s.shape.Names(op.ID, op.Body) {
			s.reserved[op.Index] = true
			if err := provision.AddFields(ctx, s.client, op.Index, s.shape.Reserved); err != nil {
				s.log.Warnf("%s may refuse documents once it has run out of fields, as those for their text form could not be mapped: %v", op.Index, err)
			}
		}
	}
}

// note reports the documents that were stored in a simpler form.
func (s *shaper) note(ops []bulk.Op) {
	if s == nil {
		return
	}
	for i := range ops {
		if op := &ops[i]; op.Original != nil && (op.Outcome == bulk.Written || op.Outcome == bulk.AlreadySo) {
			s.shape.Simplified(op.Original)
		}
	}
}
