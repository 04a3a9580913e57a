package rig

import (
	"testing"

	"github.com/esferry/esferry/tests/tools"
)

// StartRedis starts an empty Redis that belongs to the test alone, and installs
// it first if need be. The args go to redis-server.
func StartRedis(t testing.TB, args ...string) *tools.Daemon {
	t.Helper()
	redis, err := tools.StartRedis(t.Context(), args...)
	check(t, err)
	t.Cleanup(func() { check(t, redis.Close()) })
	return redis
}
