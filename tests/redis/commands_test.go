package redis_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

const (
	order     = `{"k":"a","z":9007199254740993,"price":1.10,"user":{"name":"Zo\u00eb\r\n","tags":["x",{"y":true}]},"none":null,"empty":[ ]}`
	flatOrder = "k a z 9007199254740993 price 1.10 user.name Zoë\r\n user.tags.0 x user.tags.1.y true empty []"
)

func TestEachCommand(t *testing.T) {
	t.Parallel()
	const second = `{"k":"a","z":-1}`
	for _, c := range []struct {
		fields string
		read   []any
		want   string
	}{
		{"command: SET", []any{"get", "a"}, second},
		{"command: hset", []any{"hgetall", "a"}, "[" + strings.Replace(flatOrder, "9007199254740993", "-1", 1) + "]"},
		{"command: hset, replace: true", []any{"hgetall", "a"}, "[k a z -1]"},
		{"command: xadd", []any{"xrange", "a", "-", "+"}, " [" + flatOrder + "]] ["},
		{"command: sadd, value: '${! this.z }'", []any{"smembers", "a"}, "[-1 9007199254740993]"},
		{"command: zadd, score: '${! this.z }'", []any{"zrange", "a", 0, -1}, "[" + second + " " + order + "]"},
		{"command: lpush", []any{"lrange", "a", 0, -1}, "[" + second + " " + order + "]"},
		{"command: rpush", []any{"lrange", "a", 0, -1}, "[" + order + " " + second + "]"},
	} {
		t.Run(c.fields, func(t *testing.T) {
			t.Parallel()
			s := startServer(t)
			for ttl, want := range map[string]time.Duration{"0s": -1, "1h": time.Hour} {
				require.Empty(t, write(t, s.URL, byK+", ttl: "+ttl+", "+c.fields, order, second))
				require.Contains(t, s.do(c.read...), c.want)
				require.InDelta(t, want, s.client.TTL(t.Context(), "a").Val(), float64(time.Minute))

				require.Empty(t, write(t, s.URL, byK+", command: del", second, `{"k":"absent"}`))
				require.Equal(t, "0", s.do("dbsize"))
			}
		})
	}
}

func TestANullTakesItsFieldOutOfAHash(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	require.Empty(t, write(t, s.URL, byK+", command: hset", `{"k":"a","x":1,"y":2}`, `upsert {"k":"a","x":null}`))
	require.Equal(t, "[k a y 2]", s.do("hgetall", "a"))
}

func TestActions(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	rejected := write(t, s.URL, byK, `index {"k":1}`, `delete {"k":1}`, `delete {"k":2}`, `create {"k":2}`,
		`update {"k":2,"doc":{}}`, `upsert {"k":2,"part":1}`)
	require.Len(t, rejected, 2)
	require.Contains(t, rejected[0], `_action is "update"`)
	require.Equal(t, `[<nil> {"k":2}]`, s.do("mget", 1, 2))

	require.Empty(t, write(t, s.URL, "command: sadd, key: ids, value: '${! this.k }'", `{"k":1}`, `{"k":2}`, `delete {"k":1}`))
	require.Equal(t, "[2]", s.do("smembers", "ids"))

	require.Len(t, write(t, s.URL, "command: rpush, key: log", `{"k":1}`, `delete {"k":1}`), 1)
	require.Equal(t, `[{"k":1}]`, s.do("lrange", "log", 0, -1))
}

func TestABadMessageFailsAlone(t *testing.T) {
	t.Parallel()
	bad := [][2]string{
		{`{"k":"taken"}`, "WRONGTYPE"},
		{`{"k":"taken","again":1}`, "WRONGTYPE"},
		{`{"k":"also taken"}`, "WRONGTYPE"},
		{`{"other":1}`, "finds no value"},
		{`{"k":""}`, "the value is empty"},
		{`{"k":"x",}`, "invalid JSON"},
		{`{"k":"x","a.b":1,"a":{"b":2}}`, `two fields flatten to the name "a.b"`},
		{`flag {"k":"x"}`, "flagged upstream"},
	}
	lines := []string{`{"k":"first"}`}
	for _, c := range bad {
		lines = append(lines, c[0])
	}
	lines = append(lines, `{"k":"last"}`)

	for _, ttl := range []string{"0s", "1h"} {
		s := startServer(t)
		s.do("mset", "taken", "theirs", "also taken", "theirs")
		rejected := write(t, s.URL, byK+", command: hset, ttl: "+ttl, lines...)
		require.Len(t, rejected, len(bad))
		for _, c := range bad {
			require.True(t, slices.ContainsFunc(rejected, func(line string) bool {
				return strings.HasPrefix(line, c[0]) && strings.Contains(line, c[1])
			}), "%s in %q", c, rejected)
		}
		require.Equal(t, "4", s.do("dbsize"))
		require.Equal(t, "2", s.do("exists", "first", "last"))
		require.Equal(t, "-1", s.do("ttl", "taken"), "a refused write must not expire the key")
	}
}

// The server has no JSON module, so a stand-in stores each JSON.SET as a string.
func TestJSONSetOnAStandIn(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	url := startProxy(t, s.Address, func(command []string) []string {
		switch {
		case command[0] != "json.set":
			return command
		case len(command) == 4 && command[2] == "$":
			return []string{"set", command[1], command[3]}
		}
		return []string{"set"} // the wrong number of arguments
	})
	rejected := write(t, url, "command: json.set, key: doc, ttl: 1h", order, `{"cut":`)
	require.Len(t, rejected, 1)
	require.Contains(t, rejected[0], "invalid JSON")
	require.Equal(t, order, s.do("get", "doc"))
	require.Positive(t, s.client.TTL(t.Context(), "doc").Val())
}

func TestSettingsThatCannotWork(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	for fields, cause := range map[string]string{
		"command: json.set":       "has no JSON module (RedisJSON), which JSON.SET needs: load that module, or use the command set or hset",
		"command: hmset":          "command must be one of set, json.set",
		"command: zadd":           "zadd needs a score",
		"command: set, ttl: -1s":  "ttl must be at least 1ms",
		"replace: true":           "replace is for hset",
		"key: a, cluster: true":   "cluster support disabled",
		"command: del, ttl: 1h":   "del takes no ttl",
		"command: set, score: 1 ": "score is for zadd",
	} {
		require.Empty(t, writing(t, s.URL, fields, order).Run(t).Failed(cause).Stdout)
	}
	require.Equal(t, "0", s.do("dbsize"))
}

func TestThePartsOfASplitMessageDoNotOverwriteEachOther(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	dump := rig.WriteFile(t, "dump.jsonl", `{"_index":"i","_id":"o","_source":{"lines":[{"line":1},{"line":2}]}}`)
	run := func(fields string) rig.Result {
		s.do("flushall")
		return rig.RunPipeline(t, fmt.Sprintf(`
input: {document_file: {paths: [%q]}}
pipeline: {processors: [{mapping: root = this.lines}, {unarchive: {format: json_array}}]}
output: {fallback: [{redis: {url: "redis://%s", %s}}, {document_file: {path: "-", format: rejects}}]}`, dump, s.Address, fields))
	}
	for _, command := range []string{"set", "hset"} {
		letter := run("command: " + command).Succeeded("several documents of one message").Stdout
		require.Contains(t, letter, `"document":{"line":2}`)
		require.NotContains(t, letter, `"id":"o"`, "a replay must not overwrite the first part")
	}
	require.Empty(t, run("command: rpush").Succeeded().Stdout)
	require.Equal(t, "2", s.do("llen", "i"))
}

func TestDistinctDocumentsDoNotShareADefaultKey(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	const first = `{"_index":"i","_id":"o","_routing":"1","_source":{"lines":[{"line":1},{"line":2}]}}` + "\n"
	rig.RunPipeline(t, fmt.Sprintf(`
input: {document_file: {paths: [%q]}}
pipeline: {processors: [{mapping: root = this.lines}, {unarchive: {format: json_array}}, {split: {}}]}
output: {redis: {url: "redis://%s", batching: {count: 1}}}`, rig.WriteFile(t, "dump.jsonl", first), s.Address)).Failed("several documents of one message", `"o"`)

	load := func(second string, flags ...string) rig.Result {
		return rig.Run(t, append([]string{"copy", rig.WriteFile(t, "dump.jsonl", first+second), "redis://" + s.Address}, flags...)...)
	}
	const rerouted = `{"_index":"i","_id":"o","_routing":"2","_source":{}}`
	load(rerouted).Failed(`two documents have the id "o"`, "--key")
	load(rerouted, "--key", "${! @_routing }:${! @_id }").Succeeded()
	load(first + `{"_index":"j","_id":"o","_source":{}}` + "\n" + `{"_index":"i","_id":"p","_source":{}}`).Succeeded()
}
