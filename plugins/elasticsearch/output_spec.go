package elasticsearch

import (
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/connection"
	"github.com/esferry/esferry/internal/format"
)

const (
	apiBulk   = "bulk"
	apiSingle = "single"

	refreshAtEnd = "at_end"

	fieldDropIDs   = "drop_ids"
	fieldOverwrite = "overwrite"
)

var refreshChoices = []string{"false", "true", "wait_for", refreshAtEnd}

func outputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Services").
		Summary("Writes documents to Elasticsearch or OpenSearch.").
		Description("A message is acknowledged once the server has confirmed that very item. Requests go in parallel, "+
			"while operations on one document keep their order. A message that the server refuses fails alone, "+
			"and ends the run unless a `fallback` takes it.").
		Fields(operationFields()...).
		Fields(writerFields()...).
		Fields(excludeField(), resultsField(), createIndexField(), dataStreamField()).
		Fields(adapter.BatchingFields()...).
		Fields(connection.Fields()...).
		Example("Index by a field", "Each order is stored under its own number.", `
output:
  elasticsearch:
    urls: [http://localhost:9200]
    index: orders
    id: ${! this.order_id }
`)
}

func operationFields() []*service.ConfigField {
	text := func(name, description string) *service.ConfigField {
		return service.NewInterpolatedStringField(name).Description(description).Default("")
	}
	return []*service.ConfigField{
		service.NewInterpolatedStringField("index").
			Description("The index, alias or data stream to write to.").
			Examples("orders", "${! @_index }"),
		text("action", "`index`, `create`, `update` (the body is the API's own, with `doc`, `script` or `upsert`), "+
			"`upsert` (the body is a plain partial document) or `delete`. By default the metadata `_action`, or else `index`.").
			LintRule(`root = if !this.re_match("(?i)^(index|create|update|upsert|delete|)$|[$][{]") {
  "action must be index, create, update, upsert or delete" }`),
		text("id", "The document's id. By default the metadata `_id`, or else one generated before the first attempt.").
			Example("${! this.order_id }"),
		text("routing", "The routing value. By default the metadata `_routing`.").Advanced(),
		text("pipeline", "The ingest pipeline. `_none` skips the index's default one.").Advanced(),
		text("version", "An external version, for `index` and `delete`. A write with a stale one counts as done.").
			Example("${! this.revision }").Advanced(),
		service.NewStringEnumField("version_type", bulk.External, bulk.ExternalGTE).
			Description("Whether `version` must be higher than the stored one, or may equal it.").
			Default(bulk.External).Advanced(),
		text("if_seq_no", "Write only if the stored document has this sequence number.").Example("${! @_seq_no }").Advanced(),
		text("if_primary_term", "The primary term that goes with `if_seq_no`.").Example("${! @_primary_term }").Advanced(),
		service.NewIntField("retry_on_conflict").
			Description("How often the server retries an update or upsert that races with another writer.").
			Default(0).Advanced(),
	}
}

func writerFields() []*service.ConfigField {
	flag := func(name, description string, value bool) *service.ConfigField {
		return service.NewBoolField(name).Description(description).Default(value).Advanced()
	}
	return []*service.ConfigField{
		service.NewStringEnumField("api", apiBulk, apiSingle).
			Description("The bulk API, or one call a message.").Default(apiBulk).Advanced(),
		service.NewStringEnumField("refresh", refreshChoices...).
			Description("When writes become searchable. `true` and `wait_for` are the API's own, for each request; " +
				"`at_end` refreshes the indices that were written to once, when the output closes.").Default("false").Advanced(),
		flag("server_ids", "Let the server choose missing ids. A message whose reply is lost then fails as \"outcome unknown\".", false),
		flag(fieldDropIDs, "Discard the ids that documents come with, for a target that refuses any. It implies `server_ids`, and cannot go with `id` or a checkpoint. "+
			"A time series index needs no such setting.", false),
		flag(fieldOverwrite, "Let distinct documents of the source replace each other where they have one id. Otherwise that fails the run, unless `id` is set.", false),
		flag("repeatable_scripts", "Declares that running an update twice gives the same document as running it once. "+
			"Otherwise a script whose reply is lost fails as \"outcome unknown\".", false),
		flag("ordered", "Whether operations on one document apply in input order.", true),
		service.NewIntField("concurrency").
			Description("The most requests at once. By default the number adapts to the server.").Default(0).Advanced(),
		service.NewIntField("rate").
			Description("The most documents sent in a second, retries included. Zero is no limit.").Default(0).Advanced(),
		service.NewStringField("max_request_size").
			Description("The most bytes in a bulk request. A larger document is sent alone. A 413 lowers the size for the rest of the run, and a circuit breaker for a while.").
			Default(humanize.IBytes(bulk.DefaultRequestBytes)).Advanced(),
	}
}

func readWriterConfig(conf *service.ParsedConfig) (bulk.Config, error) {
	fields := adapter.ReadFields(conf)
	writer := bulk.Config{
		Single:            fields.OneOf("api", apiBulk, apiSingle) == apiSingle,
		Details:           conf.Contains(fieldResults),
		Exclude:           fields.Strings(fieldExclude),
		ServerIDs:         fields.Bool("server_ids"),
		DropIDs:           fields.Bool(fieldDropIDs),
		Overwrite:         fields.Bool(fieldOverwrite),
		RepeatableScripts: fields.Bool("repeatable_scripts"),
		Unordered:         !fields.Bool("ordered"),
		Concurrency:       fields.Count("concurrency"),
		Rate:              fields.Count("rate"),
		RequestBytes:      fields.Size("max_request_size"),
		RequestOps:        fields.Count(adapter.FieldBatching, "count"),
	}
	if slices.Contains(writer.Exclude, adapter.MetaID) {
		writer.Exclude = append(writer.Exclude, format.KeptID)
	}
	if refresh := fields.OneOf("refresh", refreshChoices...); refresh != "false" && refresh != refreshAtEnd {
		writer.Refresh = refresh
	}
	return writer, fields.Err()
}

const fieldExclude = "exclude"

func excludeField() *service.ConfigField {
	return service.NewStringListField(fieldExclude).
		Description("Fields to leave out of each document, by dotted path. A `*` stands for any text, dots included. Interpolations still see them.").
		Example([]string{"id", "customer.password"}).Default([]string{}).Advanced()
}
