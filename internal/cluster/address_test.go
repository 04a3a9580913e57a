package cluster

import (
	"encoding/base64"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestURLsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"http://es:9200/":                     "http://es:9200",
		" HTTP://es/search// ":                "http://es/search",
		"localhost:9200":                      "http://localhost:9200",
		"127.0.0.1:9200":                      "http://127.0.0.1:9200",
		"[::1]:9200":                          "http://[::1]:9200",
		"es.example:9243":                     "https://es.example:9243",
		"localhost.example":                   "https://localhost.example",
		"me:p@ss#1?@es":                       "https://me:p%40ss%231%3F@es",
		"https://me:100%@es":                  "https://me:100%25@es",
		"https://me:a%2Fb@es/a%2Fb":           "https://me:a%2Fb@es/a%2Fb",
		"http://a:1, http://b:2,":             "http://a:1 http://b:2",
		"http://me:x,y@a:1,http://me:x,y@b:2": "http://me:x,y@a:1 http://me:x,y@b:2",
	} {
		nodes, err := ParseURLs([]string{typed})
		require.NoError(t, err, typed)
		var got []string
		for _, node := range nodes {
			got = append(got, node.String())
		}
		require.Equal(t, want, strings.Join(got, " "), typed)
	}
}

func TestBadURLsAreNotQuoted(t *testing.T) {
	for _, typed := range []string{
		"http://me:MARKER/x@es", "http://me:MARKER@es:port", "ftp://me:MARKER@es", "http://me:MARKER@", "http://es?key=MARKER", "me:MARKER",
	} {
		_, err := ParseURLs([]string{typed})
		require.Error(t, err, typed)
		require.NotContains(t, err.Error(), "MARKER")
	}
}

func TestCloudID(t *testing.T) {
	for decoded, want := range map[string]string{
		"eu.cloud.example$abc$kib":          "https://abc.eu.cloud.example",
		"eu.cloud.example:9243$abc$kib":     "https://abc.eu.cloud.example:9243",
		"eu.cloud.example:443$abc:9244$kib": "https://abc.eu.cloud.example:9244",
	} {
		client, err := New(Config{CloudID: "my:name:" + base64.StdEncoding.EncodeToString([]byte(decoded))})
		require.NoError(t, err)
		require.Equal(t, want, client.String())
	}
	_, err := New(Config{CloudID: "name:not base64"})
	require.ErrorContains(t, err, "not a cloud id")
	_, err = New(Config{CloudID: "a:b", URLs: []string{"es"}})
	require.ErrorContains(t, err, "either urls or cloud_id")
}

func TestAnyTextStaysOneSegment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.StringN(1, -1, -1), rapid.StringMatching(`[./+ %?#]{1,3}`)).Draw(t, "text")
		parsed, err := url.Parse("http://es" + Path("i", text))
		require.NoError(t, err)
		segments := strings.Split(parsed.ResolveReference(&url.URL{}).EscapedPath(), "/")
		require.Len(t, segments, 3)
		got, err := url.QueryUnescape(segments[2])
		require.NoError(t, err)
		require.Equal(t, text, got)
	})
}
