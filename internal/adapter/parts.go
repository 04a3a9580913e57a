package adapter

import (
	"bytes"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// ErrSplitMessage is the cause for a message that Parts finds. An output adds its remedy.
var ErrSplitMessage = errors.New("a processor made several documents of one message, and under its _id they would overwrite each other")

// Parts keeps an inherited id from losing the parts of a split message, in one
// batch. The zero value is ready.
type Parts struct{ first map[part][]byte }

type part struct {
	origin *Origin
	place  string
}

// Overwrites reports whether storing body under id, in the index or key that
// place names, would replace another part of the same message.
func (p *Parts) Overwrites(msg *service.Message, place, id string, body []byte) bool {
	origin := OriginOf(msg)
	if origin == nil || id == "" || origin.ID != id {
		return false
	}
	if first, found := p.first[part{origin, place}]; found {
		return !bytes.Equal(first, body)
	}
	if p.first == nil {
		p.first = map[part][]byte{}
	}
	p.first[part{origin, place}] = body
	return false
}
