// Package cli is the esferry binary: Benthos's command line with defaults that
// suit a data tool, our own subcommands, and an exit code that can be trusted.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"

	redislog "github.com/redis/go-redis/v9/logging"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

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
	ours := []*cli.Command{copyCommand(env), verifyCommand(), sqlCommand(env), schemaCommand()}
	for _, command := range ours {
		command.Action = interruptible(command.Action)
	}
	return ours
}

func run(args []string) (code int, err error) {
	env := service.GlobalEnvironment() // the only one that `create` and `--set` look at
	if err := errors.Join(stock.Replace(env), metrics.Register(env), plugins.Register(env)); err != nil {
		return 1, err
	}
	ours, pipeline := commands(env), newUserPipeline(env)
	version, date := buildVersion()
	if args[1] == "run" || args[1] == "streams" { // before the wait for a config from a pipe
		pipeline.expect()
	}
	args, piped := relayPipes(args)

	// Benthos logs to the stdout that it finds at its start, and has no option
	// for stderr. It gets a copy, which becomes stderr if a pipeline is run.
	stdout, benthosOut := os.Stdout, *os.Stdout
	errout, benthosErr := os.Stderr, *os.Stderr
	os.Stdout, os.Stderr = &benthosOut, &benthosErr
	ended, finishBlobl := make(chan error, 2), func() error { return nil }
	options := []service.CLIOptFunc{
		func(*service.CLIOptBuilder) { os.Stdout, os.Stderr = stdout, errout },
		service.CLIOptCustomRunFlags(nil, func(c *cli.Context) error {
			if c.Command.Name == "blobl" {
				finish, err := watchBlobl(&benthosOut, &benthosErr, ended)
				if err == nil {
					finishBlobl = finish
				}
				return err
			}
			if c.Command.Name != "echo" && c.Command.Name != "test" {
				benthosOut = *os.Stderr
			}
			if slices.Contains([]string{"run", "streams", c.App.Name}, c.Command.Name) {
				pipeline.noteFlags(c)
			}
			return checkConfigs(c, env, piped)
		}),
		service.CLIOptSetArgs(flagsFirst(args, ours)...),
		service.CLIOptSetBinaryName("esferry"),
		service.CLIOptSetProductName("esferry"),
		service.CLIOptSetDocumentationURL(homepage),
		service.CLIOptSetVersion(version, date),
		service.CLIOptSetDefaultConfigPaths(),
		service.CLIOptSetEnvironment(env),
		service.CLIOptSetMainSchemaFrom(func() *service.ConfigSchema { return configSchema(env) }),
		service.CLIOptOnConfigParse(pipeline.prepare),
		service.CLIOptOnStreamStart(pipeline.noteStart),
	}
	for _, command := range append(ours, completionCommand(), completeCommand()) {
		options = append(options, service.CLIOptAddCommand(command))
	}

	var benthosCode atomic.Int64
	go func() {
		code, err := service.RunCLIToCode(context.Background(), options...)
		benthosCode.Store(int64(code))
		ended <- cmp.Or(err, finishBlobl())
	}()
	err = pipeline.wait(ended)
	return int(benthosCode.Load()), err
}

// configSchema is Benthos's, with defaults that suit a data tool.
func configSchema(env *service.Environment) *service.ConfigSchema {
	schema := env.FullConfigSchema(buildVersion())
	schema.SetFieldDefault(1, "pipeline", "threads") // more would reorder messages
	schema.SetFieldDefault(map[string]any{"@service": "esferry"}, "logger", "static_fields")
	schema.SetFieldDefault(map[string]any{"enabled": false}, "http") // a block of the user's opens the port
	return schema
}
