package format

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/esferry/esferry/internal/disk"
)

// Mode says what becomes of a file that exists.
type Mode string

// Create and Append sync each batch before Write returns. Replace shows
// nothing until Commit.
const (
	Create  Mode = "create"
	Append  Mode = "append"
	Replace Mode = "replace"
)

// target is where a Writer's bytes go. It checks at once that the file can be
// written, but opens it only for the first bytes, so that a run which never
// starts leaves nothing behind.
type target struct {
	name string // as the user wrote it
	path string // with links followed, for a regular file
	mode Mode
	// stream marks a pipe or a device, which can be neither synced nor replaced.
	stream   bool
	borrowed bool // file is the process's stdout or stderr
	file     *os.File

	compressor compressor
	packed     bytes.Buffer
	// size is where the last whole batch ends.
	size int64
	// unfinishedLine says that the file's text does not end in a line break.
	unfinishedLine bool
	// excess is how much lies beyond size, to be cut off before the first write.
	excess int64
	// dropsExcess says that an earlier run wrote it, and this one will do so again.
	dropsExcess bool
	opening     Sample     // of the first bytes, until a write is complete
	note        *writeNote // nil unless a torn write could look whole

	syncs    errgroup.Group // of a replacement, in the background
	syncedAt int64

	begin func() error // is called before the first write in place; may be nil
	warn  func(message string)
}

// IsStream reports whether path is a pipe or a device, which takes nothing back.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return path == Stdio || path == "/dev/stdout" || path == "/dev/stderr" ||
		err == nil && !info.IsDir() && (!info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/fd/"))
}

func newTarget(config WriterConfig) (*target, error) {
	path := config.Path
	t := &target{name: path, path: path, mode: config.Mode, warn: config.Warn}
	if t.warn == nil {
		t.warn = func(string) {}
	}
	kind := compressionForName(path)
	info, err := os.Stat(path)
	switch {
	case path == "":
		return nil, errors.New("no file is named")
	case path == Stdio || path == "/dev/stdout":
		t.name, t.file, t.stream, t.borrowed = "standard output", os.Stdout, true, true
	case path == "/dev/stderr":
		t.name, t.file, t.stream, t.borrowed = "standard error", os.Stderr, true, true
	case errors.Is(err, fs.ErrNotExist):
		err = t.probeDirectory()
		if err != nil {
			return nil, err
		}
	case err != nil:
		return nil, cannot("write", path, err)
	case info.IsDir():
		return nil, fmt.Errorf("cannot write %s: it is a directory", path)
	case IsStream(path):
		t.stream = true
	default:
		if kind, err = t.checkExisting(info.Size(), kind, config); err != nil {
			return nil, err
		}
	}
	if config.Format == CSV && kind == uncompressed && config.Begin == nil { // a checkpoint knows where the file ended
		t.note = writeNoteOf(t.path)
	}
	t.compressor, err = kind.compressor()
	return t, err
}

// checkExisting returns the compression to write with.
func (t *target) checkExisting(size int64, named compression, config WriterConfig) (compression, error) {
	var err error
	if t.path, err = filepath.EvalSymlinks(t.path); err != nil {
		return named, cannot("write", t.name, err)
	}
	resumes := t.goesBackTo(config.From, size)
	if t.mode == Create && size > 0 && !resumes {
		return named, t.errHoldsData()
	}
	// A file that was made read-only is not replaced either.
	f, err := os.OpenFile(t.path, os.O_RDWR, 0)
	if err != nil {
		return named, cannot("write", t.name, err)
	}
	defer f.Close()
	switch {
	case t.mode == Replace:
		return named, t.probeDirectory()
	case size == 0:
		return named, nil
	case resumes:
		return t.resumeAt(config.From, f, size, named), nil
	}
	kind, err := t.readEnd(f, size, config.Format)
	if err != nil {
		return kind, fmt.Errorf("cannot append to %s: %w", t.name, err)
	}
	if t.size == 0 {
		return named, nil
	}
	return kind, nil
}

// ErrHoldsData is the refusal of the mode Create.
var ErrHoldsData = errors.New("already holds data")

func (t *target) errHoldsData() error {
	return fmt.Errorf("%s %w: remove it, or choose the mode append or replace", t.name, ErrHoldsData)
}

// createTemporary makes a hidden file beside the target.
func (t *target) createTemporary(perm fs.FileMode) (*os.File, error) {
	name := filepath.Join(filepath.Dir(t.path), ".esferry-"+rand.Text()+".tmp")
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
}

func (t *target) probeDirectory() error {
	f, err := t.createTemporary(0o600)
	if err != nil {
		return cannot("write", t.name, err)
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

func (t *target) open(first []byte) (err error) {
	switch {
	case t.stream:
		t.file, err = os.OpenFile(t.path, os.O_WRONLY|os.O_APPEND, 0)
	case t.mode == Replace:
		err = t.openReplacement()
	default:
		return t.openInPlace(first)
	}
	if err != nil {
		return cannot("write", t.name, err)
	}
	return nil
}

func (t *target) openReplacement() error {
	earlier, err := os.Stat(t.path)
	if err != nil {
		t.file, err = t.createTemporary(0o666)
		return err
	}
	if t.file, err = t.createTemporary(earlier.Mode().Perm()); err != nil {
		return err
	}
	return t.file.Chmod(earlier.Mode().Perm()) // whatever the umask
}

func (t *target) openInPlace(first []byte) error {
	f, err := os.OpenFile(t.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return cannot("write", t.name, err)
	}
	if info, err := f.Stat(); err == nil && info.Size() != t.size+t.excess {
		// Runs may append to one file at the same time, unless one has to cut it.
		if t.mode == Create || t.excess > 0 || t.begin != nil {
			f.Close()
			return fmt.Errorf("cannot write %s: something else has written to it since the run began", t.name)
		}
	}
	if err := t.dropManifest(); err != nil {
		f.Close()
		return cannot("write", t.name, err)
	}
	t.file = f
	t.note.create()
	if err := disk.SyncName(t.path); err != nil {
		return cannot("write", t.name, err)
	}
	if err := t.cutExcess(); err != nil {
		return cannot("write", t.name, err)
	}
	if t.begin == nil {
		return nil
	}
	if t.opening, err = sampleAt(bytes.NewReader(first), int64(min(len(first), openingBytes))); err != nil {
		return err
	}
	return t.begin()
}

// write adds whole lines as one gzip member or zstd frame, so that the file is
// readable after any batch.
func (t *target) write(lines []byte) error {
	endsLine := t.unfinishedLine && len(lines) > 0
	if endsLine {
		lines = append([]byte{'\n'}, lines...)
	}
	if t.compressor != nil {
		t.packed.Reset()
		t.compressor.Reset(&t.packed)
		if _, err := t.compressor.Write(lines); err != nil {
			return err
		}
		if err := t.compressor.Close(); err != nil {
			return err
		}
		lines = t.packed.Bytes()
	}
	if t.file == nil {
		if err := t.open(lines); err != nil {
			return err
		}
	}

	if err := t.note.announce(t.file, lines); err != nil {
		return cannot("write", t.name, err)
	}
	n, err := t.file.Write(lines)
	if !t.stream && t.mode != Replace {
		if err == nil {
			err = t.file.Sync()
		}
		// Leave no torn line, which would also spoil what is appended later.
		if info, statErr := t.file.Stat(); err != nil && statErr == nil {
			_ = os.Truncate(t.path, info.Size()-int64(n)) // the write's error is the one to report
		}
	}
	if err == nil && !t.stream && t.mode == Replace {
		t.syncAhead()
	}
	if err != nil {
		return cannot("write", t.name, err)
	}
	t.size, t.unfinishedLine = t.size+int64(n), t.unfinishedLine && !endsLine
	return nil
}

// syncAheadBytes is how much a replacement may grow between two syncs in the background.
const syncAheadBytes = 16 << 20

// syncAhead has the disk work during the run, so that little is left to wait for at its end.
func (t *target) syncAhead() {
	if t.size == 0 {
		t.syncs.SetLimit(1)
	}
	if t.size-t.syncedAt >= syncAheadBytes && t.syncs.TryGo(t.file.Sync) {
		t.syncedAt = t.size
	}
}

// commit makes a replacement appear, and closes the file.
func (t *target) commit() error {
	if t.size == 0 || t.excess > 0 {
		// An empty file is not valid gzip, and the reader of a pipe waits for it to be opened.
		if err := t.write(nil); err != nil {
			return err
		}
	}
	if t.file == nil || t.borrowed {
		return nil
	}
	replace := t.mode == Replace && !t.stream
	var err error
	if replace {
		err = errors.Join(t.syncs.Wait(), t.file.Sync()) // a failure is reported to one sync only
	}
	if err == nil {
		err = t.file.Close()
	}
	if err == nil && replace {
		err = t.dropManifest()
	}
	if err == nil && replace {
		err = os.Rename(t.file.Name(), t.path)
	}
	if err == nil && replace {
		err = disk.SyncName(t.path)
	}
	if err != nil {
		return cannot("write", t.name, err)
	}
	t.file = nil
	return nil
}

// close discards a replacement that was not committed.
func (t *target) close() {
	t.note.remove()
	if t.file == nil || t.borrowed {
		return
	}
	t.file.Close()
	if t.mode == Replace && !t.stream {
		os.Remove(t.file.Name())
	}
	t.file = nil
}
