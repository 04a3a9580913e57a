package format

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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
}

func newTarget(path string, mode Mode) (*target, error) {
	t := &target{name: path, path: path, mode: mode}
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
	case !info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/fd/"):
		t.stream = true
	default:
		if kind, err = t.checkExisting(info, kind); err != nil {
			return nil, err
		}
	}
	t.compressor, err = kind.compressor()
	return t, err
}

// checkExisting returns the compression to write with.
func (t *target) checkExisting(info fs.FileInfo, named compression) (compression, error) {
	var err error
	if t.path, err = filepath.EvalSymlinks(t.path); err != nil {
		return named, cannot("write", t.name, err)
	}
	if t.mode == Create && info.Size() > 0 {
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
	case info.Size() == 0:
		return named, nil
	}
	t.size = info.Size()
	kind, err := t.readEnd(f)
	if err != nil {
		return kind, fmt.Errorf("cannot append to %s: %w", t.name, err)
	}
	return kind, nil
}

func (t *target) errHoldsData() error {
	return fmt.Errorf("%s already holds data: remove it, or choose the mode append or replace", t.name)
}

// readEnd finds how a file is compressed and how its text ends. A compressed
// one is read whole, since nothing that follows a cut could ever be read back.
func (t *target) readEnd(f *os.File) (compression, error) {
	packed := bufio.NewReader(f)
	kind := compressionOf(packed)
	plain, err := kind.reader(packed)
	if err != nil {
		return kind, err
	}
	text := bufio.NewReader(plain)
	if hasUTF16BOM(text) {
		return kind, errors.New("it is in UTF-16")
	}
	rest := io.Reader(text)
	if kind == uncompressed {
		rest = io.NewSectionReader(f, t.size-1, 1)
	}
	last := lastByte('\n')
	_, err = io.Copy(&last, rest)
	t.unfinishedLine = last != '\n'
	return kind, err
}

type lastByte byte

func (b *lastByte) Write(p []byte) (int, error) {
	if len(p) > 0 {
		*b = lastByte(p[len(p)-1])
	}
	return len(p), nil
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

func (t *target) open() (err error) {
	switch {
	case t.stream:
		t.file, err = os.OpenFile(t.path, os.O_WRONLY|os.O_APPEND, 0)
	case t.mode == Replace:
		err = t.openReplacement()
	default:
		return t.openInPlace()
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

func (t *target) openInPlace() error {
	f, err := os.OpenFile(t.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return cannot("write", t.name, err)
	}
	if info, err := f.Stat(); t.mode == Create && err == nil && info.Size() > 0 {
		f.Close()
		return t.errHoldsData()
	}
	if err := t.dropManifest(); err != nil {
		f.Close()
		return cannot("write", t.name, err)
	}
	t.file = f
	syncDirectory(t.path)
	return nil
}

// write adds whole lines as one gzip member or zstd frame, so that the file is
// readable after any batch.
func (t *target) write(lines []byte) error {
	if t.file == nil {
		if err := t.open(); err != nil {
			return err
		}
	}
	if t.unfinishedLine && len(lines) > 0 {
		lines, t.unfinishedLine = append([]byte{'\n'}, lines...), false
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
	if err != nil {
		return cannot("write", t.name, err)
	}
	t.size += int64(n)
	return nil
}

// commit makes a replacement appear, and closes the file.
func (t *target) commit() error {
	if t.size == 0 {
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
		err = t.file.Sync()
	}
	if err == nil {
		err = t.file.Close()
	}
	if err == nil && replace {
		err = t.dropManifest()
	}
	if err == nil && replace {
		err = os.Rename(t.file.Name(), t.path)
		syncDirectory(t.path)
	}
	if err != nil {
		return cannot("write", t.name, err)
	}
	t.file = nil
	return nil
}

// close discards a replacement that was not committed.
func (t *target) close() {
	if t.file == nil || t.borrowed {
		return
	}
	t.file.Close()
	if t.mode == Replace && !t.stream {
		os.Remove(t.file.Name())
	}
	t.file = nil
}

// syncDirectory makes a new name durable, where the system can sync a directory.
func syncDirectory(path string) {
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
}
