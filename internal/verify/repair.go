package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/job"
	"github.com/esferry/esferry/internal/scan"
)

// Repair makes the target of a comparison equal to its source.
type Repair struct {
	*Comparison

	// Overwrites and Deletes are how many of the target's documents Run would replace and remove.
	Overwrites, Deletes int64
	// Lacking are the source's indices of which the target lacks documents.
	Lacking map[string]bool

	target Index
	// narrowed says that the target has documents which the comparison has not seen.
	narrowed bool
	// keepsNames says that the index of a document in the target tells which one it came from.
	keepsNames bool
	// foreign counts the extra documents from indices that were not read, which stay.
	foreign      int64
	firstForeign Difference
}

// PlanRepair comes after Read, and changes nothing. The target must be an Index that was read with versions.
func (c *Comparison) PlanRepair(ctx context.Context) (*Repair, error) {
	r := &Repair{Comparison: c, target: c.Target.(Index), Lacking: map[string]bool{}, keepsNames: c.ByName}
	for index := range c.indices[inTarget] {
		r.keepsNames = r.keepsNames || c.origins[cluster.StreamOrIndex(index)]
	}
	filter, _, err := scan.SplitByAliases(ctx, r.target.Client, r.target.Options.Index, nil)
	if err != nil && !errors.Is(err, scan.ErrFilterUnknown) {
		return nil, inTarget.explain(err)
	}
	r.narrowed = err != nil || filter != nil || r.target.Options.Query != nil

	err = c.Differences(ctx, func(d Difference) error {
		if d.Kind == Missing {
			r.Lacking[d.Index] = true
		} else if r.isForeign(d) {
			if r.foreign++; r.foreign == 1 {
				r.firstForeign = d
			}
		}
		return nil
	})
	if err != nil || !r.narrowed {
		r.Overwrites, r.Deletes = c.Counts.Different, c.Counts.Extra-r.foreign
		return r, err
	}
	// What seems missing or extra may be on both sides, and only out of sight on one.
	return r, r.eachChange(ctx, changeVisitor{
		write: func(writes []write) error {
			for _, w := range writes {
				if w.op.Action == bulk.Index || w.moved != nil {
					r.Overwrites++
				}
			}
			return nil
		},
		delete:   func(*entry) error { r.Deletes++; return nil },
		vanished: func() {},
	})
}

// Run writes, and deletes only once it has seen that every write has left the
// source's document in the target. It returns nil only if the sides are then equal.
func (r *Repair) Run(ctx context.Context, counts *job.Counts) error {
	out := newSender(r.target, counts)
	defer out.close()
	doomed := newPile(pileBytes, 0)
	defer doomed.close()

	wrote, deletes, err := r.writeAll(ctx, out, doomed)
	if err == nil && wrote && deletes > 0 {
		err = r.check(ctx, false, func(d Difference) bool { return d.Kind == Extra })
	}
	if err != nil && deletes > 0 {
		return fmt.Errorf("%w\nesferry: nothing was deleted", err)
	} else if err != nil {
		return err
	}
	if err := deleteAll(ctx, out, doomed); err != nil {
		return err
	}
	if wrote || deletes > 0 {
		err = r.checkLast(ctx)
	}
	if err == nil && r.foreign > 0 {
		err = fmt.Errorf("not equal: %d of the extra documents were kept, as they came from indices that are not in the source, such as %q in %s. "+
			"Name all those indices as the source, or delete the documents yourself", r.foreign, r.firstForeign.ID, r.firstForeign.Index)
	}
	return err
}

// writeAll puts what is to be deleted afterwards into doomed.
func (r *Repair) writeAll(ctx context.Context, out *sender, doomed *pile) (wrote bool, deletes int64, err error) {
	doom := func(old *entry) error {
		deletes++
		return doomed.add(old.appendTo(nil))
	}
	vanished := 0
	err = r.eachChange(ctx, changeVisitor{
		write: func(writes []write) error {
			ops := make([]bulk.Op, len(writes))
			for i, w := range writes {
				if ops[i], wrote = w.op, true; w.moved == nil {
					continue
				}
				if err := doom(w.moved); err != nil {
					return err
				}
			}
			return out.send(ctx, ops)
		},
		delete:   doom,
		vanished: func() { vanished++ },
	})
	if failure := out.finish(ctx); err == nil {
		err = failure
	}
	if err == nil && vanished > 0 {
		err = fmt.Errorf("%d of the documents changed in the source during the repair: run it again", vanished)
	}
	return wrote, deletes, err
}

// deletesPerBatch keeps a batch near the size of a request.
const deletesPerBatch = 5000

func deleteAll(ctx context.Context, out *sender, doomed *pile) error {
	err := doomed.eachPart(func(part []byte) error {
		for entries := range slices.Chunk(decodeEntries(part), deletesPerBatch) {
			ops := make([]bulk.Op, len(entries))
			for i, old := range entries {
				ops[i] = aimedAt(old, bulk.Delete, bulk.Op{Routing: old.routing})
			}
			if err := out.send(ctx, ops); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return out.finish(ctx)
}

// checkLast reads everything if the target has not the size that the changes explain, as when it was deleted meanwhile.
func (r *Repair) checkLast(ctx context.Context) error {
	size, err := scan.Count(ctx, r.target.Client, r.target.Options)
	if err != nil {
		return fmt.Errorf("checking the repair: %w", err)
	}
	return r.check(ctx, size != r.targetSize.Load()+r.Counts.Missing-r.Deletes, r.isForeign)
}

// check compares again, and fails for any difference that is not expected. A confirmed write proves too
// little: a final pipeline may have changed the document, and an alias may have routed it or may hide it.
func (r *Repair) check(ctx context.Context, everything bool, expected func(Difference) bool) error {
	again, err := r.secondComparison(ctx, everything)
	if err != nil {
		return err
	}
	defer again.Close()
	if err := again.Read(ctx); err != nil {
		return fmt.Errorf("checking the repair: %w", err)
	}
	left, first := 0, Difference{}
	err = again.Differences(ctx, func(d Difference) error {
		if !expected(d) {
			if left++; left == 1 {
				first = d
			}
		}
		return nil
	})
	if err != nil || left == 0 {
		return err
	}
	why := "Either a side is being written to, or the target changes what it is sent, as a final pipeline does"
	if first.shared {
		why = "The source has several documents with that id, which need indices or shards of their own in the target"
	}
	return fmt.Errorf("not equal after the repair: %d of the documents still differ, such as %s, which is %s. %s",
		left, nameOf(first.ID, first.Series), first.Kind, why)
}

// secondComparison takes only the ids that differed, where they are few and a search for them is as good.
func (r *Repair) secondComparison(ctx context.Context, everything bool) (*Comparison, error) {
	again := &Comparison{Source: r.Source, Target: r.Target, ByName: r.ByName, Prefix: r.Prefix, Partition: r.Partition}
	hasSeries := slices.ContainsFunc(slices.Collect(maps.Values(r.versus)), func(v *versus) bool { return v.series != nil })
	if everything || r.Counts.Differences() > idsPerSearch || r.target.Options.Query != nil || hasSeries {
		return again, nil
	}
	var differences []Difference
	again.only = map[string]bool{}
	err := r.Differences(ctx, func(d Difference) error {
		differences, again.only[d.ID] = append(differences, d), true
		return nil
	})
	again.Source, again.Target = r.Source.with(r.idsInSource(differences)), r.Target.with(slices.Collect(maps.Keys(again.only)))
	return again, err
}
