// Package request makes calls to any API of a cluster: in parallel, in order
// on each path, and repeated only where that is safe.
package request

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/esferry/esferry/internal/cluster"
)

// The formats: how messages become the body of a call.
const (
	JSON   = "json"
	NDJSON = "ndjson"
	Array  = "array"
)

// Whether a message is sent as the body.
const (
	BodyAuto    = "auto" // unless the API is known to refuse one
	BodyMessage = "message"
	BodyNone    = "none"
)

// Config says how to call.
type Config struct {
	Format, Body string
	Exclude      []string
	PerCall      int   // the most messages in a call of NDJSON or Array
	Concurrency  int   // the most calls at once
	Repeatable   *bool // nil leaves it to the API
	Unordered    bool
	MixedMethods bool // reads may share a path with writes, and so keep their order too
}

// Message is one message, and after Pending.Wait what became of it.
type Message struct {
	Target Target
	Body   []byte
	// Invalid is why the message is not sent. The caller may set it, too.
	Invalid    error
	Operations []*Operation
	// IsSecondLine marks the body of the operation that the message before it on this path began.
	IsSecondLine bool
}

// Outcome returns why the message was rejected, or else why it is unconfirmed, or neither.
func (p *Pending) Outcome(m *Message) (rejected, unconfirmed error) {
	rejected = m.Invalid
	for _, op := range m.Operations {
		if !op.Done {
			return nil, context.Cause(p.sender.ctx)
		}
		if rejected == nil {
			rejected = op.Err
		}
	}
	return rejected, nil
}

// Reply is the server's reply to a message that succeeded. Of a call whose
// items are answered one by one, it holds only this message's.
func (m *Message) Reply() []byte {
	first := m.Operations[0]
	if first.wholeReply != nil {
		return first.wholeReply
	}
	items := make([]string, len(m.Operations))
	for i, op := range m.Operations {
		items[i] = op.item
	}
	if m.Target.api.is("_bulk") {
		return fmt.Appendf(nil, `{"errors":false,"items":[%s]}`, strings.Join(items, ","))
	}
	return fmt.Appendf(nil, `{"responses":[%s]}`, strings.Join(items, ","))
}

// Sender makes calls to one cluster. It is safe for concurrent use.
type Sender struct {
	client *cluster.Client
	conf   Config

	ctx     context.Context // its cause is why the sender has stopped
	cancel  context.CancelCauseFunc
	workers sync.WaitGroup

	mu      sync.Mutex // guards all below, and each call's next
	ready   []*call
	newest  map[string]*call // the last unfinished call on each path
	running int
}

// NewSender returns a sender, which must be closed.
func NewSender(client *cluster.Client, conf Config) *Sender {
	if conf.Format == JSON {
		conf.PerCall = 1
	}
	s := &Sender{client: client, conf: conf, newest: map[string]*call{}}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	return s
}

type call struct {
	target   Target
	ops      []*Operation
	messages int
	pending  *Pending
	next     *call // on the same path
}

// Pending is a batch of messages on its way.
type Pending struct {
	sender *Sender
	calls  []*call
	left   sync.WaitGroup
}

// Prepare checks messages and groups them into calls. It sends nothing.
func (s *Sender) Prepare(messages []Message) *Pending {
	p := &Pending{sender: s}
	open := map[string]*call{} // by path, the call that may take more
	for i := range messages {
		m := &messages[i]
		if m.Invalid != nil || m.IsSecondLine {
			continue
		}
		if m.Invalid = s.parse(messages[i:]); m.Invalid != nil {
			continue
		}
		c := open[m.Target.path]
		if c == nil || c.messages >= s.conf.PerCall || !c.target.equal(m.Target) {
			c = &call{target: m.Target, pending: p}
			open[m.Target.path], p.calls = c, append(p.calls, c)
		}
		c.ops = append(c.ops, m.Operations...)
		c.messages++
	}
	return p
}

// parse gives the first message its operations. A file that is read line by
// line has an item's body in the next message, which then shares that item.
func (s *Sender) parse(messages []Message) error {
	m := &messages[0]
	values, err := s.read(m)
	if err != nil {
		return err
	}
	m.Operations, err = s.operations(m.Target, values)
	if errors.Is(err, errNoBody) && len(values) == 1 && len(messages) > 1 && messages[1].Invalid == nil && messages[1].Target.equal(m.Target) {
		if body, bodyErr := s.read(&messages[1]); bodyErr == nil && len(body) == 1 {
			m.Operations, err = s.operations(m.Target, append(values, body...))
			messages[1].Operations, messages[1].IsSecondLine = m.Operations, err == nil
		}
	}
	if s.conf.Repeatable != nil {
		for _, op := range m.Operations {
			op.repeatable = *s.conf.Repeatable
		}
	}
	return err
}

func (t Target) equal(other Target) bool {
	return t.method == other.method && t.path == other.path && maps.EqualFunc(t.query, other.query, slices.Equal)
}

// Submit queues the calls behind all that were submitted before. It does not block.
func (p *Pending) Submit() {
	s := p.sender
	p.left.Add(len(p.calls))
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range p.calls {
		earlier := s.newest[c.target.path]
		if s.conf.Unordered || (c.target.onlyReads() && !s.conf.MixedMethods) {
			s.ready = append(s.ready, c)
			continue
		}
		if s.newest[c.target.path] = c; earlier != nil {
			earlier.next = c
		} else {
			s.ready = append(s.ready, c)
		}
	}
	// A worker that finishes a call takes that call's successor, so only new work needs new workers.
	for range min(len(s.ready), s.conf.Concurrency-s.running) {
		s.running++
		s.workers.Go(s.work)
	}
}

func (s *Sender) work() {
	for c := s.advance(nil); c != nil; c = s.advance(c) {
		if err := s.deliver(c.target, c.ops); err != nil {
			s.cancel(err) // so that nothing overtakes this call
		}
		c.pending.left.Done()
	}
}

// advance releases the successor of a finished call, and returns the next one to make.
func (s *Sender) advance(finished *call) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case finished == nil:
	case finished.next != nil:
		s.ready = append(s.ready, finished.next)
	case s.newest[finished.target.path] == finished:
		delete(s.newest, finished.target.path)
	}
	if len(s.ready) == 0 {
		s.running--
		return nil
	}
	c := s.ready[0]
	s.ready[0], s.ready = nil, s.ready[1:]
	return c
}

// Wait returns when every call has ended. If ctx ends first, it stops the whole sender.
func (p *Pending) Wait(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { p.sender.cancel(errors.New("stopped before the server had confirmed every message")) })()
	p.left.Wait()
}

// Close stops the sender, and leaves what is still pending unconfirmed.
func (s *Sender) Close() {
	s.cancel(errors.New("the sender is closed"))
	s.workers.Wait()
}
