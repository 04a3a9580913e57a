package chaos_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestOneDocumentWithOddBytesCostsNoOther(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	source := server.CreateIndex("source", `{"settings":{"number_of_replicas":0},"mappings":{"enabled":false}}`)
	plain := rig.Numbered(40)
	server.Load(source, plain[:20]...)
	want, unusable := rig.Sources(plain), 0
	for id, odd := range map[string]struct{ format, stored, copied string }{
		"not-utf8":      {"json", "{\"a\":\"\xed\xa0\xbd\xc0\x80\"}", "{\"a\":\"\xed\xa0\xbd\xc0\x80\"}"},
		"line-breaks":   {"json", "\n{\"a\":\n1\r\n}\n", `{"a":1}`},
		"comment":       {"json", `{"a":1/* " } */}`, `{"a":1}`},
		"cbor":          {"cbor", "\xbfaa\x01\xff", `{"a":1}`},
		"smile":         {"smile", ":)\n\x01\xfa\x80a\xc2\xfb", `{"a":1}`},
		"yaml":          {"yaml", "---\na: 1\n", `{"a":1}`},
		"yaml-in-brace": {"yaml", "{a: it\"s}\n", ""},
		"yaml-again":    {"yaml", "{\"a\": 'x\" }'}\n", ""},
		"utf32":         {"json", "{\x00\x00\x00}\x00\x00\x00", ""},
	} {
		request, err := http.NewRequest("PUT", server.IndexURL(source)+"/_doc/"+id, strings.NewReader(odd.stored))
		require.NoError(t, err)
		request.Header.Set("Content-Type", "application/"+odd.format)
		reply, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		switch {
		case reply.StatusCode != http.StatusCreated: // servers differ in what they take
		case odd.copied == "":
			unusable++
		default:
			want[id] = odd.copied
		}
	}
	require.Greater(t, len(want), len(plain))
	server.Load(source, plain[20:]...)

	for name, flags := range map[string][]string{"one-page": nil, "small-pages": {"--batch-size", "3"}, "resumable": {"--checkpoint", "checkpoint"}} {
		target := server.Name(name)
		result := rig.Run(t, append([]string{"copy", server.IndexURL(source), server.IndexURL(target), "--source-retry-for", "2s"}, flags...)...)
		require.Equal(t, unusable, strings.Count(result.Stderr, "Rejected:"), result.Stderr)
		require.Equal(t, unusable == 0, result.Code == 0, result.Stderr)
		require.Equal(t, want, server.Sources(target))
	}
}

func TestAGatewaysPageIsNeverTakenForTheServersReply(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	source, target := server.CreateIndex("source", ""), server.CreateIndex("target", "")
	server.Load(source, rig.Numbered(3)...)
	var seen sync.Map
	proxy := rig.NewProxy(t, server.URL, rig.When(pastFirstContact, func(r *rig.Request) *rig.Reply {
		if _, again := seen.LoadOrStore(r.Method+r.Path, true); again {
			return nil
		}
		return &rig.Reply{Status: http.StatusOK, Body: []byte("<html>Please wait</html>")}
	}))
	args := []string{"copy", proxy.IndexURL(source), proxy.IndexURL(target), "--checkpoint", filepath.Join(t.TempDir(), "checkpoint")}
	rig.Run(t, args...).Succeeded("wrote 3")
	require.EqualValues(t, 3, server.Must("GET", "/"+target+"/_count", "").Get("count").Int(), "the target was refreshed")
	rig.Run(t, args...).Succeeded("wrote 0")
}

func TestHalfOfTheServersIntroductionIsAskedForAgain(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	proxy := rig.NewProxy(t, server.URL, rig.When(rig.IsInfo, rig.First(1, rig.Answer(200, `{"name":"node","version":{"num`))))
	rig.Run(t, "copy", proxy.IndexURL(server.CreateIndex("source", "")), "-").Succeeded()
}
