package schema

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/internal/cluster"
)

func FuzzMapping(f *testing.F) {
	f.Add([]byte(`{"i":{"mappings":{"_source":{"excludes":["a*"]},"runtime":{"r":{"type":"long"}},"properties":{
"a":{"type":"nested","properties":{"b.c":{"type":"text","fields":{"k":{"type":"keyword"}}}}},"d":{"type":"alias","path":"a.b.c"}}}},
"j":{"mappings":{"properties":{"a":{"type":"long","copy_to":"d"}}}}}`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		s, err := Parse(reply, cluster.Elasticsearch)
		if err != nil {
			return
		}
		for _, name := range append(s.Names(), s.Header()...) {
			if column, found := s.Column(name); found {
				column.Notes()
			}
		}
		described, err := s.JSONSchema("title")
		require.NoError(t, err)
		require.True(t, json.Valid(described))
	})
}
