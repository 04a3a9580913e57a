package standin

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

const (
	// firstPosition leaves room for the epoch record that every log starts with, unseen.
	firstPosition = 200
	// recordOverhead makes positions sparse, as byte offsets are.
	recordOverhead    = 100
	tombstoneRevision = math.MaxInt64
)

// Event is an event to append.
type Event struct {
	ID       uuid.UUID // random if zero
	Type     string
	Data     string
	Metadata string
	Binary   bool // the content type that the writer claims
}

// Record is an event in the log.
type Record struct {
	Event
	Stream   string
	Revision uint64
	Position uint64
	Created  time.Time

	scavenged bool
}

// Link returns the event that points at r.
func (r Record) Link() Event {
	return Event{Type: "$>", Data: fmt.Sprintf("%d@%s", r.Revision, r.Stream), Binary: true}
}

type stream struct {
	records    []*Record
	hidden     int // how many records a soft delete has hidden
	tombstoned bool
}

// Append adds events to a stream, and returns the last record.
func (db *DB) Append(name string, events ...Event) (last Record) {
	db.change(func() {
		for _, event := range events {
			last = *db.append(name, event)
		}
	})
	return last
}

func (db *DB) append(name string, event Event) *Record {
	if db.streams[name] == nil {
		db.streams[name] = &stream{}
	}
	s := db.streams[name]
	if event.ID == uuid.Nil {
		event.ID = uuid.New()
	}
	record := &Record{Event: event, Stream: name, Revision: uint64(len(s.records)), Position: db.end, Created: time.Now().UTC().Truncate(100)}
	db.end += recordOverhead + uint64(len(event.Data)+len(event.Metadata))
	s.records = append(s.records, record)
	db.records = append(db.records, record)
	return record
}

// End is the position that the next record will have.
func (db *DB) End() uint64 {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.end
}

// Delete hides the events of a stream, which can be written to again.
func (db *DB) Delete(name string) {
	db.change(func() {
		db.streams[name].hidden = len(db.streams[name].records)
		db.append("$$"+name, Event{Type: "$metadata", Data: `{"$tb":9223372036854775807}`})
	})
}

// Tombstone deletes a stream for good.
func (db *DB) Tombstone(name string) {
	db.change(func() {
		db.append(name, Event{Type: "$streamDeleted", Binary: true}).Revision = tombstoneRevision
		db.streams[name].tombstoned = true
	})
}

// Scavenge removes records from the log, and leaves gaps where they were.
func (db *DB) Scavenge(remove func(Record) bool) {
	db.change(func() {
		for _, record := range db.records {
			record.scavenged = record.scavenged || remove(*record)
		}
	})
}

// Restore takes the log back to when last was its latest record.
func (db *DB) Restore(last Record) {
	db.change(func() {
		for _, record := range slices.Backward(db.records) {
			if record.Position <= last.Position {
				break
			}
			s := db.streams[record.Stream]
			db.records, s.records, db.end = db.records[:len(db.records)-1], s.records[:len(s.records)-1], record.Position
		}
	})
}

// change runs edit under the lock, and wakes all who wait for a change.
func (db *DB) change(edit func()) {
	db.mu.Lock()
	defer db.mu.Unlock()
	edit()
	close(db.changed)
	db.changed = make(chan struct{})
}

// view is what a read of a stream, or of $all if name is empty, walks over.
// The records before first are hidden.
func (db *DB) view(name string) (records []*Record, first int) {
	if name == "" {
		return db.records, 0
	}
	if s := db.streams[name]; s != nil {
		return s.records, s.hidden
	}
	return nil, 0
}

func (db *DB) tombstoned(name string) bool {
	return db.streams[name] != nil && db.streams[name].tombstoned
}

// place is a position in $all, or with both halves alike a revision.
type place struct{ commit, prepare uint64 }

var endPlace = place{math.MaxUint64, math.MaxUint64}

func placeOf(name string, record *Record) place {
	if name == "" {
		return place{record.Position, record.Position}
	}
	return place{record.Revision, record.Revision}
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.commit, other.commit), cmp.Compare(p.prepare, other.prepare))
}

// seek returns the index in the view of the first record at or after p.
func (db *DB) seek(name string, p place) int {
	records, _ := db.view(name)
	return sort.Search(len(records), func(i int) bool { return placeOf(name, records[i]).compare(p) >= 0 })
}

// insideRecord reports whether a position of $all falls between two records' starts.
func (db *DB) insideRecord(p place) bool {
	at := db.seek("", place{p.commit, 0})
	return p.commit != 0 && at < len(db.records) && db.records[at].Position != p.commit
}

// resolved is a record as a reader gets it. A link to a deleted event has no event.
type resolved struct{ event, link *Record }

func (r resolved) original() *Record { return cmp.Or(r.link, r.event) }

func (db *DB) resolve(record *Record, resolveLinks bool) resolved {
	if !resolveLinks || record.Type != "$>" {
		return resolved{event: record}
	}
	number, name, _ := strings.Cut(record.Data, "@")
	revision, err := strconv.Atoi(number)
	records, first := db.view(name)
	if err != nil || revision < first || revision >= len(records) || records[revision].scavenged || db.tombstoned(name) {
		return resolved{link: record}
	}
	return resolved{event: records[revision], link: record}
}
