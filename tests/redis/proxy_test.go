package redis_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/tools"
)

// startProxy returns the URL of a relay to a real server. It shows each command
// to see, which returns what to send in its place. After a nil, the commands so
// far run but the connection is cut, so that their replies are lost.
func startProxy(t *testing.T, upstream string, see func(command []string) []string) string {
	listener, err := tools.Listen()
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, upstream, see)
		}
	}()
	return "redis://" + listener.Addr().String()
}

func relay(client net.Conn, upstream string, see func([]string) []string) {
	defer client.Close()
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	defer server.Close()
	requests, replies := bufio.NewReader(client), bufio.NewReader(server)
	var held []byte
	for {
		command, err := readCommand(requests)
		if err != nil {
			return
		}
		if command = see(command); command == nil {
			return
		}
		request := fmt.Appendf(nil, "*%d\r\n", len(command))
		for _, arg := range command {
			request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(arg), arg)
		}
		_, _ = server.Write(request)
		if held, err = appendReply(held, replies); err != nil {
			return
		}
		if requests.Buffered() == 0 {
			_, _ = client.Write(held)
			held = nil
		}
	}
}

func readCommand(r *bufio.Reader) (command []string, err error) {
	var count, size int
	_, err = fmt.Fscanf(r, "*%d\r\n", &count)
	for err == nil && len(command) < count {
		if _, err = fmt.Fscanf(r, "$%d\r\n", &size); err == nil {
			arg := make([]byte, size+2)
			_, err = io.ReadFull(r, arg)
			command = append(command, string(arg[:size]))
		}
	}
	return command, err
}

func appendReply(dst []byte, r *bufio.Reader) ([]byte, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return nil, err
	}
	dst = append(dst, line...)
	var size int
	_, _ = fmt.Sscanf(line[1:], "%d", &size)
	switch {
	case line[0] == '$' && size >= 0:
		text := make([]byte, size+2)
		_, err = io.ReadFull(r, text)
		dst = append(dst, text...)
	case line[0] == '*':
		for ; size > 0 && err == nil; size-- {
			dst, err = appendReply(dst, r)
		}
	}
	return dst, err
}
