// Package redis holds the Benthos output that writes to Redis.
package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/job"
	"github.com/esferry/esferry/internal/pace"
)

func outputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Services").
		Summary("Writes messages to Redis, as JSON documents, strings, hashes, or entries of streams, sets and lists.").
		Description("Commands are pipelined, and those on one key keep their order. A message is acknowledged by its own reply. "+
			"One that the server refuses fails alone, and ends the run unless a `fallback` takes it.").
		Field(urlField()).
		Fields(commandFields()...).
		Field(service.NewIntField("rate").
			Description("The most messages sent in a second. Zero is no limit.").Default(0).Advanced()).
		Fields(connectionFields()...).
		Fields(adapter.BatchingFields()...).
		Example("Documents as hashes", "Each document of an index becomes a hash that expires after a day.", `
output:
  redis:
    url: redis://localhost:6379
    command: hset
    key: order:${! @_id }
    ttl: 24h
`)
}

// Register adds this package's components to env.
func Register(env *service.Environment) error {
	return adapter.RegisterOutput(env, "redis", outputSpec(), func(conf *service.ParsedConfig, res *service.Resources) (adapter.Sink, service.BatchPolicy, error) {
		sink, err := newOutput(conf, res)
		return sink, adapter.DefaultBatching(), err
	})
}

type output struct {
	job         *job.Job
	tally       adapter.Tally
	encoder     *encoder
	sender      *sender
	removeProbe func()
}

func newOutput(conf *service.ParsedConfig, res *service.Resources) (*output, error) {
	fields := adapter.ReadFields(conf)
	rate := fields.Count("rate")
	encoder, encoderErr := readEncoder(conf)
	nodes, nodesErr := readNodes(conf)
	policy, policyErr := adapter.RetryPolicy(conf, res)
	if err := errors.Join(fields.Err(), encoderErr, nodesErr, policyErr); err != nil {
		return nil, err
	}
	if encoder.key.IsEmpty() && !encoder.collects {
		encoder.clashes = adapter.NewClashes(res, placeOf)
	}
	sender := &sender{nodes: nodes, policy: policy, meter: adapter.RequestMeter(res), pace: pace.PerSecond(rate), appends: encoder.appends}
	if encoder.expiresApart() {
		sender.keyType = encoder.keyType
	}
	return &output{job: adapter.Job(res), tally: adapter.NewTally(res), encoder: encoder, sender: sender, removeProbe: func() {}}, nil
}

func (o *output) Open(ctx context.Context) error {
	nodes := o.sender.nodes
	if err := nodes.open(ctx, o.sender.policy); err != nil {
		return err
	}
	if o.removeProbe = o.job.AddProbe(nodes.reach); o.encoder.name != jsonSet {
		return nil
	}
	// With no arguments the command writes nothing, and it needs no other permission.
	if err := nodes.client(nodes.options.Addr).Do(ctx, jsonSet).Err(); err != nil && isUnknownCommand(err) {
		return fmt.Errorf("the Redis at %s has no JSON module (RedisJSON), which %s needs: "+
			"load that module, or use the command set or hset", nodes.options.Addr, strings.ToUpper(jsonSet))
	}
	return nil
}

func (o *output) Write(ctx context.Context, batch service.MessageBatch, turn *adapter.Turn) []error {
	writes, stored := o.encoder.encode(batch)
	// Redis does not say whether a key was taken, so any of them may have been.
	if clashes, err := o.encoder.clashes.Find(ctx, stored); err != nil || len(clashes) > 0 {
		if err == nil {
			err = fmt.Errorf("%w: choose the keys with key or --key", clashes[0])
		}
		return slices.Repeat([]error{err}, len(batch))
	}
	if err := turn.InOrder(func() { o.sender.send(ctx, writes) }); err != nil {
		return slices.Repeat([]error{err}, len(batch))
	}
	var failures []error
	written := len(writes)
	for i, write := range writes {
		if write.err == nil {
			continue
		}
		if written--; failures == nil {
			failures = make([]error, len(writes))
		}
		if failures[i] = write.err; write.rejected {
			failures[i] = adapter.Reject(batch[i], write.err)
		}
	}
	o.tally.Confirmed(int64(written), 0)
	return failures
}

func (o *output) Close(context.Context) error {
	o.removeProbe()
	o.sender.nodes.close()
	return nil
}
