package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/clash"
	"github.com/esferry/esferry/internal/cluster"
)

// Place is where an output stores a message under the id that its input gave it.
type Place struct {
	Space   Space
	ID      string // the message's MetaID
	Routing string
}

// Space is a part of a target in which equal ids meet.
type Space struct {
	Name   string // an index, or the start of a key
	Prefix string // that the output puts before each id
}

// Clashes keeps the ids that messages have from their inputs from losing
// documents. A nil *Clashes lets them replace each other.
//
// It remembers no ids. It notes which kinds of document go where, and once two
// kinds share a space, it asks the inputs about each that has replaced another.
// So a rerun and an update raise no alarm, and a resumed run finds what it would have.
type Clashes struct {
	res     *service.Resources
	placeOf func(*service.Message) Place
	// resumed says that an earlier run may have written any of the input's documents here.
	resumed func() bool

	mu     sync.Mutex // guards all below, and what is in spaces
	spaces map[Space]*arrivals
	varied bool    // in some space
	last   arrival // which the next message nearly always repeats
}

type arrival struct {
	space  Space
	sender *sender
	kind   clash.Document
}

// arrivals is what has gone into one space.
type arrivals struct {
	first   arrival
	varied  bool               // not all are like the first
	senders map[string]*sender // by name
	indices map[sourceIndex]bool
}

type sourceIndex struct{ sender, index string }

// NewClashes is for an output that would store a message at placeOf.
func NewClashes(res *service.Resources, placeOf func(*service.Message) Place) *Clashes {
	return &Clashes{res: res, placeOf: placeOf, spaces: map[Space]*arrivals{}, resumed: sync.OnceValue(func() bool {
		feed := FeedOf(res)
		if manager, known := unwrap(res).(Manager); feed == nil || IsAside(res) || known && slices.Contains(manager.Path(), "switch") {
			return false
		}
		earlier, _ := feed.Earlier(context.Background()) // an input that has sent a message has read it
		return earlier.Moved
	})}
}

// ErrSplitMessage is the cause for a message that Admit refuses. An output adds its remedy.
var ErrSplitMessage = errors.New("a processor made several documents of one message")

// Admit must see each whole document before it is written. It refuses one that
// would replace another part of the same message.
func (c *Clashes) Admit(msg *service.Message, at Place, body []byte) error {
	if c == nil || at.ID == "" {
		return nil
	}
	d, from := c.documentOf(msg)
	if d.ID != at.ID { // the user has given it another
		return nil
	}
	if origin := OriginOf(msg); origin != nil && origin.hasOtherPart(part{c, at.Space, replayOf(msg)}, body) {
		return fmt.Errorf("%w, and under its _id %q they would overwrite each other", ErrSplitMessage, d.ID)
	}
	if from != nil {
		c.note(arrival{at.Space, from, d.Kind()})
	}
	return nil
}

// documentOf is what the input has called a message. The sender is nil unless it can be asked.
func (c *Clashes) documentOf(msg *service.Message) (clash.Document, *sender) {
	if origin := OriginOf(msg); origin != nil {
		return origin.document, origin.sender
	}
	if sole, unmarked := c.res.GetGeneric(soleSenderKey{}); unmarked {
		return documentIn(msg), sole.(*sender)
	}
	return clash.Document{}, nil
}

func (c *Clashes) note(a arrival) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a == c.last {
		return
	}
	c.last = a
	known := c.spaces[a.space]
	if known == nil {
		known = &arrivals{first: a, senders: map[string]*sender{}, indices: map[sourceIndex]bool{}}
		c.spaces[a.space] = known
	}
	known.varied = known.varied || a.kind != known.first.kind || a.sender.name != known.first.sender.name
	c.varied = c.varied || known.varied
	known.senders[a.sender.name], known.indices[sourceIndex{a.sender.name, a.kind.Index}] = a.sender, true
}

// Stored is a message that may have taken another's place.
type Stored struct {
	Message *service.Message
	Place   Place
}

// Clash is two documents of the inputs that go into one space under one id.
// Only where their routings differ may the target still keep both.
type Clash struct {
	Own, Other   clash.Document
	At           Place
	OtherRouting string
}

func (c Clash) Error() string {
	return fmt.Sprintf("two documents have the id %q, one from %s and one from %s, and the target keeps only one of them in %s",
		c.Own.ID, c.Own.Place(), c.Other.Place(), c.At.Space.Name)
}

// ArePossible is false while Find would return nothing, which spares most runs its cost.
func (c *Clashes) ArePossible() bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	varied := c.varied
	c.mu.Unlock()
	return varied || c.resumed()
}

// Find returns the clashes of messages that Admit has seen.
func (c *Clashes) Find(ctx context.Context, stored []Stored) (clashes []Clash, err error) {
	if !c.ArePossible() {
		return nil, nil
	}
	bySpace := map[Space][]Stored{}
	for _, s := range stored {
		if d, from := c.documentOf(s.Message); from != nil && d.ID != "" && d.ID == s.Place.ID {
			bySpace[s.Place.Space] = append(bySpace[s.Place.Space], s)
		}
	}
	for space, stored := range bySpace {
		c.mu.Lock()
		var known arrivals
		if a := c.spaces[space]; a != nil {
			known = arrivals{a.first, a.varied, maps.Clone(a.senders), maps.Clone(a.indices)}
		}
		c.mu.Unlock()
		// Plain files hold one kind of document, and a checkpoint makes their ids.
		if !known.varied && (known.first.kind == clash.Document{} || !c.resumed()) {
			continue
		}
		found, err := c.findIn(ctx, known, stored)
		if err != nil {
			return nil, fmt.Errorf("cannot ask the source whether it has several documents with one id: %w", err)
		}
		clashes = append(clashes, found...)
	}
	return clashes, nil
}

// namesake is a document that an input has found.
type namesake struct {
	clash.Document
	sender *sender
}

func (c *Clashes) findIn(ctx context.Context, known arrivals, stored []Stored) (clashes []Clash, err error) {
	own, documents := make([]namesake, len(stored)), make([]clash.Document, len(stored))
	for i, s := range stored {
		own[i].Document, own[i].sender = c.documentOf(s.Message)
		documents[i] = own[i].Document
	}
	indices := c.indicesToAsk(known, stored[0], own[0].Document)
	namesakes := map[string][]namesake{}
	for _, from := range known.senders {
		found, err := from.Namesakes(ctx, documents, indices)
		if err != nil {
			return nil, err
		}
		for _, d := range found {
			namesakes[d.ID] = append(namesakes[d.ID], namesake{d, from})
		}
	}
	for i, s := range stored {
		others := namesakes[own[i].ID]
		if len(known.senders) == 1 && !slices.ContainsFunc(others, own[i].is) {
			continue // it has moved or gone since it was read
		}
		for _, other := range others {
			arrived := known.indices[sourceIndex{other.sender.name, other.Index}]
			if other.is(own[i]) || !arrived && !c.resumed() {
				continue
			}
			if at := c.placeOf(standIn(s.Message, own[i].Document, other.Document, arrived)); at.Space == s.Place.Space {
				clashes = append(clashes, Clash{own[i].Document, other.Document, s.Place, at.Routing})
			}
		}
	}
	return clashes, nil
}

// is takes a document in a file for the one in an index of that name on any server.
func (n namesake) is(other namesake) bool {
	a, b := n.sender.server, other.sender.server
	return n.Document == other.Document && cmp.Or(a, b) == cmp.Or(b, a)
}

// indicesToAsk are those whose documents may go where s went, or nil for all.
func (c *Clashes) indicesToAsk(known arrivals, s Stored, own clash.Document) (indices []string) {
	if c.resumed() {
		space := s.Place.Space
		elsewhere := c.placeOf(standIn(s.Message, own, clash.Document{Index: "another", ID: own.ID}, false)).Space
		if keepsName := elsewhere != space && strings.Contains(space.Name+space.Prefix, own.Index); !keepsName {
			return nil
		}
	}
	for source := range known.indices {
		indices = append(indices, source.index)
	}
	return indices
}

// standIn is msg as if its input had read other in the place of own. What a
// processor has changed stays, if documents of other's index have come the same way.
func standIn(msg *service.Message, own, other clash.Document, arrived bool) *service.Message {
	msg = msg.Copy()
	if _, renamed := msg.MetaGet(MetaBackingIndex); renamed {
		own.Index, other.Index = cluster.StreamOrIndex(own.Index), cluster.StreamOrIndex(other.Index)
	}
	for _, field := range [][3]string{{MetaIndex, own.Index, other.Index}, {MetaType, own.Type, other.Type}, {MetaRouting, own.Routing, other.Routing}} {
		if now, _ := msg.MetaGet(field[0]); now == field[1] || !arrived {
			msg.MetaSet(field[0], field[2])
		}
	}
	return msg
}
