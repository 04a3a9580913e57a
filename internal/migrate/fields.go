package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
)

const (
	fieldLimit        = "index.mapping.total_fields.limit"
	defaultFieldLimit = 1000
)

// guessed is the definition for the properties that a look at files has given.
// A wide table gets as much room for further fields as an empty index has.
func guessed(properties json.RawMessage) (settings Settings, mappings object, err error) {
	err = rawjson.Decode(fmt.Appendf(nil, `{"properties":%s}`, properties), &mappings)
	if count := countFields(mappings); count > defaultFieldLimit/2 {
		settings = Settings{fieldLimit: count + defaultFieldLimit}
	}
	return settings, mappings, err
}

func countFields(mapping object) (count int) {
	eachField(mapping, "", func(string, object) { count++ })
	return count
}

// AddGuess gives a new index those properties that its own definition leaves open.
func AddGuess(ctx context.Context, client *cluster.Client, name string, properties json.RawMessage) error {
	settings, mappings, err := guessed(properties)
	if err != nil {
		return err
	}
	makeRoom(ctx, client, name, settings)
	return addFields(ctx, client, name, mappings, true)
}

// makeRoom applies guessed settings where a template has not. If it fails, so
// does the mapping that needs the room, with a clearer cause.
func makeRoom(ctx context.Context, client *cluster.Client, name string, settings Settings) {
	if len(settings) > 0 {
		_, _ = client.Do(ctx, cluster.Request{
			Method: http.MethodPut, Path: cluster.Path(name, "_settings"), Query: url.Values{"preserve_existing": {"true"}}, Body: encode(settings),
		})
	}
}

// addFields maps those fields that the target's newest index lacks. modest is as for unmapped.
func addFields(ctx context.Context, client *cluster.Client, name string, mappings object, modest bool) error {
	var indices map[string]struct{ Mappings object }
	err := get(ctx, client, cluster.Path(name, "_mapping"), &indices)
	var found object
	if len(indices) > 0 {
		found = indices[slices.MaxFunc(slices.Collect(maps.Keys(indices)), byAge)].Mappings
	}
	if fields := unmapped(mappings, found, modest); fields != nil && (err == nil || cluster.Withheld(err)) {
		_, err = client.Do(ctx, cluster.Request{Method: http.MethodPut, Path: cluster.Path(name, "_mapping"), Body: encode(fields)})
	}
	if err != nil {
		return fmt.Errorf("cannot map its fields: %w", err)
	}
	return nil
}
