package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/migrate"
	"github.com/esferry/esferry/internal/scan"
)

// readIndexFlags takes in, and checks, what is particular to indices.
func (p *copyPlan) readIndexFlags() (err error) {
	if p.flags.IsSet("partition") {
		if p.partition, err = scan.ParsePartition(p.flags.String("partition")); err != nil {
			return fmt.Errorf("--%w", err)
		}
	}
	if keepsNames(p.source, p.target) {
		p.target.index = ""
	}
	switch fromIndex := p.source.kind == indexEndpoint; {
	case fromIndex && p.source.index == "":
		return errors.New("the source names no index: end its URL with /INDEX, or with /* for all")
	case p.flags.Bool("prefix-ids") && p.flags.Bool("overwrite"):
		return errors.New("choose --prefix-ids or --overwrite, not both")
	case p.flags.Bool("drop-ids") && (p.flags.String("checkpoint") != "" || p.flags.Bool("follow")):
		return errors.New("--drop-ids does not go with --checkpoint or --follow: without its id, a document that is read again would be stored twice")
	case p.flags.Bool("drop-ids") && slices.ContainsFunc([]string{"id", "prefix-ids", "overwrite"}, p.flags.IsSet):
		return errors.New("--drop-ids leaves no ids for --id, --prefix-ids or --overwrite: choose one")
	case p.flags.Bool("dry-run") && p.flags.Bool("print-config"):
		return errors.New("choose --dry-run or --print-config, not both")
	case fromIndex:
		return p.scanOptions().Check()
	}
	return nil
}

// keepsNames reports whether a target names no index of its own. Behind a path
// prefix, whose last segment would pass for an index, it takes a /* to say so.
func keepsNames(from, to endpoint) bool {
	return to.kind == indexEndpoint && (to.index == "" || to.index == "*" || (to.index == from.index && strings.ContainsAny(to.index, "*,")))
}

func (p copyPlan) scanOptions() scan.Options {
	options := scan.Options{Index: p.source.index, AllowPartialSource: p.flags.Bool("allow-partial-source")}
	if query := p.flags.String("query"); query != "" {
		options.Query = []byte(query)
	}
	return options
}

func (p copyPlan) indexInput() section {
	fields := p.serverLimits()
	fields["index"] = p.source.index
	with(fields, "query", p.flags.String("query"))
	with(fields, "batch_size", p.flags.Uint("batch-size"))
	with(fields, "include_metadata", p.flags.Bool("include-metadata"))
	with(fields, "allow_partial_source", p.flags.Bool("allow-partial-source"))
	with(fields, "follow", p.flags.Bool("follow"))
	if p.partition.Count > 1 {
		fields["partition"] = section{"index": p.partition.Index, "count": p.partition.Count}
	}
	p.addCheckpoint(fields)
	return section{"elasticsearch": component(p.source.connection, fields)}
}

func (p copyPlan) indexOutput() section {
	fields := p.serverLimits()
	fields["refresh"] = "at_end"
	fields["index"] = adapter.LiteralText(p.target.index)
	if p.target.index == "" {
		fields["index"] = p.sourceName()
	}
	// What comes from an index or a dump has been through its ingest pipeline.
	switch p.source.kind {
	case indexEndpoint:
		fields["pipeline"] = cluster.NoPipeline
	case fileEndpoint:
		fields["pipeline"] = "${! @" + adapter.MetaPipeline + ` | "" }`
	}
	with(fields, "id", p.idExpression())
	with(fields, "drop_ids", p.flags.Bool("drop-ids"))
	with(fields, "overwrite", p.flags.Bool("overwrite"))
	if p.flags.String("id") == adapter.MetaID { // the server refuses that field inside a document
		fields["exclude"] = []string{adapter.MetaID}
	}
	if p.flags.Bool("print-config") && p.migration != nil && p.target.index != "" {
		addBootstrap(fields, p.migration.Steps[0])
	}
	p.addBatching(fields)
	return section{"elasticsearch": component(p.target.connection, fields)}
}

// sourceName is the interpolation for the index or data stream that a document comes from.
func (p copyPlan) sourceName() string {
	expression := "@" + adapter.MetaIndex
	if p.flags.Bool("print-config") { // otherwise the escort has seen to backing indices
		expression += ".re_replace_all(" + strconv.Quote(cluster.BackingIndexPattern) + `, "$1")`
	}
	return "${! " + expression + " }"
}

// idExpression is empty where documents keep their ids.
func (p copyPlan) idExpression() (id string) {
	if field := p.id(); field == adapter.MetaID { // in a table, that column is metadata
		id = `${! this._id."$oid" | this._id | @_id }`
	} else if field != "" {
		id = fieldExpression(field)
	}
	if p.flags.Bool("prefix-ids") {
		id = p.sourceName() + ":" + cmp.Or(id, "${! @"+adapter.MetaID+" }")
	}
	return id
}

// addBootstrap has a printed output create the target that the copy would.
func addBootstrap(output section, step *migrate.Step) {
	settings, mappings, aliases := step.Bootstrap()
	definition := section{}
	with(definition, "settings", settings)
	with(definition, "mappings", mappings)
	if step.Action == migrate.CreateIndex {
		with(definition, "aliases", aliases)
		addUnlessEmpty(output, "create_index", definition)
	} else if len(definition) > 0 {
		output["data_stream"] = section{"enabled": true, "template": definition}
	}
}

func (p copyPlan) serverLimits() section {
	fields := section{}
	with(fields, "concurrency", p.flags.Uint("concurrency"))
	with(fields, "rate", p.flags.Uint("rate"))
	return fields
}

// fieldExpression is the interpolation for a dotted path, which may also be one key with dots in it.
func fieldExpression(path string) string {
	expression := "this"
	for key := range strings.SplitSeq(path, ".") {
		expression += "." + strconv.Quote(key)
	}
	if strings.Contains(path, ".") {
		expression += " | this." + strconv.Quote(path)
	}
	return "${! " + expression + " }"
}
