package cli

import (
	"context"
	"errors"

	"github.com/esferry/esferry/internal/checkpoint"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/format"
	"github.com/esferry/esferry/internal/migrate"
	"github.com/esferry/esferry/internal/scan"
)

func (p copyPlan) checkCheckpoint() error {
	if p.flags.String("checkpoint") == "" || p.source.kind != fileEndpoint {
		return nil
	}
	// The input would say so too, but only after the target has been created.
	reader, err := format.NewReader([]string{p.source.text}, format.Auto)
	if err != nil {
		return err
	}
	return reader.CheckResumable()
}

// openAsTheRunWill opens the source from the checkpoint's position, and changes no checkpoint.
func (p copyPlan) openAsTheRunWill(ctx context.Context, options scan.Options) (*scan.Reader, error) {
	path := p.flags.String("checkpoint")
	options.Follow, options.AcceptLost = p.flags.Bool("follow"), p.acceptedLosses()
	options.BatchSize, options.SkipRefresh = 1, !options.Follow && path == ""
	if path == "" {
		return scan.Open(ctx, p.sourceClient, options)
	}
	options.Partition, options.From = p.partition, scan.Position{}
	store := checkpoint.File(path)
	if err := checkpoint.StoredPosition(ctx, store, options.Identity(), &options.From); err != nil {
		return nil, err
	}
	reader, err := scan.Open(ctx, p.sourceClient, options)
	if mismatch, ok := errors.AsType[*scan.MismatchError](err); ok {
		return nil, &checkpoint.RefusedError{Name: store.String(), Reason: mismatch.Reason()}
	}
	return reader, err
}

func (p copyPlan) acceptedLosses() []string { return cluster.SplitNames(p.flags.String("accept-lost")) }

// currentEventsTarget is the Escort's Target for events, whose target no migration
// looks after. It is nil unless there is a checkpoint and the target is an index.
func (p copyPlan) currentEventsTarget(ctx context.Context) (func() string, error) {
	path := p.flags.String("checkpoint")
	if path == "" || p.target.kind != indexEndpoint {
		return nil, nil
	}
	client, err := dial(p.target.connection)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	found, err := client.FindTarget(ctx, p.target.index)
	if err != nil {
		return nil, err
	}
	_, err = migrate.Identity(ctx, found, checkpoint.File(path))
	return found.Identity, err
}

// addCheckpoint gives an input its checkpoint. A file needs no name there, as it keeps a mark of its own.
func (p copyPlan) addCheckpoint(input section) {
	if names := p.acceptedLosses(); len(names) > 0 {
		input["accept_lost"] = names
	}
	path := p.flags.String("checkpoint")
	if path == "" {
		return
	}
	fields := section{"file": path}
	switch {
	case p.migration != nil:
		with(fields, "target", p.migration.CheckedIdentity())
	case p.target.kind == fileEndpoint && format.IsStream(p.target.text):
		fields["target"] = "a pipe"
	}
	input["checkpoint"] = fields
}
