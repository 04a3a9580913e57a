package redis

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"
)

// faultKind says what follows from a command's error.
type faultKind int

const (
	lost       faultKind = iota // no reply came, so the command may have run
	busy                        // it did not run, and will after a wait
	unwritable                  // it did not run, and a short wait may help
	redirected                  // the key is on another node
	refused                     // this key or value will never be taken
	fatal                       // no command will be taken
)

func kindOf(err error) faultKind {
	reply, replied := errors.AsType[redis.Error](err)
	if !replied {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if alert, ok := errors.AsType[*net.OpError](err); untrusted || ok && alert.Op == "remote error" {
			return fatal
		}
		return lost
	}
	text := strings.TrimPrefix(reply.Error(), "EXECABORT Transaction discarded because of: ")
	switch code, _, _ := strings.Cut(text, " "); code {
	case "LOADING", "BUSY", "TRYAGAIN", "CLUSTERDOWN", "MASTERDOWN", "NOREPLICAS":
		return busy
	case "OOM", "READONLY", "MISCONF":
		return unwritable
	case "MOVED", "ASK":
		return redirected
	case "NOAUTH", "WRONGPASS", "DENIED":
		return fatal
	case "NOPERM":
		if strings.Contains(text, "to run the") { // and not: to access a key
			return fatal
		}
	}
	switch {
	case strings.HasPrefix(text, "ERR max number of clients"):
		return busy
	case isUnknownCommand(err):
		return fatal
	}
	return refused
}

func isUnknownCommand(err error) bool { return redis.HasErrorPrefix(err, "unknown command") }

// withRemedy adds what the user can do about err, where that is known.
func withRemedy(err error) error {
	for _, known := range [][2]string{
		{"NOAUTH", "the server wants a password"},
		{"WRONGPASS", "authentication failed: check the user and the password"},
		{"OOM", "the server is out of memory: raise its maxmemory, or free some"},
		{"READONLY", "this server is a replica: write to its primary"},
	} {
		if redis.HasErrorPrefix(err, known[0]) {
			return fmt.Errorf("%w (%s)", err, known[1])
		}
	}
	return err
}
