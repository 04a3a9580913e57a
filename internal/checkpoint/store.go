package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/esferry/esferry/internal/disk"
)

// Store is the place where one checkpoint is kept.
type Store interface {
	// Load returns what was saved last. found is false only if nothing ever was.
	Load(ctx context.Context) (data []byte, found bool, err error)
	// Save replaces the content, and returns once it would survive a crash.
	Save(ctx context.Context, data []byte) error
	// Release lets another run have the place.
	Release()
	// String names the place in messages.
	String() string
}

// File is a Store at a path, whose directory must exist: making it would hide
// a volume that was not mounted, and the run would start over.
type File string

// Load implements Store.
func (f File) Load(context.Context) ([]byte, bool, error) {
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return data, err == nil, err
}

// Save implements Store. A crash leaves the old content or the new, never a mix.
func (f File) Save(_ context.Context, data []byte) error {
	// The name is fixed so that killed runs leave at most one such file behind.
	pending := string(f) + ".tmp"
	file, err := os.OpenFile(pending, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(pending, string(f))
	}
	if err != nil {
		return errors.Join(err, os.Remove(pending))
	}
	return disk.SyncName(string(f))
}

// Release implements Store. Only a HeldFile has anything to release.
func (File) Release() {}

func (f File) String() string { return string(f) }
