package chaos_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// pipelineWith writes one message, with the given fields on a line of their own.
func pipelineWith(url, fields string) string {
	return fmt.Sprintf(`input: {generate: {count: 1, interval: '', mapping: 'root = {}'}}
output:
  elasticsearch_request:
    urls: [%q]
    method: GET
    path: /
    %s
`, url, fields)
}

func TestASecretThatYAMLWouldMisreadIsRefusedUnquoted(t *testing.T) {
	t.Parallel()
	url := rig.NewServer(t).URL
	for _, c := range []struct{ fields, value string }{
		{"api_key: ${PW}", "*7731"},
		{"api_key: ${PW}", "&7731"},
		{"api_key: ${PW}", "[7731"},
		{"api_key: ${PW}", "{7731: 1, 7731: 2}"},
		{"api_key: ${PW}", "{[7731]}"},
		{"api_key: ${PW}", "!!bool 7731"},
		{"api_key: ${PW}", "a: 7731"},
		{"api_key: ${PW}", "a #7731"},
		{"api_key: ${PW}", "7731"},
		{"api_key: ${UNSET:7731}", ""},
		{"api_key: ${PW|base64decode}", "NzczMQ=="},
		{"api_key: 7731", ""},
		{"api_key: *7731", ""},
		{"headers: {X-Token: ${PW}}", "1.7731"},
		{"headers: ${PW}", "{X-Token: 7731}"},
		{"basic_auth: {username: me, password: ${PW}}", "a,x7731"},
		{`basic_auth: {username: me, password: "${PW}"}`, `a", x7731: "`},
		{"basic_auth: ${PW}", "me:7731"},
		{"tls: {client_certs: [{password: ${PW}}]}", "7731"},
		{"results: {http_client: {url: '" + url + "', basic_auth: {password: ${PW}}}}", "7731"},
		{"results: {http_client: {url: '" + url + "', headers: {Authorization: ${PW}}}}", "*7731"},
	} {
		path := rig.WriteFile(t, "pipeline.yaml", pipelineWith(url, c.fields))
		for _, command := range []string{"run", "lint", "echo"} {
			result := rig.Command{Args: []string{command, path}, Env: []string{"PW=" + c.value}}.Run(t)
			require.NotContains(t, strings.ReplaceAll(result.Stdout+result.Stderr, path, ""), "7731", "%s %v", command, c)
			result.Failed("pipeline.yaml, line ")
		}
	}
}

func TestSecretsAreCheckedWhereverAConfigComesFrom(t *testing.T) {
	t.Parallel()
	url := rig.NewServer(t).URL
	sound, unsound := pipelineWith(url, ""), pipelineWith(url, "api_key: ${PW}")
	main := rig.WriteFile(t, "pipeline.yaml", sound)
	resources := rig.WriteFile(t, "resources.yaml", fmt.Sprintf("cache_resources: [{label: c, elasticsearch: {urls: [%q], index: c, api_key: ${PW}}}]", url))
	for _, args := range [][]string{
		{"run", "/dev/stdin"},
		{"run", "-r", resources, main},
		{"-c", rig.WriteFile(t, "pipeline.yaml", unsound)},
		{"lint", strings.TrimSuffix(resources, "resources.yaml") + "..."},
		{"run", "--set", "output.elasticsearch_request.api_key=*Zq7Xk2", main},
	} {
		result := rig.Command{Args: args, Env: []string{"PW=*Zq7Xk2"}, Stdin: strings.NewReader(unsound)}.Run(t)
		require.NotContains(t, result.Failed("quotes").Stderr, "Zq7Xk2")
	}
	rig.Command{Args: []string{"run", "/dev/stdin"}, Stdin: strings.NewReader(sound)}.Run(t).Succeeded()
	for _, field := range []string{"urls", "urls.0"} {
		rig.Run(t, "run", "--set", "output.elasticsearch_request."+field+"="+url, main).Succeeded()
	}
}

func TestASecretThatIsWrittenAsAdvisedArrivesWhole(t *testing.T) {
	t.Parallel()
	proxy := rig.NewProxy(t, rig.NewServer(t).URL)
	for _, c := range []struct{ field, value string }{
		{"${PW}", "a*b:c#d!"},
		{`"${PW}"`, "*a: [b] #'c"},
		{"'${PW}'", `{a"\ 1`},
		{"'${PW}'", "123456"},
		{"|-\n        ${PW}", `&'"\`},
	} {
		command := rig.Pipeline(t, pipelineWith(proxy.URL, "headers:\n      X-Token: "+c.field))
		command.Env = []string{"PW=" + c.value}
		command.Run(t).Succeeded()
		require.NotEmpty(t, proxy.Requests(func(r *rig.Request) bool { return r.Header.Get("X-Token") == c.value }), c.value)
	}
}
