package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"

	"github.com/gofrs/flock"
)

// errInUse is the error of a HeldFile that another run holds.
var errInUse = errors.New("is in use by another run: let that end, or give this one a checkpoint of its own")

// HeldFile is a File that one run at a time may use, from its first Load until Release.
//
// The lock is on FILE.lock, as each save replaces FILE. The system frees it
// when the process dies. That file stays: were it removed, two runs could lock one each.
type HeldFile struct {
	File

	mu   sync.Mutex
	lock *flock.Flock
}

// NewHeldFile touches no file.
func NewHeldFile(path string) *HeldFile {
	return &HeldFile{File: File(path), lock: flock.New(path+".lock", flock.SetPermissions(0o666))}
}

// Load implements Store.
func (f *HeldFile) Load(ctx context.Context) ([]byte, bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// Any other failure shows in the first save, which comes before any data moves.
	if err := f.hold(); errors.Is(err, errInUse) {
		return nil, false, err
	}
	return f.File.Load(ctx)
}

// Save implements Store. After Release it holds the file only while it writes.
func (f *HeldFile) Save(ctx context.Context, data []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.lock.Locked() {
		if err := f.hold(); err != nil {
			return err
		}
		defer f.lock.Close()
	}
	return f.File.Save(ctx, data)
}

// Release implements Store.
func (f *HeldFile) Release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lock.Close()
}

func (f *HeldFile) hold() error {
	switch held, err := f.lock.TryLock(); {
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, syscall.ENOLCK):
		return nil // some network file systems have no locks
	case err != nil:
		return fmt.Errorf("taking its lock: %w", err)
	case !held:
		return errInUse
	}
	return nil
}
