package format

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
)

const (
	// sampleBytes is how much of each end of a file tells it from another.
	sampleBytes = 16 << 10
	// openingBytes is less than any write that a kill can leave half done.
	openingBytes = 512
)

// End says where a file that is being written ended, so that a later run can go
// back there. Checkpoints store it as JSON, so later releases must go on reading this shape.
type End struct {
	Format Format `json:"format"`
	Sample
	// Count is how many records have been written, in all runs.
	Count int64 `json:"count"`
	// MidLine says that the text does not end in a line break.
	MidLine bool `json:"mid_line,omitempty"`
	// Writing says that a run has set out to write beyond this point.
	Writing bool `json:"writing,omitempty"`
	// Opening is the start of that write, if it is the file's first.
	Opening Sample `json:"opening,omitzero"`
}

// Sample identifies the first Size bytes of a file.
type Sample struct {
	Size int64  `json:"size"`
	Sum  uint32 `json:"sum"`
}

func sampleAt(r io.ReaderAt, size int64) (Sample, error) {
	sum, length := crc32.NewIEEE(), min(size, sampleBytes)
	for _, start := range []int64{0, size - length} {
		if _, err := io.CopyN(sum, io.NewSectionReader(r, start, length), length); err != nil {
			return Sample{}, err
		}
	}
	return Sample{size, sum.Sum32()}, nil
}

// IsOf reports whether the file at path starts with the bytes that were sampled, and there are some.
func (s Sample) IsOf(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	found, err := sampleAt(f, s.Size)
	return err == nil && s.Size > 0 && found == s
}

// MisfitError says why a Writer cannot go on from an End. It completes "the file ...".
type MisfitError struct{ Problem string }

func (e *MisfitError) Error() string { return "the file " + e.Problem }

// check returns an error unless the file at path is the one that ended at e.
func (e *End) check(path string, format Format) error {
	info, err := os.Stat(path)
	switch {
	case e.Size == 0:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return &MisfitError{"is gone"}
	case err != nil:
		return cannot("write", path, err)
	case info.Size() < e.Size:
		return &MisfitError{fmt.Sprintf("has been shortened or replaced: it had %d bytes, and has %d", e.Size, info.Size())}
	case !e.IsOf(path):
		return &MisfitError{"has been edited or replaced"}
	case format != e.Format:
		return &MisfitError{fmt.Sprintf("is in the format %s, not %s", e.Format, format)}
	}
	return nil
}

// goesBackTo reports whether an existing file is to be cut at an earlier end.
// What others have added to it since a run left it stays, in the mode append.
func (t *target) goesBackTo(e *End, size int64) bool {
	switch {
	case e == nil:
		return false
	case e.Size == 0:
		return e.Writing && e.Opening.IsOf(t.path)
	}
	return e.Writing || e.Size == size || t.mode == Create
}

// resumeAt returns the compression to go on with.
func (t *target) resumeAt(e *End, f *os.File, size int64, named compression) compression {
	t.size, t.unfinishedLine = e.Size, e.MidLine
	t.excess, t.dropsExcess, t.opening = size-e.Size, e.Writing, e.Opening
	if e.Size == 0 {
		return named
	}
	return compressionOf(bufio.NewReader(f))
}

// End returns where the file ends after the last Write.
func (w *Writer) End() (End, error) {
	end, err := w.out.end()
	end.Format, end.Count = w.format, w.count
	return end, err
}

func (t *target) end() (end End, err error) {
	// An excess that is still there must be known as such next time.
	end = End{MidLine: t.unfinishedLine, Writing: t.file != nil || t.excess > 0 && t.dropsExcess}
	if t.size == 0 {
		end.Opening = t.opening
		return end, nil
	}
	f := t.file
	if f == nil {
		if f, err = os.Open(t.path); err != nil {
			return end, cannot("read", t.name, err)
		}
		defer f.Close()
	}
	if end.Sample, err = sampleAt(f, t.size); err != nil {
		return end, cannot("read", t.name, err)
	}
	return end, nil
}
