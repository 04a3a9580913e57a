package redis_test

import (
	"crypto/rand"
	"os"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

func TestJSONSetOnTheRealModule(t *testing.T) {
	t.Parallel()
	url := os.Getenv("ESFERRY_TEST_REDIS_JSON_URL")
	if url == "" {
		t.Skip("conda-forge's Redis has no JSON module: name one that has in ESFERRY_TEST_REDIS_JSON_URL")
	}
	options, err := redis.ParseURL(url)
	require.NoError(t, err)
	options.Protocol = 2
	s, prefix := server{client: redis.NewClient(options), t: t}, "esferry"+rand.Text()+":"
	defer s.client.Close()
	defer s.do("del", prefix+"a", prefix+"gone", prefix+"taken")
	s.do("set", prefix+"taken", "text")

	rejected := write(t, url, "command: json.set, ttl: 1h, key: '"+prefix+"${! this.k }'",
		order, `{"k":"gone"}`, `delete {"k":"gone"}`, `{"k":"taken"}`)

	require.Len(t, rejected, 1)
	require.Contains(t, rejected[0], "WRONGTYPE")
	require.JSONEq(t, order, s.do("json.get", prefix+"a"))
	require.Equal(t, "[9007199254740993]", s.do("json.get", prefix+"a", "$.z"))
	require.Positive(t, s.client.TTL(t.Context(), prefix+"a").Val())
	require.Equal(t, "0", s.do("exists", prefix+"gone"))
	require.Equal(t, "-1", s.do("ttl", prefix+"taken"))
}
