package scan

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// mostEmptyPages is how often in a row a range may count hits and return none.
const mostEmptyPages = 4

// readWrites reads a shard from its position to its global checkpoint, in
// ranges of _seq_no that hold about a page each. A sort within so narrow a
// range is cheap, needs no search context, and makes every hit a position.
func (c *changeReader) readWrites(ctx context.Context, shard shardState) error {
	sizer, mark := c.newSizer(), shard.mark
	width := int64(sizer.size)
	for stalls := 0; mark.seqNo < shard.settled; {
		end := min(mark.seqNo+width, shard.settled)
		body := c.newSearch(shard.filters[0], fmt.Appendf(nil, `{"range":{"_seq_no":{"gt":%d,"lte":%d}}}`, mark.seqNo, end))
		body.Sort = c.orderBy("_seq_no")
		page, err := c.fetchRepeatable(ctx, &sizer, shard.index, shard.params(), body)
		if err != nil {
			return err
		}
		hits, reached, err := wholeWrites(page, mark.seqNo, end)
		if err != nil {
			return err
		}
		width = nextWidth(end-mark.seqNo, page.total, sizer.size)
		if reached > mark.seqNo {
			stalls, mark.seqNo = 0, reached
			if err := c.advance(ctx, hits, mark); err != nil {
				return err
			}
			continue
		}
		if stalls++; stalls > mostEmptyPages {
			return fmt.Errorf("the server counted %d documents after _seq_no %d, but returned %d", page.total, mark.seqNo, len(page.hits))
		}
		// The next number alone may fill the page: ask for all that have it.
		if end == mark.seqNo+1 {
			sizer.size = int(page.total)
		}
		width = 1
	}
	return nil
}

// wholeWrites returns the hits of a page of the range (after, end] up to the
// last _seq_no that the page surely has all of, and that number. In a shrunk
// index several documents share one.
func wholeWrites(page reply, after, end int64) (hits []Hit, reached int64, err error) {
	hits, last := page.hits, after+1
	for i := range hits {
		seqNo := gjson.GetBytes(hits[i].Sort, "0")
		if seqNo.Type != gjson.Number || seqNo.Int() < last || seqNo.Int() > end {
			return nil, 0, errors.New("the server does not return documents in the order of their _seq_no")
		}
		last = seqNo.Int()
		hits[i].SeqNo = last
	}
	if int64(len(hits)) >= page.total {
		return hits, end, nil
	}
	for len(hits) > 0 && hits[len(hits)-1].SeqNo == last {
		hits = hits[:len(hits)-1]
	}
	return hits, last - 1, nil
}

// nextWidth is the range that would hold a page of size hits, at the density of the last one.
func nextWidth(width, hits int64, size int) int64 {
	const fastestGrowth = 16
	if hits*fastestGrowth <= int64(size) {
		return width * fastestGrowth
	}
	return max(1, width*int64(size)/hits)
}
