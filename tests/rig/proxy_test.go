package rig_test

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// call returns the status and the body, or the error of a broken exchange.
func call(client *http.Client, method, url string, body io.Reader, header ...string) (*rig.Reply, error) {
	request, err := http.NewRequest(method, url, body)
	if err != nil {
		return nil, err
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return &rig.Reply{Status: response.StatusCode, Body: reply}, err
}

func TestDocumentsComeBackAsTheyWentAndAreCleanedUp(t *testing.T) {
	t.Parallel()
	var own string
	t.Run("use", func(t *testing.T) {
		server := rig.NewServer(t)
		index := server.CreateIndex("docs", rig.Shards(2))
		doc := rig.Doc{Index: index, ID: `a/"b`, Routing: "r", Source: `{"z":1.10, "a":9007199254740993}`}
		server.Load(index, append(rig.Numbered(5001), doc)...)

		docs := server.Docs(index)
		require.Len(t, docs, 5002)
		require.Equal(t, doc, docs[doc.ID])
		require.Zero(t, server.OpenContexts(index))
		server.Must("POST", "/"+index+"/_search?scroll=1m", "")
		require.Equal(t, 2, server.OpenContexts(index))

		stream := server.Name("stream")
		server.Must("PUT", "/_index_template/"+stream, `{"index_patterns":["`+stream+`"],"data_stream":{}}`)
		server.Must("PUT", "/_ingest/pipeline/"+stream, `{"processors":[]}`)
		server.Load(stream, rig.Doc{Source: `{"@timestamp":"2026-01-01"}`})
		own = "*" + server.Name("*")
	})

	server := rig.NewServer(t)
	require.JSONEq(t, `{"indices":[],"aliases":[],"data_streams":[]}`, string(server.Must("GET", "/_resolve/index/"+own+"?expand_wildcards=all", "").Body))
	require.Empty(t, server.Do("GET", "/_index_template/"+own, "").Get("index_templates").Array())
	require.JSONEq(t, `{}`, string(server.Do("GET", "/_ingest/pipeline/"+own, "").Body))
}

func TestRejectedItemsAreNotForwarded(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := server.CreateIndex("items", "")
	proxy := rig.NewProxy(t, server.URL, rig.RejectOnce(429, "b"))

	var body bytes.Buffer
	zipper := gzip.NewWriter(&body)
	_, err := zipper.Write([]byte(`{"delete":{"_id":"x"}}` + "\n" + `{"index":{"_id":"b"}}` + "\n{}\n" + `{"create":{"_id":"c"}}` + "\n{}\n"))
	require.NoError(t, err)
	require.NoError(t, zipper.Close())
	send := func() *rig.Reply {
		reply, err := call(http.DefaultClient, "POST", proxy.IndexURL(index)+"/_bulk?filter_path=errors,items.*.status", bytes.NewReader(body.Bytes()), "Content-Encoding", "gzip")
		require.NoError(t, err)
		return reply
	}

	reply := send()
	require.Equal(t, "[404,429,201]", reply.Get("items.#.*.status").Raw)
	require.True(t, reply.Get("errors").Bool())
	require.Equal(t, map[string]string{"c": "{}"}, server.Sources(index))
	require.Equal(t, "[404,201,409]", send().Get("items.#.*.status").Raw)
	require.Len(t, proxy.Items(), 6)
}

func TestBrokenExchanges(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := server.CreateIndex("broken", "")
	proxy := rig.NewProxy(t, server.URL)
	put := func(id string, rule rig.Rule) (*rig.Reply, error) {
		proxy.Use(rule)
		return call(http.DefaultClient, "PUT", proxy.IndexURL(index)+"/_doc/"+id, strings.NewReader("{}"))
	}

	for id, rule := range map[string]rig.Rule{"unsent": rig.DropRequest, "dropped": rig.DropReply, "cut": rig.CutReply} {
		_, err := put(id, rule)
		require.Error(t, err, id)
	}
	reply, err := put("garbled", rig.GarbleReply)
	require.NoError(t, err)
	require.False(t, bytes.HasSuffix(reply.Body, []byte("}")))
	reply, err = put("large", rig.MaxBody(1))
	require.NoError(t, err)
	require.Equal(t, 413, reply.Status)

	proxy.Down()
	_, err = put("down", rig.Delay(0))
	require.Error(t, err)
	proxy.Up()
	_, err = put("a%2F..%2F%3F", rig.Delay(0))
	require.NoError(t, err)

	var gate rig.Gate
	held := make(chan error)
	go func() {
		_, err := put("held", gate.Hold)
		held <- err
	}()
	rig.Eventually(t, "the request", gate.Reached)
	require.Equal(t, map[string]string{"dropped": "{}", "cut": "{}", "garbled": "{}", "a/../?": "{}"}, server.Sources(index))
	gate.Open()
	require.NoError(t, <-held)
	require.Equal(t, 5, server.Count(index))
}

func TestRewrittenPagesKeepTheirBytes(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := server.CreateIndex("pages", "")
	server.Load(index, rig.Doc{ID: "a", Source: `{"n": 1.10}`}, rig.Doc{ID: "b", Source: "{}"})
	proxy := rig.NewProxy(t, server.URL, rig.When(rig.IsPage, rig.Nth(1, rig.ShardFailure(1))), rig.When(rig.IsPage, rig.First(1, rig.TimedOut(0))))
	search := func() string {
		return rig.ServerAt(t, proxy.URL).Must("POST", "/"+index+"/_search", "").Get("[timed_out,_shards.failed,hits.hits.#._source]").Raw
	}

	require.Equal(t, `[true,1,[]]`, search())
	require.Equal(t, `[false,0,[{"n": 1.10},{}]]`, search())
	proxy.Use(rig.ShortPage(1))
	require.Equal(t, `[false,0,[{"n": 1.10}]]`, search())
}

func TestGuardedProxy(t *testing.T) {
	t.Parallel()
	ca := rig.NewCA(t)
	proxy := rig.NewProxyWith(t, rig.NewServer(t).URL, rig.ProxyOptions{Prefix: "/es", Authorization: "Bearer x", TLS: ca, ClientCerts: true})
	certificate, err := tls.LoadX509KeyPair(ca.ClientCertFile, ca.ClientKeyFile)
	require.NoError(t, err)
	status := func(url, token string, certificates ...tls.Certificate) int {
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: ca.Pool, Certificates: certificates}}}
		reply, err := call(client, "GET", url, nil, "Authorization", "Bearer "+token)
		if err != nil {
			return 0
		}
		return reply.Status
	}

	require.Equal(t, 200, status(proxy.URL, "x", certificate))
	require.Equal(t, 401, status(proxy.URL, "y", certificate))
	require.Equal(t, 404, status(strings.TrimSuffix(proxy.URL, "/es"), "x", certificate))
	require.Zero(t, status(proxy.URL, "x"))
}
