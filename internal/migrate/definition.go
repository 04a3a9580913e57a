package migrate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/provision"
)

// take adds an index to its definition, or to that of its stream, of whose indices the newest comes last.
func (d *Definition) take(name string, index indexDescription) {
	earlier := d.Settings
	d.Settings, d.Aliases = flatten(index.Settings), index.Aliases
	d.indices = append(d.indices, cluster.Index{Name: name, UUID: d.Settings.text("index.uuid")})
	if given := d.Settings.text("index.provided_name"); provision.IsDateMath(given) {
		d.DateMath = given
	}
	d.Settings.dropBookkeeping()
	if earlier != nil {
		d.Settings.spanAlso(earlier)
	}
	delete(index.Mappings, "_data_stream_timestamp")
	d.Mappings, _ = mergeMappings(index.Mappings, d.Mappings)
	if index.DataStream != "" {
		d.Stream = &Stream{}
		delete(d.Settings, "index.hidden") // as every backing index is
	}
	if cluster.StreamOrIndex(name) != d.Name {
		d.Backing = append(d.Backing, name)
	}
}

// spanAlso widens the range of a time series so that it takes the documents of another index too.
func (s Settings) spanAlso(other Settings) {
	for name, wider := range map[string]func(a, b time.Time) bool{cluster.StartTimeSetting: time.Time.Before, cluster.EndTimeSetting: time.Time.After} {
		ours, ourErr := time.Parse(time.RFC3339, s.text(name))
		theirs, theirErr := time.Parse(time.RFC3339, other.text(name))
		switch {
		case s[name] == other[name]:
		case ourErr != nil || theirErr != nil: // one has no bound, or none that can be compared
			delete(s, name)
		case wider(theirs, ours):
			s[name] = other[name]
		}
	}
}

// withoutSpan is for a stream's template. The range of a time series is for
// the first index alone: the next could not be created with the same.
func (s Settings) withoutSpan() Settings {
	kept := maps.Clone(s)
	delete(kept, cluster.StartTimeSetting)
	delete(kept, cluster.EndTimeSetting)
	return kept
}

// Storage says how the index or stream kept its documents.
func (d Definition) Storage() cluster.Storage {
	mode, _ := child(d.Mappings, "_source")["mode"].(string)
	storage := cluster.StorageOf(d.Settings.text, mode)
	storage.RebuildsVectors = storage.RebuildsVectors || d.RebuildsVectors
	return storage
}

// describeVectors finds the indices that rebuild vectors by default, which their settings do not show.
func describeVectors(ctx context.Context, client *cluster.Client, server cluster.Server, catalog Catalog) error {
	for i := range catalog.Definitions {
		d := &catalog.Definitions[i]
		if !server.ExcludesVectors() || d.Settings[cluster.VectorsOutOfSourceSetting] != nil || !hasVectors(d.Mappings) {
			continue
		}
		storages, err := client.Storages(ctx, d.Name)
		if err != nil && !cluster.IndexMissing(err) {
			return err
		}
		d.RebuildsVectors = slices.ContainsFunc(slices.Collect(maps.Values(storages)), func(s cluster.Storage) bool { return s.RebuildsVectors })
	}
	return nil
}

func hasVectors(mappings object) (found bool) {
	eachField(mappings, "", func(_ string, field object) {
		found = found || slices.Contains([]string{"dense_vector", "sparse_vector", "rank_vectors"}, typeOf(field))
	})
	return found
}

// contents is what a new stream must be ready for.
func (d Definition) contents() provision.Contents {
	return provision.Contents{
		Start: d.Settings.text(cluster.StartTimeSetting), End: d.Settings.text(cluster.EndTimeSetting),
		Rebuilt: d.Storage().RebuildsSource,
	}
}
