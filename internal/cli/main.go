// Package cli is the esferry binary: Benthos's command line with defaults that
// suit a data tool, our own subcommands, and an exit code that can be trusted.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	redislog "github.com/redis/go-redis/v9/logging"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/job"
	"github.com/esferry/esferry/internal/metrics"
	"github.com/esferry/esferry/internal/stock"
	"github.com/esferry/esferry/plugins"
)

// Main runs the command line and returns the exit code.
func Main(args []string) int {
	tuneCollector()
	// Otherwise a closed pipe on stdout kills the process with no cause and no counts.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	redislog.Disable() // it would repeat each fault that the output reports
	cli.HelpPrinter = printHelp
	if len(args) == 1 { // Benthos would wait in silence, to copy stdin to stdout
		args = append(args, "--help")
	}
	code, err := run(args)
	if err != nil {
		fmt.Fprintln(os.Stderr, "esferry:", err)
		return 1
	}
	return code
}

func commands(env *service.Environment) []*cli.Command {
	return []*cli.Command{copyCommand(env), verifyCommand(env), sqlCommand(env), schemaCommand()}
}

func run(args []string) (code int, err error) {
	env := service.GlobalEnvironment() // the only one that `create` and `--set` look at
	if err := errors.Join(stock.Replace(env), metrics.Register(env), plugins.Register(env)); err != nil {
		return 1, err
	}
	ours := commands(env)
	version, date := buildVersion()
	started := make(chan *job.Job, 1)
	var res *service.Resources
	var drain time.Duration
	var reloads bool // the pipeline may become another

	// Benthos logs to the stdout that it finds at its start, and has no option
	// for stderr. It gets a copy, which becomes stderr if a pipeline is run.
	stdout, benthosOut := os.Stdout, *os.Stdout
	os.Stdout = &benthosOut
	options := []service.CLIOptFunc{
		func(*service.CLIOptBuilder) { os.Stdout = stdout },
		service.CLIOptCustomRunFlags(nil, func(c *cli.Context) error {
			if name := c.Command.Name; name != "echo" && name != "test" && name != "blobl" {
				benthosOut = *os.Stderr
			}
			reloads = slices.ContainsFunc(c.Lineage(), func(c *cli.Context) bool { return c.Bool("watcher") })
			return nil
		}),
		service.CLIOptSetArgs(flagsFirst(args, ours)...),
		service.CLIOptSetBinaryName("esferry"),
		service.CLIOptSetProductName("esferry"),
		service.CLIOptSetDocumentationURL(homepage),
		service.CLIOptSetVersion(version, date),
		service.CLIOptSetDefaultConfigPaths(),
		service.CLIOptSetEnvironment(env),
		service.CLIOptSetMainSchemaFrom(func() *service.ConfigSchema { return configSchema(env) }),
		service.CLIOptOnConfigParse(func(conf *service.ParsedConfig) error {
			keepDatesAsText(conf)
			endPartialBatches(conf)
			tree, err := readConfigTree(conf)
			if err != nil {
				return err
			}
			res, drain = conf.Resources(), drainTime(conf)
			straight := !reloads && tree.isStraight()
			if straight {
				if err := stock.ReplaceMappers(env, len(tree.processors())); err != nil {
					return err
				}
			}
			j := adapter.Job(res)
			j.Supervise(job.Supervision{Fate: tree.fate, FinalFailures: failuresAreFinal(tree.root.Get("output")), Straight: straight})
			started <- j
			return nil
		}),
		service.CLIOptOnStreamStart(func(stream *service.RunningStreamSummary) error {
			serveReadiness(res, stream)
			return nil
		}),
	}
	for _, command := range append(ours, completionCommand(), completeCommand()) {
		options = append(options, service.CLIOptAddCommand(command))
	}

	ended := make(chan error, 1)
	benthosCode := make(chan int, 1)
	go func() {
		code, err := service.RunCLIToCode(context.Background(), options...)
		benthosCode <- code
		ended <- err
	}()
	var j *job.Job
	select {
	case j = <-started:
	case err := <-ended:
		if len(started) == 0 {
			return <-benthosCode, err
		}
		j = <-started
		ended <- err
	}
	// On a signal, Benthos stops the stream itself.
	giveUp := func() { time.AfterFunc(drain, func() { j.Abort(errNotDrained) }) }
	if err := supervise(j, ended, giveUp); err != nil {
		return 1, withCounts(err, j)
	}
	return <-benthosCode, nil
}

// configSchema is Benthos's, with defaults that suit a data tool.
func configSchema(env *service.Environment) *service.ConfigSchema {
	schema := env.FullConfigSchema(buildVersion())
	schema.SetFieldDefault(1, "pipeline", "threads") // more would reorder messages
	schema.SetFieldDefault(map[string]any{"@service": "esferry"}, "logger", "static_fields")
	schema.SetFieldDefault(map[string]any{"enabled": false}, "http") // a block of the user's opens the port
	return schema
}
