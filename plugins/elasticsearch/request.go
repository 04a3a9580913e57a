package elasticsearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/connection"
	"github.com/esferry/esferry/internal/request"
)

// requester is what the output and the processor elasticsearch_request share.
type requester struct {
	client   *cluster.Client
	sender   *request.Sender
	method   *adapter.Text
	template *request.Template
	params   map[string]*adapter.Text
	results  *results
}

func newRequester(conf *service.ParsedConfig, res *service.Resources, perCall int) (*requester, error) {
	fields := adapter.ReadFields(conf)
	fields.Lint(requestRule)
	r := &requester{method: fields.Text("method"), params: map[string]*adapter.Text{}}
	method, staticMethod := r.method.Static()
	senderConf := request.Config{
		Format:       fields.OneOf("format", request.JSON, request.NDJSON, request.Array),
		Body:         fields.OneOf("body", request.BodyAuto, request.BodyMessage, request.BodyNone),
		Exclude:      fields.Strings(fieldExclude),
		PerCall:      cmp.Or(perCall, messagesPerCall),
		Concurrency:  cmp.Or(fields.Count("concurrency"), callsAtOnce),
		Unordered:    !fields.Bool("ordered"),
		MixedMethods: !staticMethod,
	}
	if conf.Contains("repeatable") {
		senderConf.Repeatable = new(fields.Bool("repeatable"))
	}
	path, params := fields.String("path"), fields.StringMap("params")
	err := fields.Err()
	if err != nil {
		return nil, err
	}
	if _, err := new(request.Template).Fill(method, nil); staticMethod && err != nil {
		return nil, err
	}
	if r.template, err = request.ParseTemplate(path); err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	for name, source := range params {
		if r.params[name], err = adapter.ParseText("params."+name, source); err != nil {
			return nil, err
		}
	}
	if r.client, err = connection.NewClient(conf, res); err != nil {
		return nil, err
	}
	r.sender = request.NewSender(r.client, senderConf)
	r.results, err = newResults(conf)
	return r, err
}

func (r *requester) Open(ctx context.Context) error {
	_, err := r.client.Server(ctx)
	return err
}

// messagesOf addresses each message. One that cannot be addressed is invalid already.
func (r *requester) messagesOf(batch service.MessageBatch) []request.Message {
	methods, names := r.method.For(batch), slices.Sorted(maps.Keys(r.params))
	texts := make([]*adapter.BatchText, len(names))
	for n, name := range names {
		texts[n] = r.params[name].For(batch)
	}
	values := map[string]string{}
	messages := make([]request.Message, len(batch))
	for i, msg := range batch {
		m := &messages[i]
		m.Body, _ = msg.AsBytes()
		method, err := methods.At(i)
		err = cmp.Or(msg.GetError(), err)
		for n := 0; n < len(names) && err == nil; n++ {
			values[names[n]], err = texts[n].At(i)
		}
		if m.Invalid = err; err == nil {
			m.Target, m.Invalid = r.template.Fill(method, values)
		}
	}
	return messages
}

// report sends a record of each operation that has an outcome.
func (r *requester) report(ctx context.Context, messages []request.Message) error {
	if r.results == nil {
		return nil
	}
	var records []result
	for _, m := range messages {
		if m.Invalid != nil {
			method, _ := r.method.Static()
			records = append(records, result{Action: method, Result: "rejected", Error: known(m.Invalid.Error())})
		}
		for _, op := range m.Operations {
			if !op.Done || m.IsSecondLine {
				continue
			}
			record := result{
				Index: known(op.Index), ID: known(op.ID), Action: op.Action,
				Status: known(op.Status), Result: cmp.Or(op.Effect, "ok"), Version: known(op.Version),
			}
			if op.Err != nil {
				record.Result, record.Error = "rejected", known(op.Err.Error())
			}
			records = append(records, record)
		}
	}
	return r.results.send(ctx, records)
}

func (r *requester) Close(ctx context.Context) error {
	r.sender.Close()
	r.client.Close()
	return r.results.close(ctx)
}

func registerRequest(env *service.Environment) error {
	return errors.Join(registerRequestOutput(env), registerRequestProcessor(env))
}
