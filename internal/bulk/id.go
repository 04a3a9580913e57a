package bulk

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"sync"
	"sync/atomic"
)

const (
	idPrefixBytes  = 9
	idCounterBytes = 6
)

var (
	idCounter atomic.Uint64
	idPrefix  = sync.OnceValue(func() (prefix [idPrefixBytes]byte) {
		_, _ = rand.Read(prefix[:]) // it never fails
		return prefix
	})
)

// NewID returns an id that no other document has: a random prefix for the
// process, then a counter. The server stores such ids in less space, and looks
// them up faster, than wholly random ones.
func NewID() string {
	var id [idPrefixBytes + idCounterBytes]byte
	binary.BigEndian.PutUint64(id[len(id)-8:], idCounter.Add(1))
	prefix := idPrefix()
	copy(id[:], prefix[:])
	return base64.RawURLEncoding.EncodeToString(id[:])
}
