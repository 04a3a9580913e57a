package verify

import "encoding/binary"

// entry is what is kept of a document for the comparison.
type entry struct {
	id, index, routing string
	digest             uint64 // of the content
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

// appendTo puts the id first, where the pile looks for it.
func (e *entry) appendTo(dst []byte) []byte {
	for _, text := range []string{e.id, e.index, e.routing} {
		dst = append(binary.AppendUvarint(dst, uint64(len(text))), text...)
	}
	dst = binary.LittleEndian.AppendUint64(dst, e.digest)
	dst = binary.AppendVarint(binary.AppendVarint(dst, e.number), e.primaryTerm)
	return append(dst, byte(e.place))
}

func decodeEntry(encoded []byte) (e entry) {
	for _, text := range []*string{&e.id, &e.index, &e.routing} {
		var field []byte
		field, encoded = cutBytes(encoded)
		*text = string(field)
	}
	e.digest, encoded = binary.LittleEndian.Uint64(encoded), encoded[8:]
	for _, number := range []*int64{&e.number, &e.primaryTerm} {
		var length int
		*number, length = binary.Varint(encoded)
		encoded = encoded[length:]
	}
	e.place = place(encoded[0])
	return e
}

// cutBytes splits off bytes that stand after their length.
func cutBytes(encoded []byte) (field, rest []byte) {
	length, start := binary.Uvarint(encoded)
	end := start + int(length)
	return encoded[start:end], encoded[end:]
}
