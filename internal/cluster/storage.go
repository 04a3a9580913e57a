package cluster

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

// Mode is an index's index.mode. Servers have others besides the constants, and will get more.
type Mode string

// The modes that esferry knows.
const (
	StandardMode   Mode = "standard"
	LookupMode     Mode = "lookup"
	LogsMode       Mode = "logsdb"
	TimeSeriesMode Mode = "time_series"
)

// The settings that decide how an index keeps its documents.
const (
	ModeSetting = "index.mode"
	// SourceModeSetting is "synthetic" where Elasticsearch rebuilds _source.
	SourceModeSetting = "index.mapping.source.mode"
	// VectorsOutOfSourceSetting is on by default from Elasticsearch 9.2.
	VectorsOutOfSourceSetting = "index.mapping.exclude_source_vectors"
	// DerivedSourceSetting has OpenSearch rebuild _source.
	DerivedSourceSetting = "index.derived_source.enabled"
	// DerivedVectorsSetting is on by default for a k-NN index from OpenSearch 3.0.
	DerivedVectorsSetting = "index.knn.derived_source.enabled"
)

// Storage says how an index keeps its documents.
type Storage struct {
	Mode Mode
	// RebuildsSource says that _source is made anew from the indexed values for
	// each read: keys are sorted, dotted names nested, and values respelled.
	RebuildsSource bool
	// RebuildsVectors says so of documents with a vector, if the mapping has any.
	// Their vectors come back at the precision of the index.
	RebuildsVectors bool
}

// MakesIDs reports whether the index derives each id from the document, and refuses any other.
func (s Storage) MakesIDs() bool { return s.Mode == TimeSeriesMode }

// StorageOf judges an index by its settings, which setting returns by their
// full names or as "", and by the mode in its mapping's _source.
func StorageOf(setting func(name string) string, mappedSourceMode string) Storage {
	s := Storage{Mode: cmp.Or(Mode(strings.ToLower(setting(ModeSetting))), StandardMode)}
	switch source := cmp.Or(mappedSourceMode, setting(SourceModeSetting)); strings.ToLower(source) {
	case "":
		s.RebuildsSource = s.Mode != StandardMode && s.Mode != LookupMode
	case "stored", "disabled":
	default:
		s.RebuildsSource = true
	}
	s.RebuildsSource = s.RebuildsSource || setting(DerivedSourceSetting) == "true"
	s.RebuildsVectors = setting(VectorsOutOfSourceSetting) == "true" || setting(DerivedVectorsSetting) == "true"
	return s
}

// storageSettings are all the settings that StorageOf asks for.
var storageSettings = []string{ModeSetting, SourceModeSetting, VectorsOutOfSourceSetting, DerivedSourceSetting, DerivedVectorsSetting}

// Storages says how each index of an expression keeps its documents, by its
// concrete name. It takes the privilege to read their definitions.
func (c *Client) Storages(ctx context.Context, expression string) (map[string]Storage, error) {
	// Every index has a name in its settings, which keeps it in the filtered reply.
	paths := []string{"*.settings.index.provided_name", "*.mappings._source.mode"}
	for _, name := range storageSettings {
		paths = append(paths, "*.*."+name)
	}
	// index.knn is a setting too, so those below it keep the dot in their key.
	paths = append(paths, "*.*.index.knn*derived_source*")
	query := url.Values{"include_defaults": {"true"}, "filter_path": {strings.Join(paths, ",")}}
	reply, err := c.Do(ctx, Request{Method: http.MethodGet, Path: Path(expression), Query: query})
	if err != nil {
		return nil, err
	}
	storages := map[string]Storage{}
	for name, index := range gjson.ParseBytes(reply.Body).ForEach {
		values := map[string]string{}
		addLeaves(values, "", index.Get("defaults"))
		addLeaves(values, "", index.Get("settings"))
		storages[name.Str] = StorageOf(func(name string) string { return values[name] }, index.Get("mappings._source.mode").Str)
	}
	return storages, nil
}

// addLeaves stores each value below an object under its dotted path.
func addLeaves(values map[string]string, prefix string, object gjson.Result) {
	for key, value := range object.Map() {
		if value.IsObject() {
			addLeaves(values, prefix+key+".", value)
		} else {
			values[prefix+key] = value.String()
		}
	}
}
