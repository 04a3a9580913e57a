package stock

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
)

const writeBufferSize = 64 << 10

func stdoutSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Local").
		Summary("Writes messages to standard output.").
		Description("A write that fails, as one to a closed pipe does, ends the run.").
		Field(service.NewStringField("codec").
			Description("What follows a message that does not end with it already: a line break for `lines`, "+
				"the text x for `delim:x`, nothing for `append` and `all-bytes`.").
			Examples("lines", "delim:\t").Default("lines"))
}

func newStdoutOutput(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
	codec, err := conf.FieldString("codec")
	out := &stdout{reporter: adapter.NewReporter(res), buffer: bufio.NewWriterSize(os.Stdout, writeBufferSize)}
	switch delimiter, custom := strings.CutPrefix(codec, "delim:"); {
	case custom && delimiter != "":
		out.delimiter = []byte(delimiter)
	case codec == "lines":
		out.delimiter = []byte("\n")
	case err == nil && codec != "append" && codec != "all-bytes":
		err = fmt.Errorf("codec: %q is not one of lines, delim:x, append, all-bytes", codec)
	}
	return out, service.BatchPolicy{}, 1, err
}

type stdout struct {
	reporter  *adapter.Reporter
	buffer    *bufio.Writer // keeps its first error for Flush
	delimiter []byte
}

func (o *stdout) WriteBatch(_ context.Context, batch service.MessageBatch) error {
	for _, msg := range batch {
		body, err := msg.AsBytes()
		if err != nil {
			return err
		}
		// Each message goes in one piece, between those of another writer.
		if len(body)+len(o.delimiter) > o.buffer.Available() {
			_ = o.buffer.Flush()
		}
		_, _ = o.buffer.Write(body)
		if !bytes.HasSuffix(body, o.delimiter) {
			_, _ = o.buffer.Write(o.delimiter)
		}
	}
	if err := o.buffer.Flush(); err != nil {
		return o.reporter.Halt(err)
	}
	return nil
}

func (*stdout) Connect(context.Context) error { return nil }
func (*stdout) Close(context.Context) error   { return nil }
