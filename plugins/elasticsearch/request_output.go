package elasticsearch

import (
	"context"
	"math"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/request"
)

func registerRequestOutput(env *service.Environment) error {
	return adapter.RegisterOutput(env, requestName, requestOutputSpec(), newRequestOutput)
}

func newRequestOutput(conf *service.ParsedConfig, res *service.Resources) (adapter.Sink, service.BatchPolicy, error) {
	fields, batching := adapter.ReadFields(conf), adapter.DefaultBatching()
	if fields.OneOf("format", request.JSON, request.NDJSON, request.Array) != request.JSON {
		// Time enough to fill calls, on several paths at once.
		batching = service.BatchPolicy{Count: 10 * messagesPerCall, ByteSize: 4 << 20, Period: "100ms"}
	}
	perCall := fields.Count(adapter.FieldBatching, "count")
	if perCall == 0 && (fields.Count(adapter.FieldBatching, "byte_size") > 0 || fields.String(adapter.FieldBatching, "check") != "") {
		perCall = math.MaxInt
	}
	requester, err := newRequester(conf, res, perCall)
	return &requestOutput{requester, adapter.NewTally(res)}, batching, err
}

type requestOutput struct {
	*requester
	tally adapter.Tally
}

func (o *requestOutput) Write(ctx context.Context, batch service.MessageBatch, turn *adapter.Turn) []error {
	messages := o.messagesOf(batch)
	pending := o.sender.Prepare(messages)
	if err := turn.InOrder(pending.Submit); err != nil {
		return slices.Repeat([]error{err}, len(batch))
	}
	pending.Wait(ctx)

	var written, alreadySo int64
	failures := make([]error, len(batch))
	for i := range messages {
		switch rejected, unconfirmed := pending.Outcome(&messages[i]); {
		case unconfirmed != nil:
			failures[i] = unconfirmed
		case rejected != nil:
			failures[i] = rejectRequest(batch[i], rejected)
		case slices.ContainsFunc(messages[i].Operations, func(op *request.Operation) bool { return !op.AlreadySo }):
			written++
		default:
			alreadySo++
		}
	}
	o.tally.Confirmed(written, alreadySo)
	if o.results != nil {
		turn.WaitForEarlier()
	}
	if err := o.report(ctx, messages); err != nil {
		return slices.Repeat([]error{err}, len(batch))
	}
	return failures
}

// rejectRequest keeps a dead letter from passing for a document to store under any id.
func rejectRequest(msg *service.Message, reason error) *adapter.Rejection {
	rejection := adapter.Reject(msg, reason)
	if action := bulk.Action(rejection.Action); action == "" || action == bulk.Index || action == bulk.Create {
		rejection.Action = adapter.ActionRequest
	}
	return rejection
}
