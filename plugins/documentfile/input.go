package documentfile

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/checkpoint"
	"github.com/esferry/esferry/internal/format"
)

const (
	fieldPaths     = "paths"
	fieldBatchSize = "batch_size"
)

func inputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Local").
		Summary("Reads documents from JSON, CSV, dump, bulk and rejects files, plain or compressed with gzip or zstd.").
		Description(`Each document becomes a message with its own bytes. A malformed one is flagged with an error that names its file and line, so that an output rejects it alone.

The formats `+"`dump`, `bulk` and `rejects`"+` set the metadata `+"`_id`, `_index`, `_routing` and `_action`"+`. A dump also sets `+"`_pipeline`"+` to `+"`_none`"+`, and the other two put the remaining keys of an action into `+"`_options`"+`. A table's columns `+"`_id`, `_index` and `_routing`"+` become that metadata, and so do a JSON document's fields of those names.

With a `+"`checkpoint`"+`, a later run reads only what is new, and a document without an id gets an `+"`_id`"+` that is the same in every run.`).
		Fields(
			service.NewStringListField(fieldPaths).
				Description("Files, patterns with `*`, `?`, `[]` or `**`, or `-` for standard input, read in this order. Each must give at least one file.").
				Example([]string{"data/*.jsonl.gz"}),
			service.NewStringEnumField(fieldFormat, names(format.Readable())...).
				Description("`ndjson` and `json` are plain documents: one a line, pretty-printed, or in an array. `dump` is elasticdump's lines, `bulk` the bulk API's NDJSON, `csv` a table with any common separator, and `rejects` what the output of that format wrote. `auto` tells them apart by the content of each file.").
				Default(string(format.Auto)),
			service.NewIntField(fieldBatchSize).
				Description("The most documents in a batch, which also ends at 1 MiB. Zero means 5,000. A checkpoint moves by whole batches, so set it to about a second's worth in front of a slow output.").
				Default(0).Advanced(),
			adapter.CheckpointField(),
		)
}

type fileSource struct {
	res       *service.Resources
	paths     []string
	format    format.Format
	batchSize int
	place     adapter.CheckpointConfig

	reader   *format.Reader
	saved    *checkpoint.Checkpoint[position]
	position position // of what the output has confirmed

	namesakes namesakes
	malformed int // how many records were, so far
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	fields := adapter.ReadFields(conf)
	source := &fileSource{
		res:       res,
		paths:     fields.Strings(fieldPaths),
		format:    format.Format(fields.OneOf(fieldFormat, names(format.Readable())...)),
		batchSize: fields.Count(fieldBatchSize),
	}
	var err error
	source.place, err = adapter.ReadCheckpoint(conf, res)
	if err := errors.Join(fields.Err(), err); err != nil {
		return nil, err
	}
	return adapter.NewInput(res, source, adapter.Finite), nil
}

func (s *fileSource) Open(ctx context.Context) (err error) {
	if s.reader = adapter.EscortOf(s.res).Files; s.reader == nil {
		if s.reader, err = format.NewReader(s.paths, s.format); err != nil {
			return err
		}
	}
	if _, err = s.reader.Manifests(); err == nil && s.place.Enabled() {
		err = s.resume(ctx)
	}
	if err == nil {
		s.reader.BatchSize, s.namesakes.piped = s.batchSize, s.reader.CheckResumable() != nil
		adapter.Job(s.res).Total.Add(s.reader.Size())
	}
	return err
}

// Run reads in a goroutine that it can leave behind, because a read of
// standard input cannot be interrupted.
func (s *fileSource) Run(ctx context.Context, emit func(adapter.Batch) error) error {
	batches := make(chan adapter.Batch)
	var readErr error
	go func() {
		defer close(batches)
		defer s.reader.Close()
		readErr = s.read(ctx, batches)
	}()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case batch, more := <-batches:
			if !more {
				return readErr
			}
			if err := emit(batch); err != nil {
				return err
			}
		}
	}
}

func (s *fileSource) read(ctx context.Context, batches chan<- adapter.Batch) error {
	progress := &adapter.Job(s.res).Progress
	announced := adapter.Announced(s.res)
	s.reader.OnTable = announced.SetNumberRules
	if len(adapter.ManagerOf(s.res).Path()) == 1 { // the pipeline's own input, not a resource
		if index := announced.Index(ctx); index != nil {
			s.reader.Index = func(guess func() (json.RawMessage, error)) (format.WantsText, error) { return index(ctx, guess) }
		}
	}
	var passed int64
	for {
		read, err := s.reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if rewritten, ok := errors.AsType[*format.RewrittenError](err); ok {
			return s.saved.Refuse("does not fit the source: " + rewritten.Error())
		} else if err != nil {
			return err
		}
		for _, note := range read.Notes {
			s.res.Logger().Warnf("%s", note)
		}
		s.logMalformed(read.Records)
		if s.namesakes.piped {
			s.namesakes.add(read.Records)
		}
		advance, bookmark := read.Position-passed, read.Bookmark
		passed = read.Position
		confirm := func() {
			progress.Done.Add(advance)
			s.moveTo(bookmark)
		}
		select {
		case batches <- adapter.Batch{Messages: messagesOf(read.Records), Confirm: confirm}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// loggedMalformed bounds the log of a file in which every record is bad.
const loggedMalformed = 100

// logMalformed names each bad record's place, because a stock output ignores
// the flag on its message, and a processor that fails on it replaces the flag.
func (s *fileSource) logMalformed(records []format.Record) {
	if supervision, _ := adapter.Job(s.res).Supervision(); supervision.FailAtEnd {
		return // a command has neither, and its output logs the rejection
	}
	for i := range records {
		if records[i].Err == nil {
			continue
		}
		switch s.malformed++; {
		case s.malformed <= loggedMalformed:
			s.res.Logger().Warnf("Malformed: %v", records[i].Err)
		case s.malformed == loggedMalformed+1:
			s.res.Logger().Warn("Further malformed documents are flagged, not logged")
		}
	}
}

func messagesOf(records []format.Record) service.MessageBatch {
	batch := make(service.MessageBatch, len(records))
	for i := range records {
		record := &records[i]
		msg := service.NewMessage(record.Body)
		for _, field := range metadataOf(&record.Meta) {
			if *field.value != "" {
				msg.MetaSetMut(field.key, *field.value)
			}
		}
		if record.Err != nil {
			msg.SetError(record.Err)
		}
		batch[i] = msg
	}
	return batch
}

// Close leaves the file to the goroutine that reads it.
func (s *fileSource) Close() error { return adapter.CloseCheckpoint(s.saved) }
