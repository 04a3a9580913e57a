package standin

import (
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Errors with which a real server ends a subscription.
var (
	ErrTooSlow     = status.Error(codes.Aborted, "Consumer too slow to handle event while live. Client resubscription required.")
	ErrUnavailable = status.Error(codes.Unavailable, "Server Is Not Ready")
)

// script is what the database has been told to do, and what it has seen.
type script struct {
	dropping      bool
	dropEvery     int
	dropWith      error
	announcements []place
	sent          int
	subscriptions int
}

// DropEvery ends each subscription with err once it has sent so many events.
// A nil err ends it as if it were complete.
func (db *DB) DropEvery(events int, err error) {
	db.change(func() { db.script.dropping, db.script.dropEvery, db.script.dropWith = true, events, err })
}

// Announce makes the filtered subscriptions that are open report a position,
// true or not, once they have caught up.
func (db *DB) Announce(commit, prepare uint64) {
	db.change(func() { db.script.announcements = append(db.script.announcements, place{commit, prepare}) })
}

// Sent counts the events that subscriptions have sent.
func (db *DB) Sent() int {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.script.sent
}

// Subscriptions counts the subscriptions that were accepted, of both kinds.
func (db *DB) Subscriptions() int {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.script.subscriptions
}

func (s *script) drops(sentBySubscription int) bool {
	return s.dropping && sentBySubscription >= s.dropEvery
}
