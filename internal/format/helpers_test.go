package format

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// outcome is all that reading a text gave.
type outcome struct {
	records []Record
	notes   []string
	err     error // nil at a clean end
}

// bodies lists the sound records' bodies, and "!" before each malformed one's.
func (o outcome) bodies() []string {
	var bodies []string
	for _, r := range o.records {
		if r.Err != nil {
			bodies = append(bodies, "!"+string(r.Body))
		} else {
			bodies = append(bodies, string(r.Body))
		}
	}
	return bodies
}

// problems joins every error and note.
func (o outcome) problems() string {
	errs := []error{o.err}
	for _, r := range o.records {
		errs = append(errs, r.Err)
	}
	for _, note := range o.notes {
		errs = append(errs, errors.New(note))
	}
	if err := errors.Join(errs...); err != nil {
		return err.Error()
	}
	return ""
}

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func contentOf(t require.TestingT, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func readPaths(format Format, paths ...string) (o outcome) {
	r, err := NewReader(paths, format)
	if err != nil {
		return outcome{err: err}
	}
	return readAll(r)
}

func readAll(r *Reader) (o outcome) {
	defer r.Close()
	for {
		batch, err := r.Next()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				o.err = err
			}
			return o
		}
		o.records, o.notes = append(o.records, batch.Records...), append(o.notes, batch.Notes...)
	}
}

func readText(t testing.TB, name, content string) outcome {
	t.Helper()
	return readPaths(Auto, writeFile(t, name, content))
}

// decodeJSON reads from memory, as a pipe that gives step bytes at a time would.
func decodeJSON(text string, format Format, step int) (o outcome) {
	w, err := newWindow("in", trickle{bytes.NewReader([]byte(text)), step})
	if err != nil {
		return outcome{err: err}
	}
	head, err := readHead(w)
	if err != nil {
		return outcome{err: err}
	}
	s := &source{file: file{stream: true}, w: w, decoder: jsonDecoder(&splitter{w: w, arrays: holdsArray(head)}, format)}
	for {
		records, err := s.decode(BatchRecords)
		if err != nil {
			if !errors.Is(err, io.EOF) {
				o.err = err
			}
			return o
		}
		o.records = append(o.records, records...)
	}
}

type trickle struct {
	r    io.Reader
	step int
}

func (t trickle) Read(p []byte) (int, error) { return t.r.Read(p[:min(len(p), t.step)]) }

// writeRecords writes each batch, commits, and returns every record's error.
func writeRecords(t require.TestingT, config WriterConfig, batches ...[]Record) (errs []error) {
	if config.Mode == "" {
		config.Mode = Replace
	}
	w, err := NewWriter(config)
	require.NoError(t, err)
	defer w.Close()
	for _, batch := range batches {
		batch = append([]Record(nil), batch...)
		require.NoError(t, w.Write(batch))
		for _, r := range batch {
			errs = append(errs, r.Err)
		}
	}
	require.NoError(t, w.Commit())
	return errs
}

func documents(bodies ...string) []Record {
	records := make([]Record, len(bodies))
	for i, body := range bodies {
		records[i].Body = []byte(body)
	}
	return records
}
