// Package connection_test drives the connection that all components share.
package connection_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

const (
	doc    = `{"id":"a/b"}`
	marker = "S3cr3tMarker"
)

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

type fixture struct {
	*rig.Server
	t     *testing.T
	index string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	server := rig.NewServer(t)
	return &fixture{server, t, server.CreateIndex("docs", "")}
}

// write stores doc with a pipeline that has these connection fields.
func (f *fixture) write(fields string, env ...string) rig.Result {
	command := rig.Pipeline(f.t, fmt.Sprintf(`
input: {generate: {count: 1, mapping: 'root = %s'}}
output: {elasticsearch: {index: %s, id: '${! this.id }', %s}}
logger: {level: trace}`, doc, f.index, fields))
	command.Env = env
	return command.Run(f.t)
}

// copy stores doc with the command line.
func (f *fixture) copy(address string, env []string, flags ...string) rig.Result {
	args := append([]string{"copy", "-", address + "/" + f.index, "--id", "id"}, flags...)
	return rig.Command{Args: args, Env: env, Stdin: strings.NewReader(doc)}.Run(f.t)
}

func (f *fixture) requireStored(result rig.Result) {
	f.t.Helper()
	result.Succeeded()
	require.Equal(f.t, map[string]string{"a/b": doc}, f.Sources(f.index))
	f.Must("DELETE", "/"+f.index+"/_doc/a%2Fb?refresh", "")
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		header, fields string
		env            []string
	}{
		"basic": {
			"Basic " + encode("me:p${X}:w"), `basic_auth: {enabled: true, username: me, password: "p\x24{X}:w"}`,
			[]string{"ESFERRY_TARGET_USERNAME=me", "ESFERRY_TARGET_PASSWORD=p${X}:w"},
		},
		"key":     {"ApiKey " + encode("id:key"), "api_key: 'id:key'", []string{"ESFERRY_TARGET_API_KEY=id:key"}},
		"encoded": {"ApiKey " + encode("id:key"), "api_key: " + encode("id:key"), []string{"ESFERRY_TARGET_API_KEY=" + encode("id:key")}},
		"bearer":  {"Bearer token", "bearer_token: token", []string{"ESFERRY_TARGET_BEARER_TOKEN=token"}},
		"header":  {"Custom a,b", "headers: {authorization: 'Custom a,b'}", []string{"ESFERRY_TARGET_HEADER=Authorization: Custom a,b"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			proxy := rig.NewProxyWith(t, f.URL, rig.ProxyOptions{Authorization: c.header})
			f.requireStored(f.write(fmt.Sprintf("urls: [%q], %s", proxy.URL, c.fields)))
			f.requireStored(f.copy(proxy.URL, c.env))
		})
	}
}

func TestAURLAsPeopleTypeIt(t *testing.T) {
	f := newFixture(t)
	proxy := rig.NewProxyWith(t, f.URL, rig.ProxyOptions{Prefix: "/search", Authorization: "Basic " + encode("me:p@ss#1")})
	bare := "me:p@ss#1@" + strings.TrimPrefix(proxy.URL, "http://")
	f.requireStored(f.write(fmt.Sprintf("urls: [%q], api: single", bare+"/")))
	f.requireStored(f.copy("http://"+bare, nil))
}

func TestWrongCredentialsEndTheRunAtOnce(t *testing.T) {
	f := newFixture(t)
	proxy := rig.NewProxyWith(t, f.URL, rig.ProxyOptions{Authorization: "Bearer right"})
	f.copy(proxy.URL, nil, "--target-bearer-token", "wrong").Failed("401", "check the user name and password, API key or token")

	rig.Run(t, "copy", rig.WriteFile(t, "empty.jsonl", ""), proxy.IndexURL(f.index)).Failed("401")

	result := rig.RunPipeline(t, fmt.Sprintf(`
input: {generate: {mapping: 'root = {}', interval: ''}}
output: {fallback: [{elasticsearch: {urls: [%q], index: %s}}, {stdout: {}}]}`, proxy.URL, f.index)).Failed("401")
	require.Empty(t, result.Stdout, "the messages are not to blame, so they are no dead letters")
}

func TestTLS(t *testing.T) {
	f, ca := newFixture(t), rig.NewCA(t)
	proxy := rig.NewProxyWith(t, f.URL, rig.ProxyOptions{TLS: ca})
	urls := fmt.Sprintf("urls: [%q], ", proxy.URL)

	f.copy(proxy.URL, nil).Failed("certificate", "--target-ca")
	f.copy(proxy.URL, nil, "--target-ca-fingerprint", rig.NewCA(t).Fingerprint).Failed("ca_fingerprint")
	f.requireStored(f.copy(proxy.URL, nil, "--target-ca", ca.File))
	f.requireStored(f.copy(proxy.URL, nil, "--target-insecure"))
	f.requireStored(f.write(urls + "ca_fingerprint: '" + ca.Fingerprint + "'"))
	f.requireStored(f.write(urls + fmt.Sprintf("tls: {enabled: true, root_cas: %q}", rig.ReadFile(t, ca.File))))

	f.copy(strings.Replace(rig.NewProxy(t, f.URL).URL, "http:", "https:", 1), nil).Failed("does not speak TLS")
}

func TestClientCertificates(t *testing.T) {
	f, ca := newFixture(t), rig.NewCA(t)
	proxy := rig.NewProxyWith(t, f.URL, rig.ProxyOptions{TLS: ca, ClientCerts: true})
	f.copy(proxy.URL, nil, "--target-ca", ca.File).Failed("tls.client_certs")
	f.requireStored(f.copy(proxy.URL, nil, "--target-ca", ca.File, "--target-cert", ca.ClientCertFile, "--target-key", ca.ClientKeyFile))
}

func TestFailover(t *testing.T) {
	f := newFixture(t)
	dead, dying, healthy := rig.NewProxy(t, f.URL), rig.NewProxy(t, f.URL, rig.When(rig.IsBulk, rig.DropRequest)), rig.NewProxy(t, f.URL)
	dead.Down()
	f.requireStored(f.copy(dead.URL, nil, "--target-nodes", dying.URL+","+healthy.URL))
}

func TestANodeThatAnswers503IsAvoided(t *testing.T) {
	f := newFixture(t)
	unavailable, healthy := rig.NewProxy(t, f.URL, rig.Status(503)), rig.NewProxy(t, f.URL)
	rig.RunPipeline(t, fmt.Sprintf(`
input: {generate: {count: 20, interval: '', mapping: 'root = {}'}}
output: {elasticsearch: {index: %s, urls: [%q, %q], api: single, concurrency: 1, backoff: {initial_interval: 1ms}}}`, f.index, unavailable.URL, healthy.URL)).Succeeded()
	require.Len(t, unavailable.Requests(func(*rig.Request) bool { return true }), 1)
}

func TestAuthoritiesWithNoCertificateAreRefused(t *testing.T) {
	f, file := newFixture(t), rig.WriteFile(t, "ca.pem", "not PEM")
	address := strings.TrimPrefix(rig.NewProxy(t, f.URL).URL, "http://")
	for _, args := range [][]string{
		{"-", "https://" + address + "/a", "--target-ca"},
		{"-", "rediss://" + address, "--target-ca"},
		{"esdb://" + address, "-", "--source-ca"},
	} {
		rig.Run(t, "copy", args[0], args[1], args[2], file).Failed(file + " holds no certificate")
	}
}

func TestAHeaderWithTwoValuesIsRefused(t *testing.T) {
	f := newFixture(t)
	for _, second := range []string{"X-Tag: b", "x-tag: b"} {
		f.copy(f.URL, nil, "--target-header", "X-Tag: a", "--target-header", second).Failed("twice")
	}
}

func TestAServerThatIsSilentAtTheStartFailsWithinTenSeconds(t *testing.T) {
	t.Parallel()
	for _, down := range []bool{true, false} {
		t.Run(fmt.Sprint("down=", down), func(t *testing.T) {
			f := newFixture(t)
			proxy := rig.NewProxy(t, f.URL, new(rig.Gate).Hold)
			if down {
				proxy.Down()
			}
			started := time.Now()
			f.copy(proxy.URL, nil).Failed("cannot connect to " + proxy.URL)
			require.Less(t, time.Since(started), 10*time.Second)
		})
	}
}

func TestFlavorServesWhereTheRootIsRefused(t *testing.T) {
	f := newFixture(t)
	proxy := rig.NewProxy(t, f.URL, rig.ForbidInfo)
	f.copy(proxy.URL, nil).Failed("403", "set flavor")
	f.requireStored(f.copy(proxy.URL, nil, "--target-flavor", f.Flavor()))
}

func TestCompression(t *testing.T) {
	f := newFixture(t)
	proxy := rig.NewProxy(t, f.URL)
	f.requireStored(f.copy(proxy.URL, nil, "--target-compress"))
	require.Equal(t, "gzip", proxy.Requests(rig.IsBulk)[0].Header.Get("Content-Encoding"))
}

func TestAWSSignsWhatIsSent(t *testing.T) {
	f := newFixture(t)
	proxy := rig.NewProxy(t, f.URL)
	f.requireStored(f.write(fmt.Sprintf("urls: [%q], api: single, routing: 'a b', "+
		"aws: {enabled: true, region: eu-west-1, credentials: {id: AKID, secret: %s}}", proxy.URL, marker), "AWS_EC2_METADATA_DISABLED=true"))

	sent := proxy.Requests(rig.Endpoint("_doc"))[0]
	again, err := http.NewRequestWithContext(t.Context(), sent.Method, proxy.URL+sent.Path+"?"+sent.Query.Encode(), bytes.NewReader(sent.Body))
	require.NoError(t, err)
	for _, name := range []string{"Accept", "Content-Type", "X-Amz-Content-Sha256"} {
		again.Header.Set(name, sent.Header.Get(name))
	}
	signedAt, err := time.Parse("20060102T150405Z", sent.Header.Get("X-Amz-Date"))
	require.NoError(t, err)
	digest := sha256.Sum256(sent.Body)
	keys := aws.Credentials{AccessKeyID: "AKID", SecretAccessKey: marker}
	require.NoError(t, v4.NewSigner().SignHTTP(t.Context(), keys, again, hex.EncodeToString(digest[:]), "es", "eu-west-1", signedAt))
	require.Equal(t, again.Header.Get("Authorization"), sent.Header.Get("Authorization"))
}

func TestSecretsAppearInNoOutput(t *testing.T) {
	f := newFixture(t)
	echo := func(r *rig.Request) *rig.Reply {
		return rig.Error(403, "security_exception", "refused "+r.Header.Get("Authorization")+r.Header.Get("X-Token"))
	}
	var results []rig.Result
	for _, fault := range []rig.Rule{new(rig.Gate).Hold, echo} {
		proxy := rig.NewProxy(t, f.URL, rig.When(rig.IsBulk, fault))
		withPassword := strings.Replace(proxy.URL, "//", "//me:"+marker+"@", 1)
		impatient := ", timeout: 300ms, backoff: {max_elapsed_time: 1ms}"
		results = append(results,
			f.write(fmt.Sprintf("urls: [%q]", withPassword)+impatient).Failed(),
			f.write(fmt.Sprintf("urls: [%q], basic_auth: {username: me, password: %s}, headers: {X-Token: x%[2]s}", proxy.URL, marker)+impatient).Failed(),
			f.copy(withPassword, nil, "--target-timeout", "300ms", "--target-retry-for", "1ms", "--rejects", "/dev/stdout").Failed(),
		)
	}
	for _, broken := range []string{"http://me:" + marker + "@localhost:port", "http://me:" + marker + "/x@localhost"} {
		results = append(results, f.write(fmt.Sprintf("urls: [%q]", broken)).Failed("urls"), f.copy(broken, nil).Failed("the target"))
	}
	variables := []string{"ESFERRY_TARGET_API_KEY=" + marker, "ESFERRY_TARGET_HEADER=X-Token: " + marker, "ESFERRY_TARGET_NODES=http://me:" + marker + "@localhost"}
	config := rig.WriteFile(t, "pipeline.yaml", fmt.Sprintf(`output: {elasticsearch: {index: a, urls: ["http://me:%s@localhost"], api_key: %[1]s,
  bearer_token: %[1]s, basic_auth: {password: %[1]s}, headers: {a: %[1]s}, aws: {credentials: {secret: %[1]s, token: %[1]s}}}}`, marker))
	results = append(results,
		f.copy("http://me:"+marker+"@localhost", variables, "--print-config").Succeeded(),
		rig.Command{Args: []string{"copy", "--help"}, Env: variables}.Run(t).Succeeded(),
		rig.Run(t, "echo", config).Succeeded(),
	)
	for _, result := range results {
		require.NotContains(t, result.Stdout+result.Stderr, marker)
		require.NotContains(t, result.Stdout+result.Stderr, encode("me:"+marker))
	}
}
