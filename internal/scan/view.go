package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/esferry/esferry/internal/cluster"
)

const acceptPartialSource = "to read what is left, set allow_partial_source, or on the command line --allow-partial-source"

// View says how a read may fall short of what the indices hold. Each error names the index and the cause.
type View struct {
	// Partial is known: a mapping prunes _source, or security hides documents, fields or indices.
	Partial error
	// Unchecked is set where the user may not read the mapping, and so cannot know all that.
	Unchecked error
	// Stale is set where a refresh failed, and the server does not show that no write waits for one.
	Stale error
}

// Doubt is nil for a view of which nothing is in doubt.
func (v View) Doubt() error { return errors.Join(v.Partial, v.Unchecked, v.Stale) }

// sight is what a Reader has learnt of its view.
type sight struct {
	View
	hidden    hiddenParts
	inspected time.Time
	warning   sync.Once
}

// View is what Open found, also where AllowPartialSource has accepted it.
func (r *Reader) View() View { return r.sight.View }

// Inspect finds the view that a read would have, but for whether it is stale. It reads nothing.
func Inspect(ctx context.Context, client *cluster.Client, opts Options) (View, error) {
	r, err := newReader(ctx, client, opts)
	if err == nil {
		err = r.explain(r.checkSources(ctx))
	}
	if err != nil {
		return View{}, err
	}
	return r.View(), nil
}

// viewOf binds a position to what security hides of an index. It is zero where that is nothing.
func (r *Reader) viewOf(index string) uint32 { return r.sight.hidden.byIndex[index] }

// checkSources refuses indices that do not keep, or do not show this user, all
// that is to be read: their hits bear no sign of it.
func (r *Reader) checkSources(ctx context.Context) error {
	return r.inTurn(ctx, func() error {
		found, err := r.inspect(ctx)
		if err != nil {
			return err
		}
		r.sight.Partial, r.sight.Unchecked = found.partial, found.unchecked
		r.sight.hidden, r.sight.inspected = found.hidden, time.Now()
		switch {
		case r.opts.AllowPartialSource:
		case found.partial != nil:
			return fmt.Errorf("%w; %s", found.partial, acceptPartialSource)
		case found.unchecked != nil && found.described:
			// A user with no such right anywhere is meant only to search. One who has it on a part has a role that fell behind.
			return fmt.Errorf("%w; %s", found.unchecked, acceptPartialSource)
		case found.unchecked != nil:
			r.sight.warning.Do(func() { r.opts.Warn(fmt.Sprintf("Reading on, although %v", found.unchecked)) })
		}
		return nil
	})
}

// reinspectAfter is how long a follower may fail to notice that fields have been hidden from it.
const reinspectAfter = 30 * time.Second

// recheckSources is for a read that goes on while its user's roles may change.
// Whether documents are hidden takes one light request, and is asked every time.
func (r *Reader) recheckSources(ctx context.Context) error {
	if r.sight.inspected.IsZero() || !r.client.User(ctx).Secured {
		return nil
	}
	var hides bool
	err := r.inTurn(ctx, func() (err error) {
		hides, err = r.client.HidesDocuments(ctx, r.opts.Index)
		return err
	})
	switch {
	case cluster.Withheld(err), cluster.IndexMissing(err): // the read itself says what there is to say
		return nil
	case err != nil:
		return err
	case hides != r.sight.hidden.documents || time.Since(r.sight.inspected) > reinspectAfter:
		return r.checkSources(ctx)
	}
	return nil
}

// findings is the outcome of one inspection.
type findings struct {
	partial, unchecked error
	described          bool // the user may read some of the mappings
	hidden             hiddenParts
}

func (r *Reader) inspect(ctx context.Context) (found findings, err error) {
	if r.client.User(ctx).Secured {
		return r.inspectSecured(ctx)
	}
	mappings, err := r.sourceMappings(ctx)
	if cluster.Withheld(err) {
		return findings{unchecked: r.mappingWithheld(err)}, nil
	}
	return findings{partial: pruned(mappings, r.opts.Fields)}, err
}

func (r *Reader) inspectSecured(ctx context.Context) (found findings, err error) {
	// Mappings only grow, so a field that this has and the later reply lacks is a hidden one.
	actual, err := r.clusterState(ctx)
	if err != nil {
		return found, err
	}
	readable, err := r.checkNamed(ctx)
	if err != nil {
		return found, err
	}
	described, forbidden, err := cluster.GetByIndex[struct{ Mappings mapping }](ctx, r.client, r.opts.Index, "_mapping")
	if len(forbidden) > 0 {
		err = r.server.Lacks(cluster.ViewMetadata, forbidden)
	}
	if cluster.Withheld(err) {
		found.unchecked, found.described = r.mappingWithheld(err), len(described) > 0
	} else if err != nil {
		return found, err
	}
	if readable == nil {
		readable = slices.Collect(maps.Keys(described))
	}
	shown, known := map[string]mapping{}, map[string]mapping{}
	for _, index := range readable {
		known[index] = actual[index].Mappings.Doc
		if d, isShown := described[index]; isShown {
			shown[index], known[index] = d.Mappings, d.Mappings
		}
	}
	if found.partial = pruned(known, r.opts.Fields); r.opts.OwnView {
		return found, nil
	}
	unreadable, err := r.unreadable(ctx, slices.Sorted(maps.Keys(actual)), readable)
	if err != nil {
		return found, err
	}
	found.hidden, err = r.hiddenParts(ctx, readable, actual, shown)
	found.partial = cmp.Or(found.partial, found.hidden.first, unreadable)
	if found.partial == nil && found.hidden.documents { // in an index that could not be named, such as one that OpenSearch skips
		found.partial = hiddenError(r.opts.Index, "documents")
	}
	return found, err
}

func (r *Reader) mappingWithheld(cause error) error {
	return fmt.Errorf("the mapping of %s cannot be read, so fields that it leaves out of _source may go unnoticed: %w", r.opts.Index, cause)
}

// inTurn runs work, which sends one request at a time, within the ceiling on concurrency.
func (r *Reader) inTurn(ctx context.Context, work func() error) error {
	if err := r.requests.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.requests.Release(1)
	return work()
}
