package stock

import (
	"context"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/redpanda-data/benthos/v4/public/service/codec"
)

func fileInputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Local").
		Summary("Reads files, and splits them into messages with a scanner.").
		Description("Each message has the metadata `path`, `mod_time_unix` and `mod_time`. "+
			"A file that cannot be read to its end fails the run.").
		Field(pathsField()).
		Fields(codec.DeprecatedCodecFields("lines")...).
		Fields(deleteField(), replayField())
}

func stdinSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Local").
		Summary("Reads standard input, and splits it into messages with a scanner.").
		Description("The run fails unless it is read to its end.").
		Fields(codec.DeprecatedCodecFields("lines")...).
		Field(replayField())
}

// newScannedInput makes `file` and `stdin`, which differ only in their fields.
func newScannedInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	scanners, err := codec.DeprecatedCodecFromParsed(conf)
	if err != nil {
		return nil, err
	}
	// The source closes the file and follows acknowledgements, so the scanner does neither.
	return newInput(conf, res, func(stream io.Reader, name string) (nextFunc, error) {
		details := service.NewScannerSourceDetails()
		details.SetName(name)
		scanner, err := scanners.Create(io.NopCloser(stream), func(context.Context, error) error { return nil }, details)
		return func(ctx context.Context) (service.MessageBatch, error) {
			batch, _, err := scanner.NextBatch(ctx)
			if err != nil {
				_ = scanner.Close(ctx) // frees a decompressor
			}
			return batch, err
		}, err
	})
}
