package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
)

// Change is one write of a repair.
type Change struct {
	// Index is the concrete index of the document that is replaced or deleted.
	// For a missing one it is its own name under ByName, and otherwise empty.
	Index       string
	ID, Routing string
	Body        []byte // nil for a delete
	// SeqNo and PrimaryTerm are those of the document that is replaced or deleted,
	// if the target was read with versions. PrimaryTerm is otherwise zero.
	SeqNo, PrimaryTerm int64
}

// Repairs gives the changes that make the target equal to the source, in the
// order in which they must apply. It reads the source's documents anew.
func (c *Comparison) Repairs(ctx context.Context, apply func([]Change) error) error {
	var pending []Difference
	vanished := 0
	flush := func() error {
		if len(pending) == 0 {
			return nil
		}
		left, err := c.repair(ctx, pending, apply)
		pending, vanished = pending[:0], vanished+left
		return err
	}
	err := c.Differences(ctx, func(difference Difference) error {
		if pending = append(pending, difference); len(pending) < c.Source.fetchSize() {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err == nil && vanished > 0 {
		return fmt.Errorf("%d of the documents left the source during the repair: run it again", vanished)
	}
	return err
}

// deletesPerBatch keeps a batch of changes near the size of a request.
const deletesPerBatch = 5000

// repair returns how many of the differences it could not mend.
func (c *Comparison) repair(ctx context.Context, differences []Difference, apply func([]Change) error) (vanished int, err error) {
	open := make(map[string][]*Difference, len(differences))
	ids := make([]string, len(differences))
	for i := range differences {
		open[differences[i].ID] = append(open[differences[i].ID], &differences[i])
		ids[i] = c.withoutPrefix(differences[i].ID)
		if source := differences[i].source; source != nil && c.Prefix != nil { // a remote index has a colon in its own name
			ids[i] = source.id[len(c.Prefix(source.index))+1:]
		}
	}
	mended := map[*Difference]bool{}
	err = c.Source.fetch(ctx, ids, func(documents []document) error {
		c.addPrefixes(documents)
		var changes []Change
		for i := range documents {
			for _, difference := range open[documents[i].id] {
				if !mended[difference] && c.mends(&documents[i], difference) {
					mended[difference] = true
					changes = append(changes, c.replacement(&documents[i], difference.target)...)
					break
				}
			}
		}
		return apply(changes)
	})
	if err != nil {
		return 0, err
	}

	var deletes []Change
	for i := range differences {
		switch difference := &differences[i]; {
		case mended[difference]:
		case difference.Kind == Extra:
			deletes = append(deletes, deletion(difference.target))
		default:
			vanished++
		}
	}
	for batch := range slices.Chunk(deletes, deletesPerBatch) {
		if err := apply(batch); err != nil {
			return 0, err
		}
	}
	return vanished, nil
}

// mends reports whether doc, which has the difference's id, is what the target should hold for it.
func (c *Comparison) mends(doc *document, difference *Difference) bool {
	source := difference.source
	if source == nil {
		return !difference.surplus && c.compareKeys(&doc.entry, difference.target) == 0
	}
	return doc.index == source.index && doc.routing == source.routing && doc.number == source.number
}

func (c *Comparison) replacement(doc *document, old *entry) []Change {
	write := Change{ID: doc.id, Routing: doc.routing, Body: doc.body}
	switch {
	case old == nil && c.ByName:
		write.Index = cluster.StreamOrIndex(doc.index)
	case old == nil:
	case old.routing != doc.routing: // it may be on another shard, where the write would not reach it
		write.Index = cluster.StreamOrIndex(old.index)
		return []Change{deletion(old), write}
	default:
		write.Index, write.SeqNo, write.PrimaryTerm = old.index, old.number, old.primaryTerm
	}
	return []Change{write}
}

func deletion(old *entry) Change {
	return Change{Index: old.index, ID: old.id, Routing: old.routing, SeqNo: old.number, PrimaryTerm: old.primaryTerm}
}
