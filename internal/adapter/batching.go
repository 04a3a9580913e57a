package adapter

import (
	"context"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// The names of the fields that BatchingFields returns.
const (
	FieldBatching    = "batching"
	FieldMaxInFlight = "max_in_flight"
)

const (
	defaultMaxInFlight = 16
	// userBatchPeriod ends a batch that the user sized but gave no period. An
	// input that has ended waits for its last acknowledgements, so without one
	// a partial last batch would hang the run.
	userBatchPeriod = "200ms"
)

// BatchingFields are the fields of an output that takes its batches by turns.
func BatchingFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewIntField(FieldMaxInFlight).
			Description("The most batches that the output holds at once. It bounds memory, and never costs order.").
			Default(defaultMaxInFlight).Advanced(),
		service.NewBatchPolicyField(FieldBatching).Advanced(),
	}
}

// DefaultBatching gathers enough for a full request from a fast input, and
// delays a slow one by little.
func DefaultBatching() service.BatchPolicy {
	return service.BatchPolicy{Count: 2000, ByteSize: 1 << 20, Period: "10ms"}
}

// BatchPolicy reads the `batching` field, with fallback's triggers where the user set none.
func BatchPolicy(conf *service.ParsedConfig, fallback service.BatchPolicy) (service.BatchPolicy, error) {
	policy, err := conf.FieldBatchPolicy(FieldBatching)
	switch {
	case policy.Count == 0 && policy.ByteSize == 0 && policy.Period == "" && policy.Check == "":
		policy.Count, policy.ByteSize, policy.Period = fallback.Count, fallback.ByteSize, fallback.Period
	case policy.Period == "":
		policy.Period = userBatchPeriod
	}
	return policy, err
}

// orderedBatching reads BatchingFields, and returns what an output's
// constructor must return for turnOf to work on its batches.
//
// Benthos calls WriteBatch from max_in_flight goroutines, with no sign of which
// batch came first. The batcher's processors do run in order, so one of ours
// gives each batch its turn there.
func orderedBatching(env *service.Environment, conf *service.ParsedConfig, fallback service.BatchPolicy) (policy service.BatchPolicy, maxInFlight int, err error) {
	if policy, err = BatchPolicy(conf, fallback); err != nil {
		return policy, 0, err
	}
	if processors, _ := conf.FieldAnyList(FieldBatching, "processors"); len(processors) > 0 {
		return policy, 1, nil // ours cannot be added to the user's, and one at a time is in order too
	}
	parsed, err := service.NewConfigSpec().Field(service.NewBatchPolicyField(FieldBatching)).
		ParseYAML(FieldBatching+": {processors: [{"+orderProcessor+": {}}]}", env)
	if err != nil {
		return policy, 0, err
	}
	ordered, err := parsed.FieldBatchPolicy(FieldBatching)
	if err != nil {
		return policy, 0, err
	}
	ordered.Count, ordered.ByteSize, ordered.Period, ordered.Check = policy.Count, policy.ByteSize, policy.Period, policy.Check
	maxInFlight, err = conf.FieldInt(FieldMaxInFlight)
	return ordered, maxInFlight, err
}

const orderProcessor = "esferry_batch_order"

// RegisterBatchOrder adds the processor on which orderedBatching relies.
func RegisterBatchOrder(env *service.Environment) error {
	if err := Free("processor", orderProcessor, env.WalkProcessors); err != nil {
		return err
	}
	spec := service.NewConfigSpec().
		Summary("Used by esferry's outputs to learn the order of their batches. It has no use in a pipeline.").
		Field(service.NewObjectField("").Default(map[string]any{}))
	return env.RegisterBatchProcessor(orderProcessor, spec, func(*service.ParsedConfig, *service.Resources) (service.BatchProcessor, error) {
		return &turnGiver{last: finishedTurn()}, nil
	})
}

type turnKey struct{}

type turnGiver struct{ last signals }

func (g *turnGiver) ProcessBatch(_ context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	turn := &Turn{previous: g.last, own: newSignals()}
	g.last = turn.own
	batch[0] = batch[0].WithContext(context.WithValue(batch[0].Context(), turnKey{}, turn))
	return []service.MessageBatch{batch}, nil
}

func (*turnGiver) Close(context.Context) error { return nil }

// signals are closed when a batch, and every batch before it, has come that far.
type signals struct{ admitted, finished chan struct{} }

func newSignals() signals { return signals{make(chan struct{}), make(chan struct{})} }

func finishedTurn() signals {
	s := newSignals()
	close(s.admitted)
	close(s.finished)
	return s
}

// Turn is a batch's place in the input's order.
type Turn struct {
	previous, own signals
	taken         bool
	refusal       func() error // why the output takes no more, if so
}

// turnOf returns the turn of a batch that WriteBatch was given.
func turnOf(batch service.MessageBatch) *Turn {
	// A turn that is taken is an earlier output's, such as a fallback's first tier.
	if turn, ok := batch[0].Context().Value(turnKey{}).(*Turn); ok && !turn.taken {
		turn.taken = true
		return turn
	}
	return &Turn{previous: finishedTurn(), own: newSignals()}
}

// InOrder runs admit after that of every earlier batch has returned. Once the
// output or the run has failed, it returns the cause instead.
func (t *Turn) InOrder(admit func()) error {
	<-t.previous.admitted
	defer close(t.own.admitted)
	if t.refusal != nil {
		if err := t.refusal(); err != nil {
			return err
		}
	}
	admit()
	return nil
}

// WaitForEarlier blocks until every earlier batch is finished.
func (t *Turn) WaitForEarlier() { <-t.previous.finished }

// deadLetterLead is the head start of one batch's failures over the next
// one's. Benthos passes each on from a goroutine of its own, out of our sight.
const deadLetterLead = 2 * time.Millisecond

// finish ends the turn. A batch with failures waits for all earlier ones, so
// that dead letters keep the input's order.
func (t *Turn) finish(failed bool) {
	select {
	case <-t.own.admitted:
	default: // the sink gave up before its turn, for which later batches are waiting
		_ = t.InOrder(func() {})
	}
	if failed {
		t.WaitForEarlier()
		time.AfterFunc(deadLetterLead, func() { close(t.own.finished) })
		return
	}
	go func() {
		t.WaitForEarlier()
		close(t.own.finished)
	}()
}
