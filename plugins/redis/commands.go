package redis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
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
