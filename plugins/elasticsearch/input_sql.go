package elasticsearch

import (
	"context"
	"errors"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/connection"
	"github.com/esferry/esferry/internal/scan"
	"github.com/esferry/esferry/internal/schema"
	"github.com/esferry/esferry/internal/sql"
)

const fieldSQL = "sql"

func sqlField() *service.ConfigField {
	return service.NewStringField(fieldSQL).
		Description("A SELECT statement, in place of `index`, `query`, `fields`, `sort` and `limit`. It needs no SQL plugin on the server. " +
			"A message is one row: an object with the selected columns, or the whole document for `SELECT *`.").
		Example("SELECT id, total FROM orders WHERE status = 'paid' ORDER BY total DESC LIMIT 100").Optional()
}

// sqlSource is the adapter.Source of the input when it has a statement.
type sqlSource struct {
	*indexSource
	statement *sql.Statement
	plan      *sql.Plan
}

func newSQLInput(conf *service.ParsedConfig, source *indexSource) (service.BatchInput, error) {
	text, err := conf.FieldString(fieldSQL)
	if err != nil {
		return nil, err
	}
	statement, err := sql.Parse(text)
	if err != nil {
		return nil, err
	}
	if source.messages.inBody {
		return nil, errors.New("sql does not go with include_metadata: select _id and _index as columns")
	}
	if err := statement.Check(source.options); err != nil {
		return nil, err
	}
	return adapter.NewInput(source.res, &sqlSource{indexSource: source, statement: statement}, adapter.Finite), nil
}

func (s *sqlSource) Open(ctx context.Context) (err error) {
	if s.plan, err = s.statement.Plan(ctx, s.client); err != nil {
		return err
	}
	for _, warning := range s.plan.Warnings {
		s.res.Logger().Warnf("%s", warning)
	}
	adapter.Announced(s.res).SetColumns(s.plan.Columns)
	return nil
}

func (s *sqlSource) Run(ctx context.Context, emit func(adapter.Batch) error) error {
	return s.plan.Run(ctx, s.client, s.options, func(page scan.Page) error {
		batch := s.messages.batch(page.Hits)
		if page.Hits[0].ID == "" { // a count comes from no document
			batch[0] = service.NewMessage(page.Hits[0].Source)
		}
		return emit(adapter.Batch{Messages: batch})
	})
}

// announceColumns offers outputs the header of a read without a statement.
func (s *indexSource) announceColumns(conf *service.ParsedConfig) {
	adapter.Announced(s.res).SetColumns(func() []string {
		indices, err := fetchSchema(conf, s.res, s.options.Index)
		if err != nil {
			s.res.Logger().Warnf("The header is taken from the documents, as the schema is not available: %v", err)
			return nil
		}
		columns := indices.KnownHeader(s.options.Fields...)
		if s.messages.inBody && columns != nil {
			columns = append([]string{adapter.MetaID, adapter.MetaIndex, "_score"}, columns...)
		}
		return columns
	})
}

// fetchSchema has a client of its own: the header of an empty result is written after the input has closed.
func fetchSchema(conf *service.ParsedConfig, res *service.Resources, index string) (*schema.Schema, error) {
	client, err := connection.NewClient(conf, res)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second) // within a run's time to shut down
	defer cancel()
	return schema.Fetch(ctx, client, index)
}
