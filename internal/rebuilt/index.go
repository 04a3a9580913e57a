// Package rebuilt compares documents by what an index keeps of them, where the
// server does not store their bytes but rebuilds _source from indexed values.
//
// It follows what Elasticsearch and OpenSearch were seen to do, and the tests in
// tests/versions hold it against them. What it does not know it leaves as it is,
// so that a mistake shows as a difference and hides none.
package rebuilt

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
)

type object = map[string]any

// Index is what a comparison needs to know of one index.
type Index struct {
	Form       *Form       // nil if it keeps the bytes
	Dimensions *Dimensions // nil unless it is a time series
}

// IndexOf judges an index by its definition. Settings go by their full names.
func IndexOf(storage cluster.Storage, settings, mappings map[string]any) (index Index) {
	index.Form = formOf(storage, settings, mappings)
	if storage.MakesIDs() {
		index.Dimensions = dimensionsOf(settings, mappings)
	}
	return index
}

// Describe gives each index of an expression by its concrete name.
func Describe(ctx context.Context, client *cluster.Client, expression string) (map[string]Index, error) {
	storages, err := client.Storages(ctx, expression)
	if err != nil {
		return nil, err
	}
	var definitions map[string]struct{ Settings, Mappings object }
	if slices.ContainsFunc(slices.Collect(maps.Values(storages)), func(s cluster.Storage) bool {
		return s.RebuildsSource || s.RebuildsVectors || s.MakesIDs()
	}) {
		req := cluster.Request{Method: http.MethodGet, Path: cluster.Path(expression), Query: url.Values{"flat_settings": {"true"}}}
		if err := client.Decode(ctx, req, &definitions); err != nil {
			return nil, err
		}
	}
	indices := map[string]Index{}
	for name, storage := range storages {
		indices[name] = IndexOf(storage, definitions[name].Settings, definitions[name].Mappings)
	}
	return indices, nil
}
