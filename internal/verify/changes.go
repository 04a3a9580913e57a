package verify

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/cluster"
)

// write puts one of the source's documents into the target.
type write struct {
	op bulk.Op
	// moved is the document's copy under another routing, which is to go once the write is done.
	moved *entry
}

// changeVisitor hears what a repair would do.
type changeVisitor struct {
	write  func([]write) error
	delete func(*entry) error
	// vanished is for a document that has left the source since the comparison, or changed there.
	vanished func()
}

// eachChange works out what makes the target equal to the source. It reads the source's documents anew.
func (r *Repair) eachChange(ctx context.Context, visit changeVisitor) error {
	var pending []Difference
	flush := func() error {
		defer func() { pending = pending[:0] }()
		return r.changesFor(ctx, pending, visit)
	}
	err := r.Differences(ctx, func(difference Difference) error {
		if r.isForeign(difference) {
			return nil
		}
		if pending = append(pending, difference); len(pending) < r.Source.fetchSize() {
			return nil
		}
		return flush()
	})
	if err != nil || len(pending) == 0 {
		return err
	}
	return flush()
}

func (r *Repair) changesFor(ctx context.Context, differences []Difference, visit changeVisitor) error {
	open := make(map[string][]*Difference, len(differences))
	for i := range differences {
		key := cmp.Or(differences[i].source, differences[i].target).key()
		open[key] = append(open[key], &differences[i])
	}
	mended := map[*Difference]bool{}
	err := r.Source.with(r.idsInSource(differences)).read(ctx, func(int64) {}, func(documents []document) error {
		var writes []write
		var unsure []int
		err := r.identify(documents, inSource, func(doc *document, _ *versus) {
			at := slices.IndexFunc(open[doc.key()], func(d *Difference) bool { return !mended[d] && r.mends(doc, d) })
			if at < 0 {
				return
			}
			difference := open[doc.key()][at]
			mended[difference] = true
			w := r.writeOf(doc, difference.target)
			if w.moved != nil || r.narrowed && difference.Kind == Missing && !difference.shared && doc.series == "" {
				unsure = append(unsure, len(writes))
			}
			writes = append(writes, w)
		})
		if err == nil && len(unsure) > 0 {
			err = r.lookAhead(ctx, writes, unsure)
		}
		if err != nil {
			return err
		}
		return visit.write(writes)
	})
	for i := 0; i < len(differences) && err == nil; i++ {
		switch difference := &differences[i]; {
		case mended[difference]:
		case difference.Kind == Extra:
			err = visit.delete(difference.target)
		default:
			visit.vanished()
		}
	}
	return err
}

// idsInSource is nil if only a read of the whole source can tell whether it has the documents.
func (r *Repair) idsInSource(differences []Difference) []string {
	ids := make([]string, len(differences))
	for i, d := range differences {
		switch {
		case d.source == nil && d.target.series != "" && r.target.Options.Query != nil:
			return nil
		case len(d.Series) > 0:
			ids[i] = d.ID
		case d.source != nil && r.Prefix != nil: // a remote index has a colon in its own name
			ids[i] = d.ID[len(r.Prefix(d.source.index))+1:]
		default:
			ids[i] = r.withoutPrefix(d.ID)
		}
	}
	return ids
}

// mends reports whether doc, which has the difference's key, is what the target should hold for it.
func (r *Repair) mends(doc *document, difference *Difference) bool {
	source := difference.source
	if source == nil {
		return !difference.surplus && r.compareKeys(&doc.entry, difference.target) == 0
	}
	return doc.index == source.index && doc.id == source.id && doc.routing == source.routing && doc.number == source.number
}

// writeOf replaces no document but old, and that only if it is as it was compared.
func (r *Repair) writeOf(doc *document, old *entry) write {
	op := bulk.Op{Action: bulk.Create, Index: r.target.Options.Index, ID: doc.id, Routing: doc.routing, Body: doc.body, Options: unconditional}
	switch {
	case old == nil:
		if r.ByName {
			op.Index = cluster.StreamOrIndex(doc.index)
		}
	case old.routing == doc.routing || old.series != "":
		op.Routing = old.routing
		op = aimedAt(old, bulk.Index, op)
	default:
		op.Index = cluster.StreamOrIndex(old.index)
		return write{op, old}
	}
	return write{op: op}
}

// The documents have been through the source's ingest pipeline.
var unconditional = &bulk.Options{Pipeline: cluster.NoPipeline}

// aimedAt makes op apply to old alone. A data stream takes a replacement only in this form.
func aimedAt(old *entry, action bulk.Action, op bulk.Op) bulk.Op {
	op.Action, op.Index, op.ID, op.Options = action, old.index, old.id, unconditional
	if old.primaryTerm > 0 {
		op.Options = &bulk.Options{Pipeline: cluster.NoPipeline, IfSeqNo: &old.number, IfPrimaryTerm: &old.primaryTerm}
	}
	return op
}

// lookAhead turns the creates at these positions into replacements, where they would meet an earlier
// form of their document: one with another routing on the same shard, or one outside the query or filter.
func (r *Repair) lookAhead(ctx context.Context, writes []write, positions []int) error {
	addresses := make([]cluster.Address, len(positions))
	for n, i := range positions {
		w := &writes[i]
		addresses[n] = cluster.Address{Index: w.op.Index, ID: w.op.ID, Routing: w.op.Routing}
		if w.moved != nil {
			addresses[n].Index = w.moved.index
		}
	}
	stored, err := r.target.Client.Get(ctx, addresses)
	if err != nil {
		return inTarget.explain(err)
	}
	for n, i := range positions {
		switch w := &writes[i]; {
		case !stored[n].Found:
		case w.moved != nil && stored[n].Routing == w.moved.routing:
			*w = write{op: aimedAt(w.moved, bulk.Index, w.op)}
		case w.moved == nil && stored[n].Routing == w.op.Routing:
			w.op.Action = bulk.Index
		}
	}
	return nil
}

// originOf is the name by which the target knows an index of the source.
func (c *Comparison) originOf(index string) string {
	if c.Prefix != nil {
		return c.Prefix(index)
	}
	return cluster.StreamOrIndex(index)
}

// isForeign reports an extra document that has come from an index that was not read.
func (r *Repair) isForeign(d Difference) bool {
	switch {
	case d.Kind != Extra || d.surplus:
		return false
	case r.Prefix == nil:
		return r.keepsNames && !r.origins[cluster.StreamOrIndex(d.Index)]
	}
	for origin := range r.origins {
		if strings.HasPrefix(d.ID, origin+":") {
			return false
		}
	}
	return strings.Contains(d.ID, ":")
}
