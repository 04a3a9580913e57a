package clash

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"sync"

	"github.com/esferry/esferry/internal/disk"
)

// List holds the documents of a source that cannot be searched, such as a
// file. It keeps them on disk. Adding only appends, and the table that finds
// them is made once it is needed, which in most runs is never.
// The zero value is ready, and it is safe for concurrent use.
type List struct {
	mu     sync.Mutex // guards all below
	kind   Document   // the first document's
	varied bool       // some document is of another kind
	count  int64
	// err is kept until Find, so that a run which never asks needs no disk.
	err error

	unwritten []byte
	log       *disk.Scratch
	written   int64 // bytes in log

	table  *disk.Table // from the hashes of an id and of a document to the place of its newest entry
	room   int64       // for how many entries the table was made
	listed int64       // bytes of log that are in table
}

const bufferBytes = 1 << 20

var seed = maphash.MakeSeed()

func keyOf(id string) uint64 { return max(maphash.String(seed, id), 1) }

// Add notes a document, or with deleted set, that it is there no longer.
func (l *List) Add(d Document, deleted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count++; l.count == 1 {
		l.kind = d.Kind()
	}
	l.varied = l.varied || d.Kind() != l.kind
	if l.unwritten = (entry{d, deleted}).appendTo(l.unwritten, l.kind); len(l.unwritten) >= bufferBytes {
		l.flush()
	}
}

func (l *List) flush() {
	if l.err == nil && l.log == nil {
		l.log, l.err = disk.NewScratch("")
	}
	if l.err == nil {
		if _, l.err = l.log.Write(l.unwritten); l.err != nil {
			l.log.Discard() // which gives a full disk its room back
		}
	}
	l.written += int64(len(l.unwritten))
	l.unwritten = l.unwritten[:0]
}

// Find returns the documents that have the id of one of these. It may return
// none if all, listed or given, are of one kind.
func (l *List) Find(documents []Document) (found []Document, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count == 0 || !l.varied && !slices.ContainsFunc(documents, func(d Document) bool { return d.Kind() != l.kind }) {
		return nil, nil
	}
	if l.flush(); l.err == nil {
		l.err = l.catchUp()
	}
	reader := bufio.NewReaderSize(nil, 256)
	for i := 0; i < len(documents) && l.err == nil; i++ {
		id := documents[i].ID
		var listed []disk.Entry
		listed, l.err = l.table.Get(keyOf(id))
		for _, place := range listed {
			offset := int64(place.Value)
			reader.Reset(io.NewSectionReader(l.log, offset, l.written-offset))
			e, err := readEntry(reader, l.kind)
			if l.err = errors.Join(l.err, err); e.ID == id && !e.deleted {
				found = append(found, e.Document)
			}
		}
	}
	if l.err != nil {
		return nil, fmt.Errorf("its ids cannot be kept in a temporary file (TMPDIR says where): %w", l.err)
	}
	return found, nil
}

// catchUp puts the rest of the log into the table, or all of it into a larger one.
func (l *List) catchUp() (err error) {
	if l.count > l.room {
		l.table.Discard()
		l.room, l.listed = 2*l.count, 0
		if l.table, err = disk.NewTable(l.room); err != nil {
			return err
		}
	}
	reader := bufio.NewReader(io.NewSectionReader(l.log, l.listed, l.written-l.listed))
	for encoded := []byte(nil); l.listed < l.written; l.listed += int64(len(encoded)) {
		e, err := readEntry(reader, l.kind)
		if err == nil {
			err = l.table.Put(disk.Entry{Key: keyOf(e.ID), Variant: maphash.Comparable(seed, e.Document), Value: uint64(l.listed)})
		}
		if err != nil {
			return err
		}
		encoded = e.appendTo(encoded[:0], l.kind)
	}
	return nil
}

// entry is one record of the log: a byte of flags, and then each text after its length.
type entry struct {
	Document
	deleted bool
}

const (
	isDeleted = 1 << iota
	isUsual   // of the first document's kind, so only its id is written
)

func (e *entry) texts(flags byte) []*string {
	all := []*string{&e.ID, &e.Index, &e.Type, &e.Routing}
	if flags&isUsual != 0 {
		return all[:1]
	}
	return all
}

func (e entry) appendTo(dst []byte, usual Document) []byte {
	var flags byte
	if e.deleted {
		flags |= isDeleted
	}
	if e.Kind() == usual {
		flags |= isUsual
	}
	dst = append(dst, flags)
	for _, text := range e.texts(flags) {
		dst = append(binary.AppendUvarint(dst, uint64(len(*text))), *text...)
	}
	return dst
}

func readEntry(reader *bufio.Reader, usual Document) (entry, error) {
	flags, err := reader.ReadByte()
	e := entry{usual, flags&isDeleted != 0}
	if err != nil {
		return e, err
	}
	for _, text := range e.texts(flags) {
		length, err := binary.ReadUvarint(reader)
		if err != nil {
			return e, err
		}
		bytes := make([]byte, length)
		if _, err := io.ReadFull(reader, bytes); err != nil {
			return e, err
		}
		*text = string(bytes)
	}
	return e, nil
}
