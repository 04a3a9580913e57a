// Command dev runs the steps of the Makefile that need a tool installed.
//
//	dev with-server COMMAND...   run COMMAND with a server in ESFERRY_TEST_URL
//	dev server                   run an empty server on port 9200 until interrupted
//	dev lint ARGUMENT...         run golangci-lint
//
// ESFERRY_TEST_OPENSEARCH picks the version of the server that is started.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/esferry/esferry/tests/tools"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := dispatch(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func dispatch(ctx context.Context, args []string) error {
	switch {
	case len(args) > 1 && args[0] == "with-server":
		url, stop, err := tools.OpenSearch{Version: os.Getenv("ESFERRY_TEST_OPENSEARCH"), Heap: "2g"}.Server(ctx)
		if err != nil {
			return err
		}
		return errors.Join(run(ctx, args[1], args[2:], "ESFERRY_TEST_URL="+url), stop())
	case len(args) == 1 && args[0] == "server":
		node, err := tools.OpenSearch{Version: os.Getenv("ESFERRY_TEST_OPENSEARCH"), Heap: "1g", Port: "9200", Throughput: true}.Start(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("OpenSearch is at %s. Ctrl-C stops it and deletes its data.\n", node.URL)
		<-ctx.Done()
		return node.Close()
	case len(args) > 0 && args[0] == "lint":
		linter, err := tools.Linter(ctx)
		if err != nil {
			return err
		}
		return run(ctx, linter, args[1:])
	default:
		return errors.New("usage: dev with-server COMMAND... | dev server | dev lint ARGUMENT")
	}
}

func run(ctx context.Context, program string, args []string, env ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	return nil
}
