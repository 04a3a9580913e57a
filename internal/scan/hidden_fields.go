package scan

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/esferry/esferry/internal/cluster"
)

// lackingFields finds the indices that have a wanted field which the user is not shown.
// Where their mapping is withheld, the fields that a search may use stand in for it.
func (r *Reader) lackingFields(ctx context.Context, readable []string, actual map[string]stateOfIndex, shown map[string]mapping) (map[string]bool, error) {
	searchable := sync.OnceValues(func() (fieldCapabilities, error) { return r.fieldCapabilities(ctx) })
	lacking := map[string]bool{}
	for _, index := range readable {
		whole := r.wantedFields(actual[index].Mappings.Doc, "", map[string]mapping{})
		m, described := shown[index]
		own := r.wantedFields(m, "", map[string]mapping{})
		for path, field := range whole {
			isShown := true
			if described {
				// Elasticsearch shows a hidden field as an object if it has a multi-field that is not hidden.
				seen, found := own[path]
				isShown = found && seen.isObject() == field.isObject()
			} else if !field.isObject() {
				capabilities, err := searchable()
				if err != nil {
					return nil, err
				}
				isShown = !capabilities.lacks(index, path)
			}
			lacking[index] = lacking[index] || !isShown
		}
	}
	return lacking, nil
}

// wantedFields adds to found, by path, the fields below the object at prefix that the read would take from _source.
func (r *Reader) wantedFields(object mapping, prefix string, found map[string]mapping) map[string]mapping {
	for name, field := range object.Properties {
		path := prefix + name
		wanted := len(r.opts.Fields) == 0 || slices.ContainsFunc(r.opts.Fields, func(w string) bool { return mayOverlap(w, path) })
		if wanted && field.Type != "alias" {
			found[path] = field
			r.wantedFields(field, path+".", found)
		}
	}
	return found
}

func (m mapping) isObject() bool {
	return slices.Contains([]string{"", "object", "nested", "passthrough"}, m.Type)
}

type fieldCapabilities struct {
	Indices []string
	// Fields has, by path and then by type, the indices in which a field is of that type, unless that is all of them.
	Fields map[string]map[string]struct{ Indices []string }
}

// fieldCapabilities is empty if the server does not tell.
func (r *Reader) fieldCapabilities(ctx context.Context) (capabilities fieldCapabilities, err error) {
	err = r.client.Decode(ctx, cluster.Request{
		Method: http.MethodGet, Path: cluster.Path(r.opts.Index, "_field_caps"), Query: url.Values{"fields": {"*"}, "include_unmapped": {"true"}},
	}, &capabilities)
	if cluster.Withheld(err) {
		err = nil
	}
	return capabilities, err
}

// lacks is false for an index of which nothing is known, such as one that has just been deleted.
func (c fieldCapabilities) lacks(index, path string) bool {
	return (c.Fields[path] == nil || slices.Contains(c.Fields[path]["unmapped"].Indices, index)) && slices.Contains(c.Indices, index)
}
