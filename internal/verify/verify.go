// Package verify compares two sets of documents by id, routing and content,
// in bounded memory, and works out the writes that would make them equal.
package verify

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/pretty"
	"golang.org/x/sync/errgroup"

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

	read, total atomic.Int64
	mu          sync.Mutex // guards pile while both sides are read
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
	inside, outside, err := c.splitTarget(ctx)
	if err != nil {
		return fmt.Errorf("reading the source: %w", err)
	}
	seed := maphash.MakeSeed()
	group, ctx := errgroup.WithContext(ctx)
	read := func(name string, side Side, at place) {
		group.Go(func() error {
			if err := c.readSide(ctx, side, at, seed); err != nil {
				return fmt.Errorf("reading the %s: %w", name, err)
			}
			return nil
		})
	}
	read("source", c.Source, inSource)
	if read("target", inside, inTarget); outside != nil {
		read("target", outside, outsideAlias)
	}
	return group.Wait()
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
	if within.Options.Query == nil {
		return target, nil, err
	}
	return within, beyond, nil
}

func (c *Comparison) readSide(ctx context.Context, side Side, at place, seed maphash.Seed) error {
	var scratch []byte
	return side.read(ctx, func(total int64) { c.total.Add(total) }, func(documents []document) error {
		c.read.Add(int64(len(documents)))
		if at == inSource {
			c.addPrefixes(documents)
		}
		documents = slices.DeleteFunc(documents, func(d document) bool { return !c.Partition.Holds(c.withoutPrefix(d.id)) })
		for i := range documents {
			scratch = pretty.UglyInPlace(append(scratch[:0], documents[i].body...))
			documents[i].digest, documents[i].place = maphash.Bytes(seed, scratch), at
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for i := range documents {
			scratch = documents[i].appendTo(scratch[:0])
			if err := c.pile.add(scratch); err != nil {
				return err
			}
		}
		return nil
	})
}

// addPrefixes gives the source's documents the ids that they have in the target.
func (c *Comparison) addPrefixes(documents []document) {
	if c.Prefix == nil {
		return
	}
	var prefix string
	for i := range documents {
		if i == 0 || documents[i].index != documents[i-1].index {
			prefix = c.Prefix(documents[i].index) + ":"
		}
		documents[i].id = prefix + documents[i].id
	}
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
