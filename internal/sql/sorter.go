package sql

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/esferry/esferry/internal/disk"
	"github.com/esferry/esferry/internal/scan"
)

// record is a finished row with its place in the order. Its fields are exported for gob.
type record struct {
	Key key
	Hit scan.Hit
}

func (r record) size() int {
	const overhead = 250
	return len(r.Key) + len(r.Hit.Source) + len(r.Hit.ID) + overhead
}

const (
	sortMemory = 32 << 20
	mergeWidth = 32 // runs that are merged at once
)

// sorter orders any number of records in bounded memory. It keeps only the
// first few if no more are wanted, and otherwise spills sorted runs to disk.
type sorter struct {
	keep   int64 // or noLimit
	memory int

	records []record
	bytes   int
	runs    []*run
}

// run is a sorted temporary file, with its next record.
type run struct {
	file    *disk.Scratch
	decoder *gob.Decoder
	head    record
	ended   bool
	merges  int // that its records have been through
}

func (s *sorter) add(r record) error {
	r.Hit = r.Hit.Detached()
	s.records, s.bytes = append(s.records, r), s.bytes+r.size()
	const batch = 4096
	if s.bytes < s.memory && (s.keep == noLimit || int64(len(s.records)) < 2*s.keep+batch) {
		return nil
	}
	s.sort()
	if s.bytes < s.memory/2 {
		return nil
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("sorting in a temporary file: %w", err)
	}
	return nil
}

// sort must be called between the last add and the first drain.
func (s *sorter) sort() {
	slices.SortFunc(s.records, func(a, b record) int { return cmp.Compare(a.Key, b.Key) })
	if s.keep != noLimit && int64(len(s.records)) > s.keep {
		for _, dropped := range s.records[s.keep:] {
			s.bytes -= dropped.size()
		}
		s.records = slices.Delete(s.records, int(s.keep), len(s.records))
	}
}

// spill writes the records in memory as a run, with the latest runs if there are enough of one size.
func (s *sorter) spill() error {
	from, merges := len(s.runs), 0
	for from >= mergeWidth && s.runs[from-mergeWidth].merges == merges {
		from, merges = from-mergeWidth, merges+1
	}
	file, err := disk.NewScratch("")
	if err != nil {
		return err
	}
	merged := &sorter{records: s.records, runs: slices.Clone(s.runs[from:])}
	defer merged.close()
	next := &run{file: file, merges: merges}
	s.records, s.bytes, s.runs = nil, 0, append(s.runs[:from], next)

	buffer := bufio.NewWriter(file)
	encoder := gob.NewEncoder(buffer)
	if err := merged.drain("", func(r record) error { return encoder.Encode(r) }); err != nil {
		return err
	}
	if err := buffer.Flush(); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	next.decoder = gob.NewDecoder(file)
	return next.advance()
}

func (r *run) advance() error {
	r.head = record{}
	err := r.decoder.Decode(&r.head)
	if r.ended = errors.Is(err, io.EOF); r.ended {
		return nil
	}
	return err
}

// drain takes out, in order, the records before the given key, or all if it is empty.
func (s *sorter) drain(before key, emit func(record) error) error {
	for {
		var least *record
		var from *run
		if len(s.records) > 0 {
			least = &s.records[0]
		}
		for _, r := range s.runs {
			if !r.ended && (least == nil || r.head.Key < least.Key) {
				least, from = &r.head, r
			}
		}
		if least == nil || (before != "" && least.Key >= before) {
			return nil
		}
		if err := emit(*least); err != nil {
			return err
		}
		if from == nil {
			s.records = s.records[1:]
		} else if err := from.advance(); err != nil {
			return fmt.Errorf("sorting in a temporary file: %w", err)
		}
	}
}

// close empties the sorter, which may then be used again.
func (s *sorter) close() {
	for _, r := range s.runs {
		r.file.Discard()
	}
	s.records, s.bytes, s.runs = s.records[:0], 0, nil
}
