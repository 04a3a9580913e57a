package redis

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/rawjson"
)

// write is one message's commands, and in the end its outcome.
type write struct {
	key      string
	commands [][]any
	err      error // nil once confirmed
	rejected bool  // err is this message's own, and the run can go on
}

func (w *write) reject(reason error) { w.err, w.rejected = reason, true }

// encoder turns messages into commands.
type encoder struct {
	command
	key, value, score *adapter.Text
	ttlMillis         int64
	replace           bool
	clashes           *adapter.Clashes // nil unless each message has a key of its index and id
}

func readEncoder(conf *service.ParsedConfig) (*encoder, error) {
	fields := adapter.ReadFields(conf)
	name, ttl := fields.OneOf("command", Commands()...), fields.Duration("ttl")
	e := &encoder{
		key: fields.Text("key"), value: fields.Text("value"), score: fields.Text("score"),
		ttlMillis: ttl.Milliseconds(), replace: fields.Bool("replace"),
	}
	switch {
	case fields.Err() != nil:
		return nil, fields.Err()
	case ttl != 0 && ttl < time.Millisecond:
		return nil, fmt.Errorf("ttl must be at least 1ms, but is %v", ttl)
	case name == zadd && e.score.IsEmpty():
		return nil, errors.New("zadd needs a score")
	case name != zadd && !e.score.IsEmpty():
		return nil, fmt.Errorf("score is for zadd, not %s", name)
	case name != hset && e.replace:
		return nil, fmt.Errorf("replace is for hset, not %s", name)
	case name == del && (ttl != 0 || !e.value.IsEmpty()):
		return nil, errors.New("del takes no ttl and no value")
	}
	e.command = commands[slices.Index(Commands(), name)]
	return e, nil
}

// expiresApart reports whether the TTL takes a command of its own.
func (e *encoder) expiresApart() bool { return e.ttlMillis > 0 && e.name != set }

// encode returns a write for each message. One that cannot be made is rejected already.
// It also returns the messages that are stored under their index and id.
func (e *encoder) encode(batch service.MessageBatch) ([]write, []adapter.Stored) {
	b := batchEncoder{encoder: e, batch: batch, keys: e.key.For(batch), values: e.value.For(batch), scores: e.score.For(batch)}
	writes := make([]write, len(batch))
	for i, msg := range batch {
		w := &writes[i]
		var err error
		w.key, err = b.keyAt(i)
		if err = cmp.Or(msg.GetError(), err); err == nil {
			w.commands, err = b.commandsAt(i, w.key)
		}
		if err != nil {
			w.reject(err)
		}
	}
	return writes, b.stored
}

type batchEncoder struct {
	*encoder
	batch                service.MessageBatch
	keys, values, scores *adapter.BatchText
	stored               []adapter.Stored

	// Most messages take one short command, and share these instead of allocating their own.
	args     []any
	commands [][]any
}

func (b *batchEncoder) single(args ...any) [][]any {
	if b.args == nil {
		b.args, b.commands = make([]any, 0, len(args)*len(b.batch)), make([][]any, 0, len(b.batch))
	}
	b.args = append(b.args, args...)
	b.commands = append(b.commands, slices.Clip(b.args[len(b.args)-len(args):]))
	return slices.Clip(b.commands[len(b.commands)-1:])
}

func placeOf(msg *service.Message) (at adapter.Place) {
	at.Space.Name, _ = msg.MetaGet(adapter.MetaIndex)
	at.ID, _ = msg.MetaGet(adapter.MetaID)
	return at
}

func (b *batchEncoder) keyAt(i int) (string, error) {
	if !b.key.IsEmpty() {
		key, err := b.keys.At(i)
		if err == nil && key == "" {
			err = errors.New("key: the value is empty")
		}
		return key, err
	}
	at := placeOf(b.batch[i])
	switch index, id := at.Space.Name, at.ID; {
	case index != "" && b.collects:
		return index, nil
	case index != "" && id != "":
		return index + ":" + id, nil
	}
	return "", errors.New("this message has no index and id to make a key of: set key, or --key")
}

func (b *batchEncoder) commandsAt(i int, key string) ([][]any, error) {
	action, _ := b.batch[i].MetaGet(adapter.MetaAction)
	switch action = strings.ToLower(action); {
	case b.name == del, action == "delete" && !b.collects:
		return b.single(del, key), nil
	case action == "delete" && b.remover != "" && !b.value.IsEmpty():
		member, err := b.values.At(i)
		return b.single(b.remover, key, member), err
	case action == "", action == "index", action == "create", action == "upsert" && b.name == hset && !b.replace:
		value, err := b.valueAt(i)
		if err != nil {
			return nil, err
		}
		if b.clashes != nil && action != "upsert" {
			at := placeOf(b.batch[i])
			if err := b.clashes.Admit(b.batch[i], at, value); err != nil {
				return nil, fmt.Errorf("%w: give each its own key, as with key: ${! @_id }-${! this.line }", err)
			}
			b.stored = append(b.stored, adapter.Stored{Message: b.batch[i], Place: at})
		}
		commands, err := b.store(i, key, value)
		if b.expiresApart() {
			commands = append(commands, []any{"pexpire", key, b.ttlMillis})
		}
		return commands, err
	}
	return nil, fmt.Errorf("%s cannot apply a message whose %s is %q, as that is no whole document", b.name, adapter.MetaAction, action)
}

func (b *batchEncoder) store(i int, key string, value []byte) ([][]any, error) {
	switch {
	case b.name == jsonSet:
		return b.single(jsonSet, key, "$", value), rawjson.Check(value)
	case b.name == set && b.ttlMillis > 0:
		return b.single(set, key, value, "px", b.ttlMillis), nil
	case b.name == set:
		return b.single(set, key, value), nil
	case b.name == hset:
		return b.storeHash(key, value)
	case b.name == xadd:
		fields, err := flatten([]any{xadd, key, "*"}, value)
		return [][]any{fields.args}, err
	case b.name == zadd:
		score, err := b.scores.At(i)
		if err == nil {
			err = checkScore(score)
		}
		return b.single(zadd, key, score, value), err
	}
	return b.single(b.name, key, value), nil
}

func (b *batchEncoder) valueAt(i int) ([]byte, error) {
	if b.value.IsEmpty() {
		return b.batch[i].AsBytes()
	}
	value, err := b.values.At(i)
	return []byte(value), err
}

func (b *batchEncoder) storeHash(key string, document []byte) ([][]any, error) {
	fields, err := flatten([]any{hset, key}, document)
	switch {
	case b.replace:
		return [][]any{{del, key}, fields.args}, err
	case len(fields.nulls) > 0: // or an older value would stand for the null
		return [][]any{fields.args, append([]any{"hdel", key}, fields.nulls...)}, err
	}
	return [][]any{fields.args}, err
}

// checkScore refuses here what Redis would refuse only after the TTL is queued behind it.
func checkScore(score string) error {
	if number, err := strconv.ParseFloat(score, 64); err != nil || math.IsNaN(number) {
		return fmt.Errorf("score: %q is not a number", score)
	}
	return nil
}
