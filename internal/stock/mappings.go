package stock

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"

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

func (m *mapper) ProcessBatch(_ context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	mapped := make(service.MessageBatch, 0, len(batch))
	var scratch []byte
	for _, msg := range batch {
		result, err := m.apply(msg)
		if err != nil {
			m.log.Errorf("%v", err)
			msg.SetError(err)
			result = msg
		}
		if result == nil {
			continue
		}
		if mapped = append(mapped, result); m.last {
			scratch = encode(result, scratch)
		}
	}
	if len(mapped) == 0 {
		return nil, nil
	}
	return []service.MessageBatch{mapped}, nil
}

// apply returns nil for a message that is deleted.
func (m *mapper) apply(msg *service.Message) (*service.Message, error) {
	fields := m.view.Decode(msg)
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
