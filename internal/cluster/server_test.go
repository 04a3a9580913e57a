package cluster

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestServersAreToldApart(t *testing.T) {
	for version, want := range map[string]Server{
		`{"number":"8.19.7","build_flavor":"default"}`:    {Flavor: Elasticsearch, Major: 8, Minor: 19},
		`{"number":"7.10.2","build_flavor":"oss"}`:        {Flavor: Elasticsearch, Major: 7, Minor: 10, OSS: true},
		`{"number":"8.11.0","build_flavor":"serverless"}`: {Flavor: Elasticsearch, Serverless: true},
		`{"number":"3.5.0","distribution":"opensearch"}`:  {Flavor: OpenSearch, Major: 3, Minor: 5},
		`{"number":"7.10.2"}`:                             {Flavor: OpenSearch},
	} {
		got, recognised := parseServer([]byte(`{"version":` + version + `}`))
		require.True(t, recognised)
		require.Equal(t, want, got)
	}
	_, recognised := parseServer([]byte("<html>"))
	require.False(t, recognised)
}

func TestRepliesAreClassified(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   Class
	}{
		{400, `{"error":{"type":"parsing_exception"}}`, Refused},
		{401, `Unauthorized`, Denied},
		{403, `{"error":{"type":"security_exception"}}`, Denied},
		{403, `{"error":{"type":"cluster_block_exception"}}`, Busy},
		{302, ``, Denied},
		{413, `{"Message":"too large"}`, TooLarge},
		{429, ``, Busy},
		{500, `{"error":{"type":"exception","caused_by":{"type":"fail_processor_exception"}}}`, Refused},
		{500, ``, Lost},
		{503, `{"error":{"type":"unavailable_shards_exception"}}`, Busy},
		{503, `upstream connection reset`, Lost},
		{504, ``, Lost},
	} {
		err := replyError(Request{}, Response{Status: c.status, Body: []byte(c.body)}, strings.NewReplacer())
		require.Equal(t, c.want, err.Class, "%d %s", c.status, c.body)
	}
}
