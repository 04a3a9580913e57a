package schema

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/internal/cluster"
)

func TestHeader(t *testing.T) {
	s, err := Parse([]byte(`{"t":{"mappings":{"_source":{"excludes":["hid*"]},"properties":{
		"a":{"properties":{"x":{"type":"long"},"y":{"type":"text","fields":{"raw":{"type":"keyword"}}}}},
		"a b":{"type":"long"}, "alias":{"type":"alias","path":"a.x"}, "empty":{"type":"object"}, "hidden":{"type":"long"},
		"items":{"type":"nested","properties":{"n":{"type":"long"}}},
		"loose":{"dynamic":"false","properties":{"n":{"type":"long"}}}}}}}`), cluster.Elasticsearch)
	require.NoError(t, err)
	assert.Equal(t, []string{"a.x", "a.y", "a b", "empty", "items", "loose"}, s.Header())
	assert.Equal(t, []string{"items.n", "a.y", "a.x"}, s.Header("items.n", "*.y", "a", "z*"))

	_, found := s.Column("loose.other")
	assert.True(t, found)
	_, found = s.Column("a.other")
	assert.False(t, found)
}

func TestSettingsChangeWhatAMappingMeans(t *testing.T) {
	const mappings = `"mappings":{"properties":{"k":{"type":"keyword"},"n":{"type":"long"}}}`
	s, err := Parse([]byte(`{"a":{`+mappings+`},"b":{`+mappings+`,"settings":{"index":{"mode":"logsdb","mapping":{"coerce":"false"}}}},"c":{`+mappings+`}}`), cluster.Elasticsearch)
	require.NoError(t, err)

	k, _ := s.Column("k")
	require.Len(t, k.Variants, 2)
	assert.Equal(t, []string{"a", "c"}, k.Variants[0].Indices)
	assert.Equal(t, []int{NoLimit, 8191}, []int{k.Variants[0].IgnoreAbove, k.Variants[1].IgnoreAbove})
	n, _ := s.Column("n")
	assert.Equal(t, []bool{true, false, true}, []bool{n.Variants[0].Coerce, n.Variants[1].Coerce, n.Variants[1].IgnoreMalformed})
}
