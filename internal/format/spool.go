package format

import (
	"fmt"
	"io"

	"github.com/esferry/esferry/internal/disk"
)

// spool is a temporary file for what must be gone through twice.
type spool struct {
	file *disk.Scratch
	size int64
}

// newSpool makes a spool in dir, or for "" in the system's temporary directory.
func newSpool(dir string) (*spool, error) {
	f, err := disk.NewScratch(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary file for a table: %w", err)
	}
	return &spool{file: f}, nil
}

func (s *spool) write(data []byte) error {
	n, err := s.file.Write(data)
	if s.size += int64(n); err != nil {
		return fmt.Errorf("cannot keep a table in a temporary file: %w", err)
	}
	return nil
}

func (s *spool) reader() io.Reader { return io.NewSectionReader(s.file, 0, s.size) }

func (s *spool) close() { s.file.Discard() }
