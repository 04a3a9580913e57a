package stock

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
)

func linesSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Summary("Makes a message of each line.").
		Fields(
			service.NewStringField("custom_delimiter").Description("The text that ends a line, in place of LF or CRLF.").Optional(),
			service.NewIntField("max_buffer_size").Description("The most bytes in a line. A longer one is an error.").Default(maxRecordBytes),
			service.NewBoolField("omit_empty").Description("Whether to skip empty lines.").Default(false),
		)
}

func newLinesScanner(conf *service.ParsedConfig, _ *service.Resources) (service.BatchScannerCreator, error) {
	fields := adapter.ReadFields(conf)
	limit, omitEmpty := fields.Count("max_buffer_size"), fields.Bool("omit_empty")
	delimiter, split := []byte("\n"), bufio.ScanLines
	if custom := fields.String("custom_delimiter"); custom != "" {
		delimiter, split = []byte(custom), splitAt([]byte(custom))
	}
	return scannerCreator(func(stream io.Reader) nextMessage {
		lines := bufio.NewScanner(stream)
		lines.Buffer(nil, limit)
		searched := 0 // a long line from a pipe comes in thousands of pieces, and each is searched once
		lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			// After a failed read, what is left is a piece of a line and not the last one.
			if last := atEOF && lines.Err() == nil; last || bytes.Contains(data[searched:], delimiter) {
				searched = 0
				return split(data, last)
			}
			searched = max(0, len(data)-len(delimiter)+1)
			return 0, nil, nil
		})
		return func() (*service.Message, error) {
			for lines.Scan() {
				if line := lines.Bytes(); len(line) > 0 || !omitEmpty {
					return service.NewMessage(bytes.Clone(line)), nil
				}
			}
			return nil, cmp.Or(lines.Err(), io.EOF)
		}
	}), fields.Err()
}

func splitAt(delimiter []byte) bufio.SplitFunc {
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if line, rest, found := bytes.Cut(data, delimiter); found || atEOF && len(data) > 0 {
			return len(data) - len(rest), line, nil
		}
		return 0, nil, nil
	}
}

func jsonDocumentsSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Summary("Makes a message of each JSON value in a stream. Numbers keep all their digits.").
		Field(service.NewObjectField("").Default(map[string]any{}))
}

func newJSONDocumentsScanner(*service.ParsedConfig, *service.Resources) (service.BatchScannerCreator, error) {
	return scannerCreator(func(stream io.Reader) nextMessage {
		limited := newRecordLimit(stream)
		values := json.NewDecoder(limited)
		values.UseNumber()
		return func() (*service.Message, error) {
			limited.renew()
			var value any
			err := values.Decode(&value)
			msg := service.NewMessage(nil)
			msg.SetStructuredMut(value)
			return msg, err
		}
	}), nil
}

type nextMessage func() (*service.Message, error)

// scannerCreator makes a Benthos scanner of a function that splits a stream.
type scannerCreator func(io.Reader) nextMessage

func (start scannerCreator) Create(stream io.ReadCloser, ack service.AckFunc, _ *service.ScannerSourceDetails) (service.BatchScanner, error) {
	return service.AutoAggregateBatchScannerAcks(scanner{start(stream), stream}, ack), nil
}

func (scannerCreator) Close(context.Context) error { return nil }

type scanner struct {
	next   nextMessage
	stream io.Closer
}

func (s scanner) NextBatch(context.Context) (service.MessageBatch, error) {
	msg, err := s.next()
	if err != nil {
		return nil, err
	}
	return service.MessageBatch{msg}, nil
}

func (s scanner) Close(context.Context) error { return s.stream.Close() }
