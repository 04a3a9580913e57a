package redis_test

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

// cutting cuts the connection at the nth of the commands with that name.
func cutting(name string, nth ...int32) func([]string) []string {
	var seen atomic.Int32
	return func(command []string) []string {
		if command[0] == name && slices.Contains(nth, seen.Add(1)) {
			return nil
		}
		return command
	}
}

func TestALostReplyIsRetriedInOrder(t *testing.T) {
	t.Parallel()
	s, lines := startServer(t), numbered(300, 7)
	url := startProxy(t, s.Address, cutting("set", 30, 90, 200, 310))
	require.Empty(t, write(t, url, byK+", batching: {count: 50}", lines...))
	for i := len(lines) - 7; i < len(lines); i++ {
		require.Equal(t, lines[i], s.do("get", i%7))
	}
}

func TestAnAppendWhoseReplyIsLostIsNotSentAgain(t *testing.T) {
	t.Parallel()
	s, lines := startServer(t), numbered(100, 2)
	url := startProxy(t, s.Address, cutting("rpush", 17)) // the batch's first key has been written by then
	rejected := write(t, url, byK+", command: rpush, batching: {count: 10, period: 1m}", lines...)
	require.Len(t, rejected, 10)
	for _, rejection := range rejected {
		require.Contains(t, rejection, "outcome unknown")
	}
	require.Equal(t, "50", s.do("llen", 0))
	require.Equal(t, "45", s.do("llen", 1))
}

// feeding starts a run whose input stays open, and returns once its first line is stored.
func feeding(t *testing.T, s server, fields string, lines []string) (process *rig.Process, sendTheRest func()) {
	reader, writer := io.Pipe()
	t.Cleanup(func() { _ = writer.Close() })
	command := writing(t, s.URL, byK+", command: rpush, "+fields)
	command.Stdin = reader
	process = command.Start(t)
	_, _ = io.WriteString(writer, lines[0]+"\n")
	process.WaitUntil("the first line", func() bool { return s.do("exists", 0) == "1" })
	return process, func() {
		_, _ = io.WriteString(writer, strings.Join(lines[1:], "\n"))
		_ = writer.Close()
	}
}

func TestPassingFaultsDoubleAndReorderNothing(t *testing.T) {
	t.Parallel()
	setting := func(name, value string) func(server) { return func(s server) { s.do("config", "set", name, value) } }
	for cause, fault := range map[string]struct{ begin, end func(server) }{
		"OOM":        {setting("maxmemory", "1"), setting("maxmemory", "0")},
		"NOREPLICAS": {setting("min-replicas-to-write", "1"), setting("min-replicas-to-write", "0")},
		"READONLY": {
			func(s server) { s.do("replicaof", "127.0.0.1", portOf(silentServer(s.t))) },
			func(s server) { s.do("replicaof", "no", "one") },
		},
		"connection refused": {
			func(s server) { s.do("save"); s.Kill() },
			func(s server) { require.NoError(s.t, s.Start(s.t.Context())) },
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			s, lines := startServer(t), numbered(500, 5)
			process, sendTheRest := feeding(t, s, "batching: {count: 40, period: 5ms}", lines)
			fault.begin(s)
			sendTheRest()
			process.WaitForStderr(cause)
			fault.end(s)
			require.Empty(t, rejections(process.Wait()))
			requireLists(t, s.client, lines, 5)
		})
	}
}

func TestAServerThatIsLoadingIsWaitedFor(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--enable-debug-command", "yes", "--key-load-delay", "20000", "--loading-process-events-interval-bytes", "1024", "--rdbcompression", "no")
	s.do("debug", "populate", 100, "old", 2000)
	lines := numbered(20, 2)
	process, sendTheRest := feeding(t, s, "", lines)
	go s.client.Do(t.Context(), "debug", "reload")
	rig.Eventually(t, "the reload", func() bool { return strings.Contains(s.do("info", "persistence"), "\nloading:1") })
	sendTheRest()
	require.Empty(t, rejections(process.Wait().Succeeded("LOADING")))
	requireLists(t, s.client, lines, 2)
}

func TestAServerThatStaysFullEndsTheRun(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--maxmemory", "1")
	file := rig.WriteFile(t, "docs.jsonl", strings.Join(numbered(10, 10), "\n"))
	rig.Run(t, "copy", file, s.URL, "--id", "k", "--target-retry-for", "200ms").Failed("raise its maxmemory", "wrote 0, rejected 0")
}

// silentServer returns an address that takes connections and never answers.
func silentServer(t *testing.T) string {
	listener, err := tools.Listen()
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

func TestAnAbsentServerEndsTheRunSoon(t *testing.T) {
	t.Parallel()
	stopped := startServer(t)
	stopped.Kill()
	for name, address := range map[string]string{"stopped": stopped.Address, "silent": silentServer(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := writing(t, fmt.Sprintf("redis://:%s@%s", password, address), byK, order)
			command.Timeout = 10 * time.Second
			result := command.Run(t).Failed("cannot use the Redis at " + address)
			require.Empty(t, result.Stdout, "a fallback must not take the messages")
			require.NotContains(t, result.Stderr, password)
			require.NotContains(t, result.Stderr, "pool.go", "the client's own log")
		})
	}
}
