package scan

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"io"
	"slices"

	"github.com/esferry/esferry/internal/disk"
)

// fingerprint stands for a document's index, id and routing. It is long enough
// that no two among billions are equal.
type fingerprint [fingerprintBytes]byte

const (
	fingerprintBytes = 16
	// recentBytes is how much of a hitSet stays in memory.
	recentBytes = 256 << 10
)

var fingerprintSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func fingerprintOf(hit *Hit) (f fingerprint) {
	name := [3]string{hit.Index, hit.ID, hit.Routing}
	binary.LittleEndian.PutUint64(f[:8], maphash.Comparable(fingerprintSeeds[0], name))
	binary.LittleEndian.PutUint64(f[8:], maphash.Comparable(fingerprintSeeds[1], name))
	return f
}

func (f fingerprint) entry() disk.Entry {
	return disk.Entry{Key: max(binary.LittleEndian.Uint64(f[:8]), 1), Variant: binary.LittleEndian.Uint64(f[8:])}
}

// hitSet remembers documents in bounded memory. It is seldom asked about them,
// so adding only appends to a log, and looking up has to be prepared.
type hitSet struct {
	count  int64
	recent []byte        // the end of the log
	log    *disk.Scratch // all before that
	failed error         // why the log is incomplete, which matters only to prepare

	// What prepare has made of the log: a map, or a hash table in a file.
	small map[fingerprint]bool
	table *disk.Table
}

func (s *hitSet) add(hits []Hit) {
	s.count += int64(len(hits))
	for i := range hits {
		f := fingerprintOf(&hits[i])
		s.recent = append(s.recent, f[:]...)
	}
	if len(s.recent) >= recentBytes {
		s.spill()
	}
}

func (s *hitSet) spill() {
	if s.log == nil && s.failed == nil {
		s.log, s.failed = disk.NewScratch("")
	}
	if s.failed == nil {
		if _, s.failed = s.log.Write(s.recent); s.failed != nil {
			s.log.Discard() // gives a full disk its space back
			s.log = nil
		}
	}
	s.recent = s.recent[:0]
}

// prepare makes has answer for the hits added so far.
func (s *hitSet) prepare() error {
	if s.log == nil && s.failed == nil {
		s.small = make(map[fingerprint]bool, s.count)
		for f := range slices.Chunk(s.recent, fingerprintBytes) {
			s.small[fingerprint(f)] = true
		}
		return nil
	}
	if s.spill(); s.failed == nil {
		s.failed = s.buildTable()
	}
	if s.failed != nil {
		return fmt.Errorf("the ids of the documents already read could not be kept; set TMPDIR to a folder with room: %w", s.failed)
	}
	return nil
}

func (s *hitSet) buildTable() (err error) {
	s.table.Discard()
	s.small = nil
	if s.table, err = disk.NewTable(s.count); err != nil {
		return err
	}
	log := bufio.NewReader(io.NewSectionReader(s.log, 0, s.count*fingerprintBytes))
	for range s.count {
		var f fingerprint
		if _, err := io.ReadFull(log, f[:]); err != nil {
			return err
		}
		if err := s.table.Put(f.entry()); err != nil {
			return err
		}
	}
	return nil
}

// has reports whether the hit was added before the last call of prepare.
func (s *hitSet) has(hit *Hit) (bool, error) {
	f := fingerprintOf(hit)
	if s.table == nil {
		return s.small[f], nil
	}
	entries, err := s.table.Get(f.entry().Key)
	return slices.Contains(entries, f.entry()), err
}

func (s *hitSet) close() {
	if s.log != nil {
		s.log.Discard()
	}
	s.table.Discard()
	s.log, s.table = nil, nil
}
