package stock

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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

// framer writes a message and its delimiter in one piece.
type framer struct{ delimiter, buffer []byte }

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

func (f *framer) write(file *os.File, msg *service.Message) error {
	body, err := msg.AsBytes()
	if err != nil {
		return err
	}
	if !bytes.HasSuffix(body, f.delimiter) {
		f.buffer = append(append(f.buffer[:0], body...), f.delimiter...)
		body = f.buffer
	}
	_, err = file.Write(body)
	return err
}

func stdoutSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Local").
		Summary("Writes messages to standard output.").
		Description("A write that fails, as one to a closed pipe does, ends the run.").
		Field(codecField())
}

func newStdoutOutput(conf *service.ParsedConfig, res *service.Resources) (service.Output, int, error) {
	framer, err := newFramer(adapter.ReadFields(conf).String("codec"))
	return &stdoutOutput{framer, adapter.NewReporter(res)}, 1, err
}

type stdoutOutput struct {
	framer   framer
	reporter *adapter.Reporter
}

func (o *stdoutOutput) Write(_ context.Context, msg *service.Message) error {
	if err := o.framer.write(os.Stdout, msg); err != nil {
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
		Description("A write that fails, as one to a full disk does, ends the run unless a `fallback` takes the message. "+
			"For documents, `document_file` is several times as fast.").
		Fields(
			service.NewInterpolatedStringField("path").
				Description("The file, which is created with its folders if need be.").
				Examples("out.txt", "out/${! @_index }.jsonl"),
			codecField(),
		)
}

func newFileOutput(conf *service.ParsedConfig, res *service.Resources) (service.Output, int, error) {
	codec := adapter.ReadFields(conf).String("codec")
	framer, framerErr := newFramer(codec)
	path, pathErr := conf.FieldInterpolatedString("path")
	out := &fileOutput{framer: framer, reporter: adapter.NewReporter(res), path: path, wholeFiles: codec == codecAllBytes}
	return out, 1, errors.Join(framerErr, pathErr)
}

type fileOutput struct {
	framer     framer
	reporter   *adapter.Reporter
	path       *service.InterpolatedString
	wholeFiles bool
	open       *os.File
}

func (o *fileOutput) Write(_ context.Context, msg *service.Message) error {
	path, err := o.path.TryString(msg)
	if err != nil {
		return fmt.Errorf("path: %w", err)
	}
	if err = o.write(filepath.Clean(path), msg); err != nil && !o.reporter.Handled() {
		return o.reporter.Halt(err)
	}
	return err
}

func (o *fileOutput) write(path string, msg *service.Message) (err error) {
	if o.open == nil || o.open.Name() != path {
		mode := os.O_APPEND
		if o.wholeFiles {
			mode = os.O_TRUNC
		}
		if err = errors.Join(o.closeFile(), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
			return err
		}
		if o.open, err = os.OpenFile(path, os.O_CREATE|os.O_WRONLY|mode, 0o666); err != nil {
			return err
		}
	}
	if err = o.framer.write(o.open, msg); err != nil || o.wholeFiles {
		return errors.Join(err, o.closeFile())
	}
	return nil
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
