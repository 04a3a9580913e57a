package elasticsearch

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/connection"
	"github.com/esferry/esferry/internal/job"
)

func registerOutput(env *service.Environment) error {
	return adapter.RegisterOutput(env, "elasticsearch", outputSpec(), func(conf *service.ParsedConfig, res *service.Resources) (adapter.Sink, service.BatchPolicy, error) {
		sink, err := newOutput(conf, res)
		return sink, adapter.DefaultBatching(), err
	})
}

type output struct {
	job        *job.Job
	counts     adapter.Tally
	client     *cluster.Client
	writer     *bulk.Writer
	operations *operations
	bootstrap  *bootstrap
	results    *results
	refresher  *refresher
	shaper     *shaper
	tables     *tableIndex
	watcher    *watcher
	clashes    *adapter.Clashes
}

func newOutput(conf *service.ParsedConfig, res *service.Resources) (*output, error) {
	writerConf, writerErr := readWriterConfig(conf)
	operations, operationsErr := readOperations(conf)
	client, clientErr := connection.NewClient(conf, res)
	if err := errors.Join(writerErr, operationsErr, clientErr); err != nil {
		return nil, err
	}
	switch {
	case writerConf.DropIDs && !operations.id.IsEmpty():
		return nil, errors.New("set id or drop_ids, not both")
	case writerConf.DropIDs && adapter.FeedOf(res) != nil:
		return nil, errors.New("drop_ids cannot go with a checkpoint: without their ids, the documents that a resumed run sends again would be stored twice")
	}
	writerConf.Warn = adapter.Warner(res)
	bootstrap, err := newBootstrap(conf, res, client)
	if err != nil {
		return nil, err
	}
	results, err := newResults(conf)
	if err != nil {
		return nil, err
	}
	o := &output{
		job:        adapter.Job(res),
		counts:     adapter.NewTally(res),
		client:     client,
		writer:     bulk.NewWriter(client, writerConf),
		operations: operations,
		bootstrap:  bootstrap,
		results:    results,
		refresher:  newRefresher(conf, res, client),
		shaper:     newShaper(res, client),
		watcher:    newWatcher(res, client, operations.index),
		clashes:    newClashes(res, operations, writerConf),
	}
	o.tables = offerIndex(o, res)
	return o, nil
}

func (o *output) Open(ctx context.Context) error {
	if _, err := o.client.Server(ctx); err != nil {
		return err
	}
	if err := adapter.BindCheckpoint(ctx, o.watcher.res, o.watcher); err != nil {
		return err
	}
	if index, static := o.operations.index.Static(); static {
		defer o.watcher.Expect(ctx, []string{index})
		return o.bootstrap.ensure(ctx, index)
	}
	return nil
}

// Operations are otherwise a sixth of all that a load allocates.
var opBuffers = sync.Pool{New: func() any { return new([]bulk.Op) }}

func (o *output) Write(ctx context.Context, batch service.MessageBatch, turn *adapter.Turn) []error {
	reused := opBuffers.Get().(*[]bulk.Op)
	ops := o.operations.of(batch, *reused)
	defer func() {
		clear(ops)
		*reused = ops
		opBuffers.Put(reused)
	}()
	o.admit(batch, ops)
	if err := o.bootstrap.prepare(ctx, ops); err != nil {
		return slices.Repeat([]error{err}, len(batch))
	}
	o.shaper.prepare(ctx, ops)
	o.tables.mapNumbers(ctx, ops)
	pending := o.writer.Prepare(ops)
	o.watcher.Expect(ctx, targetsOf(ops, bulk.Unconfirmed))
	if err := turn.InOrder(pending.Submit); err != nil {
		return slices.Repeat([]error{err}, len(batch))
	}
	pending.Wait(ctx)

	failures := o.tally(batch, ops)
	targets := targetsOf(ops, bulk.Written, bulk.AlreadySo)
	o.watcher.Wrote(ctx, targets)
	o.refresher.note(targets)
	o.shaper.note(ops)
	if err := o.checkReplaced(ctx, batch, ops); err != nil {
		return slices.Repeat([]error{err}, len(batch))
	}
	if o.results == nil {
		return failures
	}
	turn.WaitForEarlier()
	if err := o.results.send(ctx, resultsOf(ops)); err != nil {
		return slices.Repeat([]error{err}, len(batch))
	}
	return failures
}

// tally counts what the server confirmed, and returns the errors of the rest.
func (o *output) tally(batch service.MessageBatch, ops []bulk.Op) (failures []error) {
	var written, alreadySo int64
	for i := range ops {
		op := &ops[i]
		failure := op.Err
		switch op.Outcome {
		case bulk.Written:
			written++
			continue
		case bulk.AlreadySo:
			alreadySo++
			continue
		case bulk.Rejected:
			failure = o.operations.rejectionOf(op, batch[i])
		case bulk.Unconfirmed:
		}
		if failures == nil {
			failures = make([]error, len(ops))
		}
		failures[i] = failure
	}
	o.counts.Confirmed(written, alreadySo)
	return failures
}

func (o *output) Close(ctx context.Context) error {
	o.writer.Close()
	var last sync.WaitGroup
	last.Go(func() { o.watcher.close(ctx) })
	o.refresher.refresh(ctx)
	last.Wait()
	o.client.Close()
	return o.results.close(ctx)
}
