package scan

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/cluster"
)

// hiddenParts is what document- and field-level security keep from a read.
type hiddenParts struct {
	first     error             // about the first index that has any
	byIndex   map[string]uint32 // for viewOf
	documents bool              // some index hides documents
}

// hiddenParts takes the mappings as they are, where known, and as the user is shown them.
func (r *Reader) hiddenParts(ctx context.Context, readable []string, actual map[string]stateOfIndex, shown map[string]mapping) (hiddenParts, error) {
	hidden := hiddenParts{byIndex: map[string]uint32{}}
	grants, err := r.client.Grants(ctx)
	if err != nil {
		return hidden, err
	}
	hidden.documents, err = r.client.HidesDocuments(ctx, r.opts.Index)
	if err != nil && !cluster.Withheld(err) { // the read itself says what there is to say
		return hidden, err
	}
	lacking, err := r.lackingFields(ctx, readable, actual, shown)
	if err != nil {
		return hidden, err
	}
	for _, index := range slices.Sorted(slices.Values(readable)) {
		var parts []string
		if hidden.documents {
			filtered, err := r.client.HidesDocuments(ctx, index)
			if filtered || cluster.Forbidden(err) { // as it is for a user who may search only an alias
				parts = append(parts, "documents")
			} else if err != nil && !cluster.IndexMissing(err) {
				return hidden, err
			}
		}
		own := r.grantsOn(index, actual[index].Aliases, grants)
		if lacking[index] || r.withholdsFields(own) {
			parts = append(parts, "fields")
		}
		if len(parts) > 0 {
			hidden.first = cmp.Or(hidden.first, hiddenError(index, strings.Join(parts, " and ")))
			hidden.byIndex[index] = max(1, crc32.ChecksumIEEE(encode([]any{r.client.User(ctx).Identity, own})))
		}
	}
	return hidden, nil
}

func hiddenError(index, parts string) error {
	return fmt.Errorf("index %s cannot be read whole: security hides some of its %s from this user", index, parts)
}

// grantsOn returns the grants that reach an index under any of its names. If
// none does, it is searched through an alias, which may be one in the expression.
func (r *Reader) grantsOn(index string, aliases []string, grants []cluster.Grant) []cluster.Grant {
	covering := func(names []string) []cluster.Grant {
		return slices.DeleteFunc(slices.Clone(grants), func(g cluster.Grant) bool { return !slices.ContainsFunc(names, g.Covers) })
	}
	names := []string{index, cluster.StreamOrIndex(index)}
	if len(covering(names)) == 0 && len(aliases) == 0 {
		return covering(cluster.SplitNames(r.opts.Index))
	}
	requested := slices.DeleteFunc(slices.Clone(aliases), func(alias string) bool { return !cluster.TakesIn(r.opts.Index, alias) })
	return covering(append(names, requested...))
}

// withholdsFields reports whether no rule of the grants shows all the wanted fields.
func (r *Reader) withholdsFields(grants []cluster.Grant) bool {
	showsAll := func(rule cluster.FieldRule) bool {
		return len(rule.Grant) > 0 && sourceMapping{Includes: rule.Grant, Excludes: rule.Except}.loss(r.opts.Fields) == ""
	}
	return len(grants) > 0 && !slices.ContainsFunc(grants, func(g cluster.Grant) bool {
		return len(g.Fields) == 0 || slices.ContainsFunc(g.Fields, showsAll)
	})
}
