package format

import (
	"cmp"
	"errors"
	"fmt"
)

// WriterConfig describes an output file.
type WriterConfig struct {
	// Path is a file or Stdio. Its suffix chooses the compression, and tabs for CSV.
	Path   string
	Format Format
	Mode   Mode
	// Columns, if any, are the only fields that CSV gets, as dotted paths.
	Columns []string
	// Announced, if set, is asked for the fields that the documents are known
	// to have when CSV without Columns needs its header.
	Announced func() []string
	// From, if set, is where an earlier run left the file. What that run wrote
	// beyond it is cut off. A file that is not that one gives a *MisfitError.
	From *End
	// Begin, if set, is told where the file ends before the first byte is added.
	Begin func(End) error
	// Warn, if set, hears of what was moved out of the file.
	Warn func(message string)
}

// Writer writes records to one file. It is not safe for concurrent use.
type Writer struct {
	out    *target
	format Format
	count  int64 // records written, with those of From
	encode func(dst []byte, r *Record) ([]byte, error)
	table  *tableWriter // in place of encode, for CSV
	// optional says that with no records there is to be no file.
	optional bool
	lines    []byte
}

// NewWriter checks that the file may be written, and changes nothing yet.
func NewWriter(config WriterConfig) (*Writer, error) {
	if err := cmp.Or(config.Format.oneOf(Writable()), CheckName(config.Path)); err != nil {
		return nil, err
	}
	if config.Mode != Create && config.Mode != Append && config.Mode != Replace {
		return nil, fmt.Errorf("the mode %q is not one of create, append and replace", config.Mode)
	}
	if len(config.Columns) > 0 && config.Format != CSV {
		return nil, errors.New("columns are only for the format csv")
	}
	w := &Writer{format: config.Format}
	if config.From != nil {
		if err := config.From.check(config.Path, config.Format); err != nil {
			return nil, err
		}
		w.count = config.From.Count
	}
	out, err := newTarget(config)
	if err != nil {
		return nil, err
	}
	if w.out = out; config.Begin != nil {
		out.begin = func() error {
			end, err := w.End()
			if err == nil && w.format == Dump {
				err = out.markUnfinished()
			}
			if err != nil {
				return err
			}
			return config.Begin(end)
		}
	}
	switch config.Format {
	case NDJSON:
		w.encode = appendDocument
	case Dump:
		w.encode = appendDump
	case Bulk:
		w.encode = appendBulk
	case Rejects:
		w.encode, w.optional = appendReject, config.Mode == Append && !out.stream
	case CSV:
		if w.table, err = newTableWriter(out, config); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// Write stores a batch. A record that the format cannot hold gets its Err set
// and is left out, as is one that came with an Err; only the rejects format
// takes them all. An error means that no record of the batch is safe, and
// that the Writer must not be used further.
func (w *Writer) Write(records []Record) error {
	if err := w.write(records); err != nil {
		return err
	}
	for i := range records {
		if records[i].Err == nil {
			w.count++
		}
	}
	return nil
}

func (w *Writer) write(records []Record) error {
	if w.table != nil {
		return w.table.write(records)
	}
	w.lines = w.lines[:0]
	for i := range records {
		w.lines, records[i].Err = w.encode(w.lines, &records[i])
	}
	if len(w.lines) == 0 {
		return nil
	}
	return w.out.write(w.lines)
}

// Commit ends a run that is complete: a replacement appears, and a run
// without records leaves a valid empty file.
func (w *Writer) Commit() error {
	if w.table != nil {
		if err := w.table.finish(); err != nil {
			return err
		}
	}
	if w.optional && w.out.size == 0 && w.out.excess == 0 {
		return nil
	}
	return w.out.commit()
}

// HoldsBack reports whether what Write took is lost without a Commit.
func (w *Writer) HoldsBack() bool {
	return w.out.mode == Replace && !w.out.stream || w.table != nil && w.table.spool != nil
}

// Close releases the file, and discards a replacement that was not committed.
func (w *Writer) Close() {
	if w.table != nil {
		w.table.close()
	}
	w.out.close()
}

// IsStream reports whether the file is a pipe or a device, on which a write
// may block for ever. It alone may be called during another method.
func (w *Writer) IsStream() bool { return w.out.stream }
