package bulk

import (
	"sync"
	"sync/atomic"
)

// lookup is something that the server has been asked about an index.
type lookup[T any] struct {
	upToDate atomic.Bool // no bulk request has been answered since

	mu    sync.Mutex // guards all below, and is held while the server is asked
	value T
	err   error
	found bool
}

func lookupOf[T any](byIndex *sync.Map, index string) *lookup[T] {
	known, ok := byIndex.Load(index)
	if !ok {
		known, _ = byIndex.LoadOrStore(index, &lookup[T]{})
	}
	return known.(*lookup[T])
}

// last is the latest answer, unless that was a failure.
func (l *lookup[T]) last() (value T, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.value, l.found
}

// current asks at most once for each bulk request, however many of its items need to know.
func (l *lookup[T]) current(ask func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.upToDate.Swap(true) {
		l.value, l.err = ask()
		l.found = l.err == nil
	}
	return l.value, l.err
}

func (l *lookup[T]) outdate() { l.upToDate.Store(false) }

func (w *Writer) outdateLookups() {
	for _, byIndex := range []*sync.Map{&w.pipelines, &w.forms} {
		for _, known := range byIndex.Range {
			known.(interface{ outdate() }).outdate()
		}
	}
}
