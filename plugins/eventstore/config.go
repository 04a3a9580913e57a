package eventstore

import (
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/eventlog"
)

const (
	fieldConnectionString = "connection_string"
	fieldUsername         = "username"
	fieldPassword         = "password"
	fieldStream           = "stream"
	fieldFormat           = "format"
	fieldStartFrom        = "start_from"
	fieldFilter           = "filter"
	fieldSystemEvents     = "system_events"
	fieldResolveLinks     = "resolve_links"
	fieldFollow           = "follow"
	fieldGroup            = "group"
	fieldBatchSize        = "batch_size"

	formatPayload  = "payload"
	formatDocument = "document"
)

func inputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Services").
		Summary("Reads the events of EventStoreDB or KurrentDB in log order, from the whole log or from one stream.").
		Description("Each message has the metadata `_id`, which is the same on every replay and differs for any two events, "+
			"and `messageId`, `messageType`, `contentType`, `stream`, `streamPosition`, `globalPosition`, `@timestamp` and `metadata`.").
		Fields(
			service.NewStringField(fieldConnectionString).
				Description("The database, as `esdb://`, `esdb+discover://`, `kurrentdb://` or `kurrentdb+discover://`, with any credentials and TLS options.").
				Example("esdb://localhost:2113?tls=false").Example("esdb+discover://admin:changeit@cluster.example.com:2113?tlsCaFile=ca.pem").Secret(),
			service.NewStringField(fieldUsername).
				Description("The user's name, in place of one in the connection string.").
				Default("").Advanced(),
			service.NewStringField(fieldPassword).
				Description("The user's password, in place of one in the connection string. It needs no percent-encoding.").
				Default("").Secret().Advanced(),
			service.NewStringField(fieldStream).
				Description("The stream to read, or `$all` for the whole log.").
				Example("$ce-order").Default(eventlog.All),
			service.NewStringAnnotatedEnumField(fieldFormat, map[string]string{
				formatPayload:  "The event's data, byte for byte.",
				formatDocument: "A JSON object with the envelope's fields, and the data as `message`.",
			}).Description("What each message holds.").Default(formatPayload),
			adapter.CheckpointField(),
			service.NewStringField(fieldStartFrom).
				Description("Where to begin if no position is stored yet: `start`, `end`, or just after a given place. That is a revision for a stream, and for `$all` a commit position or `C:commit/P:prepare`.").
				Example("end").Example("C:1024/P:1024").Default("start"),
			service.NewObjectField(fieldFilter,
				service.NewStringListField("type_prefixes").Description("Reads only events whose type starts with one of these.").Default([]string{}),
				service.NewStringField("type_regex").Description("Reads only events whose type matches this .NET regular expression anywhere.").Default(""),
				service.NewStringListField("stream_prefixes").Description("Reads only events whose stream starts with one of these.").Default([]string{}),
				service.NewStringField("stream_regex").Description("Reads only events whose stream matches this .NET regular expression anywhere.").Default(""),
			).Description("Which events to read. On `$all` the server applies the filter; given both kinds, it applies the one on streams and the input the other."),
			service.NewBoolField(fieldSystemEvents).
				Description("Whether to read events whose type, or on `$all` whose stream, starts with `$`.").
				Default(false).Advanced(),
			service.NewBoolField(fieldResolveLinks).
				Description("Whether a link gives the event that it points at. By default it does in a named stream, and not in `$all`, which has that event anyway.").
				Optional(),
			service.NewBoolField(fieldFollow).
				Description("Whether to keep reading new events. Otherwise the input ends at the head as it stood at the start.").
				Default(true),
			service.NewStringField(fieldGroup).
				Description("A persistent subscription to consume, which is created if it is missing. Processes that name the same group share its events, in no fixed order.").
				Default(""),
			service.NewIntField(fieldBatchSize).
				Description("The most events in one batch. A batch never waits to be filled.").
				Default(1000).Advanced(),
			adapter.BackoffField(),
		).
		Example("Replicate every event", "Each event becomes one document of a data stream.", `
input:
  eventstore:
    connection_string: esdb://localhost:2113?tls=false
    format: document
    checkpoint: {file: events.checkpoint}
output:
  elasticsearch:
    urls: [http://localhost:9200]
    index: events
    data_stream: {enabled: true}
`)
}

func readConfig(conf *service.ParsedConfig, res *service.Resources) (eventlog.Config, error) {
	fields := adapter.ReadFields(conf)
	config := eventlog.Config{
		Source:    eventlog.Source{Stream: fields.String(fieldStream), SystemEvents: fields.Bool(fieldSystemEvents)},
		Follow:    fields.Bool(fieldFollow),
		Group:     fields.String(fieldGroup),
		BatchSize: fields.Count(fieldBatchSize),
		Infof:     res.Logger().Infof,
		Warnf:     res.Logger().Warnf,
	}
	config.ResolveLinks = config.Stream != eventlog.All
	if conf.Contains(fieldResolveLinks) {
		config.ResolveLinks = fields.Bool(fieldResolveLinks)
	}
	var problems []error
	note := func(field string, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", field, err))
		}
	}
	var err error
	if config.Connection, err = eventlog.ParseConnection(fields.String(fieldConnectionString)); err == nil {
		err = config.Connection.SetCredentials(fields.String(fieldUsername), fields.String(fieldPassword))
	}
	note(fieldConnectionString, err)
	config.Start, err = eventlog.ParseStart(fields.String(fieldStartFrom), config.Stream)
	note(fieldStartFrom, err)
	config.Types, err = eventlog.NewMatch(fields.Strings(fieldFilter, "type_prefixes"), fields.String(fieldFilter, "type_regex"))
	note("filter on types", err)
	config.Streams, err = eventlog.NewMatch(fields.Strings(fieldFilter, "stream_prefixes"), fields.String(fieldFilter, "stream_regex"))
	note("filter on streams", err)
	if config.Stream == "" {
		note(fieldStream, errors.New("name a stream, or $all"))
	}
	if config.BatchSize < 1 {
		note(fieldBatchSize, errors.New("must be at least 1"))
	}
	if config.Group != "" && !config.Follow {
		note(fieldGroup, errors.New("needs follow: true, since no member can tell when the others have reached the head"))
	}
	config.Retry, err = adapter.RetryPolicy(conf, res)
	return config, errors.Join(fields.Err(), err, errors.Join(problems...))
}
