package request

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func fill(t require.TestingT, method, path string, values map[string]string) (Target, error) {
	template, err := ParseTemplate(path)
	require.NoError(t, err)
	return template.Fill(method, values)
}

func TestValuesStayText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOfN(rapid.RuneFrom([]rune(`a/?#&=%+ {}._*,é`+"\n")), 1, 8, -1).Draw(t, "value")
		target, err := fill(t, "put", "my%20index/_doc/{v}?routing=r{v}&refresh", map[string]string{"v": value})
		require.NoError(t, err)
		sent, err := url.Parse("http://host" + target.path + "?" + target.query.Encode())
		require.NoError(t, err)
		require.Equal(t, "/my index/_doc/"+value, sent.Path)
		require.Equal(t, 3, strings.Count(sent.EscapedPath(), "/"))
		require.Equal(t, url.Values{"routing": {"r" + value}, "refresh": {""}}, sent.Query())
	})
}

func TestValuesThatWouldChangeTheCall(t *testing.T) {
	for _, c := range [][3]string{
		{"/orders/_doc/{v}", "", "empty"},
		{"/{v}", "_all", "API"},
		{"/orders/{v}", "_close", "API"},
		{"/logs-{v}", "*", "several"},
		{"/{v}/_delete_by_query", "a,b", "several"},
	} {
		_, err := fill(t, "DELETE", c[0], map[string]string{"v": c[1]})
		require.ErrorContains(t, err, c[2], c)
	}
	_, err := fill(t, "POST", "/{v}/_search", map[string]string{"v": "logs-*"})
	require.NoError(t, err)
}

func TestWhatIsRepeatable(t *testing.T) {
	for call, want := range map[string]bool{
		`PUT /i/_doc/1`: true, `POST /i/_doc/scroll`: true, `DELETE /i`: true, `POST /i/_search`: true, `POST /i/_update/1 {"doc":{}}`: true,
		`POST /i/_doc`: false, `POST /i/_update/1 {"script":"x"}`: false, `GET /_search/scroll`: false, `POST /i/_rollover`: false,
		`POST /i/_update_by_query`: false, `POST /_unknown`: false,
	} {
		parts := append(strings.Fields(call), "")
		target, err := fill(t, parts[0], parts[1], nil)
		require.NoError(t, err)
		require.Equal(t, want, target.isRepeatable([]byte(parts[2])), call)
	}
}

func TestSplitGivesEachValueOnOneLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var body string
		var want [][]byte
		for _, object := range rapid.SliceOfN(rapid.MapOf(rapid.String(), rapid.SliceOf(rapid.Int64())), 1, 4).Draw(t, "objects") {
			text, err := json.Marshal(object)
			require.NoError(t, err)
			if want = append(want, text); rapid.Bool().Draw(t, "pretty") {
				text, _ = json.MarshalIndent(object, "", " ")
			}
			body += string(text) + rapid.SampledFrom([]string{"\n", "\r\n", "\n\n"}).Draw(t, "end")
		}
		values, err := split([]byte(body))
		require.NoError(t, err)
		require.Equal(t, want, values)
	})
}
