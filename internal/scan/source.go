package scan

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/cluster"
)

// mapping is that of an index or of one field, as far as it says what a hit holds.
type mapping struct {
	Source     sourceMapping `json:"_source"`
	Type       string
	Properties map[string]mapping
}

// sourceMapping is the `_source` section of a mapping.
type sourceMapping struct {
	Enabled            *bool
	Includes, Excludes []string
}

// sourceMappings returns only the mappings that have a `_source` section, and only that of them.
func (r *Reader) sourceMappings(ctx context.Context) (map[string]mapping, error) {
	var indices map[string]struct{ Mappings mapping }
	err := r.client.Decode(ctx, cluster.Request{
		Method: http.MethodGet, Path: cluster.Path(r.opts.Index, "_mapping"), Query: url.Values{"filter_path": {"*.mappings._source"}},
	}, &indices)
	mappings := map[string]mapping{}
	for name, index := range indices {
		mappings[name] = index.Mappings
	}
	return mappings, err
}

// Pruned says what the mappings of an index, as a manifest keeps them, leave out of _source.
func Pruned(index string, mappings map[string]any) error {
	var m mapping
	if err := json.Unmarshal(encode(mappings["_source"]), &m.Source); err != nil {
		return fmt.Errorf("the _source section in the mapping of %s: %w", index, err)
	}
	return pruned(map[string]mapping{index: m}, nil)
}

// pruned names the first index that does not keep all of the wanted fields in _source.
func pruned(mappings map[string]mapping, wanted []string) error {
	for _, name := range slices.Sorted(maps.Keys(mappings)) {
		if loss := mappings[name].Source.loss(wanted); loss != "" {
			return fmt.Errorf("index %s cannot be read whole: its mapping %s", name, loss)
		}
	}
	return nil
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
