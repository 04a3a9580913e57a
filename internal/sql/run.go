package sql

import (
	"context"
	"errors"
	"strconv"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/scan"
)

// execution is one run of a plan.
type execution struct {
	*Plan
	client *cluster.Client
	base   scan.Options
	row    row
}

var (
	errEnough   = errors.New("the limit is reached")
	errTooShort = errors.New("the read ended before the limit was reached")
)

// Run passes the result's rows to handle, as the sources of hits. Of base, it
// takes what says how to read and not what: see Check.
func (p *Plan) Run(ctx context.Context, client *cluster.Client, base scan.Options, handle func(scan.Page) error) error {
	base.OwnView = true // a query is about what its user may see
	x := &execution{Plan: p, client: client, base: base}
	if p.isEmpty() {
		return nil
	}
	if err := x.allowForHidden(ctx); err != nil {
		return err
	}
	x.row.slots = make([]slot, len(x.fields)+1)
	if p.statement.count {
		n, err := x.count(ctx)
		if err != nil {
			return err
		}
		source := "{" + quote(p.header[0]) + ":" + strconv.FormatInt(n, 10) + "}"
		return handle(scan.Page{Hits: []scan.Hit{{Source: []byte(source)}}})
	}
	return x.selectRows(ctx, handle)
}

// selectRows tries a limit that the server cannot apply on a few hits first, then on more.
func (x *execution) selectRows(ctx context.Context, handle func(scan.Page) error) error {
	search := x.rowSearch(x.base)
	for {
		out := &results{skip: x.statement.offset, left: x.statement.limit, handle: handle}
		out.tentative = search.Limit > 0 && (x.filter != nil || x.order.breaksTies())
		switch err := x.rows(ctx, search, out); {
		case errors.Is(err, errTooShort):
			search.Limit = trialSize(int64(search.Limit) * 16)
		case errors.Is(err, scan.ErrCannotSort) && len(x.order.pushed) > 0 && !out.begun:
			unsorted := *x.statement
			unsorted.sortHere = true
			if x.Plan, err = unsorted.planAssuming(x.schema, x.hiding); err != nil {
				return err
			}
			search, x.row.slots = x.rowSearch(x.base), make([]slot, len(x.fields)+1)
		case err == nil || errors.Is(err, errEnough):
			out.tentative = false
			return out.flush()
		default:
			return err
		}
	}
}

func (x *execution) count(ctx context.Context) (n int64, err error) {
	if n, err = x.countOnServer(ctx, x.where.sure); err != nil || x.doubtful() == noDocument {
		return n, err
	}
	_, err = x.read(ctx, x.search(x.base, x.doubtful()), func(rows []candidate) error {
		n += int64(len(rows))
		return nil
	})
	return n, err
}

func (x *execution) countOnServer(ctx context.Context, q query) (int64, error) {
	if q == noDocument {
		return 0, nil
	}
	return scan.Count(ctx, x.client, x.refreshOnce(x.search(x.base, q)))
}

func (x *execution) refreshOnce(o scan.Options) scan.Options {
	o.SkipRefresh, x.base.SkipRefresh = x.base.SkipRefresh, true
	return o
}

// rows merges the strays into the server's order, and sorts each tie in it.
func (x *execution) rows(ctx context.Context, search scan.Options, out *results) error {
	strays := &sorter{keep: x.wanted(), memory: sortMemory}
	defer strays.close()
	if err := x.readStrays(ctx, strays); err != nil {
		return err
	}
	emit := func(r record) error {
		if r.Key != "" {
			if err := strays.drain(r.Key, out.add); err != nil {
				return err
			}
		}
		return out.add(r)
	}
	tied, tie := &sorter{keep: x.wanted(), memory: sortMemory}, ""
	defer tied.close()
	endTie := func() error {
		defer tied.close()
		tied.sort()
		return tied.drain("", emit)
	}
	scanned, err := x.read(ctx, search, func(rows []candidate) (err error) {
		for _, c := range rows {
			if c.tie != tie {
				if tie, err = c.tie, endTie(); err != nil {
					return err
				}
			}
			if c.waits {
				err = tied.add(c.record)
			} else {
				err = emit(c.record)
			}
			if err != nil {
				return err
			}
		}
		return out.flush()
	})
	if err != nil {
		return err
	}
	if out.tentative && scanned == search.Limit {
		return errTooShort
	}
	if err := endTie(); err != nil {
		return err
	}
	return strays.drain("", out.add)
}

func (x *execution) readStrays(ctx context.Context, strays *sorter) error {
	if n, err := x.countOnServer(ctx, x.strays()); n == 0 || err != nil {
		return err
	}
	_, err := x.read(ctx, x.search(x.base, x.strays()), func(rows []candidate) error {
		for _, c := range rows {
			if err := strays.add(c.record); err != nil {
				return err
			}
		}
		return nil
	})
	strays.sort()
	return err
}

// read passes on the rows of each page that pass the filter, and returns the number of hits.
func (x *execution) read(ctx context.Context, search scan.Options, handle func([]candidate) error) (scanned int, err error) {
	var rows []candidate
	err = x.pages(ctx, search, func(page scan.Page) (err error) {
		scanned += len(page.Hits)
		if rows, err = x.evaluatePage(ctx, rows[:0], page.Hits); err != nil {
			return err
		}
		return handle(rows)
	})
	return scanned, err
}

func (x *execution) pages(ctx context.Context, search scan.Options, handle func(scan.Page) error) error {
	reader, err := scan.Open(ctx, x.client, x.refreshOnce(search))
	if err != nil {
		return err
	}
	return reader.Run(ctx, handle)
}

// results applies OFFSET and LIMIT, and gathers rows into pages.
type results struct {
	skip, left int64 // left is negative without a limit
	tentative  bool  // nothing may be passed on yet
	begun      bool  // something has been passed on
	handle     func(scan.Page) error

	hits  []scan.Hit
	bytes int
}

func (o *results) add(r record) error {
	if o.skip > 0 {
		o.skip--
		return nil
	}
	if o.tentative {
		r.Hit = r.Hit.Detached()
	}
	o.hits, o.bytes = append(o.hits, r.Hit), o.bytes+r.size()
	const pageBytes = 2 << 20
	switch o.left--; {
	case o.left == 0:
		return errEnough
	case o.bytes >= pageBytes:
		return o.flush()
	}
	return nil
}

func (o *results) flush() error {
	if o.tentative && o.bytes >= sortMemory {
		return errTooShort // too much to hold back
	}
	if o.tentative || len(o.hits) == 0 {
		return nil
	}
	page := scan.Page{Hits: o.hits, Scanned: len(o.hits)}
	o.hits, o.bytes, o.begun = make([]scan.Hit, 0, len(o.hits)), 0, true
	return o.handle(page)
}
