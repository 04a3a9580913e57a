package stock

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
)

const codecAllBytes = "all-bytes"

func codecField() *service.ConfigField {
	return service.NewStringField("codec").
		Description("What follows a message that does not end with it already: a line break for `lines`, the text x for `delim:x`, "+
			"and nothing for `append`. With `all-bytes`, each message is a file's whole content.").
		Examples("lines", "delim:\t").Default("lines")
}

// framer gathers messages, each with its delimiter, and writes them in one piece.
type framer struct {
	delimiter, buffer []byte
	ends              []int // of each message in buffer
}

func newFramer(codec string) (framer, error) {
	switch delimiter, custom := strings.CutPrefix(codec, "delim:"); {
	case custom && delimiter != "":
		return framer{delimiter: []byte(delimiter)}, nil
	case codec == "lines":
		return framer{delimiter: []byte("\n")}, nil
	case codec == "append", codec == codecAllBytes:
		return framer{}, nil
	}
	return framer{}, fmt.Errorf("codec: %q is not one of lines, delim:x, append, %s", codec, codecAllBytes)
}

// write returns how many of the messages were written whole.
func (f *framer) write(file *os.File, messages service.MessageBatch) (int, error) {
	f.buffer, f.ends = f.buffer[:0], f.ends[:0]
	for _, msg := range messages {
		body, _ := msg.AsBytes()
		if f.buffer = append(f.buffer, body...); !bytes.HasSuffix(body, f.delimiter) {
			f.buffer = append(f.buffer, f.delimiter...)
		}
		f.ends = append(f.ends, len(f.buffer))
	}
	written, err := file.Write(f.buffer)
	whole, _ := slices.BinarySearch(f.ends, written+1)
	return whole, err
}

func stdoutSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Local").
		Summary("Writes messages to standard output.").
		Description("A write that fails, as one to a closed pipe does, ends the run.").
		Field(codecField())
}

func newStdoutOutput(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
	framer, err := newFramer(adapter.ReadFields(conf).String("codec"))
	return &stdoutOutput{framer, adapter.NewReporter(res)}, service.BatchPolicy{}, 1, err
}

type stdoutOutput struct {
	framer   framer
	reporter *adapter.Reporter
}

func (o *stdoutOutput) WriteBatch(_ context.Context, batch service.MessageBatch) error {
	if _, err := o.framer.write(os.Stdout, batch); err != nil {
		return o.reporter.Halt(err)
	}
	return nil
}

func (*stdoutOutput) Connect(context.Context) error { return nil }
func (*stdoutOutput) Close(context.Context) error   { return nil }

func fileOutputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Local").
		Summary("Appends messages to files, one of which is open at a time.").
		Description("A write that fails, as one to a full disk does, ends the run unless a `fallback` takes the message.").
		Fields(
			service.NewInterpolatedStringField("path").
				Description("The file, which is created with its folders if need be.").
				Examples("out.txt", "out/${! @_index }.jsonl"),
			codecField(),
		)
}

func newFileOutput(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
	codec := adapter.ReadFields(conf).String("codec")
	framer, framerErr := newFramer(codec)
	path, pathErr := conf.FieldInterpolatedString("path")
	out := &fileOutput{framer: framer, reporter: adapter.NewReporter(res), path: path, wholeFiles: codec == codecAllBytes}
	return out, service.BatchPolicy{}, 1, errors.Join(framerErr, pathErr)
}

type fileOutput struct {
	framer     framer
	reporter   *adapter.Reporter
	path       *service.InterpolatedString
	wholeFiles bool
	open       *os.File
}

func (o *fileOutput) WriteBatch(_ context.Context, batch service.MessageBatch) error {
	paths, failures := o.pathsOf(batch)
	for start, end := 0, 0; start < len(batch); start = end {
		if end++; failures[start] != nil {
			continue
		}
		for end < len(batch) && paths[end] == paths[start] && !o.wholeFiles {
			end++
		}
		written, err := o.write(paths[start], batch[start:end])
		if err != nil && !o.reporter.Handled(err) {
			return o.reporter.Halt(err)
		}
		for i := start + written; i < end; i++ {
			failures[i] = err
		}
	}
	return batch.WalkWithBatchedErrors(func(i int, _ *service.Message) error { return failures[i] })
}

// pathsOf returns each message's path, or why it has none.
func (o *fileOutput) pathsOf(batch service.MessageBatch) (paths []string, failures []error) {
	failures = make([]error, len(batch))
	if path, static := o.path.Static(); static {
		return slices.Repeat([]string{filepath.Clean(path)}, len(batch)), failures
	}
	paths = make([]string, len(batch))
	for i, msg := range batch {
		if path, err := o.path.TryString(msg); err != nil {
			failures[i] = fmt.Errorf("path: %w", err)
		} else {
			paths[i] = filepath.Clean(path)
		}
	}
	return paths, failures
}

// write returns how many of the messages are in the file.
func (o *fileOutput) write(path string, messages service.MessageBatch) (written int, err error) {
	if o.open == nil || o.open.Name() != path {
		mode := os.O_APPEND
		if o.wholeFiles {
			mode = os.O_TRUNC
		}
		if err = errors.Join(o.closeFile(), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
			return 0, err
		}
		if o.open, err = os.OpenFile(path, os.O_CREATE|os.O_WRONLY|mode, 0o666); err != nil {
			return 0, err
		}
	}
	if written, err = o.framer.write(o.open, messages); err != nil || o.wholeFiles {
		if closeErr := o.closeFile(); closeErr != nil {
			return 0, errors.Join(err, closeErr)
		}
	}
	return written, err
}

func (o *fileOutput) closeFile() (err error) {
	if o.open != nil {
		err, o.open = o.open.Close(), nil
	}
	return err
}

func (*fileOutput) Connect(context.Context) error { return nil }

func (o *fileOutput) Close(context.Context) error {
	if err := o.closeFile(); err != nil {
		return o.reporter.Halt(err)
	}
	return nil
}
