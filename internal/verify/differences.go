package verify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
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
	// Series is the time and the dimensions, by which a time series index tells its documents apart.
	Series json.RawMessage `json:"series,omitempty"`
	In     string          `json:"in,omitempty"` // what is different: "routing" or "content"

	source, target *entry // nil where that side lacks it
	// surplus marks an extra document whose id the source does have: a double in the target.
	surplus bool
	// shared says that the source has several documents with this id.
	shared bool
}

// Differences visits each difference after Read, and fills Counts.
func (c *Comparison) Differences(ctx context.Context, visit func(Difference) error) error {
	c.Counts = Counts{}
	return c.pile.eachPart(func(part []byte) error {
		entries := decodeEntries(part)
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
	if order := strings.Compare(a.key(), b.key()); order != 0 || !c.ByName {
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
		*side = append(slices.DeleteFunc(*side, e.replaces), e)
	}
	hasSource, shared := len(sources) > 0, len(sources) > 1
	// Read could not leave these out, as their ids may put a document and its copy in different shares.
	if first := entries[0]; first.series != "" {
		if hasSource {
			first = sources[0]
		}
		if !c.Partition.Holds(cmp.Or(first.id, first.series)) {
			return nil
		}
	}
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
		missing := newDifference(Missing, source, nil)
		missing.shared = shared
		differences = append(differences, missing)
	}
	for _, target := range targets {
		c.Counts.Extra++
		extra := newDifference(Extra, nil, target)
		extra.surplus = hasSource
		differences = append(differences, extra)
	}
	return differences
}

// replaces reports whether e is a later line of a dump for the same document.
func (e *entry) replaces(earlier *entry) bool {
	return earlier.index == e.index && earlier.id == e.id && earlier.routing == e.routing &&
		(e.id != "" || bytes.Equal(earlier.prints, e.prints))
}

func differsIn(source, target *entry) string {
	switch {
	case source.routing != target.routing && source.series == "":
		return "routing"
	case !samePrint(source.printFor(target), target.printFor(source)):
		return "content"
	}
	return ""
}

func newDifference(kind Kind, source, target *entry) Difference {
	named := cmp.Or(source, target)
	difference := Difference{Kind: kind, Index: named.index, ID: named.id, Routing: named.routing, Series: json.RawMessage(named.series), source: source, target: target}
	if kind == Different {
		difference.In = differsIn(source, target)
	}
	return difference
}
