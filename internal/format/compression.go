package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

type compression string

const (
	uncompressed compression = ""
	gzipped      compression = "gzip"
	zstandard    compression = "zstd"
)

// maxZstdWindow is what the zstd command itself accepts without a flag.
const maxZstdWindow = 128 << 20

func compressionForName(path string) compression {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz", ".gzip":
		return gzipped
	case ".zst", ".zstd":
		return zstandard
	}
	return uncompressed
}

// startsWith looks ahead a byte at a time, so that it does not wait on a pipe
// for bytes that cannot change the answer.
func startsWith(r *bufio.Reader, magic string) bool {
	for n := 1; n <= len(magic); n++ {
		if head, _ := r.Peek(n); !bytes.Equal(head, []byte(magic[:n])) {
			return false
		}
	}
	return true
}

func compressionOf(r *bufio.Reader) compression {
	switch {
	case startsWith(r, "\x1f\x8b"):
		return gzipped
	case startsWith(r, "\x28\xb5\x2f\xfd"), startsWith(r, "\x50\x2a\x4d\x18"): // pzstd starts with a skippable frame
		return zstandard
	}
	return uncompressed
}

// reader decompresses r. It starts no goroutine, so there is nothing to close.
func (c compression) reader(r io.Reader) (io.Reader, error) {
	var plain io.Reader
	var err error
	switch c {
	case gzipped:
		plain, err = gzip.NewReader(r)
	case zstandard:
		plain, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	default:
		return r, nil
	}
	if err != nil {
		return nil, c.explain(err)
	}
	return decompressor{plain, c}, nil
}

var errCutShort = errors.New("is cut short")

func (c compression) explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the %s data %w", c, errCutShort)
	}
	return fmt.Errorf("cannot read the %s data: %w", c, err)
}

type decompressor struct {
	plain io.Reader
	kind  compression
}

func (d decompressor) Read(p []byte) (int, error) {
	n, err := d.plain.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.kind.explain(err)
	}
	return n, err
}

// compressor writes one whole gzip member or zstd frame from Reset to Close.
type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

// compressor returns nil for no compression.
func (c compression) compressor() (compressor, error) {
	switch c {
	case gzipped:
		return gzip.NewWriterLevel(nil, gzip.BestSpeed)
	case zstandard:
		return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	}
	return nil, nil
}
