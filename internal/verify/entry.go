package verify

import "encoding/binary"

// entry is what is kept of a document for the comparison.
type entry struct {
	// series is its time and dimensions, where a time series index is on either side. Ids then mean nothing.
	series             string
	id, index, routing string
	// prints stand for the content. There is one for each form on the other side, each after its length.
	prints []byte
	form   int64 // the position of its index's form among those on its own side
	// number is a file's count of records up to this one, or an index's _seq_no.
	number, primaryTerm int64
	place               place
}

// place is where a document was found.
type place byte

const (
	inSource place = iota
	inTarget
	outsideAlias // in the target, where the filter of the source's alias does not match it
)

// key is what a document has in common with its copy.
func (e *entry) key() string {
	if e.series != "" {
		return e.series
	}
	return e.id
}

// printFor is the content as it is to be compared with a document of the other side.
func (e *entry) printFor(other *entry) (found []byte) {
	rest := e.prints
	for range other.form + 1 {
		found, rest = cutBytes(rest)
	}
	return found
}

func (e *entry) appendTo(dst []byte) []byte {
	for _, text := range []string{e.series, e.id, e.index, e.routing} {
		dst = appendBytes(dst, text)
	}
	dst = appendBytes(dst, e.prints)
	for _, number := range []int64{e.form, e.number, e.primaryTerm} {
		dst = binary.AppendVarint(dst, number)
	}
	return append(dst, byte(e.place))
}

// encodedKey is the key of an entry that has not been decoded.
func encodedKey(encoded []byte) []byte {
	key, rest := cutBytes(encoded)
	if len(key) == 0 {
		key, _ = cutBytes(rest)
	}
	return key
}

// decodeEntries gives entries that share memory with part.
func decodeEntries(part []byte) (entries []*entry) {
	for len(part) > 0 {
		var encoded []byte
		encoded, part = cutBytes(part)
		entries = append(entries, decodeEntry(encoded))
	}
	return entries
}

func decodeEntry(encoded []byte) *entry {
	e := &entry{}
	for _, text := range []*string{&e.series, &e.id, &e.index, &e.routing} {
		var field []byte
		field, encoded = cutBytes(encoded)
		*text = string(field)
	}
	e.prints, encoded = cutBytes(encoded)
	for _, number := range []*int64{&e.form, &e.number, &e.primaryTerm} {
		var length int
		*number, length = binary.Varint(encoded)
		encoded = encoded[length:]
	}
	e.place = place(encoded[0])
	return e
}

func appendBytes[T string | []byte](dst []byte, field T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// cutBytes splits off bytes that stand after their length.
func cutBytes(encoded []byte) (field, rest []byte) {
	length, start := binary.Uvarint(encoded)
	end := start + int(length)
	return encoded[start:end], encoded[end:]
}
