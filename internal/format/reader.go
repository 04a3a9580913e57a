package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
)

// Batch is a run of records from one file.
type Batch struct {
	// Records is valid until the next call of Next. The bodies stay valid.
	Records []Record
	Path    string
	// Bookmark is the place after these records, if the Reader was resumed.
	Bookmark Bookmark
	// Position is how many bytes of all the files, as they are on disk, have been read.
	Position int64
	// Notes say where the file left a choice, and what was chosen.
	Notes []string
}

// Reader reads files one after the other.
type Reader struct {
	// BatchSize is the most records in a batch, or zero for the usual.
	BatchSize int
	// Index, if set, is called before the first table is read.
	Index     Index
	wantsText WantsText
	guessed   bool // the index has its mapping from LookAhead
	// OnTable, if set, is called before each table is read.
	OnTable func(NumberRules)

	format  Format
	files   []file
	size    int64
	current *source // reads files[0]
	passed  int64   // bytes of the files before current

	// What a look at the files has left for Next.
	begun     map[file]*source // pipes, which cannot be opened again
	tables    map[file]*table
	manifests map[string][]byte // nil until they are checked

	trackers   map[file]*tracker // empty unless resumed
	unfinished error             // of the first file that ended inside a record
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
	r := &Reader{format: format, files: files, begun: map[file]*source{}, tables: map[file]*table{}}
	for _, f := range files {
		if f.stream {
			r.size = 0
			break
		}
		r.size += f.size
	}
	return r, nil
}

// CheckResumable returns an error if a file cannot be read a second time.
func (r *Reader) CheckResumable() error {
	for _, f := range r.files {
		if f.stream {
			return fmt.Errorf("%s cannot be read with a checkpoint, as a later run could not find its place there: save it to a file", f.name())
		}
	}
	return nil
}

// Resume makes the Reader go on from bookmarks, of which the last for each file
// counts, and give each Batch one. A document without an id gets one that
// depends on seed and on its place. Resume must come before Next.
//
// It returns the bookmarks that still have a file, and how many of the files
// that are gone had not been read to their end.
func (r *Reader) Resume(seed string, bookmarks []Bookmark) (kept []Bookmark, lost int, err error) {
	known := map[string]Bookmark{}
	for _, b := range bookmarks {
		known[b.file] = b
	}
	r.trackers = map[file]*tracker{}
	var unread []file
	for _, f := range r.files {
		name, err := f.digest()
		if err != nil {
			return nil, 0, err
		}
		b, found := known[name]
		if delete(known, name); found {
			kept = append(kept, b)
		} else {
			b = Bookmark{file: name, after: place{line: 1}, types: none}
		}
		if b.stamp == f.stamp() {
			r.size -= f.size
			continue
		}
		unread, r.trackers[f] = append(unread, f), &tracker{Bookmark: b, seed: seed}
	}
	for _, b := range known {
		if b.stamp == none {
			lost++
		}
	}
	r.files = unread
	return kept, lost, nil
}

// Format is the one that the Reader was made with.
func (r *Reader) Format() Format { return r.format }

// Size is where Position will end, or zero if a pipe makes that unknown.
func (r *Reader) Size() int64 { return r.size }

// Next returns the next batch, and io.EOF after the last. Any other error
// means that reading cannot go on; all that came before it has been returned.
// From a pipe it returns the records that have arrived, and waits only for the first.
func (r *Reader) Next() (batch Batch, err error) {
	for len(r.files) > 0 {
		f := r.files[0]
		if r.current == nil {
			if r.current, err = r.open(f, r.trackers[f]); err == nil && r.current.table != nil && r.Index != nil {
				err = r.fitToIndex()
			}
			if err != nil {
				return Batch{}, err
			}
			if r.current.table != nil && r.OnTable != nil {
				r.OnTable(r.numberRules())
			}
		}
		s := r.current
		read := s.batch(cmp.Or(r.BatchSize, BatchRecords))
		batch, err = Batch{Records: read.records, Path: f.path, Position: r.passed + s.read.Load(), Notes: read.notes}, read.err
		news := err == nil || len(read.notes) > 0
		if s.tracker != nil {
			stamp := s.tracker.stamp
			batch.Bookmark = s.bookmark()
			news = news || errors.Is(err, io.EOF) && batch.Bookmark.stamp != stamp
		}
		switch {
		case news:
			return batch, nil
		case errors.Is(err, errUnfinished): // it may still be being written, which is no reason to hold up the others
			r.unfinished = cmp.Or(r.unfinished, err)
		case !errors.Is(err, io.EOF):
			return Batch{}, err
		}
		r.passed += s.read.Load()
		r.Close()
		r.files = r.files[1:]
	}
	return Batch{}, cmp.Or(r.unfinished, io.EOF)
}

// open takes no tracker for a look, which must not move the bookmark.
func (r *Reader) open(f file, t *tracker) (*source, error) {
	s, surveyed := r.begun[f], r.tables[f]
	delete(r.begun, f)
	if delete(r.tables, f); s != nil {
		return s, nil
	}
	return openSource(f, r.format, t, surveyed)
}

// putBack keeps what a look at a file has cost, for the next open.
func (r *Reader) putBack(s *source) {
	if s.file.stream {
		r.begun[s.file] = s
	} else if s.close(); s.table != nil {
		r.tables[s.file] = s.table
	}
}

// RegularFiles lists the files without the pipes.
func (r *Reader) RegularFiles() (paths []string) {
	for _, f := range r.files {
		if isRegular(f.path) {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// Close releases the file that is being read.
func (r *Reader) Close() {
	if r.current != nil {
		r.current.close()
		r.current = nil
	}
}
