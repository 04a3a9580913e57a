package elasticsearch

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/connection"
	"github.com/esferry/esferry/internal/request"
)

const (
	requestName = "elasticsearch_request"

	messagesPerCall = 100
	callsAtOnce     = 16
)

// requestRule is applied by the constructor too.
const requestRule = `
let path = this.path.or("").string()
let params = this.params.or({}).keys()
let names = $path.re_find_all_submatch("""` + request.Placeholder + `""").map_each(found -> found.1).unique()
root = [
  if $path.trim() == "" { "path must not be empty" } else { "" },
  if $path.contains("${!") { "path is not interpolated: write {name} in it, and the expression in params" } else { "" },
  if $path.re_match("^ *https?://") { "path must start after the cluster's address, which goes in urls" } else { "" },
  $names.filter(name -> !$params.contains(name)).map_each(name -> "path has {%s}, which params does not fill".format(name)),
  $params.filter(name -> !$names.contains(name)).map_each(name -> "params.%s is not used: path has no {%s}".format(name, name))
].flatten()
`

func requestSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Services").
		Fields(
			service.NewInterpolatedStringField("method").Description("The HTTP method.").Examples("PUT", "DELETE").Default("POST"),
			service.NewStringField("path").
				Description("The path on the cluster, with a query if any, as in a URL. Each `{name}` is filled from `params`.").
				Examples("/orders/_doc", "/orders/_doc/{id}", "/orders/_update_by_query?conflicts=proceed"),
			service.NewInterpolatedStringMapField("params").
				Description("The value of each `{name}` in `path`. It is escaped, and so stays one piece of text.").
				Example(map[string]any{"id": "${! this.id }"}).Default(map[string]any{}),
			service.NewStringAnnotatedEnumField("format", map[string]string{
				request.JSON:   "A call for each message.",
				request.NDJSON: "Messages with the same path share a call, a line each.",
				request.Array:  "Messages with the same path share a call, as one JSON array.",
			}).Description("How messages become calls.").Default(request.JSON),
			service.NewStringAnnotatedEnumField("body", map[string]string{
				request.BodyAuto:    "The message, except for APIs known to refuse a body, such as `_refresh` and most that take `GET` or `DELETE`.",
				request.BodyMessage: "Always the message.",
				request.BodyNone:    "Nothing.",
			}).Description("What a call carries.").Default(request.BodyAuto).Advanced(),
			service.NewBoolField("repeatable").
				Description("Whether a call that may have been applied is made again. By default, where the API makes that safe.").Optional().Advanced(),
			service.NewBoolField("ordered").
				Description("Whether calls that write to one path are made one after another, in input order.").Default(true).Advanced(),
			service.NewIntField("concurrency").Description("The most calls at once.").Default(callsAtOnce).Advanced(),
			excludeField(), resultsField(),
		).
		LintRule(adapter.OnDemand(requestRule))
}

func requestOutputSpec() *service.ConfigSpec {
	return requestSpec().
		Summary("Makes any call to Elasticsearch or OpenSearch for each message, or for each group of them.").
		Description("A message is acknowledged once the server has confirmed it. Failures inside a 200, such as the items of a `_bulk`, "+
			"fail the messages concerned. `ndjson` and `array` put 100 messages in a call, unless `batching` says otherwise.").
		Fields(adapter.BatchingFields()...).
		Fields(connection.Fields()...).
		Example("Store under an id", "Any id is safe in the path.", `
output:
  elasticsearch_request:
    urls: [http://localhost:9200]
    method: PUT
    path: /orders/_doc/{id}
    params: {id: '${! this.id }'}
`)
}

func requestProcessorSpec() *service.ConfigSpec {
	return requestSpec().
		Summary("Makes any call to Elasticsearch or OpenSearch, and replaces the message with the reply.").
		Description("The metadata `"+metaStatus+"` holds the reply's status. A message whose call fails keeps its content and is flagged with the error.").
		Field(service.NewObjectField(adapter.FieldBatching,
			service.NewIntField("count").Description("The most messages in a call.").Default(messagesPerCall),
		).Description("How `ndjson` and `array` divide the batch that the processor is given.").Advanced()).
		Fields(connection.Fields()...).
		Example("Look a document up", "Each order gains its customer.", `
pipeline:
  processors:
    - branch:
        processors:
          - elasticsearch_request:
              urls: [http://localhost:9200]
              method: GET
              path: /customers/_source/{id}
              params: {id: '${! this.customer_id }'}
        result_map: root.customer = this
`)
}
