package clash

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"io"

	"github.com/esferry/esferry/internal/disk"
)

// table is a hash table in a file, from an id to the newest entry of each
// document that has it. A slot that is taken sends its id on to the next one,
// also past the last, where the file simply grows.
type table struct {
	file  *disk.Scratch
	slots int64
	seed  maphash.Seed
}

// slot is empty while id is zero.
type slot struct{ id, document, offset uint64 }

const slotBytes, slotsPerRead = 24, 16

func newTable(slots int64) (*table, error) {
	file, err := disk.NewScratch("")
	return &table{file: file, slots: slots, seed: maphash.MakeSeed()}, err
}

func (t *table) hash(id string) uint64 { return max(maphash.String(t.seed, id), 1) }

// walk visits the slots in which an id may be, until visit returns false or a
// slot is empty. It returns that slot's place in the file.
func (t *table) walk(id uint64, visit func(slot) bool) (at int64, err error) {
	for at = int64(id%uint64(t.slots)) * slotBytes; ; {
		var block [slotsPerRead * slotBytes]byte
		if _, err := t.file.ReadAt(block[:], at); err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		for rest := block[:]; len(rest) > 0; rest, at = rest[slotBytes:], at+slotBytes {
			s := slot{binary.NativeEndian.Uint64(rest), binary.NativeEndian.Uint64(rest[8:]), binary.NativeEndian.Uint64(rest[16:])}
			if s.id == 0 || s.id == id && !visit(s) {
				return at, nil
			}
		}
	}
}

func (t *table) put(d Document, offset int64) error {
	id, document := t.hash(d.ID), maphash.Comparable(t.seed, d)
	at, err := t.walk(id, func(s slot) bool { return s.document != document })
	if err != nil {
		return err
	}
	encoded, _ := binary.Append(nil, binary.NativeEndian, []uint64{id, document, uint64(offset)}) // it fails only for a type of no fixed size
	_, err = t.file.WriteAt(encoded, at)
	return err
}

func (t *table) offsets(id string) (offsets []int64, err error) {
	_, err = t.walk(t.hash(id), func(s slot) bool {
		offsets = append(offsets, int64(s.offset))
		return true
	})
	return offsets, err
}
