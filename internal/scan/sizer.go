package scan

import (
	"errors"

	"github.com/esferry/esferry/internal/cluster"
)

const (
	// pageBytes is the size of reply to aim at. Larger ones are no faster.
	pageBytes = 4 << 20
	// readAheadBytes is what all cursors together aim to hold.
	readAheadBytes = 4 * pageBytes
	// cautiousSize is the first page of documents whose size is not known.
	cautiousSize = 16
)

// longestReply is where a page of unexpectedly large documents is given up, to be asked for in smaller ones.
func longestReply(concurrency int) int64 { return max(2*pageBytes, int64(64<<20/max(concurrency, 2))) }

// sizer fits the number of hits that a cursor asks for to the size of its documents.
type sizer struct {
	size    int
	ceiling int
	bytes   int64 // the length of reply to aim at
	wary    bool  // a page has been too large, so documents differ widely
}

func (r *Reader) sizerFrom(size, ceiling int) sizer {
	const leastPageBytes = 512 << 10
	return sizer{size: min(size, ceiling), ceiling: ceiling, bytes: int64(min(pageBytes, max(leastPageBytes, readAheadBytes/r.opts.Concurrency)))}
}

func (s *sizer) learn(page reply) {
	if len(page.hits) == 0 {
		return
	}
	fitting := int(int64(len(page.hits)) * s.bytes / int64(page.length))
	if s.wary {
		fitting = min(fitting, 2*s.size)
	}
	s.size = max(1, min(fitting, s.ceiling))
}

// shrinkAfter reports whether err came of the page's size, which is then smaller.
func (s *sizer) shrinkAfter(err error) bool {
	before := s.size
	// Reading the window from the settings would take a request, and a privilege.
	if window, passed := cluster.ResultWindow(err); passed {
		s.ceiling = max(1, min(s.ceiling, window))
		s.size = min(s.size, s.ceiling)
	} else if errors.Is(err, cluster.ErrReplyTooLong) || cluster.BreakerTripped(err) {
		s.size, s.wary = max(1, s.size/8), true
	}
	return s.size < before
}
