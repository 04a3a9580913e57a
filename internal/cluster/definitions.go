package cluster

import (
	"context"
	"net/http"
	"slices"
)

// What differs between servers in the definition of an index, and what they say when they refuse one.

// The settings that bound the timestamps of a time series index.
const (
	StartTimeSetting = "index.time_series.start_time"
	EndTimeSetting   = "index.time_series.end_time"
)

// KNNSetting makes an index of OpenSearch one for vector search.
const KNNSetting = "index.knn"

// HasIndexModes reports whether an index can be a time series.
func (s Server) HasIndexModes() bool { return s.AtLeast(Elasticsearch, 8, 7) }

// ExcludesVectors reports whether a new index leaves vectors out of _source unless it is told not to.
func (s Server) ExcludesVectors() bool { return s.AtLeast(Elasticsearch, 9, 2) }

// DerivesVectors is ExcludesVectors for OpenSearch, where it holds of k-NN indices alone.
func (s Server) DerivesVectors() bool { return s.AtLeast(OpenSearch, 3, 0) && !s.Serverless }

// LacksParameters lists the parameters of a field type that other servers have, and
// without which this one takes the same documents and finds the same ones.
func (s Server) LacksParameters(fieldType string) (parameters []string) {
	if s.AtLeast(Elasticsearch, 8, 0) {
		parameters = append(parameters, "boost")
		if fieldType == "geo_shape" {
			parameters = append(parameters, "tree", "tree_levels", "strategy", "precision", "distance_error_pct", "points_only")
		}
	}
	if !s.AtLeast(Elasticsearch, 8, 0) {
		parameters = append(parameters, "time_series_dimension", "time_series_metric")
	}
	if !s.AtLeast(Elasticsearch, 8, 16) {
		parameters = append(parameters, "synthetic_source_keep")
	}
	return parameters
}

// RefusesSetting reports whether a request was refused for one of these settings.
func RefusesSetting(err error, names ...string) bool {
	return StatusOf(err) == http.StatusBadRequest && slices.ContainsFunc(names, func(name string) bool { return says(err, name) })
}

// TemplateInUse reports that an index template was not deleted because it matches a data stream.
func TemplateInUse(err error) bool { return says(err, "in use by a data stream") }

// Overlaps reports that a template was refused for this one, which has its priority and a pattern in common.
func Overlaps(err error, template string) bool { return says(err, "existing templates ["+template+"]") }

// GivesName reports whether date math now stands for this index, which does not exist.
func (c *Client) GivesName(ctx context.Context, dateMath, index string) bool {
	_, err := c.Do(ctx, Request{Method: http.MethodGet, Path: Path(dateMath, "_settings")})
	return IndexMissing(err) && says(err, "["+index+"]")
}
