// Package eventstore holds the Benthos input for EventStoreDB and KurrentDB.
package eventstore

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/checkpoint"
	"github.com/esferry/esferry/internal/eventlog"
	"github.com/esferry/esferry/internal/job"
)

const name = "eventstore"

// caughtUpAfter is the silence after which a subscription counts as having
// nothing left to send. Servers before 23.10 never say so.
const caughtUpAfter = time.Second

// Register adds the input to env.
func Register(env *service.Environment) error {
	if err := adapter.Free("input", name, env.WalkInputs); err != nil {
		return err
	}
	return env.RegisterBatchInput(name, inputSpec(), newInput)
}

type source struct {
	res       *service.Resources
	config    eventlog.Config
	documents bool
	place     adapter.CheckpointConfig
	unindexed *service.MetricCounter
	explain   sync.Once

	checkpoint  *checkpoint.Checkpoint[eventlog.Position]
	reader      *eventlog.Reader
	lag         *adapter.Age
	removeProbe func()
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	config, err := readConfig(conf, res)
	if err != nil {
		return nil, err
	}
	fields := adapter.ReadFields(conf)
	s := &source{
		res:       res,
		config:    config,
		documents: fields.OneOf(fieldFormat, formatPayload, formatDocument) == formatDocument,
		unindexed: res.Metrics().NewCounter("esferry_unindexed_events"),
	}
	s.place, err = adapter.ReadCheckpoint(conf, res)
	if err := errors.Join(err, fields.Err()); err != nil {
		return nil, err
	}
	if config.Group != "" && s.place.Enabled() {
		return nil, errors.New("group and checkpoint exclude each other: the server keeps a group's position")
	}
	if s.documents {
		adapter.Announced(res).SetShape(s.shape())
	}
	return adapter.NewInput(res, s, adapter.Extent(!config.Follow)), nil
}

func (s *source) Open(ctx context.Context) (err error) {
	if s.checkpoint, err = adapter.OpenCheckpoint[eventlog.Position](ctx, s.place, s.config.Identity()); err != nil {
		return err
	}
	var stored *eventlog.Position
	if position, found := s.checkpoint.Start(); found {
		stored = &position
	}
	s.reader = eventlog.Open(s.config, stored)
	s.removeProbe = adapter.Job(s.res).AddProbe(s.reader.Reach)
	if s.config.Follow {
		s.lag = adapter.FollowLag(ctx, s.res)
	}
	return nil
}

func (s *source) Run(ctx context.Context, emit func(adapter.Batch) error) error {
	for {
		batch, err := s.next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if misfit, ok := errors.AsType[*eventlog.MisfitError](err); ok && s.place.Enabled() {
			return s.checkpoint.Refuse(misfit.Reason)
		}
		if err != nil {
			return err
		}
		if err := emit(batch); err != nil {
			return err
		}
	}
}

// next returns the next events or, after a silence, a batch that only moves the lag.
func (s *source) next(ctx context.Context) (adapter.Batch, error) {
	asked := time.Now()
	wait, cancel := context.WithTimeout(ctx, caughtUpAfter)
	defer cancel()
	batch, err := s.reader.Next(wait)
	switch {
	case err == nil:
		return s.convert(batch), nil
	case ctx.Err() != nil || !errors.Is(err, wait.Err()):
		return adapter.Batch{}, err
	case s.reader.Reach(ctx) != nil:
		return adapter.Batch{}, nil
	}
	return adapter.Batch{Confirm: func() { s.lag.Move(asked) }}, nil
}

func (s *source) convert(batch eventlog.Batch) adapter.Batch {
	messages := make(service.MessageBatch, len(batch.Events))
	var unindexed int64
	for i, event := range batch.Events {
		body, indexed := event.Payload(), true
		if s.documents {
			body, indexed = event.Document()
		}
		if !indexed {
			unindexed++
		}
		messages[i] = service.NewMessage(body)
		messages[i].MetaSetMut(adapter.MetaID, event.ID())
		event.Envelope(messages[i].MetaSetMut)
	}
	asOf := time.Now() // with no events, the filter has passed over others
	if len(batch.Events) > 0 {
		asOf = batch.Events[len(batch.Events)-1].Created()
	}
	batch.Events = nil // Confirm must not keep them in memory
	return adapter.Batch{Messages: messages, Confirm: func() {
		s.checkpoint.Move(batch.Position)
		s.reader.Acknowledge(batch)
		s.lag.Move(asOf)
		if unindexed > 0 {
			s.countUnindexed(unindexed)
		}
	}}
}

func (s *source) shape() *job.Shape {
	return &job.Shape{
		Settings: eventlog.Settings,
		Mappings: eventlog.Mappings,
		Reserved: eventlog.ReservedMappings,
		Names:    eventlog.NamesDocument,
		Simplify: eventlog.Simplify,
		Simplified: func(original []byte) {
			if !eventlog.HasUnindexed(original) { // or convert has counted it
				s.countUnindexed(1)
			}
		},
	}
}

func (s *source) countUnindexed(events int64) {
	adapter.Job(s.res).Note("unindexed", events)
	s.unindexed.Incr(events)
	s.explain.Do(func() {
		s.res.Logger().Warn("An event's payload or metadata cannot be stored as fields, and is kept as text. Search for unindexed.reason:* to find such events")
	})
}

func (s *source) Close() error {
	if s.reader != nil {
		s.removeProbe()
		s.reader.Close()
	}
	return adapter.CloseCheckpoint(s.checkpoint)
}
