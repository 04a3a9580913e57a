package chaos_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
)

// marker is short, as some parsers quote only the start of a value.
const marker = "Zq7Xk2"

// requireNoSecret runs a command in a folder of its own, and searches its output and that folder.
func requireNoSecret(t *testing.T, command rig.Command) rig.Result {
	t.Helper()
	command.Dir = t.TempDir()
	result := command.Run(t)
	seen := result.Stdout + result.Stderr
	files, err := os.ReadDir(command.Dir)
	require.NoError(t, err)
	for _, file := range files {
		seen += file.Name() + "\n" + rig.ReadFile(t, filepath.Join(command.Dir, file.Name()))
	}
	for line := range strings.Lines(seen) {
		assert.NotContains(t, line, marker, "%q", command.Args)
		assert.NotContains(t, line, base64.StdEncoding.EncodeToString([]byte("me:"+marker)), "%q", command.Args)
	}
	assert.NotContains(t, seen, "\ngoroutine ")
	return result
}

// talkative is a pipeline that says all it can.
func talkative(t *testing.T, yaml string) rig.Command {
	return rig.Pipeline(t, yaml+"\nlogger: {level: trace}\nmetrics: {logger: {push_interval: 20ms}}\n")
}

func withPassword(url string) string { return strings.Replace(url, "//", "//me:"+marker+"@", 1) }

// echoing is a gateway that quotes a request's headers in its refusal.
func echoing(status int, asJSON bool) rig.Rule {
	return rig.When(pastFirstContact, func(r *rig.Request) *rig.Reply {
		text := fmt.Sprint(r.Header)
		if asJSON {
			return rig.Error(status, "refused", text)
		}
		return &rig.Reply{Status: status, Header: http.Header{}, Body: []byte(text)}
	})
}

func TestSecretsOfEveryComponentStayOutOfEveryError(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := server.CreateIndex("source", "")
	server.Load(index, rig.Numbered(3)...)
	const (
		generate = "input: {generate: {count: 1, interval: '', mapping: 'root.n = 1'}}\n"
		rejects  = "{document_file: {path: rejects.jsonl, format: rejects, mode: append}}"
		results  = "results: {file: {path: results.jsonl}}"
	)
	components := []string{
		"input: {elasticsearch: {%s, index: %s, checkpoint: {file: checkpoint}}}\noutput: {stdout: {}}",
		generate + "output: {fallback: [{elasticsearch: {%s, index: %s, " + results + "}}, " + rejects + "]}",
		generate + "output: {fallback: [{elasticsearch_request: {%s, path: /%s/_search, " + results + "}}, " + rejects + "]}",
		generate + "pipeline: {processors: [{elasticsearch_request: {%s, path: /%s/_search}}, {mapping: 'root = [error(), @]'}]}\noutput: {stdout: {}}",
		generate + "cache_resources: [{label: c, elasticsearch: {%s, index: %s}}]\n" +
			"pipeline: {processors: [{cache: {resource: c, operator: get, key: k}}, {mapping: 'root = error()'}]}\noutput: {stdout: {}}",
	}
	credentials := []string{
		"basic_auth: {username: me, password: MARKER}, headers: {X-Token: xMARKER}",
		"api_key: 'me:MARKER'",
		"bearer_token: MARKER",
		"aws: {enabled: true, region: eu-west-1, credentials: {id: me, secret: MARKER, token: tMARKER}}",
	}
	for i, fault := range []rig.Rule{echoing(401, true), echoing(400, true), echoing(502, false), echoing(200, false), rig.DropRequest} {
		proxy := rig.NewProxy(t, server.URL, rig.When(pastFirstContact, fault))
		for j, component := range components {
			connection := fmt.Sprintf("urls: [%q], backoff: {max_elapsed_time: 1ms}, %s",
				withPassword(proxy.URL), strings.ReplaceAll(credentials[(i+j)%len(credentials)], "MARKER", marker))
			before := len(proxy.Requests(pastFirstContact))
			result := requireNoSecret(t, talkative(t, fmt.Sprintf(component, connection, index)))
			require.Greater(t, len(proxy.Requests(pastFirstContact)), before, result.Stderr)
		}
	}
}

func TestSecretsStayOutOfWhatCommandsPrintAndStore(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := server.CreateIndex("source", "")
	server.Load(index, rig.Numbered(3)...)
	db, err := standin.Start(standin.Options{})
	require.NoError(t, err)
	t.Cleanup(db.Close)
	db.Append("a", standin.Event{Type: "Counted", Data: "{}"})
	redis := rig.StartRedis(t, "--requirepass", "another")

	proxy := rig.NewProxy(t, server.URL)
	from, to := withPassword(proxy.IndexURL(index)), withPassword(proxy.IndexURL(server.CreateIndex("target", "")))
	var variables []string
	for _, variable := range []string{"API_KEY=me:", "BEARER_TOKEN=", "PASSWORD=", "HEADER=X-Token: "} {
		variables = append(variables, "ESFERRY_SOURCE_"+variable+marker, "ESFERRY_TARGET_"+variable+marker)
	}
	for _, healthy := range []bool{true, false} {
		for _, args := range [][]string{
			{"copy", from, "dump.jsonl", "--checkpoint", "checkpoint"},
			{"copy", from, "dump.jsonl"},
			{"copy", from, to, "--checkpoint", "checkpoint", "--rejects", "rejects.jsonl"},
			{"copy", from, to, "--dry-run"},
			{"copy", from, to, "--print-config"},
			{"verify", from, to, "--repair"},
			{"sql", withPassword(proxy.URL), "SELECT n FROM \"" + index + "\"", "--explain"},
			{"schema", from},
		} {
			if result := requireNoSecret(t, rig.Command{Args: args, Env: variables}); healthy {
				result.Succeeded()
			}
		}
		proxy.Use(echoing(403, true))
	}

	events := withPassword(db.URL())
	requireNoSecret(t, rig.Command{Args: []string{"copy", events, "events.jsonl", "--checkpoint", "checkpoint"}}).Succeeded()
	requireNoSecret(t, rig.Command{Args: []string{"copy", events, "events.jsonl", "--print-config"}}).Succeeded()
	requireNoSecret(t, talkative(t, fmt.Sprintf("input: {eventstore: {connection_string: %q, follow: false, checkpoint: {file: c}}}\noutput: {stdout: {}}", events))).Succeeded()
	file := rig.WriteFile(t, "in.jsonl", "{}\n")
	requireNoSecret(t, rig.Command{Args: []string{"copy", file, withPassword(redis.URL), "--command", "set", "--key", "${! counter() }"}}).Failed("WRONGPASS")
	requireNoSecret(t, rig.Command{Args: []string{"copy", file, withPassword(redis.URL), "--key", "${! counter() }", "--print-config"}}).Succeeded()
	requireNoSecret(t, talkative(t, fmt.Sprintf("input: {file: {paths: [%q]}}\noutput: {redis: {url: %q, password: %s, command: set, key: k}}", file, withPassword(redis.URL), marker))).Failed("WRONGPASS")
}

func TestAMistakeOnTheCommandLineQuotesNoSecret(t *testing.T) {
	t.Parallel()
	url := rig.NewProxy(t, rig.NewServer(t).URL, rig.Status(401)).IndexURL("a")
	file := rig.WriteFile(t, "in.jsonl", "{}\n")
	for _, mistake := range []string{
		"copy FILE me:MARKER@localhost/a",
		"copy me:MARKER@localhost/a out.jsonl",
		"copy FILE me:MARKER@localhost:9200",
		"copy http:/me:MARKER@localhost/a out.jsonl",
		"copy http//me:MARKER@localhost/a out.jsonl",
		"copy htp://me:MARKER@localhost/a out.jsonl",
		"copy URL?password=MARKER out.jsonl",
		"copy esdb://me:MARKER@localhost:port out.jsonl",
		"copy esdb://me:MARKER@localhost?password=MARKER out.jsonl",
		"copy FILE redis://me:MARKER@localhost/x",
		"copy FILE URL --target-pasword=MARKER",
		"copy FILE URL --target-password MARKER",
		"copy FILE URL --target-header MARKER",
		"copy FILE URL --target-header Authorization=MARKER:x",
		"copy FILE URL --target-nodes http://me:MARKER@localhost:port",
		"copy FILE URL --target-cert FILE --target-key=-----BEGIN\nMARKER\n",
		"copy FILE URL --target-cert=-----BEGIN\nMARKER\n --print-config",
		"copy FILE URL http://me:MARKER@localhost",
		"cpy FILE http://me:MARKER@localhost/a",
		"verify FILE me:MARKER@localhost/a",
		"sql SELECT\tn http://me:MARKER@localhost",
		"schema me:MARKER@localhost/a",
	} {
		args := strings.Split(strings.NewReplacer("FILE", file, "URL", url, "MARKER", marker).Replace(mistake), " ")
		assert.NotZero(t, requireNoSecret(t, rig.Command{Args: args}).Code, mistake)
	}
}

func TestLintAndEchoQuoteNoSecret(t *testing.T) {
	t.Parallel()
	const connection = `urls: ["http://me:MARKER@localhost"], api_key: MARKER, bearer_token: MARKER, basic_auth: {password: MARKER}, headers: {a: MARKER},
  tls: {client_certs: [{cert: c, key: MARKER, password: MARKER}]}, aws: {credentials: {secret: MARKER, token: MARKER, role_external_id: MARKER}}`
	sound := strings.ReplaceAll(`
input: {broker: {inputs: [{elasticsearch: {index: a, CONNECTION}}, {eventstore: {connection_string: "esdb://me:MARKER@localhost", password: MARKER}}]}}
pipeline: {processors: [{elasticsearch_request: {path: /, CONNECTION}}]}
cache_resources: [{label: c, elasticsearch: {index: a, CONNECTION}}]
output:
  fallback:
    - elasticsearch: {index: a, CONNECTION, results: {elasticsearch_request: {path: /, CONNECTION}}}
    - redis: {url: "redis://me:MARKER@localhost", password: MARKER, key: k}
`, "CONNECTION", strings.ReplaceAll(connection, "\n", ""))
	config := func(yaml string) string {
		return rig.WriteFile(t, "pipeline.yaml", strings.ReplaceAll(yaml, "MARKER", marker))
	}
	require.Contains(t, requireNoSecret(t, rig.Command{Args: []string{"echo", config(sound)}}).Succeeded().Stdout, "redis")

	for _, mistake := range []string{
		`output: {elasticsearch: {index: a, urls: "http://me:MARKER@localhost"}}`,
		`output: {elasticsearch: {index: a, urls: [], basic_auth: "me:MARKER"}}`,
		`output: {elasticsearch: {index: a, urls: [], headers: ["X-Token: MARKER"]}}`,
		`output: {elasticsearch: {index: a, urls: [], headers: MARKER}}`,
		`output: {elasticsearch: {index: a, urls: [], api_key: {me: MARKER}}}`,
		`output: {elasticsearch: {index: a, urls: [], pasword: MARKER}}`,
		`output: {elasticsearch_request: {urls: [], path: "http://me:MARKER@localhost/a"}}`,
		`output: {redis: {url: "me:MARKER@localhost", key: k}}`,
		`input: {eventstore: {connection_string: "esdb://me:MARKER@localhost:port"}}`,
	} {
		path := config(mistake)
		requireNoSecret(t, rig.Command{Args: []string{"lint", path}})
		requireNoSecret(t, rig.Command{Args: []string{"run", path}}).Failed()
	}
}
