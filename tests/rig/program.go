package rig

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/esferry/esferry/tests/tools"
)

// Program is the T of a program that is not a test: the demo or the benchmark.
type Program struct {
	// Context ends on an interrupt.
	Context context.Context

	cleanups []func()
	failed   bool
}

type fatal struct{}

// Main calls run, then the clean-ups, and exits non-zero if anything failed.
func Main(run func(*Program)) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	p := &Program{Context: ctx}
	p.Attempt(func() { run(p) })
	for _, cleanup := range slices.Backward(p.cleanups) {
		p.Attempt(cleanup)
	}
	stop()
	if p.failed {
		os.Exit(1)
	}
}

// Attempt calls step and reports whether it got to its end. A Fatalf ends the step
// alone, and the exit code still tells of it.
func (p *Program) Attempt(step func()) bool {
	defer func() {
		if cause := recover(); cause != nil && cause != (fatal{}) {
			panic(cause)
		}
	}()
	step()
	return true
}

// Helper does nothing.
func (*Program) Helper() {}

// Cleanup registers a function to call at the end, last first.
func (p *Program) Cleanup(cleanup func()) { p.cleanups = append(p.cleanups, cleanup) }

// Errorf reports a failure and goes on.
func (p *Program) Errorf(format string, args ...any) {
	p.failed = true
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

// Fatalf reports a failure and ends the program. Like a test's, it is for the
// main goroutine only.
func (p *Program) Fatalf(format string, args ...any) {
	p.Errorf(format, args...)
	panic(fatal{})
}

// Skipf ends the program too, as it has nothing else to go on with.
func (p *Program) Skipf(format string, args ...any) { p.Fatalf(format, args...) }

// Check ends the program on an error.
func (p *Program) Check(err error) { check(p, err) }

// TempDir returns a new folder that is deleted at the end.
func (p *Program) TempDir() string {
	dir, err := os.MkdirTemp("", "esferry-")
	p.Check(err)
	p.Cleanup(func() { p.Check(os.RemoveAll(dir)) })
	return dir
}

// Server returns the server in ESFERRY_TEST_URL, or else node, started for the
// length of the program.
func (p *Program) Server(node tools.Search) *Server {
	url, stop, err := node.Server(p.Context)
	p.Check(err)
	p.Cleanup(func() { p.Check(stop()) })
	return ServerAt(p, url)
}
