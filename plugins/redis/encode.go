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

const (
	jsonSet = "json.set"
	set     = "set"
	hset    = "hset"
	xadd    = "xadd"
	sadd    = "sadd"
	zadd    = "zadd"
	lpush   = "lpush"
	rpush   = "rpush"
	del     = "del"
)

// command is what the output has to know of one of Redis's commands.
type command struct {
	name     string
	keyType  string // what TYPE says of a key that it has written
	collects bool   // a key holds many messages
	appends  bool   // sending it twice stores the message twice
	remover  string // takes one member out of a collection
}

var commands = []command{
	{name: set, keyType: "string"},
	{name: jsonSet, keyType: "ReJSON-RL"},
	{name: hset, keyType: "hash"},
	{name: xadd, keyType: "stream", collects: true, appends: true},
	{name: sadd, keyType: "set", collects: true, remover: "srem"},
	{name: zadd, keyType: "zset", collects: true, remover: "zrem"},
	{name: lpush, keyType: "list", collects: true, appends: true},
	{name: rpush, keyType: "list", collects: true, appends: true},
	{name: del},
}

// Commands lists the values of the `command` field, the default first.
func Commands() (names []string) {
	for _, c := range commands {
		names = append(names, c.name)
	}
	return names
}

// Collects reports whether the named command gathers many messages under one key.
func Collects(name string) bool {
	return slices.ContainsFunc(commands, func(c command) bool { return c.collects && strings.EqualFold(c.name, name) })
}

func commandFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringEnumField("command", Commands()...).
			Description("The command for each message. `json.set` needs the server's JSON module. `hset` and `xadd` flatten a JSON object into fields.").
			Default(set).
			// The stock rule would take the dot in json.set for a path.
			LintRule(fmt.Sprintf(`root = if !%[1]q.split(", ").contains(this.string().lowercase()) { "command must be one of " + %[1]q }`,
				strings.Join(Commands(), ", "))),
		service.NewInterpolatedStringField("key").
			Description("The key. By default the metadata `_index` and `_id` with a colon between them, or `_index` alone for a stream, set or list.").
			Examples("order:${! this.order_id }", "orders").Default(""),
		service.NewInterpolatedStringField("value").
			Description("What to store in place of the whole message, such as the member of a set.").
			Example("${! @_id }").Default(""),
		service.NewInterpolatedStringField("score").
			Description("The member's score, which `zadd` needs.").
			Example("${! this.total }").Default(""),
		service.NewDurationField("ttl").
			Description("How long a key lives after its last write. Zero sets no expiry.").
			Example("24h").Default("0s"),
		service.NewBoolField("replace").
			Description("Whether `hset` deletes the key first. Otherwise the fields that a message lacks stay in the hash.").
			Default(false).Advanced(),
	}
}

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
	var err error
	if e.key.IsEmpty() && e.collects {
		e.key, err = adapter.ParseText("key", "${! @_index }")
	} else if e.key.IsEmpty() {
		e.key, err = adapter.ParseText("key", "${! @_index }:${! @_id }")
	}
	return e, err
}

// expiresApart reports whether the TTL takes a command of its own.
func (e *encoder) expiresApart() bool { return e.ttlMillis > 0 && e.name != set }

// encode returns a write for each message. One that cannot be made is rejected already.
func (e *encoder) encode(batch service.MessageBatch) []write {
	keys := e.key.For(batch)
	b := batchEncoder{encoder: e, batch: batch, values: e.value.For(batch), scores: e.score.For(batch)}
	writes := make([]write, len(batch))
	for i, msg := range batch {
		w := &writes[i]
		var err error
		if w.key, err = keys.At(i); err == nil && w.key == "" {
			err = errors.New("key: the value is empty")
		}
		if err = cmp.Or(msg.GetError(), err); err == nil {
			w.commands, err = b.commandsAt(i, w.key)
		}
		if err != nil {
			w.reject(err)
		}
	}
	return writes
}

type batchEncoder struct {
	*encoder
	batch          service.MessageBatch
	values, scores *adapter.BatchText
}

func (b *batchEncoder) commandsAt(i int, key string) ([][]any, error) {
	action, _ := b.batch[i].MetaGet(adapter.MetaAction)
	switch action = strings.ToLower(action); {
	case b.name == del, action == "delete" && !b.collects:
		return [][]any{{del, key}}, nil
	case action == "delete" && b.remover != "" && !b.value.IsEmpty():
		member, err := b.values.At(i)
		return [][]any{{b.remover, key, member}}, err
	case action == "", action == "index", action == "create", action == "upsert" && b.name == hset && !b.replace:
		commands, err := b.store(i, key)
		if b.expiresApart() {
			commands = append(commands, []any{"pexpire", key, b.ttlMillis})
		}
		return commands, err
	}
	return nil, fmt.Errorf("%s cannot apply a message whose %s is %q, as that is no whole document", b.name, adapter.MetaAction, action)
}

func (b *batchEncoder) store(i int, key string) ([][]any, error) {
	value, err := b.valueAt(i)
	if err != nil {
		return nil, err
	}
	switch {
	case b.name == jsonSet:
		return [][]any{{jsonSet, key, "$", value}}, rawjson.Check(value)
	case b.name == set && b.ttlMillis > 0:
		return [][]any{{set, key, value, "px", b.ttlMillis}}, nil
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
		return [][]any{{zadd, key, score, value}}, err
	}
	return [][]any{{b.name, key, value}}, nil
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
