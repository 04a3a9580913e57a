package stock

import (
	"context"
	"encoding/csv"
	"errors"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
)

func csvSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Local").
		Summary("Reads CSV files, a message a row, with every cell as text.").
		Description("Each message has the metadata `path`, `mod_time_unix` and `mod_time`, and an object also has `header`. "+
			"A row that cannot be parsed fails the run. For typed columns, use `document_file`.").
		Fields(
			pathsField(),
			service.NewBoolField("parse_header_row").
				Description("Whether the first row names the columns, which makes the others objects. "+
					"Without it a row is an array, as is one with more cells than there are names.").Default(true),
			service.NewStringField("delimiter").Description("The one character between cells.").Default(","),
			service.NewBoolField("lazy_quotes").Description("Whether a stray quote counts as text instead of an error.").Default(false),
			deleteField(),
			service.NewIntField("batch_count").Description("The most rows in a batch.").Default(1).Advanced(),
			replayField(),
		)
}

func newCSVInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	fields := adapter.ReadFields(conf)
	delimiter, lazyQuotes := []rune(fields.String("delimiter")), fields.Bool("lazy_quotes")
	hasHeader, batchCount := fields.Bool("parse_header_row"), fields.Count("batch_count")
	switch {
	case fields.Err() != nil:
		return nil, fields.Err()
	case len(delimiter) != 1:
		return nil, errors.New("delimiter must be one character")
	case batchCount == 0:
		return nil, errors.New("batch_count must be above zero")
	}
	return newInput(conf, res, func(stream io.Reader, _ string) (nextFunc, error) {
		limited := newRecordLimit(stream)
		rows := &csvRows{reader: csv.NewReader(limited), limit: limited, batchCount: batchCount}
		rows.reader.Comma, rows.reader.LazyQuotes = delimiter[0], lazyQuotes
		rows.reader.FieldsPerRecord, rows.reader.ReuseRecord = -1, true
		if !hasHeader {
			return rows.next, nil
		}
		names, err := rows.reader.Read()
		rows.header = asArray(names)
		return rows.next, err
	})
}

type csvRows struct {
	reader     *csv.Reader
	limit      *recordLimit
	header     []any // strings, in the form that Bloblang takes for an array
	batchCount int
	ended      error // held back until the rows before it are out
}

func (r *csvRows) next(context.Context) (batch service.MessageBatch, err error) {
	for r.ended == nil && len(batch) < r.batchCount {
		r.limit.renew()
		var cells []string
		if cells, r.ended = r.reader.Read(); r.ended == nil {
			batch = append(batch, r.message(cells))
		}
	}
	if len(batch) == 0 {
		return nil, r.ended
	}
	return batch, nil
}

func (r *csvRows) message(cells []string) *service.Message {
	msg := service.NewMessage(nil)
	if len(cells) > len(r.header) {
		msg.SetStructuredMut(asArray(cells))
		return msg
	}
	row := make(map[string]any, len(cells))
	for i, cell := range cells {
		row[r.header[i].(string)] = cell
	}
	msg.SetStructuredMut(row)
	msg.MetaSetMut("header", r.header)
	return msg
}

func asArray(cells []string) []any {
	array := make([]any, len(cells))
	for i, cell := range cells {
		array[i] = cell
	}
	return array
}
