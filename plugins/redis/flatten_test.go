package redis

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// drawValue returns JSON, and adds to want the fields that it stands for.
func drawValue(t *rapid.T, name string, depth int, want *flatFields) string {
	quoted := func(text string) string {
		encoded, _ := json.Marshal(text)
		return string(encoded)
	}
	leaf := func(source, stored string) string {
		want.args = append(want.args, name, stored)
		return source
	}
	var members []string
	switch kind := rapid.IntRange(0, 2+min(depth, 2)).Draw(t, "kind"); kind {
	case 0:
		want.nulls = append(want.nulls, name)
		return "null"
	case 1:
		token := rapid.SampledFrom([]string{"true", "-0", "1.10", "1E400", "99926275868403174266", "{}", "[]"}).Draw(t, "token")
		return leaf(token, token)
	case 2:
		text := rapid.String().Draw(t, "text")
		return leaf(quoted(text), text)
	case 3:
		for i := range rapid.IntRange(1, 3).Draw(t, "length") {
			members = append(members, drawValue(t, name+"."+strconv.Itoa(i), depth-1, want))
		}
		return "[ " + strings.Join(members, " , ") + "\n]"
	}
	for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"", "a", "0", `"`, "é *", "x.y"}), 1, 4, rapid.ID).Draw(t, "keys") {
		members = append(members, quoted(key)+" : "+drawValue(t, name+"."+key, depth-1, want))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestFlattenKeepsEveryLeafInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := flatFields{args: []any{hset, "id", "1"}}
		document := ` {"id":1,"v":` + drawValue(t, "v", 4, &want) + "} "
		got, err := flatten([]any{hset}, []byte(document))
		require.NoError(t, err, document)
		require.Equal(t, want.args, got.args, document)
		require.Equal(t, want.nulls, got.nulls, document)
	})
}

func TestFlattenRefuses(t *testing.T) {
	for document, cause := range map[string]string{
		`[1]`:                     "must be a JSON object",
		`{"a":null}`:              "at least one field",
		`{"a":[null],"a.0":true}`: `the name "a.0"`,
		`{"` + strings.Repeat("k", 1<<20) + `":[` + strings.Repeat("0,", 1<<20) + `0]}`: "limit of 32 MiB",
	} {
		_, err := flatten([]any{hset}, []byte(document))
		require.ErrorContains(t, err, cause)
	}
}
