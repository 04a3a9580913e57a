package disk

import (
	"encoding/binary"
	"errors"
	"io"
)

// Table is a hash table in a temporary file. A slot that is taken sends its key
// on to the next one, also past the last, where the file simply grows.
type Table struct {
	file  *Scratch
	slots uint64
}

// Entry is one value of a Table. Key must be a hash that is not zero, and
// Variant tells apart the entries that have one key.
type Entry struct{ Key, Variant, Value uint64 }

const slotBytes, slotsPerRead = 24, 16

// NewTable makes a table that stays fast with up to so many entries.
func NewTable(entries int64) (*Table, error) {
	file, err := NewScratch("")
	if err != nil {
		return nil, err
	}
	return &Table{file: file, slots: uint64(2*entries + 1)}, nil
}

// Put adds an entry, in place of one with the same key and variant.
func (t *Table) Put(e Entry) error {
	at, err := t.walk(e.Key, func(held Entry) bool { return held.Variant != e.Variant })
	if err != nil {
		return err
	}
	encoded, _ := binary.Append(nil, binary.NativeEndian, []uint64{e.Key, e.Variant, e.Value}) // it fails only for a type of no fixed size
	_, err = t.file.WriteAt(encoded, at)
	return err
}

// Get returns the entries that have the key.
func (t *Table) Get(key uint64) (entries []Entry, err error) {
	_, err = t.walk(key, func(e Entry) bool {
		entries = append(entries, e)
		return true
	})
	return entries, err
}

// walk visits the entries of a key, until visit returns false or a slot is
// empty. It returns that slot's place in the file.
func (t *Table) walk(key uint64, visit func(Entry) bool) (at int64, err error) {
	for at = int64(key%t.slots) * slotBytes; ; {
		var block [slotsPerRead * slotBytes]byte
		if _, err := t.file.ReadAt(block[:], at); err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		for rest := block[:]; len(rest) > 0; rest, at = rest[slotBytes:], at+slotBytes {
			e := Entry{binary.NativeEndian.Uint64(rest), binary.NativeEndian.Uint64(rest[8:]), binary.NativeEndian.Uint64(rest[16:])}
			if e.Key == 0 || e.Key == key && !visit(e) {
				return at, nil
			}
		}
	}
}

// Discard removes the table, which may be nil.
func (t *Table) Discard() {
	if t != nil {
		t.file.Discard()
	}
}
