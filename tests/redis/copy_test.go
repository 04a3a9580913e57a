package redis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

const password = "marker-8f3a"

func TestAnIndexInOneLine(t *testing.T) {
	t.Parallel()
	s, search := startServer(t), rig.NewServer(t)
	index := search.CreateIndex("orders", "")
	const big = `{"n":9007199254740993,"id":"big","user":{"z":1.10,"a":2}}`
	search.Load(index, append(rig.Numbered(2500), rig.Doc{ID: "a b", Source: big})...)

	rig.Run(t, "copy", search.IndexURL(index), s.URL).Succeeded("read 2501, wrote 2501, rejected 0")
	require.Equal(t, "2501", s.do("dbsize"))
	require.Equal(t, big, s.do("get", index+":a b"))

	rig.Run(t, "copy", search.IndexURL(index), s.URL, "--command", "XADD").Succeeded()
	require.Equal(t, "2501", s.do("xlen", index))

	rig.Run(t, "copy", search.IndexURL(index), s.URL+"/3", "--command", "zadd", "--key", "by-n",
		"--score", "${! this.n }", "--value", "${! @_id }", "--ttl", "1h", "--batch-size", "500").Succeeded()
	require.Contains(t, s.do("info", "keyspace"), "db3:keys=1,expires=1")

	example := rig.Command{
		Args: []string{"run", rig.Path("config/index-to-redis.yaml")},
		Env:  []string{"ESFERRY_URL=" + search.URL, "ESFERRY_INDEX=" + index, "ESFERRY_REDIS_URL=" + s.URL},
	}
	example.Run(t).Succeeded()
	require.Equal(t, "[n 9007199254740993 id big user.z 1.10 user.a 2]", s.do("hgetall", "order:a b"))
	require.Greater(t, s.client.TTL(t.Context(), "order:7").Val(), 23*time.Hour)
}

func TestRejectsAndRate(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.do("set", 3, "theirs")
	file, rejects := rig.WriteFile(t, "docs.jsonl", strings.Join(numbered(50, 50), "\n")), rig.WriteFile(t, "rejects.jsonl", "")
	started := time.Now()
	rig.Run(t, "copy", file, s.URL, "--command", "hset", "--id", "k", "--rejects", rejects, "--rate", "100").
		Failed("read 50, wrote 49, rejected 1")
	require.Greater(t, time.Since(started), 450*time.Millisecond)
	require.Contains(t, rig.ReadFile(t, rejects), "WRONGTYPE")
}

func TestFlagsThatWouldBeIgnoredOrLoseData(t *testing.T) {
	t.Parallel()
	s, file := startServer(t), rig.WriteFile(t, "docs.jsonl", order)
	for cause, args := range map[string][]string{
		"every document would go to the one key": {file, s.URL, "--key", "order:"},
		"--ttl needs Redis as the target":        {file, "out.jsonl", "--ttl", "1h"},
		"only a target can be Redis":             {s.URL, file},
		"does not apply to Redis":                {file, s.URL, "--target-api-key", "x"},
		"start the URL with rediss://":           {file, s.URL, "--target-insecure"},
		"is not one of set, json.set":            {file, s.URL, "--command", "hmset"},
		"database number":                        {file, s.URL + "/orders"},
		"DB index is out of range":               {file, s.URL + "/99", "--id", "k"},
		"set key, or --key":                      {file, s.URL},
	} {
		rig.Run(t, append([]string{"copy"}, args...)...).Failed(cause)
	}
	require.Equal(t, "0", s.do("dbsize"))
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	s := rig.StartRedis(t, "--requirepass", password,
		"--user", "writer", "on", ">"+password+"#?@", "~a", "+set",
		"--user", "reader", "on", ">"+password, "~*", "+get")
	file := rig.WriteFile(t, "docs.jsonl", order)
	run := func(credentials string, args ...string) rig.Result {
		result := rig.Run(t, append([]string{"copy", file, "redis://" + credentials + s.Address, "--key", "${! this.k }"}, args...)...)
		require.NotContains(t, result.Stdout+result.Stderr, password)
		return result
	}

	run(":" + password + "@").Succeeded("wrote 1")
	run(password + "@").Succeeded("wrote 1")
	run("writer:" + password + "#?@@").Succeeded("wrote 1")
	run("writer@", "--target-password", password+"#?@").Succeeded("wrote 1")
	run("").Failed("the server wants a password")
	run(":" + password + "x@").Failed("authentication failed")
	run(":1/" + password + "@").Failed("%2F")
	run("reader:"+password+"@").Failed("NOPERM", "rejected 0")
	run("writer:"+password+"#?@@", "--key", "other:${! this.k }").Failed("NOPERM", "rejected 1")

	printed := run(password+"@", "--print-config").Succeeded().Stdout
	rerun := rig.Pipeline(t, printed)
	rerun.Env = []string{"ESFERRY_TARGET_PASSWORD=" + password}
	rerun.Run(t).Succeeded()

	config := rig.WriteFile(t, "pipeline.yaml", fmt.Sprintf("output: {redis: {url: 'redis://:%s@%s', password: %[1]s}}", password, s.Address))
	echoed := rig.Run(t, "echo", config).Succeeded().Stdout
	require.Contains(t, echoed, "redis:")
	require.NotContains(t, echoed, password)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	ca, file := rig.NewCA(t), rig.WriteFile(t, "docs.jsonl", order)
	free, err := tools.Listen()
	require.NoError(t, err)
	require.NoError(t, free.Close())
	address := free.Addr().String()
	s := startServer(t, "--tls-port", portOf(address), "--tls-ca-cert-file", ca.File,
		"--tls-cert-file", ca.ServerCertFile, "--tls-key-file", ca.ServerKeyFile)
	run := func(args ...string) rig.Result {
		return rig.Run(t, append([]string{"copy", file, "rediss://" + address, "--id", "k"}, args...)...)
	}

	run().Failed("unknown authority")
	run("--target-ca", ca.File).Failed("cannot use the Redis")
	require.Equal(t, "0", s.do("dbsize"))
	run("--target-ca", ca.File, "--target-cert", ca.ClientCertFile, "--target-key", ca.ClientKeyFile).Succeeded()
	require.Equal(t, order, s.do("get", "a"))

	s.do("config", "set", "tls-auth-clients", "no")
	run("--target-insecure").Succeeded("wrote 1")
	require.Empty(t, write(t, "redis://"+address, fmt.Sprintf("key: b, tls: {enabled: true, root_cas_file: %q}", ca.File), order))
	require.Equal(t, order, s.do("get", "b"))
}
