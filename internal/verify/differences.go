package verify

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/cluster"
)

// Kind is the way in which a document differs.
type Kind string

// The kinds of difference.
const (
	Missing   Kind = "missing"
	Extra     Kind = "extra"
	Different Kind = "different"
)

// Difference is one document that is not the same on both sides.
type Difference struct {
	Kind    Kind   `json:"difference"`
	Index   string `json:"index,omitempty"` // the source's, or for an extra document the target's
	ID      string `json:"id"`
	Routing string `json:"routing,omitempty"`
	In      string `json:"in,omitempty"` // what is different: "routing" or "content"

	source, target *entry // nil where that side lacks it
	// surplus marks an extra document whose id the source does have: a double in the target.
	surplus bool
}

// Differences visits each difference after Read, and fills Counts.
func (c *Comparison) Differences(ctx context.Context, visit func(Difference) error) error {
	c.Counts = Counts{}
	return c.pile.eachPart(func(part []byte) error {
		var entries []*entry
		for len(part) > 0 {
			var encoded []byte
			encoded, part = cutBytes(part)
			entries = append(entries, new(decodeEntry(encoded)))
		}
		slices.SortStableFunc(entries, c.compareKeys)
		for len(entries) > 0 {
			same := 1
			for same < len(entries) && c.compareKeys(entries[0], entries[same]) == 0 {
				same++
			}
			for _, difference := range c.pair(entries[:same]) {
				if err := visit(difference); err != nil {
					return err
				}
			}
			entries = entries[same:]
		}
		return context.Cause(ctx)
	})
}

func (c *Comparison) compareKeys(a, b *entry) int {
	if order := strings.Compare(a.id, b.id); order != 0 || !c.ByName {
		return order
	}
	return strings.Compare(cluster.StreamOrIndex(a.index), cluster.StreamOrIndex(b.index))
}

// pair compares the entries of one id. There are more than two where a dump
// repeats a document, or where several shards or indices hold the id.
func (c *Comparison) pair(entries []*entry) (differences []Difference) {
	var sources, targets []*entry
	for _, e := range entries {
		side := &sources
		if e.place != inSource {
			side = &targets
		}
		// The last line of a dump wins.
		*side = append(slices.DeleteFunc(*side, func(earlier *entry) bool { return earlier.index == e.index && earlier.routing == e.routing }), e)
	}
	hasSource := len(sources) > 0
	if !hasSource {
		targets = slices.DeleteFunc(targets, func(target *entry) bool { return target.place == outsideAlias })
	}
	c.Counts.Source += int64(len(sources))
	c.Counts.Target += int64(len(targets))

	// The closest pairs are made first.
	for _, in := range []string{"", "content", "routing"} {
		sources = slices.DeleteFunc(sources, func(source *entry) bool {
			at := slices.IndexFunc(targets, func(target *entry) bool { return differsIn(source, target) == in })
			if at < 0 {
				return false
			}
			if in != "" {
				c.Counts.Different++
				differences = append(differences, newDifference(Different, source, targets[at]))
			}
			targets = slices.Delete(targets, at, at+1)
			return true
		})
	}
	for _, source := range sources {
		c.Counts.Missing++
		differences = append(differences, newDifference(Missing, source, nil))
	}
	for _, target := range targets {
		c.Counts.Extra++
		extra := newDifference(Extra, nil, target)
		extra.surplus = hasSource
		differences = append(differences, extra)
	}
	return differences
}

func differsIn(source, target *entry) string {
	switch {
	case source.routing != target.routing:
		return "routing"
	case source.digest != target.digest:
		return "content"
	}
	return ""
}

func newDifference(kind Kind, source, target *entry) Difference {
	named := cmp.Or(source, target)
	difference := Difference{Kind: kind, Index: named.index, ID: named.id, Routing: named.routing, source: source, target: target}
	if kind == Different {
		difference.In = differsIn(source, target)
	}
	return difference
}
