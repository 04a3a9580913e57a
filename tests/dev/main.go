// Command dev runs the steps of the Makefile that need a tool installed.
//
//	dev with-servers COMMAND...   run COMMAND, and start the shared servers that its tests ask for
//	dev server KIND               run an empty server on port 9200 until interrupted
//	dev cluster KIND NODES        run an empty cluster on free ports until interrupted
//	dev lint ARGUMENT...          run golangci-lint
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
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
	case len(args) > 1 && args[0] == "with-servers":
		return withServers(ctx, args[1], args[2:])
	case len(args) == 2 && args[0] == "server":
		return serve(ctx, tools.Search{Kind: tools.Kind(args[1]), Heap: "1g", Port: "9200", Throughput: true})
	case len(args) == 3 && args[0] == "cluster":
		nodes, err := strconv.Atoi(args[2])
		if err != nil {
			return err
		}
		return serve(ctx, tools.Search{Kind: tools.Kind(args[1]), Nodes: nodes, Heap: "768m"})
	case len(args) > 0 && args[0] == "lint":
		linter, err := tools.Linter(ctx)
		if err != nil {
			return err
		}
		return run(ctx, linter, args[1:])
	default:
		return errors.New("usage: dev with-servers COMMAND... | dev server KIND | dev cluster KIND NODES | dev lint ARGUMENT")
	}
}

func withServers(ctx context.Context, program string, args []string) error {
	listener, err := tools.Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	pool := tools.NewPool(ctx)
	go func() { _ = http.Serve(listener, pool) }() // It ends with the listener.
	return errors.Join(run(ctx, program, args, "ESFERRY_TEST_SERVERS=http://"+listener.Addr().String()), pool.Close())
}

func serve(ctx context.Context, search tools.Search) error {
	cluster, err := search.Start(ctx)
	if err != nil {
		return err
	}
	for _, node := range cluster.Nodes {
		fmt.Printf("%s is at %s\n", search.Kind, node.URL)
	}
	fmt.Println("Ctrl-C stops it and deletes its data.")
	<-ctx.Done()
	return cluster.Close()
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
