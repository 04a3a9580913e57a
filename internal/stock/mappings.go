package stock

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"runtime"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/rawjson"
)

// Mappers are the processors that run one Bloblang mapping on each message.
var Mappers = []string{"mapping", "bloblang", "mutation"}

// mapper stands in for Mappers, which spend four fifths of their time on
// turning documents into values and back.
type mapper struct {
	log     *service.Logger
	mapping *bloblang.Executor
	view    *adapter.View
	mutates bool
	// last says that only an output follows, which wants bytes.
	last bool
}

// ReplaceMappers must come before the processors are made, of which the one at
// the path last has only an output after it. It is for Bloblang that looks
// neither at its batch nor at an error's source, which a plugin cannot set.
func ReplaceMappers(env *service.Environment, last []string) (err error) {
	for _, name := range Mappers {
		err = errors.Join(err, registerMapper(env, name, last))
	}
	return err
}

func registerMapper(env *service.Environment, name string, last []string) error {
	spec := service.NewConfigSpec().Stable().Field(service.NewBloblangField(""))
	return env.RegisterBatchProcessor(name, spec, func(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
		mapping, err := conf.FieldBloblang()
		m := &mapper{
			log: res.Logger(), mapping: mapping, view: adapter.WholeView, mutates: name == "mutation",
			last: slices.Equal(adapter.ManagerOf(res).Path(), last),
		}
		if source, _ := conf.FieldString(); !m.mutates {
			m.view = adapter.ViewFor(source)
		}
		return m, err
	})
}

// ProcessBatch runs the mapping on one message after the other, as it may count
// them. Decoding and encoding have no such order.
func (m *mapper) ProcessBatch(_ context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	decoded := make([]map[string]any, len(batch))
	onEachCore(len(batch), func(from, to int) {
		for i := from; i < to; i++ {
			decoded[i] = m.view.Decode(batch[i])
		}
	})
	mapped := make(service.MessageBatch, 0, len(batch))
	for i, msg := range batch {
		result, err := m.apply(msg, decoded[i])
		if err != nil {
			m.log.Errorf("%v", err)
			msg.SetError(err)
			result = msg
		}
		if result != nil {
			mapped = append(mapped, result)
		}
	}
	if len(mapped) == 0 {
		return nil, nil
	}
	if m.last {
		onEachCore(len(mapped), func(from, to int) {
			var scratch []byte
			for _, msg := range mapped[from:to] {
				scratch = encode(msg, scratch)
			}
		})
	}
	return []service.MessageBatch{mapped}, nil
}

// onEachCore divides n messages into runs that are worth a goroutine, and waits for the work on all.
func onEachCore(n int, work func(from, to int)) {
	var others sync.WaitGroup
	length := max(100, n/runtime.GOMAXPROCS(0)+1)
	for from := length; from < n; from += length {
		others.Go(func() { work(from, min(from+length, n)) })
	}
	work(0, min(length, n))
	others.Wait()
}

// apply returns nil for a message that is deleted. fields are what the view has decoded of it.
func (m *mapper) apply(msg *service.Message, fields map[string]any) (*service.Message, error) {
	if m.mutates {
		if fields != nil {
			msg.SetStructuredMut(fields)
		}
		return msg.BloblangMutate(m.mapping)
	}
	if fields == nil {
		return msg.BloblangQuery(m.mapping)
	}
	viewed := msg.Copy()
	viewed.SetStructuredMut(fields)
	result, err := viewed.BloblangQuery(m.mapping)
	if result != nil && holds(result, fields) { // the mapping did not assign root
		body, _ := msg.AsBytes()
		result.SetBytes(body)
	}
	return result, err
}

// holds reports whether msg's value is that very map. An assignment would have copied it.
func holds(msg *service.Message, fields map[string]any) bool {
	if !msg.HasStructured() {
		return false
	}
	value, _ := msg.AsStructured()
	object, _ := value.(map[string]any)
	return reflect.ValueOf(object).Pointer() == reflect.ValueOf(fields).Pointer()
}

// encode gives a changed message its bytes, by way of scratch, which it returns.
func encode(msg *service.Message, scratch []byte) []byte {
	if msg.HasBytes() || !msg.HasStructured() {
		return scratch
	}
	value, _ := msg.AsStructured()
	if !rawjson.IsPlain(value) { // the output's interpolations must see it as it is
		return scratch
	}
	scratch, err := rawjson.AppendValue(scratch[:0], value)
	if err == nil {
		msg.SetBytes(bytes.Clone(scratch))
	}
	return scratch
}

func (*mapper) Close(context.Context) error { return nil }
