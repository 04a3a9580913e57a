package cli

import (
	"bytes"
	"errors"
	"io"
	"os"
	"runtime/pprof"
	"time"
)

// watchBlobl stands between Benthos's blobl and the real stdout and stderr. That
// command prints a document's failure and goes on to exit 0, ignores a write that
// fails, and returns while its last result is still being written.
//
// out and errs are the files that it was given. A failed write goes to broken.
// finish is for when the command has returned.
func watchBlobl(out, errs *os.File, broken chan<- error) (finish func() error, err error) {
	results, resultsEnd, outErr := os.Pipe()
	failures, failuresEnd, errsErr := os.Pipe()
	if err := errors.Join(outErr, errsErr); err != nil {
		return nil, err
	}
	*out, *errs = *resultsEnd, *failuresEnd
	printed, failed := make(chan struct{}), make(chan bool)
	go func() {
		if _, err := io.Copy(os.Stdout, struct{ io.Reader }{results}); err != nil {
			broken <- err
			return
		}
		close(printed)
	}()
	go func() {
		n, err := io.Copy(os.Stderr, struct{ io.Reader }{failures})
		failures.Close()
		failed <- n > 0 || err != nil
	}()
	return func() error {
		for bloblIsPrinting() {
			time.Sleep(time.Millisecond)
		}
		resultsEnd.Close()
		failuresEnd.Close()
		if <-printed; <-failed {
			return errors.New("the documents on which the mapping failed are left out of the result: use catch() for a default, or deleted() to drop them on purpose")
		}
		return nil
	}, nil
}

// bloblIsPrinting looks for the command's goroutines, as it offers no way to wait for them.
func bloblIsPrinting() bool {
	var stacks bytes.Buffer
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // a buffer takes every write
	return bytes.Contains(stacks.Bytes(), []byte("benthos/v4/internal/cli/blobl."))
}
