package versions_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rebuilt"
	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

// sampleField is a mapping with values for it. Some are spellings of one value, and some differ by as little as is kept.
type sampleField struct {
	mapping string
	values  []string
	alone   bool // it takes no array of values
}

func fieldOf(mapping, values string) sampleField {
	return sampleField{mapping: mapping, values: strings.Split(values, " | ")}
}

func singleOf(mapping, values string) sampleField {
	f := fieldOf(mapping, values)
	f.alone = true
	return f
}

const (
	sampleWords   = `"b" | "a" | "A" | "\u00e9" | "é" | "1.5" | "1.50" | 2.5 | true | "true" | "" | "a \"long\" one" | null`
	sampleWholes  = `1 | "1" | 1.9 | -1.9 | 1e3 | 1000 | 9007199254740993 | 9007199254740992 | "10.99" | null`
	sampleDecimal = `0.123456789012 | 0.12345679 | 0.1234568 | 7.77 | 7.7695312 | 7.773 | 1 | 1.0 | "1.10" | -0.0 | 0 | 1e-7 | 2049 | 2051 | null`
	sampleTimes   = `"2024-01-01T10:00:00.123456+02:00" | "2024-01-01T08:00:00.123Z" | "2024-01-01T08:00:00.124Z" | 1704096000123 | "1704096000123" | "2024-01-01" | "2024" | null`
	sampleVectors = `[0.123456789012,7.77,3] | [0.12345679,7.77,3.0] | [0.1234571,7.77,3] | [1,0.3,1e-3] | [-5.5,0.7,91.1] | null`
)

// sampleFields are of the types that both products rebuild.
var sampleFields = map[string]sampleField{
	"word":    fieldOf(`{"type":"keyword"}`, sampleWords),
	"number":  singleOf(`{"type":"keyword"}`, `1.50 | "1.50" | 1.5 | 1e2`),
	"text":    fieldOf(`{"type":"text"}`, sampleWords),
	"whole":   fieldOf(`{"type":"long"}`, sampleWholes),
	"single":  fieldOf(`{"type":"float"}`, sampleDecimal),
	"half":    fieldOf(`{"type":"half_float"}`, sampleDecimal),
	"double":  fieldOf(`{"type":"double"}`, sampleDecimal),
	"flag":    fieldOf(`{"type":"boolean"}`, `true | false | "true" | "false" | "" | null`),
	"time":    fieldOf(`{"type":"date"}`, sampleTimes+` | -5`),
	"nanos":   fieldOf(`{"type":"date_nanos","format":"strict_date_optional_time_nanos||epoch_millis"}`, sampleTimes),
	"day":     fieldOf(`{"type":"date","format":"dd.MM.yyyy||epoch_second"}`, `"01.01.2024" | "02.01.2024" | 1704096000 | 1704096001`),
	"seconds": fieldOf(`{"type":"date","format":"epoch_second||yyyy/MM/dd HH:mm"}`, `1704096000 | "1704096000.5" | "2024/01/01 08:00" | "2024/01/01 08:01"`),
	"address": fieldOf(`{"type":"ip"}`, `"1.2.3.4" | "::ffff:1.2.3.4" | "1.2.3.5" | "2001:DB8:0:0::1" | "2001:db8::1" | null`),
	"point": fieldOf(`{"type":"geo_point"}`, `"41.12,-71.34" | [-71.34,41.12] | {"lat":"41.12","lon":-71.34} | "POINT (-71.34 41.12)" | "drm3btev3e86" | "u0" | `+
		`{"type":"Point","coordinates":[-71.34,41.1200001]} | {"lat":90,"lon":180} | {"lat":-90,"lon":-180} | null`),
}

var elasticSampleFields = map[string]sampleField{
	"short":     fieldOf(`{"type":"keyword","ignore_above":3}`, sampleWords),
	"filled":    fieldOf(`{"type":"keyword","null_value":"a"}`, sampleWords),
	"lower":     fieldOf(`{"type":"keyword","normalizer":"lowercase"}`, sampleWords),
	"stored":    fieldOf(`{"type":"keyword","doc_values":false}`, sampleWords),
	"both":      fieldOf(`{"type":"text","fields":{"keyword":{"type":"keyword","ignore_above":4}}}`, sampleWords),
	"lenient":   fieldOf(`{"type":"long","ignore_malformed":true,"null_value":7}`, sampleWholes+` | "x" | "y" | "" | 7 | 1e30`),
	"verbatim":  fieldOf(`{"type":"long","synthetic_source_keep":"all"}`, sampleWholes),
	"anywhere":  fieldOf(`{"type":"geo_point","ignore_malformed":true}`, `[190,95] | [10,85] | "x y" | "-100,-200"`),
	"flat":      fieldOf(`{"type":"flattened"}`, `{"b":[2,1.5,2],"a.c":true} | {"a":{"c":"true"},"b":["2","1.5"]} | {"z":null,"o":[{"x":1},{"x":0}]} | {"o.x":1} | {}`),
	"off":       fieldOf(`{"enabled":false}`, `{"z":1.10,"a.b":[null]} | {"z":1.1,"a.b":[null]} | {"z":1.11} | {"n":12345678901234567890123} | {"n":12345678901234567890124} | {}`),
	"loose":     fieldOf(`{"dynamic":false,"properties":{"a":{"type":"long"}}}`, `{"a":"1","z":1.10} | {"a":1.5,"z":"1.1"} | {"x.y":1,"x.z":[2,1]} | {"x":{"y":1}} | {"e":[],"n":null}`),
	"runtime":   fieldOf(`{"dynamic":"runtime","properties":{}}`, `{"x.y":1,"x.z":[2,1]} | {"x":{"y":1,"z":1.10}} | {"x":{"y":2,"w":null}} | {"s":"a"}`),
	"dots":      fieldOf(`{"subobjects":false,"properties":{"a":{"type":"long"},"a.b":{"type":"long"}}}`, `{"a":1,"a.b":2} | {"a.b":"2"} | {"a.b":[3,2]}`),
	"wholes":    fieldOf(`{"type":"integer_range"}`, `{"gt":1,"lt":5} | {"gte":2,"lte":4} | {"gte":2} | {"gte":2,"lte":null} | {"lte":4}`),
	"singles":   fieldOf(`{"type":"float_range"}`, `{"gt":1.1,"lte":"2.2"} | {"gte":1.1,"lt":2.2}`),
	"times":     fieldOf(`{"type":"date_range"}`, `{"gt":"2024-01-01","lte":"2024-02-01"} | {"gte":"2024-01-02","lt":"2024-02-02"} | {"lte":"2024-01-01T10:00:00Z"} | {"gt":5}`),
	"addresses": fieldOf(`{"type":"ip_range"}`, `"10.0.0.0/24" | {"gte":"10.0.0.0","lt":"10.0.1.0"} | "10.0.0.0/25"`),
	"dynamic":   {values: strings.Split(`{"a":1.123456789,"b":["y","x"]} | {"a":1.1234568,"b":"x"} | {"t":"2024/01/02"} | {"n":null,"e":[]}`, " | ")},
}

var elasticSampleVectors = map[string]sampleField{
	"cosine": singleOf(`{"type":"dense_vector","dims":3}`, sampleVectors),
	"plain":  singleOf(`{"type":"dense_vector","dims":3,"similarity":"l2_norm"}`, sampleVectors),
	"bytes":  singleOf(`{"type":"dense_vector","dims":2,"element_type":"byte"}`, `[1,-1] | "01ff" | [1,-2.0]`),
	"sparse": singleOf(`{"type":"sparse_vector"}`, `{"b":7.77,"a.c":1} | {"a.c":1.0,"b":7.765625} | {"a.c":1,"b":7.79}`),
}

var newerSampleVectors = map[string]sampleField{
	"coarse":  singleOf(`{"type":"dense_vector","dims":3,"element_type":"bfloat16","similarity":"l2_norm"}`, sampleVectors+` | [0.125,7.77,3]`),
	"encoded": singleOf(`{"type":"dense_vector","dims":2,"index":false}`, `"P4AAAEAAAAA=" | [1,2] | [1,3]`),
}

var knnSampleVectors = map[string]sampleField{
	"cosine": singleOf(`{"type":"knn_vector","dimension":3,"method":{"name":"hnsw","engine":"lucene","space_type":"cosinesimil"}}`, sampleVectors),
	"bytes":  singleOf(`{"type":"knn_vector","dimension":2,"data_type":"byte","method":{"name":"hnsw","engine":"lucene"}}`, `[1,-1] | [1,-2.0] | [1,-2]`),
}

// sampleDocuments gives one field a value at the top, under a dotted name, or in objects.
func sampleDocuments(fields map[string]sampleField, holders []string) *rapid.Generator[string] {
	names := slices.Sorted(maps.Keys(fields))
	return rapid.Custom(func(t *rapid.T) string {
		// Without the remainder, rapid would favour the first names.
		name := names[rapid.Uint64Min(1<<40).Draw(t, "field")%uint64(len(names))]
		member := func() string {
			value := rapid.SampledFrom(rapid.Permutation(fields[name].values).Draw(t, "values"))
			if fields[name].alone || rapid.Bool().Draw(t, "single") {
				return fmt.Sprintf(`%s":%s`, name, value.Draw(t, "value"))
			}
			return fmt.Sprintf(`%s":[%s]`, name, strings.Join(rapid.SliceOfN(value, 0, 3).Draw(t, "array"), ","))
		}
		holder := rapid.SampledFrom(holders).Draw(t, "holder")
		switch rapid.IntRange(0, 5).Draw(t, "shape") {
		case 1:
			return fmt.Sprintf(`"%s":{"%s}`, holder, member())
		case 2:
			return `"object.` + member()
		case 3:
			if holder == "nested" || !fields[name].alone {
				return fmt.Sprintf(`"%s":[{"%s},{"%s}]`, holder, member(), member())
			}
		}
		return `"` + member()
	})
}

// valuesIn is the oracle: each value of a document that the server has rebuilt, with its path.
func valuesIn(path string, value gjson.Result, into map[string]bool) map[string]bool {
	switch {
	case value.IsArray() && strings.HasSuffix(path, "cosine"): // its last digits drift, and its length may be lost
		v := value.Array()
		into[fmt.Sprintf("%s=%.5g:%.5g", path, v[0].Num/v[2].Num, v[1].Num/v[2].Num)] = true
	case value.IsObject() || value.IsArray():
		for key, inner := range value.ForEach {
			valuesIn(strings.TrimSuffix(path+"."+key.Str, "."), inner, into)
		}
	case value.Type == gjson.Number && strings.ContainsAny(value.Raw, ".eE"):
		into[path+"="+strconv.FormatFloat(value.Num, 'f', -1, 64)] = true
	case value.Type != gjson.Null && path != ".@timestamp" && path != ".serial":
		into[path+"="+value.String()] = true
	}
	return into
}

func TestTheComparisonOfRebuiltDocumentsAgreesWithTheServers(t *testing.T) {
	t.Parallel()
	const (
		logs   = `"mode":"logsdb"`
		series = `"mode":"time_series","routing_path":["serial"]`
	)
	type tables = []map[string]sampleField
	elastic8 := tables{sampleFields, elasticSampleFields, elasticSampleVectors}
	elastic9 := slices.Concat(elastic8, tables{newerSampleVectors})
	for name, c := range map[string]struct {
		kind     tools.Kind
		settings string
		fields   tables
	}{
		"logsdb on 8":      {tools.Elasticsearch8, logs, elastic8},
		"logsdb on 9":      {tools.Elasticsearch9, logs, elastic9},
		"time series on 8": {tools.Elasticsearch8, series, elastic8},
		"time series on 9": {tools.Elasticsearch9, series, elastic9},
		"synthetic on 9":   {tools.Elasticsearch9, `"mapping.source.mode":"synthetic"`, elastic9},
		"vectors on 9":     {tools.Elasticsearch9, `"mode":"standard"`, tables{sampleFields, elasticSampleVectors, newerSampleVectors}},
		"k-NN":             {tools.OpenSearch3KNN, `"knn":true`, tables{sampleFields, knnSampleVectors}},
		"derived source":   {tools.OpenSearch3, `"derived_source.enabled":true`, tables{sampleFields}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fields := map[string]sampleField{}
			for _, table := range c.fields {
				maps.Copy(fields, table)
			}
			checkRebuilding(t, rig.Shared(t, c.kind), c.kind, c.settings, fields)
		})
	}
}

func checkRebuilding(t *testing.T, server *rig.Server, kind tools.Kind, settings string, fields map[string]sampleField) {
	var mapped []string
	for name, f := range fields {
		if f.mapping != "" {
			mapped = append(mapped, fmt.Sprintf("%q:%s", name, f.mapping))
		}
	}
	properties, holders := strings.Join(mapped, ","), []string{"object", "nested"}
	all := fmt.Sprintf(`%s,"@timestamp":{"type":"date"},"object":{"properties":{%[1]s}}`, properties)
	if kind == tools.OpenSearch3 { // which derives no nested fields
		holders = holders[:1]
	} else {
		all += `,"nested":{"type":"nested","properties":{` + properties + `}}`
	}
	dimension := ""
	if strings.Contains(settings, "time_series") {
		dimension = `,"time_series_dimension":true`
	}
	index := server.CreateIndex("rebuilt", fmt.Sprintf(
		`{"settings":{"number_of_replicas":0,%s},"mappings":{"properties":{%s,"serial":{"type":"keyword"%s}}}}`, settings, all, dimension))

	const documents = 3000
	seed, _ := strconv.Atoi(os.Getenv("RAPID_SEED"))
	generator := sampleDocuments(fields, holders)
	var sent []string
	var bulk strings.Builder
	for i := range documents {
		sent = append(sent, generator.Example(seed*documents+i))
		fmt.Fprintf(&bulk, "{\"create\":{}}\n{\"@timestamp\":0,\"serial\":\"%d\",%s}\n", i, sent[i])
	}
	server.Must("POST", "/"+index+"/_bulk?refresh=true&filter_path=errors", bulk.String())
	vectors := ""
	if kind == tools.Elasticsearch9 {
		vectors = `,"_source":{"exclude_vectors":false}`
	}
	hits := server.Must("POST", "/"+index+"/_search", fmt.Sprintf(`{"size":%d,"sort":["_doc"]%s}`, documents, vectors)).Get("hits.hits.#._source").Array()
	require.Greater(t, len(hits), documents*9/10, "the server takes nearly all")

	client, err := cluster.New(cluster.Config{URLs: []string{server.URL}})
	require.NoError(t, err)
	defer client.Close()
	indices, err := rebuilt.Describe(t.Context(), client, index)
	require.NoError(t, err)
	sieve := rebuilt.Between(indices[index].Form, nil)

	type outcome struct {
		kept   rebuilt.Kept
		sent   string
		values map[string]bool
	}
	alike := map[string][]outcome{}
	var falseDifferences, missedChanges []string
	for _, hit := range hits {
		serial := hit.Get("serial").Int()
		whole := fmt.Sprintf(`{"@timestamp":0,"serial":"%d",%s}`, serial, sent[serial])
		if !sieve.Keep([]byte(whole)).Same(sieve.Keep([]byte(hit.Raw))) {
			falseDifferences = append(falseDifferences, fmt.Sprintf("%s came back as %s", sent[serial], strings.Replace(hit.Raw, fmt.Sprintf(`"serial":"%d"`, serial), "", 1)))
		}

		this := outcome{sieve.Keep([]byte("{" + sent[serial] + "}")), sent[serial], valuesIn("", hit, map[string]bool{})}
		require.True(t, json.Valid(this.kept.Text), this.sent)
		others := alike[string(this.kept.Text)]
		if at := slices.IndexFunc(others, func(other outcome) bool { return other.kept.Same(this.kept) }); at < 0 {
			alike[string(this.kept.Text)] = append(others, this)
		} else if other := others[at]; !maps.Equal(other.values, this.values) {
			missedChanges = append(missedChanges, fmt.Sprintf("%s is kept as %v, and %s as %v", other.sent, other.values, this.sent, this.values))
		}
	}
	for what, cases := range map[string][]string{"false differences": falseDifferences, "missed changes": missedChanges} {
		slices.SortFunc(cases, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
		if cases = slices.Compact(cases); len(cases) > 0 {
			t.Errorf("%d %s, of which the shortest are:\n%s", len(cases), what, strings.Join(cases[:min(len(cases), 12)], "\n"))
		}
	}
}
