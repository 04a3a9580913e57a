package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/esferry/esferry/internal/format"
	"github.com/esferry/esferry/internal/job"
	"github.com/esferry/esferry/internal/migrate"
	"github.com/esferry/esferry/internal/rawjson"
	"github.com/esferry/esferry/internal/scan"
	"github.com/esferry/esferry/internal/verify"
)

const verifyHelp = `Compares the ids, routing and content of two indices or dump files, and prints
one JSON line for each document that is missing, extra or different.
The exit code is 0 only if there is none, or if --repair has mended them all.

  esferry verify https://old:9200/orders https://new:9200/orders
  esferry verify 'https://old:9200/logs-*' https://new:9200 --repair
  esferry verify orders.jsonl.zst http://localhost:9200/orders`

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name:            "verify",
		Usage:           "Compare two indices or dumps, and mend the target",
		ArgsUsage:       "SOURCE TARGET",
		Description:     verifyHelp,
		HideHelpCommand: true,
		OnUsageError:    usageError,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "query", Usage: "of each index, take only what this Query DSL `JSON` matches"},
			&cli.StringFlag{Name: "partition", Usage: "take only share `I/N` of the ids, with I from 0"},
			&cli.BoolFlag{Name: "prefix-ids", Usage: "expect INDEX: before each id in the target, as copy --prefix-ids puts it", DisableDefaultText: true},
			&cli.UintFlag{Name: "rate", Usage: "at most `N` documents a second for each server", DefaultText: "no limit"},
			&cli.BoolFlag{Name: "repair", Usage: "make the target equal to the source, deletions included", DisableDefaultText: true},
			&cli.UintFlag{Name: "max-deletes", Usage: "let --repair delete up to `N` documents", DefaultText: "a tenth of the target"},
			&cli.UintFlag{Name: "max-overwrites", Usage: "let --repair overwrite up to `N` documents", DefaultText: "a tenth of the target"},
			&cli.BoolFlag{Name: "allow-partial-source", Usage: "compare a side of which a pruned _source or the user's privileges hide a part", DisableDefaultText: true},
		}, source.flags(), target.flags()),
		Action: runVerify,
	}
}

func runVerify(c *cli.Context) error {
	from, to, err := endpoints(c)
	if err != nil {
		return err
	}
	if err := checkVerifyFlags(c, from, to); err != nil {
		return err
	}
	comparison := &verify.Comparison{ByName: namesSeveral(to)}
	defer comparison.Close()
	if c.IsSet("partition") {
		if comparison.Partition, err = scan.ParsePartition(c.String("partition")); err != nil {
			return fmt.Errorf("--%w", err)
		}
	}
	if from.kind == indexEndpoint {
		sameNames := keepsNames(from, to)
		if from.index, err = withoutSystemIndices(c.Context, from); err != nil {
			return err
		}
		if sameNames {
			to.index = from.index
		}
	}
	catalog, err := describeSource(c, from)
	if err != nil {
		return err
	}
	if c.Bool("prefix-ids") {
		comparison.Prefix = catalog.SourceOf
	}
	if to.kind == indexEndpoint {
		if to.index, err = withoutSystemIndices(c.Context, to); err != nil {
			return err
		}
	}
	if comparison.Source, err = verifySide(c, from, catalog, false); err != nil {
		return err
	}
	if comparison.Target, err = verifySide(c, to, describeTarget(to), c.Bool("repair")); err != nil {
		return err
	}

	err = compare(c.Context, comparison)
	switch counts := comparison.Counts; {
	case err != nil:
		return err
	case counts.Differences() == 0:
		stderr.printf("equal: %v", counts)
		return nil
	case !c.Bool("repair"):
		return fmt.Errorf("not equal: %v", counts)
	}
	return repair(c, comparison)
}

func namesSeveral(e endpoint) bool {
	return e.kind == indexEndpoint && (e.index == "" || strings.ContainsAny(e.index, "*,"))
}

// describeSource also refuses a dump that is cut short: what it has lost must not pass for what the target has too much.
func describeSource(c *cli.Context, from endpoint) (migrate.Catalog, error) {
	if from.kind == fileEndpoint {
		catalog, err := describeDumps(from.text)
		if err == nil {
			err = checkWholeDump(c, from.text, catalog)
		}
		return catalog, err
	}
	if !c.Bool("prefix-ids") {
		return migrate.Catalog{}, nil
	}
	client, err := dial(from.connection)
	if err != nil {
		return migrate.Catalog{}, err
	}
	defer client.Close()
	return migrate.Describe(c.Context, client, from.index)
}

// describeTarget goes on without a manifest that does not fit its dump, as the differences will tell why.
func describeTarget(to endpoint) (catalog migrate.Catalog) {
	if to.kind == fileEndpoint {
		catalog, _ = describeDumps(to.text)
	}
	return catalog
}

func describeDumps(path string) (migrate.Catalog, error) {
	dumps, err := format.NewReader([]string{path}, format.Auto)
	if err != nil {
		return migrate.Catalog{}, err
	}
	return migrate.DescribeFiles(dumps)
}

// withoutSystemIndices narrows an endpoint's pattern as copy does.
func withoutSystemIndices(ctx context.Context, e endpoint) (string, error) {
	client, err := dial(e.connection)
	if err != nil {
		return "", err
	}
	defer client.Close()
	return migrate.Narrow(ctx, client, e.index)
}

func checkVerifyFlags(c *cli.Context, from, to endpoint) error {
	kinds := []endpointKind{fileEndpoint, indexEndpoint}
	switch {
	case !slices.Contains(kinds, from.kind) || !slices.Contains(kinds, to.kind):
		return errors.New("verify compares indices and dump files")
	case from.index == "" && (from.kind == indexEndpoint || (to.kind == indexEndpoint && to.index == "")):
		return errors.New("the URL names no index: end it with /INDEX, or with a pattern such as /logs-*")
	case from.text == format.Stdio && (to.text == format.Stdio || c.Bool("repair")):
		return errors.New("stdin can be read only once: give a file")
	case c.IsSet("query") && from.kind == fileEndpoint && to.kind == fileEndpoint:
		return errors.New("--query needs an index")
	case c.Bool("repair") && to.kind != indexEndpoint:
		return errors.New("--repair needs an index as the target")
	case c.Bool("prefix-ids") && namesSeveral(to):
		return errors.New("--prefix-ids needs one index or a dump as the target")
	case c.IsSet("max-deletes") && !c.Bool("repair"):
		return errors.New("--max-deletes needs --repair")
	case c.IsSet("max-overwrites") && !c.Bool("repair"):
		return errors.New("--max-overwrites needs --repair")
	}
	return nil
}

func verifySide(c *cli.Context, e endpoint, catalog migrate.Catalog, versions bool) (verify.Side, error) {
	if e.kind == fileEndpoint {
		return verify.File{Path: e.text, Catalog: catalog}, nil
	}
	options := scan.Options{
		Index:              e.index,
		Rate:               int(c.Uint("rate")),
		Versions:           versions,
		AllowPartialSource: c.Bool("allow-partial-source"),
		Warn:               func(message string) { stderr.printf("%s", message) },
	}
	if c.IsSet("query") {
		options.Query = []byte(c.String("query"))
		if err := rawjson.Check(options.Query); err != nil {
			return nil, fmt.Errorf("--query: %w", err)
		}
	}
	client, err := dial(e.connection)
	return verify.Index{Client: client, Options: options, ForRepair: c.Bool("repair")}, err
}

// compare prints the differences.
func compare(ctx context.Context, comparison *verify.Comparison) error {
	if err := takeOverStop(); err != nil {
		return err
	}
	stopProgress := stderr.showProgress(comparison)
	err := comparison.Read(ctx)
	stopProgress()
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %s", job.ErrInterrupted, comparison.Summary())
	} else if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	if err := comparison.Differences(ctx, func(difference verify.Difference) error { return lines.Encode(difference) }); err != nil {
		return err
	}
	return out.Flush()
}
