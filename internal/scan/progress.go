package scan

import (
	"errors"
	"slices"

	"github.com/tidwall/gjson"
)

// progress is how far a part has been read, in a form that outlasts its cursor.
// Each copy of a shard holds its documents in an order of its own, so the next
// cursor has to skip them by name, not by number.
type progress struct {
	delivered hitSet
	total     int64  // of the latest cursor
	sortKeys  int    // how many of a hit's sort values the user has asked for
	lastSort  []byte // the sort values of the hit that was delivered last

	// Of the cursor that is running.
	restarted bool
	unmet     int64 // documents that earlier cursors delivered, and this one has not come to
	behind    bool  // in a sorted read, it has not come to lastSort yet
}

var errChanged = errors.New("its search context was lost, and the index has changed since, " +
	"so going on would skip or repeat some documents; run again, with a checkpoint if the index is in use")

// restart prepares for a cursor that begins at the beginning again.
func (p *progress) restart() error {
	p.restarted, p.unmet, p.behind = true, p.delivered.count, p.sortKeys > 0 && p.delivered.count > 0
	return p.delivered.prepare()
}

// fresh returns those of a page's hits that have not been delivered, and counts them as delivered.
func (p *progress) fresh(hits []Hit) ([]Hit, error) {
	fresh := hits
	if p.unmet > 0 || p.behind {
		fresh = hits[:0]
		for i := range hits {
			known, err := p.delivered.has(&hits[i])
			p.behind = p.behind && !p.tiesWithLast(hits[i].Sort)
			switch {
			case err != nil:
				return nil, err
			case known:
				p.unmet--
			case p.behind:
				return nil, errChanged // its place in the order has been passed
			default:
				fresh = append(fresh, hits[i])
			}
		}
	}
	if len(fresh) > 0 {
		p.delivered.add(fresh)
		p.lastSort = slices.Clone(fresh[len(fresh)-1].Sort)
	}
	return fresh, nil
}

func (p *progress) tiesWithLast(sortValues []byte) bool {
	these, last := gjson.ParseBytes(sortValues).Array(), gjson.ParseBytes(p.lastSort).Array()
	return min(len(these), len(last)) >= p.sortKeys &&
		slices.EqualFunc(these[:p.sortKeys], last[:p.sortKeys], func(a, b gjson.Result) bool { return a.Raw == b.Raw })
}
