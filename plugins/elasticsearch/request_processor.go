package elasticsearch

import (
	"cmp"
	"context"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/time/rate"

	"github.com/esferry/esferry/internal/adapter"
)

// metaStatus has the name that Benthos's http processor gives it.
const metaStatus = "http_status_code"

func registerRequestProcessor(env *service.Environment) error {
	if err := adapter.Free("processor", requestName, env.WalkProcessors); err != nil {
		return err
	}
	return env.RegisterBatchProcessor(requestName, requestProcessorSpec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
			requester, err := newRequester(conf, res, adapter.ReadFields(conf).Count(adapter.FieldBatching, "count"))
			return &requestProcessor{requester: requester, res: res, warnings: rate.Sometimes{First: 100, Interval: time.Minute}}, err
		})
}

type requestProcessor struct {
	*requester
	res      *service.Resources
	warnings rate.Sometimes
}

func (p *requestProcessor) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	if err := p.Open(ctx); err != nil {
		return nil, p.fail(ctx, err)
	}
	messages := p.messagesOf(batch)
	pending := p.sender.Prepare(messages)
	pending.Submit()
	pending.Wait(ctx)
	if err := p.report(ctx, messages); err != nil {
		return nil, p.fail(ctx, err)
	}

	var stopped error
	for i, msg := range batch {
		m := &messages[i]
		if len(m.Operations) > 0 && m.Operations[0].Status != 0 {
			msg.MetaSetMut(metaStatus, m.Operations[0].Status)
		}
		rejected, unconfirmed := pending.Outcome(m)
		if rejected != nil && msg.GetError() == nil { // an earlier processor has told of its own
			p.warnings.Do(func() { p.res.Logger().Warnf("Failed: %.2000s", rejected) })
		}
		if stopped = cmp.Or(stopped, unconfirmed); rejected != nil || unconfirmed != nil {
			msg.SetError(cmp.Or(rejected, unconfirmed))
		} else {
			msg.SetBytes(m.Reply())
		}
	}
	if stopped != nil {
		_ = p.fail(ctx, stopped) // the messages that it left unconfirmed are flagged already
	}
	return []service.MessageBatch{batch}, nil
}

// fail ends the run for a cause that is no message's own, and returns it.
func (p *requestProcessor) fail(ctx context.Context, cause error) error {
	if ctx.Err() == nil {
		adapter.Fail(p.res, cause)
	}
	return cause
}
