package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

const (
	// mostStalls is how often in a row a range may count hits and yield none.
	mostStalls = 4
	// stretchPage is the size of request in which a stretch, which is a few pages' worth of writes, is fetched.
	stretchPage = 1000
)

// seqRange is the writes of a shard after one _seq_no, up to and with another.
type seqRange struct {
	shard      part
	after, end int64
}

func (c *changeReader) searchIn(r seqRange) search {
	return c.newSearch(append(slices.Clone(r.shard.filters), fmt.Appendf(nil, `{"range":{"_seq_no":{"gt":%d,"lte":%d}}}`, r.after, r.end))...)
}

// readWrites reads a shard from its position to its global checkpoint, in
// narrow ranges of _seq_no. That needs no search context, and as the hits are
// passed on in order, each of them is a position. A number without a hit is
// passed only once the shard's statistics vouch for the copy that was searched.
func (c *changeReader) readWrites(ctx context.Context, shard shardState) error {
	sizer, mark := c.newSizer(), Mark{index: shard.index, shard: shard.shard, seqNo: shard.at}
	width, dense := int64(sizer.size), false
	for stalls := 0; mark.seqNo < shard.settled; {
		r := seqRange{shard: shard.part, after: mark.seqNo, end: min(mark.seqNo+width, shard.settled)}
		var page reply
		var err error
		fetched := false
		if dense && sizer.size > stretchPage {
			stretch := r
			stretch.end = min(r.after+c.stretchPages()*int64(sizer.size), shard.settled)
			if page, fetched, err = c.fetchStretch(ctx, stretch, &sizer); fetched {
				r = stretch
			}
		}
		if !fetched && err == nil {
			page, err = c.fetchSorted(ctx, r, &sizer)
		}
		if err != nil {
			return fmt.Errorf("reading %v: %w", shard.part, err)
		}
		const mostlyPresent = 0.99
		width, dense = nextWidth(r.end-r.after, page.total, sizer.size), float64(page.total) >= mostlyPresent*float64(r.end-r.after)
		if hits, reached := wholeWrites(page, r); reached > mark.seqNo {
			if !isGapless(hits, mark.seqNo, reached) {
				kept, err := c.keptPrimary(ctx, &shard)
				if err != nil {
					return err
				}
				if !kept {
					width = int64(sizer.size)
					continue
				}
			}
			stalls, mark.seqNo = 0, reached
			if err := c.advance(ctx, hits, mark); err != nil {
				return err
			}
			continue
		}
		if stalls++; stalls > mostStalls {
			return fmt.Errorf("reading %v: the server counted %d documents after _seq_no %d, but returned %d", shard.part, page.total, mark.seqNo, len(page.hits))
		}
		// The next number alone may fill a page: ask for it alone, then for all that have it.
		if r.end == r.after+1 {
			sizer.size = int(page.total)
		}
		width, dense = 1, false
	}
	return nil
}

// stretchPages is the length of a stretch. Longer ones are faster, and each shard that is being read holds one.
func (c *changeReader) stretchPages() int64 {
	if min(countShards(c.layout), int64(c.opts.Concurrency)) <= 2 {
		return 4
	}
	return 2
}

// fetchSorted gets the first page of a range.
func (c *changeReader) fetchSorted(ctx context.Context, r seqRange, sizer *sizer) (reply, error) {
	body := c.searchIn(r)
	body.Sort = c.orderBy("_seq_no")
	page, err := c.fetchRepeatable(ctx, sizer, r.shard.index, r.shard.params(), body)
	if err != nil {
		return page, err
	}
	if !r.takeSeqNos(page.hits, "0") || !slices.IsSortedFunc(page.hits, bySeqNo) {
		return page, errors.New("the server does not return documents in the order of their _seq_no")
	}
	return page, nil
}

// fetchStretch gets all of a range in document order, and sorts it here. The
// server fetches a page four times as fast if its documents are neighbours,
// which those of a range are not: parallel writers spread it over segments.
//
// A merge or an update between two requests can spoil that order. A range
// below the global checkpoint only ever loses documents, so it is whole if
// there are as many different ones as were counted at first.
func (c *changeReader) fetchStretch(ctx context.Context, r seqRange, shardSizer *sizer) (all reply, whole bool, err error) {
	body := c.searchIn(r)
	body.Sort = slices.Concat(cluster.SortKeys("_doc"), c.orderBy("_seq_no"))
	sizer := c.sizerFrom(stretchPage, stretchPage)
	for first := true; first || int64(len(all.hits)) < all.total; first = false {
		page, err := c.fetchRepeatable(ctx, &sizer, r.shard.index, r.shard.params(), body)
		if err != nil {
			return all, false, err
		}
		if sizer.lost > 0 { // the documents of that page may be anywhere in the range
			shardSizer.afterLoss(sizer.lost, r.end-r.after)
			return all, false, nil
		}
		if first {
			all.total, all.hits = page.total, make([]Hit, 0, r.end-r.after)
		}
		if all.length += page.length; len(page.hits) == 0 || int64(all.length) > (c.stretchPages()+1)*sizer.bytes || !r.takeSeqNos(page.hits, "1") {
			return all, false, nil
		}
		all.hits = append(all.hits, page.hits...)
		body.SearchAfter, body.Count = page.hits[len(page.hits)-1].Sort, false
		if !gjson.ValidBytes(body.SearchAfter) {
			return all, false, nil
		}
	}
	slices.SortFunc(all.hits, bySeqNo)
	all.hits = slices.CompactFunc(all.hits, func(a, b Hit) bool { return a.SeqNo == b.SeqNo })
	return all, int64(len(all.hits)) == all.total, nil
}

func bySeqNo(a, b Hit) int { return cmp.Compare(a.SeqNo, b.SeqNo) }

// takeSeqNos sets each hit's SeqNo from one of its sort values, and reports whether all are in the range.
func (r seqRange) takeSeqNos(hits []Hit, sortValue string) bool {
	for i := range hits {
		value := gjson.GetBytes(hits[i].Sort, sortValue)
		if hits[i].SeqNo = value.Int(); value.Type != gjson.Number || hits[i].SeqNo <= r.after || hits[i].SeqNo > r.end {
			return false
		}
	}
	return true
}

// wholeWrites returns the hits of a sorted page up to the last _seq_no that the
// page surely has all of, and that number. In a shrunk index several documents share one.
func wholeWrites(page reply, r seqRange) (hits []Hit, reached int64) {
	switch {
	case int64(len(page.hits)) >= page.total:
		return page.hits, r.end
	case len(page.hits) == 0:
		return nil, r.after
	}
	last := page.hits[len(page.hits)-1]
	count, _ := slices.BinarySearchFunc(page.hits, last, bySeqNo)
	return page.hits[:count], last.SeqNo - 1
}

// isGapless reports whether there is a hit for each _seq_no after one, up to and with another.
func isGapless(hits []Hit, after, end int64) bool {
	for i := range hits {
		if hits[i].SeqNo > after+1 {
			return false
		}
		after = hits[i].SeqNo
	}
	return after == end
}

// nextWidth is the range that would hold a page of size hits, at the density of the last one.
func nextWidth(width, hits int64, size int) int64 {
	const fastestGrowth = 16
	if hits*fastestGrowth <= int64(size) {
		return width * fastestGrowth
	}
	return max(1, width*int64(size)/hits)
}
