package scan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// awkwardText is rich in what ends strings, values and comments.
var awkwardText = rapid.StringOf(rapid.SampledFrom([]rune("\"\\{}[],:/* \naü\x00")))

func drawValue(t *rapid.T, depth int) any {
	switch kind := rapid.IntRange(0, 4).Draw(t, "kind"); {
	case kind == 0 && depth < 3:
		return drawObject(t, depth+1)
	case kind == 1 && depth < 3:
		return []any{drawValue(t, depth+1), drawValue(t, depth+1), []any{}}
	case kind == 2:
		return json.RawMessage(rapid.SampledFrom([]string{"1.10", "-0", "9007199254740993", "null", "true"}).Draw(t, "literal"))
	}
	return awkwardText.Draw(t, "text")
}

func drawObject(t *rapid.T, depth int) map[string]any {
	object := map[string]any{}
	for range rapid.IntRange(0, 3).Draw(t, "members") {
		object[awkwardText.Draw(t, "key")] = drawValue(t, depth)
	}
	return object
}

func drawReply(t *rapid.T) (text string, hits []Hit) {
	var texts []string
	for i := range rapid.IntRange(0, 4).Draw(t, "hits") {
		source, err := json.MarshalIndent(drawObject(t, 0), "", rapid.SampledFrom([]string{"", "\t"}).Draw(t, "indent"))
		require.NoError(t, err)
		hit := Hit{
			Index: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "index"), ID: "i" + awkwardText.Draw(t, "id"),
			Routing: awkwardText.Draw(t, "routing"), Source: source, Sort: fmt.Appendf(nil, "[%d]", i),
		}
		hits = append(hits, hit)
		texts = append(texts, fmt.Sprintf(`{"_index":%q,"_id":%s,"_score":null,"_routing":%s,"_source":%s,"sort":%s,"other":%s}`,
			hit.Index, encode(hit.ID), encode(hit.Routing), source, hit.Sort, encode(drawValue(t, 0))))
	}
	return `{"pit_id":"p","took":1,"hits":{"total":{"value":9},"max_score":null,"hits":[` + strings.Join(texts, ",") + `]}}`, hits
}

func TestAReplyYieldsItsHitsByteForByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, hits := drawReply(t)
		page, err := parseReply([]byte(text), 1)
		require.NoError(t, err)
		require.Equal(t, append([]Hit{}, hits...), page.hits)
		require.Equal(t, int64(9), page.total)
		require.Equal(t, "p", page.contextID)
	})
}

func TestAReplyThatIsCutAnywhereIsAnError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, _ := drawReply(t)
		for length := range len(text) {
			_, err := parseReply([]byte(text[:length]), 1)
			require.Error(t, err, text[:length])
		}
	})
}

func TestADamagedReplyNeitherPanicsNorHangs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, _ := drawReply(t)
		at := rapid.IntRange(0, len(text)-1).Draw(t, "at")
		damaged := text[:at] + awkwardText.Draw(t, "damage") + text[at+1:]
		if page, err := parseReply([]byte(damaged), 1); err == nil {
			for _, hit := range page.hits {
				require.NotEmpty(t, hit.ID)
			}
		}
	})
}

func TestAnUnpairedQuoteTakesNoOtherHitAlong(t *testing.T) {
	const odd = `{"_index":"i","_id":"1","_source":{a: it"s},"sort":[1]}`
	parsed, err := parseReply([]byte(`{"hits":{"hits":[`+odd+","+odd+`]}}`), 2)
	require.NoError(t, err)
	require.Len(t, parsed.hits, 2)
	require.Equal(t, `{a: it"s}`, string(parsed.hits[1].Source))
}
