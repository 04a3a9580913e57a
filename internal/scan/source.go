package scan

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/cluster"
)

const acceptPartialSource = "to read what is left, set allow_partial_source, or on the command line --allow-partial-source"

// sourceMapping is the `_source` section of a mapping.
type sourceMapping struct {
	Enabled            *bool
	Includes, Excludes []string
}

// checkSources refuses indices that do not keep all that is to be read: their hits show no sign of it.
func (r *Reader) checkSources(ctx context.Context) error {
	if r.opts.AllowPartialSource {
		return nil
	}
	var indices map[string]struct {
		Mappings struct {
			Source sourceMapping `json:"_source"`
		}
	}
	err := r.get(ctx, cluster.Path(r.opts.Index, "_mapping"), url.Values{"filter_path": {"*.mappings._source"}}, &indices)
	if cluster.Withheld(err) {
		r.uncheckedSources.Do(func() {
			r.opts.Warn("The mapping cannot be read, so fields that it leaves out of _source would go unnoticed: " + err.Error())
		})
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		if loss := indices[name].Mappings.Source.loss(r.opts.Fields); loss != "" {
			return fmt.Errorf("index %s cannot be read whole: its mapping %s; %s", name, loss, acceptPartialSource)
		}
	}
	return err
}

// loss says what the mapping takes from the wanted fields, which are all if there are none.
func (m sourceMapping) loss(wanted []string) string {
	if len(wanted) == 0 {
		wanted = []string{"*"}
	}
	if m.Enabled != nil && !*m.Enabled {
		return "disables _source"
	}
	for _, field := range wanted {
		if slices.ContainsFunc(m.Excludes, func(excluded string) bool { return mayOverlap(excluded, field) }) {
			return "leaves " + strings.Join(m.Excludes, ", ") + " out of _source"
		}
		if len(m.Includes) > 0 && !slices.ContainsFunc(m.Includes, func(included string) bool { return covers(included, field) }) {
			return "keeps only " + strings.Join(m.Includes, ", ") + " in _source"
		}
	}
	return ""
}

// mayOverlap reports whether two patterns of fields could name the same one, or one inside the other.
func mayOverlap(a, b string) bool {
	a, _, _ = strings.Cut(a+".", "*")
	b, _, _ = strings.Cut(b+".", "*")
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// covers reports whether outer surely names all that inner does.
func covers(outer, inner string) bool {
	if prefix, open := strings.CutSuffix(outer, "*"); open {
		return strings.HasPrefix(inner, prefix)
	}
	return strings.HasPrefix(inner+".", outer+".")
}

// requireSources catches a disabled _source where the mapping could not be read.
func (r *Reader) requireSources(hits []Hit) error {
	for i := range hits {
		if hits[i].Source != nil {
			continue
		}
		if !r.opts.AllowPartialSource {
			return fmt.Errorf("document %q of index %s has no _source; %s", hits[i].ID, hits[i].Index, acceptPartialSource)
		}
		hits[i].Source = []byte("{}")
	}
	return nil
}
