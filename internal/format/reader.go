package format

import (
	"errors"
	"io"
)

// Batch is a run of records from one file.
type Batch struct {
	// Records is valid until the next call of Next. The bodies stay valid.
	Records []Record
	// Path is the file, and Count how many of its records have been read, these
	// and the malformed ones included. The same file always counts the same.
	Path  string
	Count int64
	// Position is how many bytes of all the files, as they are on disk, have been read.
	Position int64
	// Notes say where the file left a choice, and what was chosen.
	Notes []string
}

// Reader reads files one after the other.
type Reader struct {
	format  Format
	files   []file
	size    int64
	current *source // reads files[0]
	count   int64   // records from current
	passed  int64   // bytes of the files before current
}

// NewReader finds the files that the names and patterns stand for. A name or
// a pattern that gives no readable file is an error.
func NewReader(paths []string, format Format) (*Reader, error) {
	if err := format.oneOf(Readable()); err != nil {
		return nil, err
	}
	files, err := findFiles(paths)
	if err != nil {
		return nil, err
	}
	r := &Reader{format: format, files: files}
	for _, f := range files {
		if f.stream {
			r.size = 0
			break
		}
		r.size += f.size
	}
	return r, nil
}

// Size is where Position will end, or zero if a pipe makes that unknown.
func (r *Reader) Size() int64 { return r.size }

// Next returns the next batch, and io.EOF after the last. Any other error
// means that reading cannot go on; all that came before it has been returned.
// From a pipe it returns the records that have arrived, and waits only for the first.
func (r *Reader) Next() (Batch, error) {
	for len(r.files) > 0 {
		f := r.files[0]
		if r.current == nil {
			opened, err := openSource(f, r.format)
			if err != nil {
				return Batch{}, err
			}
			r.current, r.count = opened, 0
		}
		records, err := r.current.batch()
		notes := r.current.notes
		if r.current.notes = nil; err == nil || len(notes) > 0 {
			r.count += int64(len(records))
			position := r.passed + r.current.read.Load()
			return Batch{Records: records, Path: f.path, Count: r.count, Position: position, Notes: notes}, nil
		}
		if !errors.Is(err, io.EOF) {
			return Batch{}, err
		}
		r.passed += r.current.read.Load()
		r.Close()
		r.files = r.files[1:]
	}
	return Batch{}, io.EOF
}

// Close releases the file that is being read.
func (r *Reader) Close() {
	if r.current != nil {
		r.current.close()
		r.current = nil
	}
}
