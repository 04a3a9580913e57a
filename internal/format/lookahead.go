package format

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/esferry/esferry/internal/rawjson"
)

const (
	// fileLookAhead bounds the wait before a very large load starts.
	fileLookAhead = 1 << 30
	// What is looked at in a pipe stays in memory and is not yet delivered.
	pipeLookAhead = 16 << 20
	pipePatience  = time.Second
)

// metadataFields are the server's own, and may not appear among properties.
var metadataFields = []string{
	"_id", "_index", "_routing", "_source", "_type", "_version", "_seq_no", "_primary_term", "_field_names", "_ignored",
}

// LookAhead comes before Next. It reads the files, and returns the "properties" of
// the mapping to create their index with, or nil if the server's guesses will
// do. For CSV that is every column. For JSON it is the fields
// whose type would depend on which document came first.
//
// It sees all of a table, the first GiB of JSON in files, and the first 16 MiB
// or the first second of JSON in a pipe. Nothing is lost from a pipe: Next
// begins with what was looked at, and reports malformed records and a failure
// in the middle of a file.
func (r *Reader) LookAhead() (json.RawMessage, error) {
	r.guessed = true
	seen, err := r.look()
	if err != nil {
		return nil, err
	}
	return seen.fields().properties(), nil
}

func (r *Reader) look() (*lookAhead, error) {
	l, files := &lookAhead{budget: fileLookAhead}, r.files
	if r.current != nil { // the table for which Index is called
		l.takeColumns(r.current.table)
		files = files[1:]
	}
	for _, f := range files {
		if l.budget <= 0 {
			break
		}
		s, err := r.open(f, nil)
		if err != nil {
			return nil, err
		}
		if s.table != nil {
			l.takeColumns(s.table)
		} else {
			l.takeDocuments(s)
		}
		r.putBack(s)
	}
	return l, nil
}

type lookAhead struct {
	root   field
	count  fieldCount
	budget int
}

// fields is what has been seen, as a server would name it.
func (l *lookAhead) fields() *field {
	var root field
	var count fieldCount
	for _, c := range l.root.children {
		if !slices.Contains(metadataFields, c.name) {
			root.merge(c.name, c, &count)
		}
	}
	return &root
}

func (l *lookAhead) takeColumns(t *table) {
	for i, name := range t.fieldNames() {
		l.root.merge(name, &t.columns[i].field, &l.count)
	}
}

// takeDocuments decodes in a goroutine, which uses a second core and lets a
// quiet pipe be left waiting.
func (l *lookAhead) takeDocuments(s *source) {
	limit := l.budget
	var patience <-chan time.Time
	if s.file.stream {
		limit, patience = pipeLookAhead, time.After(pipePatience)
	}
	batches := make(chan fetched, 1)
	go func() {
		defer close(batches)
		for size := 0; size < limit; {
			batch := s.fetch(BatchRecords)
			records := batch.records
			batch.records = slices.Clone(records)
			if batches <- batch; batch.err != nil {
				return
			}
			for i := range records {
				size += len(records[i].Body) + recordOverhead
			}
		}
	}()

	var seen []fetched
	s.early = func() (batch fetched, ok bool) {
		if len(seen) == 0 {
			batch, ok = <-batches
			return batch, ok
		}
		batch, seen[0], seen = seen[0], fetched{}, seen[1:]
		return batch, true
	}
	for {
		select {
		case <-patience:
			return
		case batch, ok := <-batches:
			if !ok {
				return
			}
			if l.observe(batch.records); s.file.stream {
				seen = append(seen, batch)
			}
		}
	}
}

// recordOverhead is about the size of a Record.
const recordOverhead = 168

func (l *lookAhead) observe(records []Record) {
	for i := range records {
		r := &records[i]
		if l.budget -= len(r.Body); r.Err == nil && r.holdsDocument() {
			l.root.observe(rawjson.Trim(r.Body), &l.count, 0)
		}
	}
}
