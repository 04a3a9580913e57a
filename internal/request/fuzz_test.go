package request

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzTemplate(f *testing.F) {
	f.Add("/i%20/_doc/{v}?routing=r{v}&refresh", "a/../b?")
	f.Fuzz(func(t *testing.T, path, value string) {
		template, err := ParseTemplate(path)
		if err != nil {
			return
		}
		target, err := template.Fill("PUT", map[string]string{"v": value})
		if err != nil {
			return
		}
		sent, err := url.Parse("http://host" + target.path)
		require.NoError(t, err)
		require.Equal(t, max(len(template.segments), 1), strings.Count(sent.EscapedPath(), "/"))
		require.Empty(t, sent.RawQuery+sent.Fragment)
		target.isRepeatable([]byte(value))
	})
}

func FuzzSplit(f *testing.F) {
	f.Add([]byte("{\"index\":{}}\r\n{\n \"a\": 1\n}\n"))
	f.Fuzz(func(t *testing.T, body []byte) {
		values, err := split(body)
		if err != nil {
			return
		}
		for _, value := range values {
			require.True(t, json.Valid(value), "%q", value)
			require.NotContains(t, string(value), "\n")
		}
	})
}
