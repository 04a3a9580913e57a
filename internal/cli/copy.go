package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/scan"
)

const copyHelp = `SOURCE and TARGET are a file, - for stdin or stdout, or http(s)://host[:port][/prefix]/INDEX.
SOURCE may also be EventStoreDB, as esdb://... or kurrentdb://...
TARGET may also be redis(s)://[user:password@]host[:port][/database].
A TARGET that names no index, or ends in /*, lets each index keep its own name.
A missing target is created like its source. Ids and routing are kept.
The exit code is 0 only if every document has arrived.

  esferry copy orders.jsonl http://localhost:9200/orders --id order_id
  esferry copy http://localhost:9200/orders orders.jsonl.zst
  esferry copy https://old:9200/orders https://new:9200/orders --rejects rejects.jsonl
  esferry copy 'https://old:9200/logs-*' https://new:9200 --checkpoint logs.checkpoint --follow
  esferry copy 'esdb://localhost:2113?tls=false' http://localhost:9200/events --checkpoint events.checkpoint
  esferry copy http://localhost:9200/orders redis://localhost --command hset --key 'order:${! @_id }'`

func copyCommand(env *service.Environment) *cli.Command {
	return &cli.Command{
		Name:            "copy",
		Usage:           "Copy documents between files and indices",
		ArgsUsage:       "SOURCE TARGET",
		Description:     copyHelp,
		HideHelpCommand: true,
		OnUsageError:    usageError,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "id", Usage: "take each document's id from this `FIELD` (a dotted path)"},
			&cli.StringFlag{Name: "query", Usage: "copy only what this Query DSL `JSON` matches"},
			&cli.StringFlag{Name: "format", Usage: "the file's format `NAME`: ndjson, dump, bulk, csv (also for TSV), rejects or, for a source, json; between two files, the target's"},
			&cli.StringFlag{Name: "rejects", Usage: "append each rejected document, with its reason, to this `FILE`"},
			&cli.StringFlag{Name: "stream", Usage: "copy the events of the stream with this `NAME`", DefaultText: "$all"},
			&cli.StringFlag{Name: "checkpoint", Usage: "keep the position in this `FILE`, and go on from there"},
			&cli.BoolFlag{Name: "follow", Usage: "keep copying what is written to the source, until stopped", DisableDefaultText: true},
			&cli.StringFlag{Name: "accept-lost", Usage: "go on without the indices with these `NAMES`, which have gone before they were read"},
			&cli.UintFlag{Name: "batch-size", Usage: "at most `N` documents a request", DefaultText: "by size"},
			&cli.UintFlag{Name: "concurrency", Usage: "at most `N` requests at once to each server", DefaultText: "adapts"},
			&cli.UintFlag{Name: "rate", Usage: "at most `N` documents a second", DefaultText: "no limit"},
			&cli.BoolFlag{Name: "include-metadata", Usage: "put _id, _index and _score into each document", DisableDefaultText: true},
			&cli.StringFlag{Name: "partition", Usage: "copy only share `I/N` of the ids, with I from 0"},
			&cli.BoolFlag{Name: "prefix-ids", Usage: "put INDEX: before each id, so that several indices fit into one", DisableDefaultText: true},
			&cli.BoolFlag{Name: "overwrite", Usage: "let documents with equal ids replace each other, as from several indices into one", DisableDefaultText: true},
			&cli.BoolFlag{Name: "drop-ids", Usage: "discard the source's ids, for a target that refuses ids", DisableDefaultText: true},
			&cli.BoolFlag{Name: "allow-partial-source", Usage: "accept a source of which a pruned _source or the user's privileges hide a part", DisableDefaultText: true},
			&cli.BoolFlag{Name: "dry-run", Usage: "print the plan for each index, and change nothing", DisableDefaultText: true},
			&cli.BoolFlag{Name: "print-config", Usage: "print the pipeline instead of running it", DisableDefaultText: true},
		}, redisFlags(), source.flags(), target.flags()),
		Action: func(c *cli.Context) error { return runCopy(c, env) },
	}
}

// usageError keeps a mistyped flag to one line on stderr.
func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%w: see esferry %s --help", err, c.Command.Name)
}

// copyPlan is a copy as the user asked for it.
type copyPlan struct {
	flags          *cli.Context
	source, target endpoint
	partition      scan.Partition
	survey
}

func runCopy(c *cli.Context, env *service.Environment) error {
	from, to, err := endpoints(c)
	if err != nil {
		return err
	}
	plan := &copyPlan{flags: c, source: from, target: to}
	defer plan.close()
	if err := cmp.Or(plan.checkFlags(), plan.readIndexFlags(), plan.checkPaths(), plan.checkCheckpoint()); err != nil {
		return err
	}
	if c.Bool("print-config") {
		return plan.printConfig(c.Context)
	}
	if err := plan.look(c.Context); err != nil {
		return err
	}
	if c.Bool("dry-run") {
		return plan.printPlan(c.Context)
	}
	return plan.run(c.Context, env)
}

func (p *copyPlan) printConfig(ctx context.Context) error {
	if err := p.lookIfPossible(ctx); err != nil {
		return err
	}
	pipeline, err := p.pipeline()
	if err != nil {
		return err
	}
	return pipeline.print()
}

func (p *copyPlan) run(ctx context.Context, env *service.Environment) error {
	var escort adapter.Escort
	if p.migration != nil {
		if err := p.migration.Create(ctx); err != nil {
			return err
		}
		escort = escortFor(p.migration)
	}
	pipeline, err := p.pipeline()
	if err != nil {
		return err
	}
	if p.source.kind == eventsEndpoint {
		if escort.Target, err = p.currentEventsTarget(ctx); err != nil {
			return err
		}
	}
	stream, err := buildStream(env, pipeline)
	if err != nil {
		return err
	}
	if p.source.kind == fileEndpoint && p.target.kind == indexEndpoint {
		adapter.Announced(stream.Resources()).ExpectIndex()
	}
	escort.Files = p.files
	adapter.SetEscort(stream.Resources(), escort)
	if err := runStream(stream, p.showsProgress()); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // a signal is how a follower comes to its end
	j := adapter.Job(stream.Resources())
	return p.writeManifest(ctx, j.Carried.Load()+j.Written.Load())
}

// checkFlags refuses a flag that would be ignored.
func (p copyPlan) checkFlags() error {
	fromIndex, toIndex := p.source.kind == indexEndpoint, p.target.kind == indexEndpoint
	fromEvents, toRedis := p.source.kind == eventsEndpoint, p.target.kind == redisEndpoint
	for _, rule := range []struct {
		flags   []string
		applies bool
		needs   string
	}{
		{[]string{"query", "include-metadata", "partition", "allow-partial-source"}, fromIndex, "an index as the source"},
		{[]string{"stream"}, fromEvents, "EventStoreDB as the source"},
		{[]string{"follow"}, fromIndex || fromEvents, "an index or EventStoreDB as the source"},
		{[]string{"accept-lost"}, fromIndex && (p.flags.IsSet("checkpoint") || p.flags.Bool("follow")), "an index as the source, and --checkpoint or --follow"},
		{[]string{"checkpoint"}, !toRedis, "an index or a file as the target"},
		{[]string{"include-metadata"}, !toIndex, "another target than an index, which refuses _id inside a document"},
		{[]string{"overwrite", "drop-ids"}, toIndex && !fromEvents, "an index or a file as the source, and an index as the target"},
		{[]string{"prefix-ids"}, p.target.index != "" && (fromIndex || p.source.kind == fileEndpoint), "indices or a dump as the source, and one index as the target"},
		{[]string{"id"}, toIndex || toRedis, "an index or Redis as the target"},
		{flagNames(redisFlags()), toRedis, "Redis as the target"},
		{[]string{"format"}, p.source.kind == fileEndpoint || p.target.kind == fileEndpoint, "a file"},
		{[]string{"concurrency"}, fromIndex || toIndex, "an index"},
		{[]string{"batch-size", "rate"}, fromIndex || toIndex || toRedis, "an index or Redis"},
	} {
		if at := slices.IndexFunc(rule.flags, p.flags.IsSet); at >= 0 && !rule.applies {
			return fmt.Errorf("--%s needs %s", rule.flags[at], rule.needs)
		}
	}
	return nil
}

func (p copyPlan) pipeline() (section, error) {
	input, err := p.input()
	if err != nil {
		return nil, err
	}
	output, err := p.output()
	if err != nil {
		return nil, err
	}
	if path := p.flags.String("rejects"); path != "" {
		rejects := section{"document_file": section{"path": path, "format": "rejects", "mode": "append"}}
		output = section{"fallback": []section{output, rejects}}
	}
	return section{"input": input, "output": output}, nil
}

func (p copyPlan) input() (section, error) {
	switch p.source.kind {
	case indexEndpoint:
		return p.indexInput(), nil
	case eventsEndpoint:
		return p.eventsInput()
	default:
		return p.fileInput(), nil
	}
}

func (p copyPlan) output() (section, error) {
	switch p.target.kind {
	case indexEndpoint:
		return p.indexOutput(), nil
	case redisEndpoint:
		return p.redisOutput()
	default:
		return p.fileOutput(), nil
	}
}
