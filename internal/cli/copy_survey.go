package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/esferry/esferry/internal/checkpoint"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/format"
	"github.com/esferry/esferry/internal/migrate"
	"github.com/esferry/esferry/internal/scan"
)

// survey is what a copy learns of its two ends before it changes anything.
type survey struct {
	sourceClient, targetClient *cluster.Client // nil for what is no cluster
	files                      *format.Reader  // nil unless the source is files
	sourceFormat               format.Format   // between two files
	idField                    string          // what an index calls the table's column that --id names
	catalog                    migrate.Catalog
	migration                  *migrate.Migration // nil unless an index or a file goes into a cluster
	documents                  int64              // that the query matches; set for a dry run
}

func (s *survey) close() {
	for _, client := range []*cluster.Client{s.sourceClient, s.targetClient} {
		if client != nil {
			client.Close()
		}
	}
}

// printPatience is how long --print-config waits for a server, without which it can still print most.
const printPatience = time.Second

// look fills in the plan's survey.
func (p *copyPlan) look(ctx context.Context) error {
	if p.source.kind == eventsEndpoint { // whose input readies the target itself
		if p.flags.Bool("dry-run") {
			return p.rehearseEvents(ctx)
		}
		return nil
	}
	if err := p.connect(ctx); err != nil {
		return err
	}
	if err := p.lookAtSource(ctx); err != nil {
		return err
	}
	if err := p.checkTables(); err != nil {
		return err
	}
	if p.target.kind == indexEndpoint {
		if p.source.kind == fileEndpoint && p.target.index == "" && p.holdsPlainDocuments() {
			return fmt.Errorf("the documents in %s name no index: end the target's URL with /INDEX", p.source.text)
		}
		var err error
		if p.migration, err = migrate.Plan(ctx, p.migrationOptions()); err != nil {
			return err
		}
	}
	// A source that cannot be read must not leave an empty target behind.
	creates := p.migration != nil && slices.ContainsFunc(p.migration.Steps, func(s *migrate.Step) bool { return s.Action != migrate.Use })
	if p.sourceClient != nil && (creates || p.flags.Bool("dry-run")) {
		return p.tryReading(ctx)
	}
	return nil
}

// rehearseEvents fails where the data stream for events is missing and could not be created.
func (p *copyPlan) rehearseEvents(ctx context.Context) error {
	if err := p.connect(ctx); err != nil || p.target.kind != indexEndpoint || p.target.index == "" {
		return err
	}
	if found, err := p.targetClient.FindTarget(ctx, p.target.index); found.Exists() || cluster.Forbidden(err) {
		return nil
	}
	stream := migrate.Definition{Name: p.target.index, Stream: &migrate.Stream{}}
	plan, err := migrate.Plan(ctx, migrate.Options{
		Catalog: migrate.Catalog{Definitions: []migrate.Definition{stream}}, Target: p.targetClient, Name: stream.Name, DryRun: true,
	})
	if err != nil {
		return err
	}
	return plan.Refusal()
}

// lookIfPossible is look for --print-config, which only a refusal of the copy itself stops.
func (p *copyPlan) lookIfPossible(ctx context.Context) error {
	err := p.look(ctx)
	_, refused := errors.AsType[*migrate.RefusedError](err)
	_, wrongCheckpoint := errors.AsType[*checkpoint.RefusedError](err)
	switch {
	case refused || wrongCheckpoint:
		return err
	case err != nil:
		stderr.printf("the pipeline is printed without a look at the source and the target, so it creates nothing: %v", err)
	case p.migration != nil && p.target.index == "":
		stderr.printf("the pipeline creates no index, alias or template: have copy do that first, with --query '{\"match_none\":{}}'")
	case p.migration != nil:
		return p.migration.Refusal()
	}
	return nil
}

// connect asks both servers at once, so that two silent ones take no longer than one.
func (p *copyPlan) connect(ctx context.Context) (err error) {
	if p.source.kind == indexEndpoint {
		if p.sourceClient, err = dial(p.source.connection); err != nil {
			return err
		}
	}
	if p.target.kind == indexEndpoint {
		if p.targetClient, err = dial(p.target.connection); err != nil {
			return err
		}
	}
	if p.flags.Bool("print-config") {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, printPatience)
		defer cancel()
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, client := range []*cluster.Client{p.sourceClient, p.targetClient} {
		if client != nil {
			group.Go(func() error {
				_, err := client.Server(ctx)
				return err
			})
		}
	}
	if p.source.kind == fileEndpoint {
		group.Go(func() (err error) { // a mistyped name is told at once
			p.files, err = format.NewReader([]string{p.source.text}, p.readFormat())
			return err
		})
	}
	return group.Wait()
}

func (p *copyPlan) lookAtSource(ctx context.Context) (err error) {
	switch {
	case p.source.kind == indexEndpoint:
		narrowed, err := migrate.Narrow(ctx, p.sourceClient, p.source.index)
		if err != nil {
			return err
		}
		p.source.index = narrowed
	case p.target.kind == fileEndpoint && p.mayReadSource():
		if p.sourceFormat, err = p.files.Detect(); err != nil {
			return err
		}
	}
	switch {
	case p.source.kind == fileEndpoint:
		p.catalog, err = migrate.DescribeFiles(p.files)
	case p.target.kind == indexEndpoint || p.writesManifest():
		p.catalog, err = migrate.Describe(ctx, p.sourceClient, p.source.index)
	}
	unknown := slices.IndexFunc(p.catalog.Definitions, func(d migrate.Definition) bool { return d.Unknown })
	if unknown >= 0 && p.source.kind == indexEndpoint && p.writesManifest() {
		stderr.printf("the definition of %s cannot be read, so a restore of this dump will guess its mappings", p.catalog.Definitions[unknown].Name)
	}
	// A repair from the dump would otherwise erase what this user could not see.
	if err == nil && p.writesManifest() && p.flags.Bool("allow-partial-source") {
		var view scan.View
		if view, err = scan.Inspect(ctx, p.sourceClient, p.scanOptions()); view.Partial != nil {
			p.catalog.Partial = view.Partial.Error()
		}
	}
	return err
}

// mayReadSource is false where a look would take documents from a pipe, and copy none.
func (p *copyPlan) mayReadSource() bool {
	return !p.flags.Bool("print-config") && !p.flags.Bool("dry-run") || len(p.files.RegularFiles()) > 0
}

func (p *copyPlan) migrationOptions() migrate.Options {
	options := migrate.Options{
		Source: p.sourceClient, Expression: p.source.index, Catalog: p.catalog,
		Target: p.targetClient, Name: p.target.index,
		Merge:       p.flags.Bool("prefix-ids") || p.flags.Bool("overwrite") || p.flags.Bool("drop-ids"),
		DryRun:      p.flags.Bool("dry-run"),
		Partitioned: p.partition.Count > 1,
		Follow:      p.flags.Bool("follow"),
		Warn:        func(text string) { stderr.printf("%s", text) },
	}
	if path := p.flags.String("checkpoint"); path != "" {
		options.Checkpoint = checkpoint.File(path)
	}
	// One guess does not fit several indices.
	if p.source.kind == fileEndpoint && (p.target.index != "" || len(p.catalog.Definitions) == 1) && p.mayReadSource() {
		options.Guess = p.files.LookAhead
	}
	return options
}

// tryReading has the source check the query and the user's privileges.
func (p *copyPlan) tryReading(ctx context.Context) error {
	reader, err := p.openAsTheRunWill(ctx, p.scanOptions())
	if err == nil {
		p.documents = reader.Total()
	}
	return err
}

// printPlan is --dry-run. It fails where the copy would.
func (p *copyPlan) printPlan(ctx context.Context) error {
	from, to := p.source.label(p.sourceClient), p.target.label(p.targetClient)
	if p.sourceClient != nil {
		from = fmt.Sprintf("%d documents of %s", p.documents, from)
		if share := p.partition.String(); share != "" {
			from = "share " + share + " of " + from
		}
	}
	if p.target.kind == fileEndpoint {
		to += fmt.Sprintf(", as %s", p.writeFormat())
	}
	fmt.Printf("copy %s to %s\n", from, to)
	if p.migration != nil {
		fmt.Print(p.migration.Report(ctx))
		if err := p.migration.Refusal(); err != nil {
			return err
		}
	}
	stderr.printf("dry run: nothing was changed")
	return nil
}

// label names an endpoint without its credentials.
func (e endpoint) label(client *cluster.Client) string {
	switch {
	case client != nil:
		server, _ := client.Server(context.Background()) // it has answered
		return fmt.Sprintf("%v/%s (%v)", client, e.index, server)
	case e.kind == fileEndpoint:
		return e.text
	default:
		return hasScheme.FindString(e.text) + "..."
	}
}
