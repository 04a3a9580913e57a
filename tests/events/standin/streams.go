package standin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/shared"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/streams"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

type streamsService struct {
	streams.UnimplementedStreamsServer
	db *DB
}

// Append ignores the expected revision.
func (s streamsService) Append(call streams.Streams_AppendServer) error {
	var name string
	var events []Event
	for {
		request, err := call.Recv()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if proposed := request.GetProposedMessage(); proposed != nil {
			events = append(events, Event{
				ID: idFromWire(proposed.Id), Type: proposed.Metadata["type"], Binary: proposed.Metadata["content-type"] != "application/json",
				Data: string(proposed.Data), Metadata: string(proposed.CustomMetadata),
			})
		} else {
			name = string(request.GetOptions().GetStreamIdentifier().GetStreamName())
		}
	}
	last := s.db.Append(name, events...)
	return call.SendAndClose(&streams.AppendResp{Result: &streams.AppendResp_Success_{Success: &streams.AppendResp_Success{
		CurrentRevisionOption: &streams.AppendResp_Success_CurrentRevision{CurrentRevision: last.Revision},
		PositionOption:        &streams.AppendResp_Success_Position{Position: &streams.AppendResp_Position{CommitPosition: last.Position, PreparePosition: last.Position}},
	}}})
}

func (s streamsService) Delete(_ context.Context, request *streams.DeleteReq) (*streams.DeleteResp, error) {
	at := s.db.End()
	s.db.Delete(string(request.Options.StreamIdentifier.StreamName))
	return &streams.DeleteResp{PositionOption: &streams.DeleteResp_Position_{Position: &streams.DeleteResp_Position{CommitPosition: at, PreparePosition: at}}}, nil
}

func (s streamsService) Tombstone(_ context.Context, request *streams.TombstoneReq) (*streams.TombstoneResp, error) {
	at := s.db.End()
	s.db.Tombstone(string(request.Options.StreamIdentifier.StreamName))
	return &streams.TombstoneResp{PositionOption: &streams.TombstoneResp_Position_{Position: &streams.TombstoneResp_Position{CommitPosition: at, PreparePosition: at}}}, nil
}

// request is what a read and a subscription have in common.
type request struct {
	*streams.ReadReq_Options
	name string // empty for $all
	from *place // nil for the start
}

func parseRequest(options *streams.ReadReq_Options) request {
	r := request{ReadReq_Options: options, name: string(options.GetStream().GetStreamIdentifier().GetStreamName())}
	position := options.GetAll().GetPosition()
	switch revision := options.GetStream().GetRevision(); {
	case options.GetAll().GetEnd() != nil || options.GetStream().GetEnd() != nil:
		r.from = &endPlace
	case position != nil:
		r.from = &place{position.CommitPosition, position.PreparePosition}
	case r.name != "" && options.GetStream().GetStart() == nil:
		r.from = &place{revision, revision}
	}
	return r
}

func (s streamsService) Read(wire *streams.ReadReq, call streams.Streams_ReadServer) error {
	if err := s.db.authorize(call.Context()); err != nil {
		return err
	}
	r := parseRequest(wire.Options)
	if r.GetSubscription() != nil {
		return s.db.subscribe(r, call)
	}
	replies, err := s.db.read(call.Context(), r)
	for _, reply := range replies {
		if err := call.Send(reply); err != nil {
			return err
		}
	}
	return err
}

func streamDeleted(ctx context.Context, name string) error {
	return exception(ctx, codes.FailedPrecondition, fmt.Sprintf("Event stream '%s' is deleted.", name), "stream-deleted", "stream-name", name)
}

// refusal is why r cannot be served, if it cannot.
func (db *DB) refusal(ctx context.Context, r request) error {
	switch {
	case db.tombstoned(r.name):
		return streamDeleted(ctx, r.name)
	case r.name != "" || r.from == nil || !db.insideRecord(*r.from):
		return nil
	case db.options.Old:
		return status.Error(codes.Unknown, "Exception was thrown by handler.")
	}
	return status.Error(codes.InvalidArgument, "Trying to read from an invalid position.")
}

func (db *DB) read(ctx context.Context, r request) (replies []*streams.ReadResp, err error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if err := db.refusal(ctx, r); err != nil {
		return nil, err
	}
	records, first := db.view(r.name)
	if r.name != "" && first == len(records) {
		notFound := &streams.ReadResp_StreamNotFound{StreamIdentifier: &shared.StreamIdentifier{StreamName: []byte(r.name)}}
		return []*streams.ReadResp{{Content: &streams.ReadResp_StreamNotFound_{StreamNotFound: notFound}}}, nil
	}
	at, step := first, 1
	if r.from != nil {
		at = max(first, db.seek(r.name, *r.from))
	}
	if r.ReadDirection == streams.ReadReq_Options_Backwards {
		if r.from == nil || *r.from != endPlace {
			return nil, status.Error(codes.Unimplemented, "the stand-in reads backwards only from the end")
		}
		at, step = len(records)-1, -1
	}
	for ; at >= first && at < len(records) && uint64(len(replies)) < r.GetCount(); at += step {
		if !records[at].scavenged {
			replies = append(replies, eventReply(db.resolve(records[at], r.ResolveLinks)))
		}
	}
	return replies, nil
}

func eventReply(r resolved) *streams.ReadResp {
	return &streams.ReadResp{Content: &streams.ReadResp_Event{Event: &streams.ReadResp_ReadEvent{
		Event: r.event.wire(), Link: r.link.wire(),
		Position: &streams.ReadResp_ReadEvent_CommitPosition{CommitPosition: r.original().Position},
	}}}
}

func (r *Record) wire() *streams.ReadResp_ReadEvent_RecordedEvent {
	if r == nil {
		return nil
	}
	contentType := "application/json"
	if r.Binary {
		contentType = "application/octet-stream"
	}
	most, least := esdb.UUIDAsInt64(r.ID)
	return &streams.ReadResp_ReadEvent_RecordedEvent{
		Id:               &shared.UUID{Value: &shared.UUID_Structured_{Structured: &shared.UUID_Structured{MostSignificantBits: most, LeastSignificantBits: least}}},
		StreamIdentifier: &shared.StreamIdentifier{StreamName: []byte(r.Stream)},
		StreamRevision:   r.Revision,
		CommitPosition:   r.Position,
		PreparePosition:  r.Position,
		Metadata:         map[string]string{"type": r.Type, "content-type": contentType, "created": strconv.FormatInt(r.Created.UnixNano()/100, 10)},
		CustomMetadata:   []byte(r.Metadata),
		Data:             []byte(r.Data),
	}
}

func idFromWire(id *shared.UUID) [16]byte {
	parsed, _ := esdb.ParseUUIDFromInt64(id.GetStructured().GetMostSignificantBits(), id.GetStructured().GetLeastSignificantBits()) // any 16 bytes will do
	return parsed
}
