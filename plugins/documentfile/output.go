package documentfile

import (
	"context"
	"errors"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/format"
	"github.com/esferry/esferry/internal/job"
)

const (
	fieldPath    = "path"
	fieldMode    = "mode"
	fieldColumns = "columns"
)

var modes = []string{string(format.Create), string(format.Append), string(format.Replace)}

func outputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Local").
		Summary("Writes documents to a JSON lines, dump, bulk, CSV or rejects file, plain or compressed with gzip or zstd.").
		Description("The formats `dump`, `bulk` and `rejects` take the index, id, routing and action from the metadata that the inputs set. A message that the format cannot hold is rejected alone.").
		Fields(
			service.NewStringField(fieldPath).
				Description("The file, or `-` for standard output. A name that ends in `.gz` or `.zst` is compressed. It is not interpolated.").
				LintRule(`if this.contains("${!") { "path is not interpolated: use a switch output, or the stock file output" }`).
				Example("orders.jsonl.zst"),
			service.NewStringEnumField(fieldFormat, names(format.Writable())...).
				Description("`ndjson` is one document a line, `dump` elasticdump's lines, `bulk` the bulk API's NDJSON, and `csv` a table, with tabs if the name ends in `.tsv`. `rejects` keeps failed messages with their reasons, for a `fallback`. The default is `csv` for a name that ends in `.csv` or `.tsv`, and otherwise `ndjson`.").
				Example(string(format.NDJSON)).Optional(),
			service.NewStringEnumField(fieldMode, modes...).
				Description("`create` refuses a file that holds data, and `append` adds to it; both sync a message before they acknowledge it. With `replace` the file appears whole when the run has succeeded, and an earlier one stays until then. Where the input has a `checkpoint`, the first two go on with the file that it knows, and `replace` is refused.").
				Default(string(format.Create)),
			service.NewStringListField(fieldColumns).
				Description("For `csv`, the only fields to write, as dotted paths. By default every field gets a column.").
				Example([]string{"id", "user.name"}).
				Optional(),
			service.NewBatchPolicyField(adapter.FieldBatching).Advanced(),
		)
}

// defaultBatching is large, as each batch costs a sync.
func defaultBatching() service.BatchPolicy {
	return service.BatchPolicy{Count: 10_000, ByteSize: 4 << 20, Period: "10ms"}
}

type fileOutput struct {
	res      *service.Resources
	job      *job.Job
	tally    adapter.Tally
	reporter *adapter.Reporter
	// deadLetters says that the format is rejects.
	deadLetters bool
	replaces    bool
	discard     func()

	mu        sync.Mutex // guards all below
	writer    *format.Writer
	marker    *marker
	records   []format.Record
	connected bool
	// heldBack counts the documents that are lost unless the writer commits.
	heldBack int64
	stopped  error // why nothing more is written
}

func newOutput(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
	o := &fileOutput{res: res, job: adapter.Job(res), tally: adapter.NewTally(res), reporter: adapter.NewReporter(res)}
	fields := adapter.ReadFields(conf)
	config := format.WriterConfig{
		Path:      fields.String(fieldPath),
		Mode:      format.Mode(fields.OneOf(fieldMode, modes...)),
		Columns:   fields.Strings(fieldColumns),
		Announced: adapter.Announced(res).Columns,
		Warn:      adapter.Warner(res),
	}
	if config.Format = format.ForName(config.Path, format.NDJSON); conf.Contains(fieldFormat) {
		config.Format = format.Format(fields.OneOf(fieldFormat, names(format.Writable())...))
	}
	policy, err := adapter.BatchPolicy(conf, defaultBatching())
	// The input is already at work. Its failure must not end the process while
	// the writer tries the directory with a temporary file.
	defer o.job.Busy()()
	if o.job.IsStopping() {
		return nil, policy, 0, o.job.Err()
	}
	if err = errors.Join(fields.Err(), err); err != nil {
		return nil, policy, 0, err
	}
	if o.writer, o.marker, err = newWriter(res, config, policy); err != nil {
		return nil, policy, 0, err
	}
	o.deadLetters, o.replaces = config.Format == format.Rejects, config.Mode == format.Replace
	o.discard = o.job.AtExit(o.closeWriter)
	return o, policy, 1, nil // one batch at a time keeps the order
}

func (o *fileOutput) Connect(context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.connected = true
	return nil
}

func (o *fileOutput) WriteBatch(_ context.Context, batch service.MessageBatch) error {
	defer o.job.Busy()()
	write := o.reporter.Take(batch)
	return o.reporter.Report(batch, write.Outcomes(o.writeMessages(write.Fresh)))
}

// writeMessages returns why each message failed, or nil for it.
func (o *fileOutput) writeMessages(batch service.MessageBatch) []error {
	o.mu.Lock()
	defer o.mu.Unlock()
	failures := make([]error, len(batch))
	taken := make([]int, 0, len(batch)) // the message of each record
	o.records = o.records[:0]
	for i, msg := range batch {
		var record format.Record
		if record, failures[i] = o.recordOf(msg); failures[i] == nil {
			o.records, taken = append(o.records, record), append(taken, i)
		}
	}
	if o.stopped == nil {
		if err := o.write(); err != nil {
			o.stopped = o.halt(err)
		}
	}

	var written int64
	for n, i := range taken {
		switch err := o.records[n].Err; {
		case o.stopped != nil:
			failures[i] = o.stopped
		case err != nil:
			failures[i] = adapter.Reject(batch[i], err)
		case !cameByFallback(batch[i]):
			written++
		}
	}
	clear(o.records)
	if o.tally.Confirmed(written, 0); o.writer.HoldsBack() {
		o.heldBack += written
		o.job.HeldBack.Store(true)
	}
	return failures
}

func (o *fileOutput) write() error {
	// An output resource is made before the input, and finds its checkpoint only now.
	if o.replaces && adapter.FeedOf(o.res) != nil {
		return errCannotResume
	}
	if err := o.marker.beforeWrite(); err != nil {
		return err
	}
	if err := o.writer.Write(o.records); err != nil {
		return err
	}
	return o.marker.afterWrite()
}

func (o *fileOutput) halt(cause error) error {
	adapter.Fail(o.res, cause)
	return o.reporter.Halt(cause)
}

func cameByFallback(msg *service.Message) bool {
	_, found := msg.MetaGetMut(adapter.MetaFallbackError)
	return found
}

// recordOf returns an error for a message that must not be written at all.
func (o *fileOutput) recordOf(msg *service.Message) (format.Record, error) {
	body, err := msg.AsBytes()
	if err != nil {
		return format.Record{}, adapter.Reject(msg, err)
	}
	record := format.Record{Body: body, Err: msg.GetError()}
	for _, field := range metadataOf(&record.Meta) {
		*field.value, _ = msg.MetaGet(field.key)
	}
	if !o.deadLetters {
		return record, nil
	}

	reason, fellBack := msg.MetaGet(adapter.MetaFallbackError)
	if rejection, ok := adapter.ParseRejection(reason); ok {
		record.Meta = format.Meta{
			ID:       rejection.ID,
			IDField:  rejection.IDField,
			Index:    rejection.Index,
			Routing:  rejection.Routing,
			Action:   rejection.Action,
			Pipeline: record.Pipeline,
			Options:  string(rejection.Options),
		}
		record.Err = errors.New(rejection.Reason)
		return record, nil
	}
	// Such a message is not at fault: it failed because the run is ending.
	if cause := o.job.Err(); cause != nil {
		return record, o.reporter.Halt(cause)
	}
	if fellBack {
		record.Err = errors.New(reason)
	}
	return record, nil
}

// Close commits only a run that has started and is complete.
func (o *fileOutput) Close(context.Context) error {
	defer o.discard()
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case !o.connected || o.stopped != nil:
	case o.job.Complete():
		if err := o.writer.Commit(); err != nil {
			o.stopped = o.halt(err)
		} else {
			o.heldBack = 0
		}
	case o.writer.HoldsBack() && o.job.Outcome() == nil:
		// To stop an endless input is a success, unless that loses what it delivered.
		o.stopped = o.halt(errors.New("interrupted: the mode replace keeps only the output of a run that comes to its end"))
	}
	if o.marker != nil && o.connected && o.stopped == nil && o.job.Outcome() == nil {
		if err := o.writer.MarkFinished(); err != nil {
			o.stopped = o.halt(err)
		}
	}
	return nil
}

func (o *fileOutput) closeWriter() {
	// A write to a pipe that nobody reads never returns. Nothing needs
	// discarding then, and the process must still be able to end.
	if o.writer.IsStream() {
		if !o.mu.TryLock() {
			return
		}
	} else {
		o.mu.Lock()
	}
	defer o.mu.Unlock()
	if o.writer.Close(); o.stopped == nil {
		o.stopped = adapter.ErrHalted
		if err := o.marker.leave(); err != nil {
			adapter.Fail(o.res, err)
		}
	}
	if o.heldBack > 0 {
		o.job.Written.Add(-o.heldBack)
		o.job.Note("discarded with the unfinished file", o.heldBack)
	}
}
