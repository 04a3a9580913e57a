package rig_test

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestPrivateServerComesBackWithItsData(t *testing.T) {
	t.Parallel()
	redis := rig.StartRedis(t, "--appendonly", "yes")
	ask := func(command string) string {
		conn, err := net.Dial("tcp", redis.Address)
		if err != nil {
			return "down"
		}
		defer conn.Close()
		_, err = io.WriteString(conn, command+"\r\nQUIT\r\n")
		require.NoError(t, err)
		reply, err := io.ReadAll(conn)
		require.NoError(t, err)
		return string(reply)
	}

	require.Contains(t, ask("INCR n"), ":1")
	redis.Stop()
	require.Equal(t, "down", ask("INCR n"))
	require.NoError(t, redis.Start(t.Context()))
	require.Contains(t, ask("INCR n"), ":2")
}
