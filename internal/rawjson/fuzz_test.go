package rawjson_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/internal/rawjson"
)

func FuzzExcludeLeavesJSON(f *testing.F) {
	f.Add([]byte("{\"a\":{\"b\":1,\n\"c\":[{\"b\":2}]},\"a.b\":3,\"\\u0061\":4}"), "a.b")
	f.Fuzz(func(t *testing.T, text []byte, path string) {
		if rawjson.CheckObject(text) != nil {
			return
		}
		line := rawjson.OneLine(rawjson.Exclude(text, []string{path}))
		require.True(t, json.Valid(line) && rawjson.IsOneLine(line), "%q", line)
	})
}
