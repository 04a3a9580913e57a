package eventlog

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
)

// Offset is a place in $all, which has both halves of the server's position,
// or in one stream, which has a revision. Zero is a place like any other, so
// "before everything" is a nil *Offset.
type Offset struct {
	Commit   uint64 `json:"commit,omitempty"`
	Prepare  uint64 `json:"prepare,omitempty"`
	Revision uint64 `json:"revision,omitempty"`
}

// after reports whether o lies beyond other.
func (o Offset) after(other *Offset) bool {
	return other == nil ||
		cmp.Or(cmp.Compare(o.Commit, other.Commit), cmp.Compare(o.Prepare, other.Prepare), cmp.Compare(o.Revision, other.Revision)) > 0
}

// valid is false for the numbers that the server reads as "the end".
func (o Offset) valid() bool { return max(o.Commit, o.Prepare, o.Revision) <= math.MaxInt64 }

func (o *Offset) inAll() esdb.AllPosition {
	if o == nil {
		return esdb.Start{}
	}
	return esdb.Position{Commit: o.Commit, Prepare: o.Prepare}
}

func (o *Offset) inStream() esdb.StreamPosition {
	if o == nil {
		return esdb.Start{}
	}
	return esdb.Revision(o.Revision)
}

// Landmark is a record that was seen at an offset. Logs have no identifier,
// and any log that is long enough has any offset, so this is how one is known.
type Landmark struct {
	Offset
	Event string `json:"event"` // see Event.ID
}

// Position is how far a log has been read. It is stored in checkpoints.
type Position struct {
	// After is the offset up to which, inclusive, nothing is left to deliver.
	After *Offset `json:"after,omitempty"`
	// Last is the latest record known at or before After.
	Last *Landmark `json:"last,omitempty"`
	// First is the first record of $all. It vouches for the log once Last has
	// been scavenged.
	First *Landmark `json:"first,omitempty"`
}

// Start is where a read without a stored position begins. The zero value is
// the start of the log.
type Start struct {
	end   bool
	after *Offset
}

var bothHalves = regexp.MustCompile(`^c:(\d+)/p:(\d+)$`)

// ParseStart reads "start", "end", or the place after which to begin: a
// revision of a stream, and for $all a commit position or "C:commit/P:prepare".
func ParseStart(text, stream string) (Start, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "start" || text == "end" {
		return Start{end: text == "end"}, nil
	}
	commitText, prepareText := text, text
	if halves := bothHalves.FindStringSubmatch(text); halves != nil && stream == All {
		commitText, prepareText = halves[1], halves[2]
	}
	commit, commitErr := strconv.ParseUint(commitText, 10, 63)
	prepare, prepareErr := strconv.ParseUint(prepareText, 10, 63)
	switch {
	case commitErr == nil && stream != All:
		return Start{after: &Offset{Revision: commit}}, nil
	case commitErr == nil && prepareErr == nil && prepare <= commit:
		return Start{after: &Offset{Commit: commit, Prepare: prepare}}, nil
	case stream == All:
		return Start{}, fmt.Errorf("%q is not a position in $all: give start, end, a commit position or C:commit/P:prepare", text)
	}
	return Start{}, fmt.Errorf("%q is not a position in a stream: give start, end or a revision", text)
}

// offsetOf places a record in what is being read. For a link it must be given
// the link, not its target.
func (s Source) offsetOf(record *esdb.RecordedEvent) Offset {
	if s.Stream == All {
		return Offset{Commit: record.Position.Commit, Prepare: record.Position.Prepare}
	}
	return Offset{Revision: record.EventNumber}
}

func (s Source) landmark(record *esdb.RecordedEvent) *Landmark {
	return &Landmark{Offset: s.offsetOf(record), Event: newEvent(record).id}
}

// describe spells an offset the way that ParseStart reads it.
func (s Source) describe(o *Offset) string {
	switch {
	case o == nil:
		return "the start"
	case s.Stream == All:
		return fmt.Sprintf("position C:%d/P:%d", o.Commit, o.Prepare)
	}
	return fmt.Sprintf("revision %d", o.Revision)
}
