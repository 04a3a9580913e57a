// Package verify compares two sets of documents by id, routing and content,
// in bounded memory, and makes the target equal to the source.
package verify

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/esferry/esferry/internal/rebuilt"
	"github.com/esferry/esferry/internal/scan"
)

// Comparison is one comparison of Source with Target. It must be closed.
type Comparison struct {
	Source, Target Side
	// ByName pairs each index or data stream with the one of its name on the
	// other side. Without it, documents are paired by id alone.
	ByName bool
	// Prefix, if not nil, names what a copy has put before the ids from each of the source's indices, with a colon.
	Prefix func(index string) string
	// Partition narrows both sides to one share of the ids, as they are in the source.
	Partition scan.Partition

	// Counts are complete once Differences has returned.
	Counts Counts

	only    map[string]bool             // if not nil, the ids that count
	indices [2]map[string]rebuilt.Index // of the source and of the target
	versus  map[string]*versus          // by the name under which indices are paired
	origins map[string]bool             // the indices and streams of the source
	seed    maphash.Seed

	read, total atomic.Int64
	targetSize  atomic.Int64 // of all shares
	mu          sync.Mutex   // guards pile while both sides are read
	pile        *pile
}

// Counts are a comparison's documents. An id that a dump repeats counts once.
type Counts struct{ Source, Target, Missing, Extra, Different int64 }

// Differences is the number of documents that are not the same on both sides.
func (c Counts) Differences() int64 { return c.Missing + c.Extra + c.Different }

func (c Counts) String() string {
	return fmt.Sprintf("source %d, target %d, missing %d, extra %d, different %d", c.Source, c.Target, c.Missing, c.Extra, c.Different)
}

// Read reads both sides to their ends, at the same time.
func (c *Comparison) Read(ctx context.Context) error {
	if c.pile == nil {
		c.pile = newPile(pileBytes, 0)
	}
	var inside, outside Side
	var planning errgroup.Group
	planning.Go(func() (err error) {
		inside, outside, err = c.splitTarget(ctx)
		return inSource.explain(err)
	})
	for at, side := range []Side{inSource: c.Source, inTarget: c.Target} {
		planning.Go(func() (err error) {
			c.indices[at], err = side.describe(ctx)
			return place(at).explain(err)
		})
	}
	if err := planning.Wait(); err != nil {
		return err
	}
	c.matchIndices()
	c.seed = maphash.MakeSeed()

	group, ctx := errgroup.WithContext(ctx)
	for at, side := range []Side{inSource: c.Source, inTarget: inside, outsideAlias: outside} {
		if side != nil {
			group.Go(func() error { return place(at).explain(c.readSide(ctx, side, place(at))) })
		}
	}
	return group.Wait()
}

func (p place) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case p == inSource:
		return fmt.Errorf("reading the source: %w", err)
	}
	return fmt.Errorf("reading the target: %w", err)
}

// splitTarget sets apart what a source alias's filter would hide, which must not
// pass for extra. It is still read, as the target's mapping may make the filter miss.
func (c *Comparison) splitTarget(ctx context.Context) (inside, outside Side, err error) {
	source, fromIndex := c.Source.(Index)
	target, toIndex := c.Target.(Index)
	if !fromIndex || !toIndex {
		return c.Target, nil, nil
	}
	within, beyond := target, target
	within.Options.Query, beyond.Options.Query, err = scan.SplitByAliases(ctx, source.Client, source.Options.Index, target.Options.Query)
	if errors.Is(err, scan.ErrFilterUnknown) {
		if source.ForRepair {
			return nil, nil, Unrepairable(err)
		}
		err = nil // what the filter hides is then listed as extra
	}
	if within.Options.Query == nil {
		return target, nil, err
	}
	return within, beyond, nil
}

func (c *Comparison) readSide(ctx context.Context, side Side, at place) error {
	var encoded, one []byte
	printer := printer{seed: c.seed}
	return side.read(ctx, func(total int64) { c.total.Add(total) }, func(documents []document) error {
		if c.read.Add(int64(len(documents))); at != inSource {
			c.targetSize.Add(int64(len(documents)))
		}
		encoded = encoded[:0]
		err := c.identify(documents, at, func(doc *document, v *versus) {
			if doc.series == "" && (!c.Partition.Holds(c.withoutPrefix(doc.id)) || c.only != nil && !c.only[doc.id]) {
				return
			}
			printer.fill(doc, v)
			one = doc.appendTo(one[:0])
			encoded = appendBytes(encoded, one)
		})
		c.mu.Lock()
		defer c.mu.Unlock()
		for rest := encoded; len(rest) > 0 && err == nil; {
			var next []byte
			next, rest = cutBytes(rest)
			err = c.pile.add(next)
		}
		return err
	})
}

// identify gives each document its key, and the source's the ids that they have in the target.
func (c *Comparison) identify(documents []document, at place, visit func(*document, *versus)) error {
	var v *versus
	var form int64
	var prefix string
	for i := range documents {
		doc := &documents[i]
		if i == 0 || doc.index != documents[i-1].index {
			v, form = c.versusOf(doc.index, at)
			if at == inSource && c.Prefix != nil {
				prefix = c.Prefix(doc.index) + ":"
			}
			if at == inSource {
				c.origins[c.originOf(doc.index)] = true
			}
		}
		switch {
		case v.series != nil:
			doc.series = v.series.Series(doc.body)
		case doc.id == "":
			return errNoDump
		default:
			doc.id = prefix + doc.id
		}
		doc.place, doc.form = at, form
		visit(doc, v)
	}
	return nil
}

func (c *Comparison) withoutPrefix(id string) string {
	if c.Prefix == nil {
		return id
	}
	return id[strings.IndexByte(id, ':')+1:]
}

// Settled is how many documents of both sides have been read.
func (c *Comparison) Settled() int64 { return c.read.Load() }

// Summary is the progress of Read in words.
func (c *Comparison) Summary() string { return fmt.Sprintf("read %d", c.Settled()) }

// Fraction is the progress of Read, which is known between two indices.
func (c *Comparison) Fraction() (fraction float64, known bool) {
	_, fromIndex := c.Source.(Index)
	_, toIndex := c.Target.(Index)
	total := c.total.Load()
	return min(float64(c.Settled())/float64(max(total, 1)), 1), fromIndex && toIndex && total > 0
}

// Close frees the temporary files.
func (c *Comparison) Close() {
	if c.pile != nil {
		c.pile.close()
	}
}
