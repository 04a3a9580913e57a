package eventlog

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"github.com/tidwall/gjson"
)

// The fields of an event's envelope. They are those of the Eventuous connector.
const (
	fieldTimestamp      = "@timestamp"
	fieldMessageID      = "messageId"
	fieldMessageType    = "messageType"
	fieldContentType    = "contentType"
	fieldStream         = "stream"
	fieldStreamPosition = "streamPosition"
	fieldGlobalPosition = "globalPosition"
	fieldMessage        = "message"
	fieldMetadata       = "metadata"
)

// Event is a recorded event. For a resolved link it is the link's target.
type Event struct {
	record *esdb.RecordedEvent
	id     string
}

func newEvent(record *esdb.RecordedEvent) Event {
	return Event{record, eventID(record.CreatedDate, record.EventID.String(), record.StreamID, record.EventNumber)}
}

// eventID must never change: stored documents and checkpoints hold its results.
//
// The writer's own id is not unique, and stream and revision are so only within
// one database; the time of writing, in 100 ns, tells databases apart. The
// position is left out since some reads do not report it, and the payload since
// it can be redacted. The time comes first, as an index takes rising ids faster.
func eventID(created time.Time, messageID, stream string, revision uint64) string {
	var buffer [128]byte
	identity := binary.BigEndian.AppendUint64(buffer[:0], revision)
	identity = append(append(identity, messageID...), stream...)
	digest := sha256.Sum256(identity)

	var id [21]byte
	binary.BigEndian.PutUint64(id[:], uint64(created.UnixNano()))
	copy(id[8:], digest[:])
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// writtenBefore compares the times that two ids begin with.
func writtenBefore(id, other string) bool {
	a, _ := base64.RawURLEncoding.DecodeString(id)
	b, _ := base64.RawURLEncoding.DecodeString(other)
	return bytes.Compare(a, b) < 0
}

// ID is the same however and whenever the event is read, and differs for any two.
func (e Event) ID() string { return e.id }

// Payload is the event's data as it was written.
func (e Event) Payload() []byte { return e.record.Data }

// Created is when the event was written, by the server's clock.
func (e Event) Created() time.Time { return e.record.CreatedDate }

func (e Event) size() int { return len(e.record.Data) + len(e.record.UserMetadata) }

// globalPosition is unknown for stream reads from servers before 22.6.
func (e Event) globalPosition() (position int64, known bool) {
	return int64(e.record.Position.Commit), e.record.Position.Commit <= math.MaxInt64
}

// Envelope calls set for each field of the envelope that has a value, except
// the payload. A value is a string, an int64, or for the metadata a map.
func (e Event) Envelope(set func(field string, value any)) {
	set(fieldTimestamp, e.record.CreatedDate.Format(time.RFC3339Nano))
	set(fieldMessageID, e.record.EventID.String())
	set(fieldMessageType, e.record.EventType)
	set(fieldContentType, e.record.ContentType)
	set(fieldStream, e.record.StreamID)
	set(fieldStreamPosition, int64(e.record.EventNumber))
	if position, known := e.globalPosition(); known {
		set(fieldGlobalPosition, position)
	}
	if object, problem := asObject(e.record.UserMetadata); problem == "" {
		metadata := map[string]any{}
		for key, value := range gjson.ParseBytes(object).ForEach {
			if metadata[key.Str] = nil; value.Type != gjson.Null {
				metadata[key.Str] = flatText(value)
			}
		}
		set(fieldMetadata, metadata)
	}
}

// flatText is a string's content, and any other value's JSON text.
func flatText(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

// NamesDocument reports whether id is the ID of the event whose document this
// is, in any of its forms.
func NamesDocument(id string, document []byte) bool {
	values := gjson.GetManyBytes(document, `\`+fieldTimestamp, fieldMessageID, fieldStream, fieldStreamPosition)
	created, timeErr := time.Parse(time.RFC3339Nano, values[0].Str)
	revision, revisionErr := strconv.ParseUint(values[3].Raw, 10, 64)
	return timeErr == nil && revisionErr == nil && id == eventID(created, values[1].Str, values[2].Str, revision)
}
