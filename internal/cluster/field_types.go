package cluster

import "regexp"

// foreignTypes holds, for each flavor, the field types that only the other
// has, and its own nearest type where there is one.
var foreignTypes = map[Flavor]map[string]string{
	OpenSearch: {
		"flattened": "flat_object", "dense_vector": "knn_vector", "point": "xy_point", "shape": "xy_shape",
		"counted_keyword": "keyword", "pattern_text": "text", "passthrough": "object",
		"semantic_text": "", "rank_vectors": "", "histogram": "", "aggregate_metric_double": "",
	},
	Elasticsearch: {
		"flat_object": "flattened", "knn_vector": "dense_vector", "xy_point": "point", "xy_shape": "shape", "semantic": "",
	},
}

// LacksFieldType reports whether no release of this flavor has the field type.
// nearest may be empty, and never behaves quite the same.
func (s Server) LacksFieldType(name string) (nearest string, lacks bool) {
	nearest, lacks = foreignTypes[s.Flavor][name]
	return nearest, lacks
}

var nestingType = regexp.MustCompile(`"type"\s*:\s*"(?:nested|semantic_text)"`)

// NestsDocuments reports whether mappings may have a field whose values are
// stored as documents of their own, which a shard's statistics count.
func NestsDocuments(mappings []byte) bool { return nestingType.Match(mappings) }
