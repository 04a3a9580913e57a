package elasticsearch

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/connection"
	"github.com/esferry/esferry/internal/scan"
)

var paginations = []string{string(scan.Auto), string(scan.SearchAfter), string(scan.Scroll)}

func inputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Reads documents from Elasticsearch or OpenSearch.").
		Description("Each matching document is read exactly once, or the run fails. A message is the document's `_source`, byte for byte. "+
			"Its metadata are `_id` and `_index`, `_routing` and `_score` where there is one, and `_pipeline: _none`, "+
			"with which the `elasticsearch` output skips an index's default ingest pipeline.").
		Fields(connection.Fields()...).
		Fields(selectionFields()...).
		Fields(pagingFields()...).
		Fields(trackingFields()...).
		Example("Export errors", "Writes the matching documents of several indices to standard output.", `
input:
  elasticsearch:
    urls: [http://localhost:9200]
    index: logs-2026-*,orders
    query: {match: {level: ERROR}}
output:
  stdout: {}
`)
}

// selectionFields say what is read.
func selectionFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField("index").
			Description("The indices, patterns, aliases and data streams to read, with commas between them. Each must exist or match something.").
			Example("orders").Example("logs-2026-*,orders").Default(""),
		service.NewAnyField("query").
			Description("A query of the Query DSL, in YAML or as a string of JSON. Without one, all documents are read.").
			Example(map[string]any{"match": map[string]any{"level": "ERROR"}}).Optional(),
		sqlField(),
		service.NewAnyField("sort").
			Description("The order of the whole result, as the search API takes it. A sorted read has one cursor, and is slower.").
			Example([]any{map[string]any{"@timestamp": "asc"}}).Optional(),
		service.NewStringListField("fields").
			Description("The fields to keep of each document; patterns are allowed. The server picks them, and rewrites decimals as doubles when it does.").
			Default([]string{}),
		service.NewIntField("limit").
			Description("The most documents to read. Zero means all.").
			Default(0),
		service.NewBoolField("include_metadata").
			Description("Whether to put `_id`, `_index` and `_score` into the body too.").
			Default(false),
		service.NewBoolField("include_version").
			Description("Whether to add the metadata `_version`, `_seq_no` and `_primary_term`.").
			Default(false).Advanced(),
		service.NewBoolField("allow_partial_source").
			Description("Whether to read an index whose mapping prunes or disables `_source`, or a source of which security hides documents, fields or indices from this user, and accept that those are lost.").
			Default(false).Advanced(),
		service.NewBoolField("refresh").
			Description("Whether to refresh the source first, so that every write made before the start is read.").
			Default(true).Advanced(),
		service.NewObjectField("partition",
			service.NewIntField("index").Description("The share to read, from 0."),
			service.NewIntField("count").Description("The number of shares."),
		).Description("Reads one of several disjoint shares, which together are the whole. A document's share depends on its id alone.").Optional().Advanced(),
	}
}

// pagingFields say how hard the server is worked.
func pagingFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringEnumField("pagination", paginations...).
			Description("`search_after` pages through a point in time. `auto` does so where the server and the user's privileges allow it, and scrolls elsewhere.").
			Default(string(scan.Auto)).Advanced(),
		service.NewIntField("batch_size").
			Description("The most documents in one request. Fewer are asked for where they are large, or where `index.max_result_window` is lower.").
			Default(scan.DefaultBatchSize).Advanced(),
		service.NewIntField("concurrency").
			Description("The most requests under way at once, and so the most shards that are read in parallel.").
			Default(scan.DefaultConcurrency),
		service.NewIntField("rate").
			Description("The most documents to fetch in a second. Zero means no ceiling.").
			Default(0),
		service.NewDurationField("keep_alive").
			Description("How long the server keeps a search context that it hears nothing of. A slow output needs no longer one.").
			Default("5m").Advanced(),
	}
}

// trackingFields make the input read writes by their _seq_no.
func trackingFields() []*service.ConfigField {
	return []*service.ConfigField{
		adapter.CheckpointField(),
		service.NewBoolField("follow").
			Description("Whether to go on reading inserts and updates after the first pass, also of indices that come to match `index` later. Deletes cannot be seen this way: `esferry verify --repair` brings those over.").
			Default(false),
		service.NewDurationField("follow_interval").
			Description("How often `follow` asks the source which shards have changed.").
			Default(scan.DefaultFollowInterval.String()).Advanced(),
		service.NewStringListField("accept_lost").
			Description("Names or patterns of indices to go on without, although they have gone before they were read to their end. The error for such a loss gives the names.").
			Default([]string{}).Advanced(),
	}
}
