package scan

import (
	"context"
	"errors"
	"fmt"

	"github.com/esferry/esferry/internal/cluster"
)

const (
	// pageBytes is the size of reply to aim at. Larger ones are no faster.
	pageBytes = 4 << 20
	// readAheadBytes is what all cursors together aim to hold.
	readAheadBytes = 4 * pageBytes
	// cautiousSize is the first page of documents whose size is not known.
	cautiousSize = 16
	// safeSize is a page that a small node can hold, even of documents of tens of megabytes.
	safeSize = 4
	// mostSlowPages bounds the time that is spent on sparing nodes after one was lost.
	mostSlowPages = 5000
)

// longestReply is where a page of unexpectedly large documents is given up, to be asked for in smaller ones.
func longestReply(concurrency int) int64 { return max(2*pageBytes, int64(64<<20/max(concurrency, 2))) }

// sizer fits the number of hits that a cursor asks for to the size of its documents.
type sizer struct {
	size    int
	ceiling int
	bytes   int64 // the length of reply to aim at
	wary    bool  // a page has been too large, so documents differ widely

	// After a node was lost under a page, whose documents may have filled its memory.
	lost     int   // the size of that page
	slowHits int64 // how many hits are to come, among which are those documents
	slowSize int   // the ceiling for them
	halved   bool  // the ceiling is below the size of the first such page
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
	if s.slowHits -= int64(len(page.hits)); s.slowHits > 0 {
		fitting = min(fitting, s.slowSize)
	} else {
		s.lost = 0
	}
	s.size = max(1, min(fitting, s.ceiling))
}

// shrinkAfter reports whether err may have come of the page's size, which is then smaller.
func (r *Reader) shrinkAfter(ctx context.Context, s *sizer, err error) bool {
	before := s.size
	// Reading the window from the settings would take a request, and a privilege.
	switch window, passed := cluster.ResultWindow(err); {
	case passed:
		s.ceiling = max(1, min(s.ceiling, window))
		s.size = min(s.size, s.ceiling)
	case errors.Is(err, cluster.ErrReplyTooLong) || cluster.BreakerTripped(err):
		s.size, s.wary = max(1, s.size/8), true
	case cluster.NodeLost(err) && ctx.Err() == nil && s.size > 1:
		if s.size > safeSize {
			s.afterLoss(s.size, int64(s.size))
		} else {
			s.size, s.wary = 1, true
		}
		r.opts.Warn(fmt.Sprintf("A node or the connection to it was lost under a page of %d documents of %s. "+
			"In case they were too large for its memory, the read goes on with smaller pages: %v", before, r.opts.Index, err))
	}
	return s.size < before
}

// afterLoss slows down for the next hits, which hold the documents of a page that was lost with its node.
func (s *sizer) afterLoss(pageSize int, hits int64) {
	if !s.halved && pageSize > cautiousSize {
		s.ceiling, s.halved = min(s.ceiling, pageSize/2), true // only once, or a poor network would leave nothing
	}
	s.lost, s.wary = pageSize, true
	s.slowHits, s.slowSize = hits, s.slowSizeFor(hits)
	s.size = min(s.size, s.slowSize)
}

func (s *sizer) slowSizeFor(hits int64) int {
	return int(max(safeSize, min(int64(s.lost/2), hits/mostSlowPages)))
}

// restart is for a new cursor over so many hits. It may read another copy,
// which has the documents of a lost page anywhere in its order.
func (s *sizer) restart(hits int64) {
	if s.lost > 0 {
		s.ceiling = min(s.ceiling, s.slowSizeFor(hits))
		s.size, s.lost, s.slowHits = s.ceiling, 0, 0
	}
}
