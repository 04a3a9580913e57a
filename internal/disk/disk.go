// Package disk hides what differs between systems in temporary and durable files.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// Scratch is a temporary file that leaves nothing behind.
type Scratch struct {
	*os.File
	named bool
}

// NewScratch makes one in dir, or for "" in the system's temporary directory.
func NewScratch(dir string) (*Scratch, error) {
	file, err := os.CreateTemp(dir, ".esferry-*.tmp")
	if err != nil {
		return nil, err
	}
	// Without a name it goes with the process, however that ends. Windows refuses this.
	return &Scratch{File: file, named: os.Remove(file.Name()) != nil}, nil
}

// Discard closes and removes the file. Nothing in it is needed any more, so no error matters.
func (s *Scratch) Discard() {
	_ = s.Close()
	if s.named {
		_ = os.Remove(s.Name())
	}
}

// SyncName makes the creation or renaming of the file at path durable. That a
// directory cannot be synced at all, as on Windows and some network file
// systems, is no error.
func SyncName(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(filepath.Dir(path))
	if err == nil {
		err = errors.Join(dir.Sync(), dir.Close())
	}
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}
