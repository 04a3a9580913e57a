package standin

import (
	"context"
	"net"
	"slices"

	"github.com/EventStore/EventStore-Client-Go/v4/protos/persistent"
	"google.golang.org/grpc/codes"
)

type groupKey struct{ stream, name string }

// group is a persistent subscription. It hands each event to whichever member
// has room, and knows no timeouts, nacks or parking.
type group struct {
	passes       func(*Record) bool
	resolveLinks bool
	next         int
	returned     []*Record // sent to members that left without acknowledging them
	acknowledged int
}

// Acknowledged counts the events that the members of a group have acknowledged.
func (db *DB) Acknowledged(name string) (count int) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for key, g := range db.groups {
		if key.name == name {
			count += g.acknowledged
		}
	}
	return count
}

type groupService struct {
	persistent.UnimplementedPersistentSubscriptionsServer
	db   *DB
	node *Node
}

// admit lets only the leader serve groups.
func (s groupService) admit(ctx context.Context) error {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	if leader := s.db.leader(); leader != s.node {
		host, port, _ := net.SplitHostPort(leader.address)
		return exception(ctx, codes.NotFound, "Leader info available", "not-leader", "leader-endpoint-host", host, "leader-endpoint-port", port)
	}
	return s.db.authorize(ctx)
}

func noSuchGroup(ctx context.Context) error {
	return exception(ctx, codes.NotFound, "Subscription group does not exist.", "persistent-subscription-does-not-exist")
}

func (s groupService) Create(ctx context.Context, request *persistent.CreateReq) (*persistent.CreateResp, error) {
	if err := s.admit(ctx); err != nil {
		return nil, err
	}
	all, one := request.Options.GetAll(), request.Options.GetStream()
	key := groupKey{string(one.GetStreamIdentifier().GetStreamName()), request.Options.GroupName}
	passes, err := compileFilter(all.GetFilter().GetStreamIdentifier(), all.GetFilter().GetEventType())
	if err != nil {
		return nil, err
	}
	from := place{one.GetRevision(), one.GetRevision()}
	if position := all.GetPosition(); position != nil {
		from = place{position.CommitPosition, position.PreparePosition}
	} else if all.GetEnd() != nil || one.GetEnd() != nil {
		from = endPlace
	}
	s.db.change(func() {
		if s.db.groups[key] != nil {
			err = exception(ctx, codes.AlreadyExists, "Subscription group exists.", "persistent-subscription-exists")
			return
		}
		s.db.groups[key] = &group{passes: passes, resolveLinks: request.Options.Settings.ResolveLinks, next: s.db.seek(key.stream, from)}
	})
	return &persistent.CreateResp{}, err
}

func (s groupService) Delete(_ context.Context, request *persistent.DeleteReq) (*persistent.DeleteResp, error) {
	key := groupKey{string(request.Options.GetStreamIdentifier().GetStreamName()), request.Options.GroupName}
	s.db.change(func() { delete(s.db.groups, key) })
	return &persistent.DeleteResp{}, nil
}

// member is one connection to a group. Its fields are guarded by the database's lock.
type member struct {
	db      *DB
	key     groupKey
	group   *group
	room    int
	pending []*Record
	sent    int
}

func (s groupService) Read(call persistent.PersistentSubscriptions_ReadServer) error {
	first, err := call.Recv()
	if err == nil {
		err = s.admit(call.Context())
	}
	if err != nil {
		return err
	}
	options := first.GetOptions()
	m := &member{db: s.db, key: groupKey{string(options.GetStreamIdentifier().GetStreamName()), options.GroupName}, room: int(options.BufferSize)}
	s.db.change(func() {
		if m.group = s.db.groups[m.key]; m.group != nil {
			s.db.script.subscriptions++
		}
	})
	if m.group == nil {
		return noSuchGroup(call.Context())
	}
	defer s.db.change(func() { m.group.returned, m.pending = append(m.group.returned, m.pending...), nil })
	confirmation := &persistent.ReadResp_SubscriptionConfirmation{SubscriptionId: m.key.stream + "::" + m.key.name}
	if err := call.Send(&persistent.ReadResp{Content: &persistent.ReadResp_SubscriptionConfirmation_{SubscriptionConfirmation: confirmation}}); err != nil {
		return err
	}
	go m.takeAcks(call)
	return m.serve(call)
}

func (m *member) serve(call persistent.PersistentSubscriptions_ReadServer) error {
	for {
		m.db.mu.Lock()
		changed, deleted, dropped, dropWith := m.db.changed, m.db.groups[m.key] != m.group, m.db.script.drops(m.sent), m.db.script.dropWith
		reply := m.take()
		m.db.mu.Unlock()
		switch {
		case deleted:
			return noSuchGroup(call.Context())
		case dropped:
			return dropWith
		case reply != nil:
			if err := call.Send(reply); err != nil {
				return err
			}
			continue
		}
		select {
		case <-changed:
		case <-call.Context().Done():
			return call.Context().Err()
		}
	}
}

// take returns the member's next event, or nil if there is none or no room for it.
func (m *member) take() *persistent.ReadResp {
	g := m.group
	records, first := m.db.view(m.key.stream)
	for g.next = max(g.next, first); len(g.returned) == 0 && g.next < len(records); g.next++ {
		if record := records[g.next]; !record.scavenged && g.passes(record) {
			g.returned = append(g.returned, record)
		}
	}
	if len(g.returned) == 0 || len(m.pending) >= m.room {
		return nil
	}
	next := m.db.resolve(g.returned[0], g.resolveLinks)
	m.pending, g.returned = append(m.pending, g.returned[0]), g.returned[1:]
	m.sent++
	m.db.script.sent++
	return &persistent.ReadResp{Content: &persistent.ReadResp_Event{Event: &persistent.ReadResp_ReadEvent{Event: next.event.groupWire(), Link: next.link.groupWire()}}}
}

// takeAcks frees a place only for the id of the record that was sent: for a link, the link's.
func (m *member) takeAcks(call persistent.PersistentSubscriptions_ReadServer) {
	for {
		request, err := call.Recv()
		if err != nil {
			return
		}
		m.db.change(func() {
			for _, wire := range request.GetAck().GetIds() {
				id := idFromWire(wire)
				if at := slices.IndexFunc(m.pending, func(r *Record) bool { return r.ID == id }); at >= 0 {
					m.pending = slices.Delete(m.pending, at, at+1)
					m.group.acknowledged++
				}
			}
		})
	}
}

func (r *Record) groupWire() *persistent.ReadResp_ReadEvent_RecordedEvent {
	w := r.wire()
	if w == nil {
		return nil
	}
	return &persistent.ReadResp_ReadEvent_RecordedEvent{
		Id: w.Id, StreamIdentifier: w.StreamIdentifier, StreamRevision: w.StreamRevision,
		CommitPosition: w.CommitPosition, PreparePosition: w.PreparePosition,
		Metadata: w.Metadata, CustomMetadata: w.CustomMetadata, Data: w.Data,
	}
}
