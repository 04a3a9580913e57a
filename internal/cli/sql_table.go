package cli

import (
	"context"
	"os"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/format"
	"github.com/esferry/esferry/internal/job"
)

// tableOutput shows rows as an aligned table. Only `esferry sql` has it.
type tableOutput struct {
	job     *job.Job
	columns func() []string
	table   *format.Aligned // nil until the input has named its columns
}

// registerTableOutput returns the output's section of a pipeline.
func registerTableOutput(env *service.Environment) (section, error) {
	err := env.RegisterBatchOutput(tableFormat, service.NewConfigSpec(),
		func(_ *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
			return &tableOutput{job: adapter.Job(res), columns: adapter.Announced(res).Columns}, service.BatchPolicy{}, 1, nil
		})
	return section{tableFormat: section{}}, err
}

func (*tableOutput) Connect(context.Context) error { return nil }

func (o *tableOutput) started() *format.Aligned {
	if o.table == nil {
		o.table = format.NewAligned(os.Stdout, o.columns())
	}
	return o.table
}

func (o *tableOutput) WriteBatch(_ context.Context, batch service.MessageBatch) error {
	for _, msg := range batch {
		row, err := msg.AsBytes()
		if err == nil {
			err = o.started().Add(row)
		}
		if err != nil {
			o.job.Fail(err)
			return err
		}
		o.job.Written.Add(1)
	}
	return nil
}

func (o *tableOutput) Close(context.Context) error {
	if o.job.Complete() {
		if err := o.started().Flush(); err != nil {
			o.job.Fail(err)
		}
	}
	return nil
}
