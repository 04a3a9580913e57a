package tools

import (
	"bufio"
	"context"
	"net"
	"path/filepath"
	"strings"
	"time"
)

// RedisProgram installs Redis if need be, and returns the path of one of its
// programs, such as "redis-cli".
func RedisProgram(ctx context.Context, name string) (string, error) {
	prefix, err := installConda(ctx, "redis-8", "redis-server=8")
	return filepath.Join(prefix, "bin", name), err
}

// StartRedis starts an empty Redis that saves nothing, unless args, which go to
// redis-server, say otherwise.
func StartRedis(ctx context.Context, args ...string) (*Daemon, error) {
	server, err := RedisProgram(ctx, "redis-server")
	if err != nil {
		return nil, err
	}
	d, port, err := newDaemon("Redis", "redis")
	if err != nil {
		return nil, err
	}
	d.command = append([]string{server, "--bind", "127.0.0.1", "--port", port, "--save", ""}, args...)
	d.ready = func(context.Context) bool { return answersPing(d.Address) }
	return d.started(ctx)
}

// answersPing takes a demand for a password as an answer too.
func answersPing(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	if _, err := conn.Write([]byte("PING\r\n")); err != nil {
		return false
	}
	line, err := bufio.NewReader(conn).ReadString('\n')
	return err == nil && !strings.HasPrefix(line, "-LOADING")
}
