package rawjson_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/esferry/esferry/internal/rawjson"
)

func TestExcludeKeepsTheOtherBytes(t *testing.T) {
	for _, c := range []struct{ doc, path, want string }{
		{`{"z":1.10,"id":7,"a":99926275868403174266}`, "id", `{"z":1.10,"a":99926275868403174266}`},
		{`{"a":{"b":1,"c":"\u00e9"},"b":2}`, "a.b", `{"a":{"c":"\u00e9"},"b":2}`},
		{`{"a.b":1,"a.bc":2,"a.b.c":3}`, "a.b", `{"a.bc":2}`},
		{`{"a":[{"b":1,"c":2},3,[{"b":4}]]}`, "a.b", `{"a":[{"c":2},3,[{}]]}`},
		{`{"t":{"a":1,"b":{"c":2}},"t.d":3,"tt":{"a":4}}`, "t.*", `{"t":{},"tt":{"a":4}}`},
		{`{"pw":1,"a":[{"b":{"pw":2,"pwd":3}}],"c.pw.x":4}`, "*.pw", `{"pw":1,"a":[{"b":{"pwd":3}}]}`},
		{`{"a":{"tmp1":{"x":1},"b":2},"tmp":3}`, "a.tmp*", `{"a":{"b":2},"tmp":3}`},
		{`{"a?\\1":1,"ab\\1":2}`, `a?\*`, `{"ab\\1":2}`},
		{`{"\u0069d":1}`, "id", `{}`},
		{`{"a":"b","*":1}`, "a.b", `{"a":"b","*":1}`},
	} {
		require.Equal(t, c.want, string(rawjson.Exclude([]byte(c.doc), []string{c.path})))
	}
}

func value(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{rapid.String().AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil)}
	if depth > 0 {
		choices = append(choices, object(depth-1).AsAny(), rapid.SliceOfN(value(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(choices...)
}

func object(depth int) *rapid.Generator[map[string]any] {
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", `c"`}), value(depth), 0, 3)
}

func remove(value any, path []string) {
	switch value := value.(type) {
	case []any:
		for _, member := range value {
			remove(member, path)
		}
	case map[string]any:
		if len(path) == 1 {
			delete(value, path[0])
		} else {
			remove(value[path[0]], path[1:])
		}
	}
}

func TestExcludeAndOneLineAgreeWithADecoder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		doc := object(3).Draw(t, "doc")
		path := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", `c"`}), 1, 3).Draw(t, "path")
		pretty, err := json.MarshalIndent(doc, "\r", "\t")
		require.NoError(t, err)
		remove(doc, path)
		want, err := json.Marshal(doc)
		require.NoError(t, err)

		got := rawjson.Exclude(rawjson.OneLine(pretty), []string{strings.Join(path, ".")})
		require.Equal(t, string(want), string(got))
	})
}

func TestCheckRefusesDeepNestingWithoutCrashing(t *testing.T) {
	require.ErrorContains(t, rawjson.Check([]byte(strings.Repeat("[", 50<<20))), "exceeded max depth")
	require.NoError(t, rawjson.Check([]byte("["+strings.Repeat("{},", 2*rawjson.MaxDepth)+"{}]")))
}

func FuzzCheckAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{``, `{}`, `{"a":1,}`, `{"a":01}`, `[1] 2`, `"\x"`, "\"\t\"", ` 1e5 `, `-`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		require.Equal(t, json.Valid(text), rawjson.Check(text) == nil)
	})
}

func TestWalkingAgreesWithADecoder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, err := json.MarshalIndent(object(3).Draw(t, "doc"), "\r", " ")
		require.NoError(t, err)
		var want map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(text, &want))

		got := map[string]json.RawMessage{}
		for key, value := range rawjson.Members(text) {
			if got[string(key)] = value; value[0] != '[' {
				continue
			}
			var elements []json.RawMessage
			require.NoError(t, json.Unmarshal(value, &elements))
			for element := range rawjson.Elements(value) {
				require.Equal(t, string(elements[0]), string(element))
				elements = elements[1:]
			}
			require.Empty(t, elements)
		}
		require.Equal(t, want, got)
		require.Equal(t, len(want) == 0, rawjson.IsEmptyObject(text))
		require.True(t, rawjson.Same(text, rawjson.OneLine(text)))
	})
}
