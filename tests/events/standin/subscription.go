package standin

import (
	"slices"
	"strings"

	"github.com/EventStore/EventStore-Client-Go/v4/protos/streams"
	"github.com/dlclark/regexp2/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// page is how many records a subscription scans before it lets go of the lock.
const page = 500

// expression is a filter of either kind of subscription.
type expression interface {
	GetRegex() string
	GetPrefix() []string
}

// compileFilter takes the two expressions of a filter, of which at most one is set.
func compileFilter(onStream, onType expression) (func(*Record) bool, error) {
	chosen, nameOf := onType, func(r *Record) string { return r.Type }
	if onStream.GetRegex() != "" || len(onStream.GetPrefix()) > 0 {
		chosen, nameOf = onStream, func(r *Record) string { return r.Stream }
	}
	regex, err := regexp2.Compile(chosen.GetRegex())
	if err != nil {
		return nil, status.Error(codes.Unknown, err.Error())
	}
	return func(r *Record) bool {
		if prefixes := chosen.GetPrefix(); len(prefixes) > 0 {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(nameOf(r), prefix) })
		}
		matched, _ := regex.MatchString(nameOf(r)) // fails only on a timeout, and none is set
		return matched
	}, nil
}

// subscription is a catch-up subscription. Its fields are guarded by the database's lock.
type subscription struct {
	request
	db       *DB
	passes   func(*Record) bool
	interval int // records scanned between two checkpoints; zero without a filter

	next, scanned, sent, announced int
	live                           bool
}

func (db *DB) subscribe(r request, call streams.Streams_ReadServer) error {
	s := &subscription{request: r, db: db}
	var err error
	if s.passes, err = compileFilter(r.GetFilter().GetStreamIdentifier(), r.GetFilter().GetEventType()); err != nil {
		return err
	}
	if filter := r.GetFilter(); filter != nil {
		if s.interval = int(filter.GetMax() * filter.CheckpointIntervalMultiplier); s.interval == 0 {
			return status.Error(codes.Unknown, "the checkpoint interval must be above zero")
		}
	}
	db.mu.Lock()
	refusal := db.refusal(call.Context(), r)
	s.announced = len(db.script.announcements)
	db.script.subscriptions++
	if r.from != nil {
		s.next = db.seek(r.name, *r.from)
	}
	db.mu.Unlock()

	// A bad position shows only after the confirmation.
	confirmation := &streams.ReadResp_Confirmation{Confirmation: &streams.ReadResp_SubscriptionConfirmation{SubscriptionId: "subscription"}}
	if err := call.Send(&streams.ReadResp{Content: confirmation}); err != nil {
		return err
	}
	if refusal != nil {
		return refusal
	}
	for {
		db.mu.Lock()
		replies, more := s.advance()
		changed, deleted, dropped, dropWith := db.changed, db.tombstoned(r.name), db.script.drops(s.sent), db.script.dropWith
		db.mu.Unlock()
		for _, reply := range replies {
			if err := call.Send(reply); err != nil {
				return err
			}
		}
		switch {
		case dropped:
			return dropWith
		case more:
			continue
		case deleted:
			return streamDeleted(call.Context(), r.name)
		}
		select {
		case <-changed:
		case <-call.Context().Done():
			return call.Context().Err()
		}
	}
}

// advance returns the next replies, and whether more are ready.
func (s *subscription) advance() (replies []*streams.ReadResp, more bool) {
	records, first := s.db.view(s.name)
	s.next = max(s.next, first)
	for stop := min(s.next+page, len(records)); s.next < stop && !s.db.script.drops(s.sent); {
		record := records[s.next]
		s.next++
		// The start is exclusive. Given one past the end, events up to it are discarded.
		if record.scavenged || (s.from != nil && *s.from != endPlace && placeOf(s.name, record).compare(*s.from) <= 0) {
			continue
		}
		if s.passes(record) {
			replies = append(replies, eventReply(s.db.resolve(record, s.ResolveLinks)))
			s.sent++
			s.db.script.sent++
		}
		if s.scanned++; s.interval > 0 && s.scanned%s.interval == 0 {
			reached := placeOf("", record)
			if s.next < len(records) {
				reached = place{records[s.next].Position, 0}
			}
			replies = append(replies, checkpointReply(reached))
		}
	}
	if s.next < len(records) {
		return replies, true
	}
	if !s.live && !s.db.options.Old {
		if s.interval > 0 && s.scanned > 0 {
			replies = append(replies, checkpointReply(placeOf("", records[len(records)-1])))
		}
		replies = append(replies, &streams.ReadResp{Content: &streams.ReadResp_CaughtUp_{CaughtUp: &streams.ReadResp_CaughtUp{}}})
	}
	s.live = true
	for ; s.interval > 0 && s.announced < len(s.db.script.announcements); s.announced++ {
		replies = append(replies, checkpointReply(s.db.script.announcements[s.announced]))
	}
	return replies, false
}

func checkpointReply(p place) *streams.ReadResp {
	return &streams.ReadResp{Content: &streams.ReadResp_Checkpoint_{Checkpoint: &streams.ReadResp_Checkpoint{CommitPosition: p.commit, PreparePosition: p.prepare}}}
}
