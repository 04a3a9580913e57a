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
// that no two among billions are equal, and it is never all zeros.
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
	binary.LittleEndian.PutUint64(f[8:], maphash.Comparable(fingerprintSeeds[1], name)|1)
	return f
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
	table *disk.Scratch
	slots uint64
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
	if s.table != nil {
		s.table.Discard()
	}
	s.small, s.slots = nil, 2*uint64(s.count)
	if s.table, err = disk.NewScratch(""); err != nil {
		return err
	}
	if err := s.table.Truncate(int64(s.slots) * fingerprintBytes); err != nil {
		return err
	}
	log := bufio.NewReader(io.NewSectionReader(s.log, 0, s.count*fingerprintBytes))
	for range s.count {
		var f fingerprint
		if _, err := io.ReadFull(log, f[:]); err != nil {
			return err
		}
		offset, _, err := s.find(f)
		if err != nil {
			return err
		}
		if _, err := s.table.WriteAt(f[:], offset); err != nil {
			return err
		}
	}
	return nil
}

// find returns the place in the table that holds f, or else the free one where it belongs.
func (s *hitSet) find(f fingerprint) (offset int64, found bool, err error) {
	var held fingerprint
	for slot := binary.LittleEndian.Uint64(f[:]) % s.slots; ; slot = (slot + 1) % s.slots {
		offset = int64(slot) * fingerprintBytes
		if _, err := s.table.ReadAt(held[:], offset); err != nil || held == f || held == (fingerprint{}) {
			return offset, held == f, err
		}
	}
}

// has reports whether the hit was added before the last call of prepare.
func (s *hitSet) has(hit *Hit) (bool, error) {
	if s.table == nil {
		return s.small[fingerprintOf(hit)], nil
	}
	_, found, err := s.find(fingerprintOf(hit))
	return found, err
}

func (s *hitSet) close() {
	for _, file := range []*disk.Scratch{s.log, s.table} {
		if file != nil {
			file.Discard()
		}
	}
	s.log, s.table = nil, nil
}
