package rawjson_test

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/esferry/esferry/internal/rawjson"
)

func requireSameAsEncodingJSON(t require.TestingT, text []byte) {
	var want any
	require.NoError(t, rawjson.Decode(text, &want))
	got := rawjson.Value(rawjson.Trim(text))
	require.Equal(t, want, got)
	require.True(t, rawjson.IsPlain(got))

	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	require.NoError(t, encoder.Encode(want))
	again, err := rawjson.AppendValue(nil, got)
	require.NoError(t, err)
	require.Equal(t, encoded.String(), string(again)+"\n")
}

func TestValuesAgreeWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, err := json.MarshalIndent([]any{value(3).Draw(t, "value"), rapid.Float64().Draw(t, "number")}, "\r", "\t")
		require.NoError(t, err)
		requireSameAsEncodingJSON(t, text)
	})
}

func TestNumbersAreSpelledAsByEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers := []any{rapid.Float64().Draw(t, "decimal"), rapid.Int64().Draw(t, "integer")}
		want, _ := json.Marshal(numbers)
		got, err := rawjson.AppendValue(nil, numbers)
		require.NoError(t, err)
		require.Equal(t, string(want), string(got))
	})
}

func FuzzValue(f *testing.F) {
	f.Add([]byte(` {"a":[1.10,-0,{},[]],"\u0061":"\ud83d\b\f\u2028<","b" : null}`))
	f.Add([]byte(`1e400`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if rawjson.Check(text) == nil && utf8.Valid(text) {
			requireSameAsEncodingJSON(t, text)
		}
	})
}
