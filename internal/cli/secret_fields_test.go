package cli

import (
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/plugins"
)

func TestSoundUsesOfVariablesPassTheCheckOfSecrets(t *testing.T) {
	env := service.NewEmptyEnvironment()
	require.NoError(t, plugins.Register(env))
	for _, c := range []struct{ fields, value string }{
		{"urls: [${V}]", "http://a, http://b"},
		{"urls: [${V}]", `"http://a","http://b"`},
		{"urls: ${V}", `["http://a"]`},
		{"urls:\n      - http://me:${V}@[::1]:9200", "*a"},
		{"basic_auth: ${V}", "{username: a, password: b}"},
		{"basic_auth: {password: ${V}}", ""},
		{`api_key: ${V:""}`, ""},
		{"api_key: ${V}", "'*a'"},
		{"api_key: ${{V}}", "1"},
		{`tls: {client_certs: [{key: "${V}"}]}`, "-----BEGIN\nline"},
		{"query: {term: {password: 5, api_key: ${V}}}", "5"},
		{"api_key: &key ${V}\n    bearer_token: *key", "a"},
	} {
		t.Setenv("V", c.value)
		require.Empty(t, checkSecretFields(env, "input:\n  elasticsearch:\n    "+c.fields), "%v", c)
	}
}
