package elasticsearch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
)

const fieldResults = "results"

func resultsField() *service.ConfigField {
	return service.NewOutputField(fieldResults).
		Description("An output that gets one JSON record for each operation, in input order: `index`, `id`, `action`, " +
			"`status`, `result`, `version` and `error`. A message is acknowledged only once its record is written.").
		Optional().Advanced()
}

// result is the record of one operation. What is not known is null.
type result struct {
	Index   *string `json:"index"`
	ID      *string `json:"id"`
	Action  string  `json:"action"`
	Status  *int    `json:"status"`
	Result  string  `json:"result"`
	Version *int64  `json:"version"`
	Error   *string `json:"error"`
}

// known is nil for the zero value.
func known[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func resultsOf(ops []bulk.Op) []result {
	records := make([]result, 0, len(ops))
	for i := range ops {
		op := &ops[i]
		record := result{
			Index:   known(cmp.Or(op.StoredIndex, op.Index)),
			ID:      known(cmp.Or(op.ID, op.StoredID)),
			Action:  string(op.Action),
			Status:  known(op.Status),
			Result:  op.Effect,
			Version: known(op.Version),
		}
		switch op.Outcome {
		case bulk.Unconfirmed:
			continue // it has no outcome yet, and will be tried again by the next run
		case bulk.Rejected:
			record.Result, record.Error = "rejected", known(op.Err.Error())
		case bulk.AlreadySo:
			record.Result = cmp.Or(op.Effect, "noop")
		case bulk.Written:
		}
		records = append(records, record)
	}
	return records
}

// results is the child output of resultsField. A nil *results is none.
type results struct{ output *service.OwnedOutput }

func newResults(conf *service.ParsedConfig) (*results, error) {
	if !conf.Contains(fieldResults) {
		return nil, nil
	}
	output, err := conf.FieldOutput(fieldResults)
	if err != nil {
		return nil, err
	}
	return &results{output}, output.Prime()
}

// send repeats only the records that failed. The operations themselves are never repeated for it.
func (r *results) send(ctx context.Context, records []result) error {
	batch := make(service.MessageBatch, len(records))
	for i, record := range records {
		text, err := json.Marshal(record)
		if err != nil {
			return err
		}
		batch[i] = service.NewMessage(text)
	}
	if err := adapter.WriteToChild(ctx, r.output, batch); err != nil {
		return fmt.Errorf("%s: %w", fieldResults, err)
	}
	return nil
}

func (r *results) close(ctx context.Context) error {
	if r == nil {
		return nil
	}
	return r.output.Close(ctx)
}
