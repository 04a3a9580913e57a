package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// writeNote is a hidden file beside a plain table, which says what is about to be
// added to it. A row that a kill has torn, such as b,123 from b,12345, looks just
// like a last line that its author left without a line break. Only this tells them apart.
type writeNote struct {
	path string
	file *os.File // nil unless this run has made it
}

// notedWrite is the content of a writeNote.
type notedWrite struct {
	Start, End int64
	Opening    [openingBytes]byte
}

func writeNoteOf(table string) *writeNote {
	return &writeNote{path: filepath.Join(filepath.Dir(table), "."+filepath.Base(table)+".writing")}
}

// create does without a note where the directory takes no new file, as the table may be written even so.
func (n *writeNote) create() {
	if n != nil {
		n.file, _ = os.OpenFile(n.path, os.O_WRONLY|os.O_CREATE, 0o600)
	}
}

// announce comes before lines are added to table.
func (n *writeNote) announce(table *os.File, lines []byte) error {
	if n == nil || n.file == nil {
		return nil
	}
	info, err := table.Stat()
	if err != nil {
		return err
	}
	write := notedWrite{Start: info.Size(), End: info.Size() + int64(len(lines))}
	copy(write.Opening[:], lines)
	return errors.Join(binary.Write(io.NewOffsetWriter(n.file, 0), binary.BigEndian, write), n.file.Sync())
}

// tornAt returns where a write starts inside which table ends, if the note tells of one.
func (n *writeNote) tornAt(table *os.File, size int64) (start int64, torn bool) {
	var write notedWrite
	content, _ := os.ReadFile(n.path) // there is none unless a run was killed
	if _, err := binary.Decode(content, binary.BigEndian, &write); err != nil || write.Start < 0 || size <= write.Start || size >= write.End {
		return 0, false
	}
	opening := make([]byte, min(size-write.Start, openingBytes))
	_, err := table.ReadAt(opening, write.Start)
	return write.Start, err == nil && bytes.HasPrefix(write.Opening[:], opening)
}

func (n *writeNote) remove() {
	if n != nil && n.file != nil {
		n.file.Close()
		os.Remove(n.path)
		n.file = nil
	}
}
