package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxTornSize is more than one batch takes. An archive with a longer broken
// part was cut short by something else than a killed write.
const maxTornSize = 2 * MaxRecordSize

// readEnd finds how a file is compressed, where its last whole record, gzip
// member or zstd frame ends, and how its text ends there.
func (t *target) readEnd(f *os.File, size int64, format Format) (kind compression, err error) {
	t.size, kind = size, compressionOf(bufio.NewReader(f))
	err = t.readLastByte(f, kind)
	switch start, torn := writeNoteOf(t.path).tornAt(f, size); {
	case torn:
		t.size = start
	case errors.Is(err, errCutShort):
		if t.size = kind.wholePart(f, size); size-t.size > maxTornSize {
			return kind, err
		}
	case err == nil && kind == uncompressed && (t.unfinishedLine || format == Bulk || format == CSV):
		t.size -= tornText(file{path: t.path, size: size}, format)
	default:
		return kind, err
	}
	t.excess = size - t.size
	return kind, t.readLastByte(f, kind)
}

// readLastByte reads a compressed file whole, since nothing that follows a cut could ever be read back.
func (t *target) readLastByte(f *os.File, kind compression) error {
	if t.unfinishedLine = false; t.size == 0 {
		return nil
	}
	plain, err := kind.reader(bufio.NewReader(io.NewSectionReader(f, 0, t.size)))
	if err != nil {
		return err
	}
	text := bufio.NewReader(plain)
	if hasUTF16BOM(text) {
		return errors.New("it is in UTF-16")
	}
	rest := io.Reader(text)
	if kind == uncompressed {
		rest = io.NewSectionReader(f, t.size-1, 1)
	}
	last := lastByte('\n')
	_, err = io.Copy(&last, rest)
	t.unfinishedLine = last != '\n'
	return err
}

type lastByte byte

func (b *lastByte) Write(p []byte) (int, error) {
	if len(p) > 0 {
		*b = lastByte(p[len(p)-1])
	}
	return len(p), nil
}

// tornText returns the length of the record inside which a plain file ends, or zero.
func tornText(f file, format Format) int64 {
	t := &tracker{Bookmark: Bookmark{after: place{line: 1}, types: none}}
	s, err := openSource(f, format, t, nil)
	if err != nil {
		return 0
	}
	defer s.close()
	for err == nil {
		_, err = s.decode(BatchRecords)
		s.bookmark() // lets go of the text
	}
	rows, isTable := s.cursor.(*rowScanner)
	switch {
	case !errors.Is(err, errUnfinished) && !errors.Is(err, errOpenQuote):
		return 0
	case isTable:
		return s.w.read - rows.start
	}
	return s.w.read - t.after.offset
}

// wholePart returns where the last whole member or frame of a cut archive ends.
func (c compression) wholePart(f *os.File, size int64) (end int64) {
	var read atomic.Int64
	packed := bufio.NewReader(countingReader{io.NewSectionReader(f, 0, size), &read})
	skip := skipFrame
	if c == gzipped {
		skip = skipMember
	}
	for skip(packed) == nil {
		end = read.Load() - int64(packed.Buffered())
	}
	return end
}

func skipMember(packed *bufio.Reader) error {
	member, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	member.Multistream(false)
	_, err = io.Copy(io.Discard, struct{ io.Reader }{member}) //nolint:gosec // nothing is kept
	return err
}

// skipFrame follows the lengths of a frame's blocks, as the decoder does not say where one ends.
func skipFrame(packed *bufio.Reader) error {
	const blockHeader, repeatedByte, checksum = 3, 1, 4
	head, _ := packed.Peek(zstd.HeaderMaxSize) // too little fails below
	var frame zstd.Header
	if err := frame.Decode(head); err != nil {
		return err
	}
	_, err := packed.Discard(frame.HeaderSize + int(frame.SkippableSize))
	for last := frame.Skippable; err == nil && !last; {
		if head, err = packed.Peek(blockHeader); err != nil {
			break
		}
		block := int(head[0]) | int(head[1])<<8 | int(head[2])<<16
		length := block >> 3
		if block>>1&3 == repeatedByte {
			length = 1
		}
		if last = block&1 == 1; last && frame.HasCheckSum {
			length += checksum
		}
		_, err = packed.Discard(blockHeader + length)
	}
	return err
}

// cutExcess takes off what lies beyond the size. Unless that is known to come
// again, it is kept in a file beside the target.
func (t *target) cutExcess() error {
	if t.excess == 0 {
		return nil
	}
	if !t.dropsExcess {
		kept, err := os.CreateTemp(filepath.Dir(t.path), filepath.Base(t.path)+".cut-*")
		if err != nil {
			return err
		}
		_, err = io.Copy(kept, io.NewSectionReader(t.file, t.size, t.excess))
		if err := errors.Join(err, kept.Sync(), kept.Close()); err != nil {
			return errors.Join(err, os.Remove(kept.Name()))
		}
		t.warn(fmt.Sprintf("The last %d bytes of %s are not from a write that was completed, and have been moved to %s", t.excess, t.name, kept.Name()))
	}
	t.excess = 0
	return errors.Join(os.Truncate(t.path, t.size), t.file.Sync())
}
