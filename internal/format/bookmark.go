package format

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"strconv"
	"strings"
)

// Bookmark says how far one file has been read. Checkpoints store it as a line
// of text, so later releases must go on reading that form. It is short because
// a load has one for each of its files.
type Bookmark struct {
	file string // a digest of the absolute path
	// stamp is a digest of the size and the time that the file had when it was
	// read to its end, or none.
	stamp string
	// after is the end of the last record, and sum the checksum of all text before it.
	after place
	sum   uint32
	// again is, for a table whose last row has no line break and so may yet
	// grow, how far back that row starts. after.line is then the line there.
	again   int64
	records int64
	// first is the checksum of the text up to the end of the first record.
	first uint32
	// types has a letter for each column of a table, or is none.
	types string
}

// none stands for an empty text in a Bookmark.
const none = "-"

const bookmarkLayout = "%s %s %d %d %d %x %d %d %x %s"

// MarshalText implements encoding.TextMarshaler.
func (b Bookmark) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, bookmarkLayout,
		b.file, b.stamp, b.after.offset, b.after.line, b.after.state, b.sum, b.again, b.records, b.first, b.types), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bookmark) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), bookmarkLayout,
		&b.file, &b.stamp, &b.after.offset, &b.after.line, &b.after.state, &b.sum, &b.again, &b.records, &b.first, &b.types)
	if err != nil || b.again < 0 || b.again > b.after.offset || b.types != none && strings.Trim(b.types, typeLetters) != "" {
		return fmt.Errorf("%q is not a place in a file", text)
	}
	return nil
}

// SameFile reports whether two bookmarks are in one file.
func (b Bookmark) SameFile(other Bookmark) bool { return b.file == other.file }

// place is a point between two records of a text.
type place struct {
	offset int64
	line   int
	state  splitState
}

// digest is twelve characters that stand for the texts.
func digest(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}

func (f file) digest() (string, error) {
	path, err := filepath.Abs(f.path)
	return digest(path), err
}

func (f file) stamp() string {
	return digest(strconv.FormatInt(f.size, 10), strconv.FormatInt(f.modified, 10))
}

// textSum is the checksum of a text up to a point that trails its reading.
type textSum struct {
	value  uint32
	offset int64
	ahead  [][]byte // read, and not yet summed
}

func (s *textSum) upTo(offset int64) uint32 {
	for s.offset < offset {
		n := min(int64(len(s.ahead[0])), offset-s.offset)
		s.value, s.offset = crc32.Update(s.value, crc32.IEEETable, s.ahead[0][:n]), s.offset+n
		if s.ahead[0] = s.ahead[0][n:]; len(s.ahead[0]) == 0 {
			s.ahead[0], s.ahead = nil, s.ahead[1:]
		}
	}
	return s.value
}
