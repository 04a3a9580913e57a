package elasticsearch

import (
	"context"
	"net/http"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/job"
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
	shape := adapter.Job(res).Shape()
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
			if err := s.reserve(ctx, op.Index); err != nil {
				s.log.Warnf("%s may refuse documents once it has run out of fields, as those for their text form could not be mapped: %v", op.Index, err)
			}
		}
	}
}

// reserve adds the fields of the simpler forms, as the first such document would.
func (s *shaper) reserve(ctx context.Context, index string) error {
	update := cluster.Request{Method: http.MethodPut, Path: cluster.Path(index, "_mapping"), Body: []byte(s.shape.Reserved)}
	_, err := s.client.Do(ctx, update)
	if !cluster.IndexMissing(err) {
		return err
	}
	// The first request would create the target, and could use up its fields at once.
	// A template decides which of the two kinds it can be.
	for _, path := range []string{cluster.Path(index), cluster.Path("_data_stream", index)} {
		if _, err := s.client.Do(ctx, cluster.Request{Method: http.MethodPut, Path: path}); err == nil {
			break
		}
	}
	_, err = s.client.Do(ctx, update)
	return err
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
