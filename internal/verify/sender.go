package verify

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/job"
)

// rejectionsShown keeps a repair that fails for every document from flooding the terminal.
const rejectionsShown = 10

// sender has one batch on its way while the next is made.
type sender struct {
	writer *bulk.Writer
	counts *job.Counts
	warn   func(string)

	ops     []bulk.Op
	pending *bulk.Pending
}

func newSender(target Index, counts *job.Counts) *sender {
	conf := bulk.Config{Rate: target.Options.Rate, Warn: target.Options.Warn}
	return &sender{writer: bulk.NewWriter(target.Client, conf), counts: counts, warn: target.Options.Warn}
}

func (s *sender) send(ctx context.Context, ops []bulk.Op) error {
	if len(ops) == 0 {
		return nil
	}
	s.counts.Read.Add(int64(len(ops)))
	pending := s.writer.Prepare(ops)
	pending.Submit()
	err := s.settle(ctx)
	s.ops, s.pending = ops, pending
	return err
}

// finish returns nil only if every operation so far has succeeded.
func (s *sender) finish(ctx context.Context) error {
	if err := s.settle(ctx); err != nil {
		return err
	}
	if rejected := s.counts.Rejected.Load(); rejected > 0 {
		return fmt.Errorf("not equal: the target rejected %d of the changes", rejected)
	}
	return nil
}

func (s *sender) settle(ctx context.Context) (err error) {
	if s.pending == nil {
		return nil
	}
	s.pending.Wait(ctx)
	for i := range s.ops {
		switch op := &s.ops[i]; op.Outcome {
		case bulk.Written:
			s.counts.Written.Add(1)
		case bulk.AlreadySo:
			s.counts.AlreadySo.Add(1)
		case bulk.Rejected:
			if s.counts.Rejected.Add(1) <= rejectionsShown {
				s.warn(rejectionOf(op))
			}
		case bulk.Unconfirmed:
			err = op.Err
		}
	}
	s.ops, s.pending = nil, nil
	return err
}

func (s *sender) close() { s.writer.Close() }

func rejectionOf(op *bulk.Op) string {
	text := fmt.Sprintf("cannot %s %s in %s: %v", op.Action, nameOf(op.ID, op.Body), op.Index, op.Err)
	switch {
	case op.Status != http.StatusConflict:
		return text
	case op.Action == bulk.Create:
		return text + ". Another document has its place; those that share an id need indices or shards of their own"
	}
	return text + ". It has changed since it was compared, and is left alone"
}

// nameOf falls back on the start of some JSON for a document that has no id.
func nameOf(id string, content []byte) string {
	if id == "" {
		return fmt.Sprintf("%.160q", content)
	}
	return "the id " + strconv.Quote(id)
}
