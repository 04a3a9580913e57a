package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
)

func (p copyPlan) indexInput() (section, error) {
	if p.source.index == "" {
		return nil, errors.New("the source names no index: end its URL with /INDEX, or with /* for all")
	}
	fields := p.serverLimits()
	fields["index"] = p.source.index
	with(fields, "query", p.flags.String("query"))
	with(fields, "batch_size", p.flags.Uint("batch-size"))
	with(fields, "include_metadata", p.flags.Bool("include-metadata"))
	return section{"elasticsearch": component(p.source.connection, fields)}, nil
}

func (p copyPlan) indexOutput() section {
	fields := p.serverLimits()
	fields["refresh"] = "at_end"
	fields["index"] = adapter.LiteralText(p.target.index)
	if p.target.index == "" {
		fields["index"] = "${! @" + adapter.MetaIndex + " }"
	}
	// What comes from an index or a dump has been through its ingest pipeline.
	switch p.source.kind {
	case indexEndpoint:
		fields["pipeline"] = bulk.NoPipeline
	case fileEndpoint:
		fields["pipeline"] = "${! @" + adapter.MetaPipeline + ` | "" }`
	}
	if field := p.flags.String("id"); field != "" {
		fields["id"] = fieldExpression(field)
	}
	if size := p.flags.Uint("batch-size"); size > 0 {
		fields["batching"] = batchingOf(size)
	}
	return section{"elasticsearch": component(p.target.connection, fields)}
}

func batchingOf(size uint) section {
	return section{"count": size, "byte_size": adapter.DefaultBatching().ByteSize}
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
