package elasticsearch

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/migrate"
	"github.com/esferry/esferry/internal/provision"
	"github.com/esferry/esferry/internal/schema"
)

// tableIndex readies an output's index for a table whose rows reach it unchanged.
type tableIndex struct {
	*output
	warn func(string)
}

func offerIndex(o *output, res *service.Resources) {
	if path := strings.Join(adapter.ManagerOf(res).Path(), "."); path == "output" || path == "output.fallback.0" {
		o.job.OfferIndex(tableIndex{o, adapter.Warner(res)}.ready)
	}
}

func (t tableIndex) ready(ctx context.Context, guess func() (json.RawMessage, error)) (func(field, date string) bool, error) {
	unknown := func(string, string) bool { return false }
	name, static := t.operations.index.Static()
	if !static || !t.storesRows() {
		return unknown, nil
	}
	if err := t.bootstrap.ensure(ctx, name); err != nil {
		return nil, err
	}
	found, err := schema.Fetch(ctx, t.client, name)
	if cluster.IndexMissing(err) || err == nil && t.bootstrap.created(name) {
		if err := t.create(ctx, name, guess); err != nil {
			return nil, err
		}
		found, err = schema.Fetch(ctx, t.client, name)
	}
	switch {
	case err == nil:
		return func(field, date string) bool { return wantsText(found, field, date) }, nil
	case cluster.Withheld(err), cluster.IndexMissing(err), errors.Is(err, schema.ErrNoIndex):
		return unknown, nil // a write may succeed even so
	}
	return nil, err
}

// storesRows is false where a row may be the body of an update, or go through an ingest pipeline.
func (t tableIndex) storesRows() bool {
	row := service.MessageBatch{service.NewMessage([]byte("{}"))}
	action, actionErr := t.operations.action.For(row).At(0)
	pipeline, pipelineErr := t.operations.pipeline.For(row).At(0)
	return actionErr == nil && pipelineErr == nil && (pipeline == "" || pipeline == cluster.NoPipeline) &&
		slices.Contains([]bulk.Action{"", bulk.Index, bulk.Create, bulk.Upsert}, bulk.Action(strings.ToLower(action)))
}

// create lets templates and `create_index` speak first, and maps what they leave open.
func (t tableIndex) create(ctx context.Context, name string, guess func() (json.RawMessage, error)) error {
	properties, err := guess()
	if err != nil || properties == nil {
		return err
	}
	// Where this fails, the first write creates the target, or says why it cannot.
	created, err := provision.New(t.client, func(string) {}).Index(ctx, name, []byte("{}"))
	if err == nil && created || t.bootstrap.created(name) {
		if err := migrate.AddGuess(ctx, t.client, name, properties); err != nil {
			t.warn(name + ": " + err.Error())
		}
	}
	return nil
}

// wantsText is format.WantsText for the newest index of a schema.
func wantsText(s *schema.Schema, field, date string) bool {
	column, mapped := s.Column(field)
	if !mapped {
		return false
	}
	f := column.Variants[len(column.Variants)-1].Field
	_, readsDate := f.Dates().Parse(date)
	return f.Kind() == schema.Text || f.Kind() == schema.Date && f.Format != "" && date != "" && !readsDate
}
