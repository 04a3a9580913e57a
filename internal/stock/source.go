package stock

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
)

const (
	fieldPaths          = "paths"
	fieldDeleteOnFinish = "delete_on_finish"

	stdinName      = "stdin"
	readBufferSize = 256 << 10
)

func pathsField() *service.ConfigField {
	return service.NewStringListField(fieldPaths).
		Description("The files to read, one after the other. A pattern may hold `*`, `?`, `[...]` and `**`, and must match a file.").
		Example([]string{"data/**/*.txt"})
}

func deleteField() *service.ConfigField {
	return service.NewBoolField(fieldDeleteOnFinish).
		Description("Whether to delete a file once all its messages, and all earlier ones, are acknowledged.").
		Default(false).Advanced()
}

func replayField() *service.ConfigField {
	return service.NewBoolField(service.AutoRetryNacksToggleFieldName).
		Description("Whether a message that the output fails is tried again for a while. " +
			"Otherwise it is left out, the rest is read, and the run then ends non-zero.").
		Default(true)
}

// nextFunc returns a stream's next batch, and at its end a bare io.EOF.
type nextFunc func(context.Context) (service.MessageBatch, error)

// splitFunc starts to split the stream of the named file into messages.
type splitFunc func(stream io.Reader, name string) (nextFunc, error)

// source reads files, or stdin if it has no paths.
type source struct {
	res            *service.Resources
	split          splitFunc
	paths          []string
	pathsErr       error
	deleteOnFinish bool
	noReplay       bool
	gathers        bool // many messages into a batch
}

func newInput(conf *service.ParsedConfig, res *service.Resources, split splitFunc) (service.BatchInput, error) {
	fields := adapter.ReadFields(conf)
	supervision, _ := adapter.Job(res).Supervision()
	s := &source{
		res: res, split: split,
		deleteOnFinish: fields.Bool(fieldDeleteOnFinish),
		noReplay:       !fields.Bool(service.AutoRetryNacksToggleFieldName),
		gathers:        supervision.Straight && len(adapter.ManagerOf(res).Path()) == 1, // a parent input may count batches
	}
	// Patterns are expanded before an output can create a file that they match.
	// The error waits for Open, since a parent input only logs a constructor's.
	if conf.Contains(fieldPaths) {
		s.paths, s.pathsErr = expand(fields.Strings(fieldPaths))
	}
	if fields.Err() != nil {
		return nil, fields.Err()
	}
	return adapter.NewInput(res, s, adapter.Finite), nil
}

func expand(patterns []string) (paths []string, err error) {
	if len(patterns) == 0 {
		return nil, errors.New("paths names no file")
	}
	seen := map[string]bool{}
	for _, pattern := range patterns {
		matches, err := service.Globs(service.OSFS(), pattern)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		slices.Sort(matches)
		found := false
		for _, path := range matches {
			info, err := os.Stat(path)
			if err != nil {
				return nil, err
			}
			if clean := filepath.Clean(path); !info.IsDir() && !seen[clean] {
				seen[clean], paths = true, append(paths, path)
			}
			found = found || !info.IsDir()
		}
		if !found {
			return nil, fmt.Errorf("no file matches %s", pattern)
		}
	}
	return paths, nil
}

func (s *source) Open(context.Context) error { return s.pathsErr }

func (s *source) Close() error { return nil }

// Run reads in a goroutine of its own, as nothing can interrupt a read from a pipe.
func (s *source) Run(ctx context.Context, emit func(adapter.Batch) error) error {
	ended := make(chan error, 1)
	go func() { ended <- s.readAll(ctx, emit) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *source) readAll(ctx context.Context, emit func(adapter.Batch) error) error {
	if s.paths == nil {
		return s.read(ctx, os.Stdin, stdinName, nil, emit)
	}
	for _, path := range s.paths {
		if err := s.readFile(ctx, path, emit); err != nil {
			return err
		}
		if !s.deleteOnFinish {
			continue
		}
		if err := emit(adapter.Batch{Confirm: func() { s.remove(path) }}); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) remove(path string) {
	remove := func() {
		if err := os.Remove(path); err != nil {
			adapter.Fail(s.res, fmt.Errorf("%s: %w", fieldDeleteOnFinish, err))
		}
	}
	job := adapter.Job(s.res)
	if !job.HeldBack.Load() {
		remove()
		return
	}
	job.AtExit(func() {
		if job.Complete() {
			remove()
		}
	})
}

type metadatum struct {
	key   string
	value any
}

func (s *source) readFile(ctx context.Context, path string, emit func(adapter.Batch) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	modified := info.ModTime().UTC()
	metadata := []metadatum{{"path", path}, {"mod_time_unix", modified.Unix()}, {"mod_time", modified.Format(time.RFC3339)}}
	return s.read(ctx, file, path, metadata, emit)
}

func (s *source) read(ctx context.Context, file io.Reader, name string, metadata []metadatum, emit func(adapter.Batch) error) error {
	pass := func(batch service.MessageBatch) error {
		return emit(adapter.Batch{Messages: batch, NoReplay: s.noReplay})
	}
	gathered := &gatherer{stream: file, emit: pass}
	if s.gathers {
		file, pass = gathered, gathered.add
	}
	next, err := s.split(bufio.NewReaderSize(file, readBufferSize), name)
	count := 0
	for err == nil {
		var batch service.MessageBatch
		if batch, err = next(ctx); err != nil {
			break
		}
		for _, msg := range batch {
			for _, m := range metadata {
				msg.MetaSetMut(m.key, m.value)
			}
		}
		count += len(batch)
		err = pass(batch)
	}
	if err := gathered.flush(); err != nil {
		return err
	}
	switch {
	case err == io.EOF: //nolint:errorlint // a scanner wraps io.EOF where the data ends too early
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = fmt.Errorf("the data is cut short: %w", err)
	case errors.Is(err, bufio.ErrTooLong):
		err = fmt.Errorf("it is too long for the scanner's max_buffer_size, or the codec's max_buffer: %w", err)
	}
	return fmt.Errorf("%s, message %d: %w", name, count+1, err)
}
