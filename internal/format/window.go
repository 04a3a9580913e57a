package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// Blocks grow from the first size to the full one, because a record keeps
	// its whole block alive and there may be thousands of tiny files.
	firstBlockSize = 8 << 10
	blockSize      = 1 << 20
	// minRead is the least room in a block that is worth another read.
	minRead = 4 << 10
	utf8BOM = "\xef\xbb\xbf"
)

// errWouldWait interrupts a decoder that needs more of a pipe while finished
// records are waiting. Decoders consume nothing of a record until they have
// all of it, so they can simply be called again.
var errWouldWait = errors.New("more input is needed")

// window is the unread part of a file's text. Its blocks are written once and
// never reused, so records are slices of them.
type window struct {
	name  string
	src   io.Reader
	data  []byte // unread; the spare capacity takes the next read
	block int    // the size of the last block, were it not for a large record
	read  int64  // how much text has come from src
	line  int    // the line on which data starts
	limit int    // the largest record
	err   error  // why src gave out
	// impatient makes more return errWouldWait and not read.
	impatient bool
	notes     []string // that a decoder has left, and no batch has taken
	sum       *textSum // nil unless the text has a bookmark
}

// newWindow undoes the compression and the encoding that raw's first bytes
// announce.
func newWindow(name string, raw io.Reader) (*window, error) {
	packed := bufio.NewReaderSize(raw, 64<<10)
	plain, err := compressionOf(packed).reader(packed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &window{name: name, src: decodeText(plain), line: 1, limit: MaxRecordSize}, nil
}

func hasUTF16BOM(r *bufio.Reader) bool {
	return startsWith(r, "\xff\xfe") || startsWith(r, "\xfe\xff")
}

// decodeText spares text that has no byte-order mark the decoder's copying.
func decodeText(r io.Reader) io.Reader {
	text := bufio.NewReader(r)
	if startsWith(text, utf8BOM) || hasUTF16BOM(text) {
		return transform.NewReader(text, unicode.BOMOverride(transform.Nop))
	}
	return text
}

func nextBlockSize(last int) int { return min(max(4*last, firstBlockSize), blockSize) }

// more extends data. It returns io.EOF at the end of the text.
func (w *window) more() error {
	for w.err == nil {
		if w.impatient {
			return errWouldWait
		}
		held := len(w.data)
		if held > w.limit {
			w.err = w.errorAt(0, fmt.Errorf("the record is over the limit of %d MiB", w.limit>>20))
			break
		}
		if cap(w.data)-held < minRead {
			w.block = nextBlockSize(w.block)
			size := min(max(w.block, 4*held), w.limit+2*minRead)
			w.data = append(make([]byte, 0, size), w.data...)
		}
		n, err := w.src.Read(w.data[held:min(cap(w.data), held+blockSize)])
		w.data = w.data[:held+n]
		if w.err = err; err != nil && !errors.Is(err, io.EOF) {
			w.err = w.errorAt(len(w.data), err)
		}
		if w.read += int64(n); n > 0 {
			if w.sum != nil {
				w.sum.ahead = append(w.sum.ahead, w.data[held:])
			}
			return nil
		}
	}
	return w.err
}

// offset is where data starts in the text.
func (w *window) offset() int64 { return w.read - int64(len(w.data)) }

// has reads until data[i] exists. It returns false at the end of the text.
func (w *window) has(i int) (bool, error) {
	for i >= len(w.data) {
		if err := w.more(); errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

// lineEnd returns the offset of the first line feed at or after from, or of
// the end of the text.
func (w *window) lineEnd(from int) (int, error) {
	for {
		if i := bytes.IndexByte(w.data[from:], '\n'); i >= 0 {
			return from + i, nil
		}
		from = len(w.data)
		if ok, err := w.has(from); !ok {
			return from, err
		}
	}
}

// skip returns the offset of the first byte at or after from that is not in
// the set, or of the end of the text.
func (w *window) skip(from int, set string) (int, error) {
	for {
		if ok, err := w.has(from); !ok {
			return from, err
		}
		from = len(w.data) - len(bytes.TrimLeft(w.data[from:], set))
		if from < len(w.data) {
			return from, nil
		}
	}
}

// take consumes and returns the first n bytes.
func (w *window) take(n int) []byte {
	taken := w.data[:n:n]
	w.line += bytes.Count(taken, []byte{'\n'})
	w.data = w.data[n:]
	return taken
}

// errorAt places a cause on the line of data[i].
func (w *window) errorAt(i int, cause error) error {
	return lineError(w.name, w.line+bytes.Count(w.data[:i], []byte{'\n'}), cause)
}
