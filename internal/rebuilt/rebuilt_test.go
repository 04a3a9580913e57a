package rebuilt

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
)

func indexWith(t require.TestingT, mode cluster.Mode, properties string) Index {
	var mappings object
	require.NoError(t, rawjson.Decode([]byte(`{"properties":{`+properties+`}}`), &mappings))
	storage := cluster.Storage{Mode: mode, RebuildsSource: mode != cluster.StandardMode, RebuildsVectors: true}
	return IndexOf(storage, object{"index.routing_path": []any{"labels.*"}}, mappings)
}

func anyJSON(t *rapid.T, depth int) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }
	shape := rapid.IntRange(0, min(2, 2*depth)).Draw(t, "shape")
	if shape == 0 {
		return pick(`null`, `true`, `-0`, `1.50`, `1e400`, `-1e300`, `""`, `"\""`, `"\",\""`, `","`, `"POINT ("`, `"a\n"`, `"AAAA"`, `"::/0"`, `"::"`, `"2024-01"`, `"NaN"`)
	}
	var parts []string
	for range rapid.IntRange(0, 3).Draw(t, "length") {
		if parts = append(parts, anyJSON(t, depth-1)); shape == 2 {
			parts[len(parts)-1] = `"` + pick("a", "a.a", ".", "", "gt", "lte", "lat", "lon", "coordinates") + `" : ` + parts[len(parts)-1]
		}
	}
	return fmt.Sprintf([]string{1: "[ %s ]", 2: "{ %s }"}[shape], strings.Join(parts, " , "))
}

// A plain index or a file may hold what the other side's mapping would refuse.
func TestAnyDocumentGoesThroughAnyMappings(t *testing.T) {
	kinds := strings.Fields("object nested keyword long half_float scaled_float boolean ip date geo_point flattened " +
		"long_range float_range date_range ip_range dense_vector sparse_vector unheard_of")
	form := func(t *rapid.T) *Form {
		mode := rapid.SampledFrom([]cluster.Mode{cluster.StandardMode, cluster.LogsMode, cluster.TimeSeriesMode}).Draw(t, "mode")
		return indexWith(t, mode, fmt.Sprintf(`"a":{"type":%q,"similarity":"cosine"}`, rapid.SampledFrom(kinds).Draw(t, "type"))).Form
	}
	rapid.Check(t, func(t *rapid.T) {
		sieve := Between(form(t), form(t))
		for range 30 {
			document := `{"a":` + anyJSON(t, 3) + `}`
			kept := sieve.Keep([]byte(document))
			require.True(t, json.Valid(kept.Text), "%s became %s", document, kept.Text)
			if len(sieve) > 0 {
				require.True(t, kept.Same(sieve.Keep(rawjson.OneLine([]byte(document+"\n")))), "whitespace counts in %s", document)
			}
		}
	})
}

func TestTwoIndicesLoseWhatEitherLoses(t *testing.T) {
	logs := indexWith(t, cluster.LogsMode, `"n":{"type":"double"},"at":{"type":"date","format":"epoch_second"}`).Form
	series := indexWith(t, cluster.TimeSeriesMode, `"n":{"type":"long"},"at":{"type":"date"}`).Form
	_, joined := Join(logs, series)
	require.False(t, joined)

	same := func(a, b string) bool {
		sieve := Between(logs, series)
		return sieve.Keep([]byte(a)).Same(sieve.Keep([]byte(b)))
	}
	require.True(t, same(`{"n":[2.5,1],"at":1}`, `{"n":[1,2],"at":"1.0004"}`))
	require.False(t, same(`{"n":[2.5,1]}`, `{"n":[1,3]}`))
	require.False(t, same(`{"at":1}`, `{"at":"1.001"}`))
}

func TestASeriesIsTheTimeAndEveryKindOfDimension(t *testing.T) {
	dimensions := indexWith(t, cluster.TimeSeriesMode, `"core":{"type":"long","time_series_dimension":true},"value":{"type":"long"},
		"attributes":{"type":"passthrough","time_series_dimension":true},"flat":{"type":"flattened","time_series_dimensions":["key"]}`).Dimensions
	require.JSONEq(t,
		`{"@timestamp":"1970-01-01T00:00:00.005000000Z","attributes.a.b":"x","core":1,"flat.key":"2","labels.pod":["p","q"]}`,
		dimensions.Series([]byte(`{"value":3,"labels":{"pod":["q","p"]},"core":"1","flat":{"key":2,"other":1},"attributes":{"a.b":"x"},"@timestamp":5}`)))
}
