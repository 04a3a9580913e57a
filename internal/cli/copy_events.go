package cli

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	"github.com/urfave/cli/v2"

	"github.com/esferry/esferry/internal/checkpoint"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/eventlog"
	"github.com/esferry/esferry/internal/migrate"
	"github.com/esferry/esferry/internal/provision"
)

func (s side) eventsEndpoint(c *cli.Context, text string) (endpoint, error) {
	if s != source {
		return endpoint{}, errors.New("only a source can be EventStoreDB")
	}
	if err := s.allowOnly(c, "EventStoreDB", "username", "password", "ca", "cert", "key", "insecure", "retry-for"); err != nil {
		return endpoint{}, err
	}
	database, err := eventlog.ParseConnection(text)
	if err != nil {
		return endpoint{}, err
	}
	flag := func(name string) string { return c.String(s.flag(name)) }
	if err := database.SetCredentials(flag("username"), flag("password")); err != nil {
		return endpoint{}, err
	}
	options := url.Values{}
	if flag("ca") != "" {
		options.Set("tlsCaFile", flag("ca"))
	}
	if flag("cert") != "" {
		options.Set("userCertFile", flag("cert"))
		options.Set("userKeyFile", cmp.Or(flag("key"), flag("cert")))
	}
	if c.Bool(s.flag("insecure")) {
		options.Set("tlsVerifyCert", "false")
	}
	fields := section{"connection_string": database.Address(options)}
	if user, password := database.Credentials(); user != "" {
		fields["username"], fields["password"] = user, secret{password, s.variable("password")}
	}
	if flag("retry-for") != "" {
		fields["backoff"] = section{"max_elapsed_time": flag("retry-for")}
	}
	return endpoint{kind: eventsEndpoint, text: text, connection: fields}, nil
}

// eventsInput also readies an index target, which the checkpoint has to name.
func (p copyPlan) eventsInput() (section, error) {
	fields := section{"format": "document", "follow": p.flags.Bool("follow")}
	with(fields, "stream", p.flags.String("stream"))
	with(fields, "batch_size", p.flags.Uint("batch-size"))
	path := p.flags.String("checkpoint")
	switch {
	case p.target.kind != indexEndpoint:
		p.addCheckpoint(fields)
	case p.target.index == "":
		return nil, errors.New("the target names no data stream: end its URL with /NAME")
	case p.flags.IsSet("id"):
		return nil, errors.New("--id does not apply to events, whose own ids keep each from being stored twice")
	default:
		identity, err := p.readyEventsTarget(p.flags.Context, path)
		if err != nil {
			return nil, err
		}
		if path != "" {
			fields["checkpoint"] = section{"file": path, "target": identity}
		}
	}
	return section{"eventstore": component(p.source.connection, fields)}, nil
}

// readyEventsTarget creates the data stream if nothing has its name, and returns
// the target's identity for the checkpoint at path, if there is one.
func (p copyPlan) readyEventsTarget(ctx context.Context, path string) (identity string, err error) {
	client, err := dial(p.target.connection)
	if err != nil {
		return "", err
	}
	defer client.Close()
	found, err := client.FindTarget(ctx, p.target.index)
	if cluster.Forbidden(err) && path == "" {
		stderr.printf("this user cannot see the target %s, so it is not created: unless it exists or has a template, the server makes it a plain index and guesses its mappings", p.target.index)
		return "", nil
	}
	// A checkpoint whose target is gone is refused before a new one is made.
	if err == nil && path != "" {
		identity, err = migrate.Identity(ctx, found, checkpoint.File(path))
	}
	switch {
	case err != nil || found.Exists():
		return identity, err
	case p.flags.Bool("print-config"):
		p.target.connection["data_stream"] = section{"enabled": true}
		return "", nil
	}
	if err := createEventStream(ctx, client, p.target.index); err != nil || path == "" {
		return "", err
	}
	if found, err = client.FindTarget(ctx, p.target.index); err != nil {
		return "", err
	}
	return migrate.Identity(ctx, found, checkpoint.File(path))
}

func createEventStream(ctx context.Context, client *cluster.Client, name string) error {
	provisioner := provision.New(client, func(warning string) { stderr.logger().Warn(warning) })
	if prepared, err := migrate.HasUsersStreamTemplate(ctx, client, name); err != nil {
		return err
	} else if prepared {
		_, err := provisioner.Stream(ctx, name)
		return err
	}
	template, err := provision.DefaultTemplate().Over(eventlog.Settings, eventlog.Mappings)
	if err != nil {
		return err
	}
	return provisioner.DataStream(ctx, name, provision.DataStream{Template: template})
}
