package rig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Command describes a run of the binary.
type Command struct {
	Args    []string
	Env     []string      // NAME=value, added to an environment without ESFERRY_ and AWS_ variables
	Dir     string        // a new empty folder by default
	Stdin   io.Reader     // empty by default
	Stdout  io.Writer     // takes the place of Result.Stdout
	Timeout time.Duration // a longer run fails the test; 90 s by default
	// MaxMemory, if set, is the most resident bytes. A run that passes it is killed, and fails the test.
	// It is a run of the binary as users have it, since the race detector takes many times the memory.
	MaxMemory int64
	Under     []string // a program that replaces itself with the binary, such as nohup
}

// Run runs the binary with args to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Command{Args: args}.Run(t)
}

// Start starts the binary with args in the background.
func Start(t testing.TB, args ...string) *Process {
	t.Helper()
	return Command{Args: args}.Start(t)
}

// Pipeline returns the command that runs a pipeline given as YAML.
func Pipeline(t testing.TB, yaml string) Command {
	t.Helper()
	return Command{Args: []string{"run", WriteFile(t, "pipeline.yaml", yaml)}}
}

// RunPipeline runs a pipeline given as YAML to its end.
func RunPipeline(t testing.TB, yaml string) Result {
	t.Helper()
	return Pipeline(t, yaml).Run(t)
}

// Run runs the command to its end.
func (c Command) Run(t testing.TB) Result {
	t.Helper()
	return c.Start(t).Wait()
}

// Start starts the command. It is killed when the test ends.
func (c Command) Start(t testing.TB) *Process {
	t.Helper()
	binary := Binary(t)
	if c.MaxMemory > 0 {
		binary = cmp.Or(os.Getenv("ESFERRY_TEST_PLAIN_BINARY"), binary)
	}
	line := slices.Concat(c.Under, []string{binary}, c.Args)
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(c.Timeout, patience))
	p := &Process{t: t, cmd: exec.CommandContext(ctx, line[0], line[1:]...), done: make(chan struct{})}
	p.cmd.Env = append(cleanEnvironment(), c.Env...)
	p.cmd.Dir = cmp.Or(c.Dir, t.TempDir())
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = c.Stdin, c.Stdout, &p.stderr
	if c.Stdout == nil {
		p.cmd.Stdout = &p.stdout
	}
	// On SIGQUIT a Go program prints its goroutines, which shows where it hangs.
	p.cmd.Cancel = func() error { return p.cmd.Process.Signal(syscall.SIGQUIT) }
	p.cmd.WaitDelay = 5 * time.Second
	if err := p.cmd.Start(); err != nil {
		cancel()
		t.Fatal(err)
	}

	go func() {
		defer close(p.done)
		defer cancel()
		peak, _ := waitCapped(p.cmd, cmp.Or(c.MaxMemory, math.MaxInt64)) // The exit code is the test's to judge.
		switch {
		case ctx.Err() != nil:
			p.overrun = "did not end in time"
		case c.MaxMemory > 0 && peak > c.MaxMemory:
			p.overrun = fmt.Sprintf("took more than %d MiB", c.MaxMemory>>20)
		}
	}()
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		select {
		case <-p.done:
		case <-time.After(p.cmd.WaitDelay): // A Stdin that blocks keeps Wait from returning.
		}
		if strings.Contains(p.Stderr(), "WARNING: DATA RACE") {
			t.Errorf("esferry has a data race:\n%s", p.Stderr())
		}
	})
	return p
}

// cleanEnvironment keeps a developer's own servers and credentials out of a run,
// and the AWS SDK from asking an instance's metadata service for some.
func cleanEnvironment() []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "ESFERRY_") || strings.HasPrefix(variable, "AWS_")
	})
	return append(env, "AWS_EC2_METADATA_DISABLED=true", "GORACE=atexit_sleep_ms=0")
}

// Process is the binary running in the background.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer

	done    chan struct{} // closed once the fields below are set
	overrun string        // the cap that the run has passed, if any
}

// Stdout returns what the process has written to stdout so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has written to stderr so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Running reports whether the process has not ended yet.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// WaitUntil waits until done returns true. It fails the test, with the
// process's stderr, as soon as the process has ended without that.
func (p *Process) WaitUntil(what string, done func() bool) {
	p.t.Helper()
	met := false
	poll(func() bool {
		ended := !p.Running()
		met = done()
		return met || ended
	})
	if !met {
		p.t.Fatalf("waited in vain for %s (still running: %t); stderr:\n%s", what, p.Running(), p.Stderr())
	}
}

// WaitForStderr waits until the process has written text to stderr.
func (p *Process) WaitForStderr(text string) {
	p.t.Helper()
	p.WaitUntil("stderr to say "+text, func() bool { return strings.Contains(p.Stderr(), text) })
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		check(p.t, err)
	}
}

// Stop sends SIGTERM and waits for the end.
func (p *Process) Stop() Result {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill is kill -9, and waits for the end.
func (p *Process) Kill() Result {
	p.t.Helper()
	p.Signal(syscall.SIGKILL)
	return p.Wait()
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	<-p.done
	if p.overrun != "" {
		p.t.Fatalf("esferry %s; stderr:\n%s", p.overrun, p.Stderr())
	}
	return Result{t: p.t, Code: p.cmd.ProcessState.ExitCode(), Stdout: p.Stdout(), Stderr: p.Stderr()}
}

// Result is how a run ended.
type Result struct {
	Code           int // -1 if a signal ended it
	Stdout, Stderr string

	t testing.TB
}

// Succeeded fails the test unless the exit code is 0 and stderr holds each of texts.
func (r Result) Succeeded(texts ...string) Result {
	r.t.Helper()
	if r.Code != 0 {
		r.t.Fatalf("exit code %d, want 0; stderr:\n%s", r.Code, r.Stderr)
	}
	return r.said(texts)
}

// Failed fails the test unless the binary ended itself with a non-zero exit
// code, without a panic, and stderr holds each of texts.
func (r Result) Failed(texts ...string) Result {
	r.t.Helper()
	if r.Code <= 0 || strings.Contains(r.Stderr, "\ngoroutine ") {
		r.t.Fatalf("exit code %d, want an orderly failure; stderr:\n%s", r.Code, r.Stderr)
	}
	return r.said(texts)
}

func (r Result) said(texts []string) Result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Stderr, text) {
			r.t.Fatalf("stderr does not say %q:\n%s", text, r.Stderr)
		}
	}
	return r
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
