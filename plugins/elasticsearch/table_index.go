package elasticsearch

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/job"
	"github.com/esferry/esferry/internal/migrate"
	"github.com/esferry/esferry/internal/provision"
	"github.com/esferry/esferry/internal/schema"
)

// tableIndex readies the missing indices of an output for the rows of a table.
type tableIndex struct {
	*output
	announced *job.Announcements
	warn      func(string)

	mu      sync.Mutex
	readied map[string]bool
}

func offerIndex(o *output, res *service.Resources) *tableIndex {
	t := &tableIndex{output: o, announced: adapter.Announced(res), warn: adapter.Warner(res), readied: map[string]bool{}}
	if path := strings.Join(adapter.ManagerOf(res).Path(), "."); path == "output" || path == "output.fallback.0" {
		t.announced.OfferIndex(t.ready)
	}
	return t
}

// ready is for rows that reach the output unchanged. It maps every column.
func (t *tableIndex) ready(ctx context.Context, guess func() (json.RawMessage, error)) (func(field, date string) bool, error) {
	unknown := func(string, string) bool { return false }
	name, static := t.operations.index.Static()
	if !static || !t.storesRows() {
		return unknown, nil
	}
	if err := t.bootstrap.ensure(ctx, name); err != nil {
		return nil, err
	}
	t.mu.Lock()
	t.readied[name] = true
	t.mu.Unlock()
	found, err := schema.Fetch(ctx, t.client, name)
	if cluster.IndexMissing(err) || err == nil && t.bootstrapped(name) {
		if err := t.mapColumns(ctx, name, guess); err != nil {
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
func (t *tableIndex) storesRows() bool {
	row := service.MessageBatch{service.NewMessage([]byte("{}"))}
	action, actionErr := t.operations.action.For(row).At(0)
	pipeline, pipelineErr := t.operations.pipeline.For(row).At(0)
	return actionErr == nil && pipelineErr == nil && (pipeline == "" || pipeline == cluster.NoPipeline) &&
		slices.Contains([]bulk.Action{"", bulk.Index, bulk.Create, bulk.Upsert}, bulk.Action(strings.ToLower(action)))
}

// mapColumns lets templates and `create_index` speak first, and maps what they leave open.
func (t *tableIndex) mapColumns(ctx context.Context, name string, guess func() (json.RawMessage, error)) error {
	properties, err := guess()
	if err == nil && properties != nil && t.create(ctx, name) {
		if err := migrate.AddGuess(ctx, t.client, name, properties); err != nil {
			t.warn(name + ": " + err.Error())
		}
	}
	return err
}

// mapNumbers is for the targets that ready has not seen: those of rows that a
// processor may have changed, or that choose their own index.
func (t *tableIndex) mapNumbers(ctx context.Context, ops []bulk.Op) {
	rulesFor := t.announced.NumberRules()
	if rulesFor == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range ops {
		op := &ops[i]
		if t.readied[op.Index] || op.Outcome == bulk.Rejected || op.Action == bulk.Delete || op.Options != nil && op.Options.RequireAlias {
			continue
		}
		if t.readied[op.Index] = true; !t.create(ctx, op.Index) {
			continue
		}
		documents := make([][]byte, len(ops))
		for n := range ops {
			documents[n] = ops[n].Body
		}
		rules, err := rulesFor(documents)
		if err == nil {
			err = provision.AddDynamicTemplates(ctx, t.client, op.Index, rules)
		}
		if err != nil {
			t.warnOfGuess(op.Index, err)
		}
	}
}

// create makes a missing target as its first write would, and reports whether the target is this run's to map.
func (t *tableIndex) create(ctx context.Context, name string) bool {
	if t.bootstrapped(name) {
		return true
	}
	provisioner := provision.New(t.client, func(string) {})
	created, err := provisioner.Index(ctx, name, []byte("{}"))
	if cluster.TemplateWantsStream(err) {
		created, err = provisioner.Stream(ctx, name)
	}
	if err != nil && !provision.IsInvalidName(err) { // the first write may still create it
		t.warnOfGuess(name, err)
	}
	return err == nil && created
}

func (t *tableIndex) bootstrapped(name string) bool {
	return t.bootstrap.created(name) || t.bootstrap != nil && t.bootstrap.stream != nil
}

func (t *tableIndex) warnOfGuess(name string, cause error) {
	t.warn(name + ": the server is left to guess the types of the table's columns from their first values: " + cause.Error())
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
