package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/plugins/redis"
)

func redisFlags() []cli.Flag {
	const category = "with Redis as the target:"
	text := func(name, usage, byDefault string) cli.Flag {
		return &cli.StringFlag{Name: name, Usage: usage, DefaultText: byDefault, Category: category}
	}
	return []cli.Flag{
		text("command", "the `COMMAND` for each document: "+strings.Join(redis.Commands(), ", "), redis.Commands()[0]),
		text("key", "the `KEY`, such as 'order:${! @_id }' or 'user:${! this.email }'", "INDEX:ID, or INDEX for a stream, set or list"),
		text("value", "store this `TEXT`, such as '${! @_id }'", "the document"),
		text("score", "the `SCORE` for zadd, such as '${! this.total }'", ""),
		text("ttl", "let each key expire after this `DURATION`, such as 24h", "never"),
		&cli.BoolFlag{Name: "replace", Usage: "make hset replace a hash, not merge into it", Category: category, DisableDefaultText: true},
		&cli.BoolFlag{
			Name: target.flag("cluster"), Usage: "the server is a node of a Redis Cluster", DefaultText: "it is asked",
			EnvVars: []string{target.variable("cluster")}, Category: category,
		},
	}
}

func flagNames(flags []cli.Flag) (names []string) {
	for _, flag := range flags {
		names = append(names, flag.Names()...)
	}
	return names
}

// redisConnectionFlags are those of a side's flags that mean something to Redis.
var redisConnectionFlags = []string{"username", "password", "ca", "cert", "key", "insecure", "timeout", "retry-for"}

func (s side) redisEndpoint(c *cli.Context, text string) (endpoint, error) {
	if s != target {
		return endpoint{}, errors.New("only a target can be Redis")
	}
	address, err := redis.ParseURL(text)
	if err != nil {
		return endpoint{}, err
	}
	if err := s.allowOnly(c, "Redis", redisConnectionFlags...); err != nil {
		return endpoint{}, err
	}
	fields := s.transport(c)
	if fields["tls"] != nil && address.Scheme != "rediss" {
		return endpoint{}, errors.New("certificate settings need TLS: start the URL with rediss://")
	}
	name, password := redis.Credentials(address, c.String(s.flag("username")), c.String(s.flag("password")))
	with(fields, "username", name)
	if password != "" {
		fields["password"] = secret{password, s.variable("password")}
	}
	if c.IsSet(s.flag("cluster")) {
		fields["cluster"] = c.Bool(s.flag("cluster"))
	}
	address.User = nil
	fields["url"] = address.String()
	return endpoint{kind: redisEndpoint, text: text, connection: fields}, nil
}

func (p copyPlan) redisOutput() (section, error) {
	fields := section{"command": strings.ToLower(cmp.Or(p.flags.String("command"), redis.Commands()[0]))}
	for _, name := range []string{"key", "value", "score", "ttl"} {
		with(fields, name, p.flags.String(name))
	}
	with(fields, "replace", p.flags.Bool("replace"))
	with(fields, "rate", p.flags.Uint("rate"))
	p.addBatching(fields)

	key, id, collects := p.flags.String("key"), p.flags.String("id"), redis.Collects(p.flags.String("command"))
	switch {
	case key != "" && !collects && !strings.Contains(key, "${!"):
		return nil, fmt.Errorf("every document would go to the one key %q: write it as in --key '%s:${! @_id }', in single quotes",
			key, strings.TrimSuffix(key, ":"))
	case id != "" && (key != "" || collects):
		return nil, errors.New("--id only makes the default key of a single document: with --key, write ${! this.FIELD } there")
	case id != "" && p.source.kind == indexEndpoint:
		fields["key"] = "${! @" + adapter.MetaIndex + " }:" + fieldExpression(id)
	case id != "":
		fields["key"] = fieldExpression(id)
	}
	return section{"redis": component(p.target.connection, fields)}, nil
}
