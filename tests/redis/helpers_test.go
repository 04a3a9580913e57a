// Package redis_test drives the redis output against real servers.
package redis_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

// server is a Redis of one test's own, with a client.
type server struct {
	*tools.Daemon
	client *redis.Client
	t      *testing.T
}

func startServer(t *testing.T, args ...string) server {
	daemon := rig.StartRedis(t, args...)
	client := redis.NewClient(&redis.Options{Addr: daemon.Address, Protocol: 2})
	t.Cleanup(func() { _ = client.Close() })
	return server{daemon, client, t}
}

// do runs a command that has to succeed, and returns its reply as Go prints it.
func (s server) do(args ...any) string {
	s.t.Helper()
	reply, err := s.client.Do(s.t.Context(), args...).Result()
	require.NoError(s.t, err, args)
	return fmt.Sprint(reply)
}

// writing is a pipeline from lines to the output with the given fields. A line
// such as "delete {...}" carries that _action. Rejections go to stdout, with their reasons.
func writing(t *testing.T, url, fields string, lines ...string) rig.Command {
	command := rig.Pipeline(t, fmt.Sprintf(`
input:
  stdin: {}
  processors:
    - mapping: |
        let action = content().string().re_find_all("^[a-z]+ ").index(0).catch("")
        meta _action = $action.trim()
        root = if $action == "flag " { throw("flagged upstream") } else { content().slice($action.length()) }
output:
  fallback:
    - redis: {url: %q, backoff: {initial_interval: 5ms, max_interval: 50ms}, %s}
    - stdout: {}
      processors: [{mapping: 'root = content().string() + " " + @fallback_error'}]
`, url, fields))
	command.Stdin = strings.NewReader(strings.Join(lines, "\n"))
	return command
}

// write runs writing to its successful end, and returns the rejections.
func write(t *testing.T, url, fields string, lines ...string) []string {
	t.Helper()
	return rejections(writing(t, url, fields, lines...).Run(t))
}

func rejections(result rig.Result) []string {
	return strings.FieldsFunc(result.Succeeded().Stdout, func(r rune) bool { return r == '\n' })
}

// numbered returns n documents {"k":i%keys,"n":i}.
func numbered(n, keys int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf(`{"k":%d,"n":%d}`, i%keys, i))
	}
	return lines
}

// requireLists checks that each key of numbered holds its documents, once each and in order.
func requireLists(t *testing.T, client redis.Cmdable, lines []string, keys int) {
	t.Helper()
	want := make([][]string, keys)
	for i, line := range lines {
		want[i%keys] = append(want[i%keys], line)
	}
	for key := range keys {
		got, err := client.LRange(t.Context(), fmt.Sprint(key), 0, -1).Result()
		require.NoError(t, err)
		require.Equal(t, want[key], got, "key %d", key)
	}
}

const byK = `key: '${! this.k }'`
