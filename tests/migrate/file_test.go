package migrate_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

const manifest = ".meta.json"

func write(t *testing.T, path, content string) {
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestARestoreGivesTheSameIndicesAndStreams(t *testing.T) {
	server := newServer(t)
	index, alias, stream := server.Name("all-index"), server.Name("alias"), server.Name("all-stream")
	createShop(server, index, `"`+alias+`":{"filter":{"term":{"name":"lamp"}},"routing":"us","is_write_index":true}`)
	createStream(server, stream)
	empty := server.CreateIndex("all-empty", "")
	dump, repacked := tempPath(t, "dump.jsonl"), tempPath(t, "dump.jsonl.zst")
	before := definition(server, index).Raw

	rig.Run(t, "copy", server.IndexURL(server.Name("all-*")), dump).Succeeded()
	rig.Run(t, "copy", dump, repacked).Succeeded()
	for _, path := range []string{index, empty, "_data_stream/" + stream, "_index_template/" + stream + "-template", "_component_template/" + stream + "-part"} {
		server.Must("DELETE", "/"+path, "")
	}
	rig.Run(t, "copy", filepath.Join(filepath.Dir(repacked), "*"), server.URL).Succeeded("read 4, wrote 4")

	require.JSONEq(t, before, definition(server, index).Raw)
	require.True(t, exists(server, empty))
	require.Equal(t, stream+"-template", streamTemplate(server, stream))
	require.Equal(t, "half_float", fieldType(server, stream, "load"))
	rig.Run(t, "verify", dump, server.IndexURL(server.Name("all-*"))).Succeeded()
}

func TestADumpThatDoesNotFitItsManifestIsNoticed(t *testing.T) {
	server := newServer(t)
	source, target, dump := server.CreateIndex("source", ""), server.Name("target"), tempPath(t, "dump.jsonl")
	server.Load(source, rig.Numbered(10)...)
	rig.Run(t, "copy", server.IndexURL(source), dump).Succeeded()
	whole, described := rig.ReadFile(t, dump), rig.ReadFile(t, dump+manifest)
	lines := strings.SplitAfter(whole, "\n")
	restore := func() rig.Result { return rig.Run(t, "copy", dump, server.IndexURL(target)) }

	for content, cause := range map[string]string{
		strings.Join(lines[:7], ""): "cut short: it holds 7 whole documents",
		whole[:len(whole)-5]:        "cut short: it holds 9",
		"":                          "cut short: it holds 0",
		whole + lines[0]:            "not the dump that was exported",
	} {
		write(t, dump, content)
		restore().Failed(cause)
	}
	write(t, dump, strings.Join(lines[:9], ""))
	rig.Run(t, "verify", dump, server.IndexURL(source), "--repair").Failed("cut short")
	write(t, dump, strings.ReplaceAll(whole, "\n", "\r\n"))
	for content, cause := range map[string]string{described[:40]: "corrupt", `{"version":99,"indices":1}`: "upgrade esferry"} {
		write(t, dump+manifest, content)
		restore().Failed(cause)
	}
	require.False(t, exists(server, target))

	write(t, dump+manifest, described)
	restore().Succeeded("wrote 10")
	require.NoError(t, os.Remove(dump+manifest))
	write(t, dump, lines[0])
	restore().Succeeded("wrote 1")
}

func TestAManifestOfTheFirstReleaseStillOpens(t *testing.T) {
	server := newServer(t)
	target, dump := server.Name("target"), rig.WriteFile(t, "dump.jsonl", `{"_index":"old","_id":"1","_source":{"a":"::1"}}`+"\n")
	write(t, dump+manifest, `{"version":1,"documents":1,"bytes":49,"flavor":"elasticsearch","indices":[{"name":"old",
		"settings":{"index.number_of_replicas":"0","index.lifecycle.name":"expire","index.mode":"standard","index.of.a.plugin":"on"},
		"mappings":{"properties":{"a":{"type":"ip"}}}}]}`)

	rig.Run(t, "copy", dump, server.IndexURL(target)).Succeeded("index.lifecycle.name: expire is left out", "index.of.a.plugin: on is left out")
	require.Equal(t, "ip", fieldType(server, target, "a"))
}

func TestAManifestLastsAsLongAsItsDump(t *testing.T) {
	server := newServer(t)
	source, dump := server.CreateIndex("source", ""), tempPath(t, "dump.jsonl")
	server.Load(source, rig.Numbered(10)...)
	rig.Run(t, "copy", server.IndexURL(source), dump).Succeeded()
	described := rig.ReadFile(t, dump+manifest)

	failing := rig.NewProxy(t, server.URL, rig.When(rig.IsPage, rig.After(2, rig.Status(401))))
	rig.Run(t, "copy", failing.IndexURL(source), dump, "--batch-size", "2").Failed("401")
	require.Equal(t, described, rig.ReadFile(t, dump+manifest))

	rig.Run(t, "copy", server.IndexURL(source), dump, "--format", "ndjson").Succeeded()
	require.NoFileExists(t, dump+manifest)

	piped := rig.Command{Args: []string{"copy", server.IndexURL(source), "-"}, Dir: t.TempDir()}
	piped.Run(t).Succeeded()
	require.NoFileExists(t, filepath.Join(piped.Dir, "-"+manifest))
}

const surprising = `{"@timestamp":"2026-01-01T00:00:00Z","price":3,"code":7}` + "\n" + `{"@timestamp":"2026-01-01T00:00:00Z","price":2.5,"code":"7a"}` + "\n"

func TestANewIndexIsMappedByALookAtTheFile(t *testing.T) {
	server := newServer(t)
	table, lines := server.Name("table"), server.Name("lines")
	rig.Run(t, "copy", rig.WriteFile(t, "in.csv", "zip,price,day\n10001,3,\n00501,2.5,2026-01-31\n"), server.IndexURL(table)).Succeeded()
	require.Equal(t, `["text","double","date"]`, definition(server, table).Get("mappings.properties.[zip.type,price.type,day.type]").Raw)

	rig.Command{Args: []string{"copy", "-", server.IndexURL(lines)}, Stdin: strings.NewReader(surprising)}.Run(t).Succeeded("wrote 2")
	require.Equal(t, []string{"double", "text"}, []string{fieldType(server, lines, "price"), fieldType(server, lines, "code")})
}

func TestTheTargetsTemplateWinsOverTheLook(t *testing.T) {
	server := newServer(t)
	file := rig.WriteFile(t, "in.jsonl", surprising)
	const both = `"properties":{"price":{"type":"half_float"},"code":{"type":"keyword"}}`
	hiding := rig.NewProxy(t, server.URL, rig.When(rig.Endpoint("_index_template"), rig.Status(403)))
	for hint, test := range map[string]struct{ kind, mappings, url, price, code string }{
		"some":   {"", `"properties":{"code":{"type":"keyword"}}`, server.URL, "double", "keyword"},
		"closed": {"", `"dynamic":false`, server.URL, "", ""},
		"stream": {`"data_stream":{},`, both, server.URL, "half_float", "keyword"},
		"unseen": {`"data_stream":{},`, both, hiding.URL, "half_float", "keyword"},
	} {
		name := server.Name(hint)
		server.Must("PUT", "/_index_template/"+name, `{"index_patterns":["`+name+`"],"priority":600,`+test.kind+`"template":{"mappings":{`+test.mappings+`}}}`)
		rig.Run(t, "copy", file, test.url+"/"+name).Succeeded("wrote 2")
		require.Equal(t, []string{test.price, test.code}, []string{fieldType(server, name, "price"), fieldType(server, name, "code")}, hint)
	}
}

func TestAUserWhoMayOnlyWriteCanLoad(t *testing.T) {
	server := newServer(t)
	file := rig.WriteFile(t, "in.csv", "a,b\n1,2\n")
	creates := func(r *rig.Request) bool { return r.Method == http.MethodPut }
	for hint, rules := range map[string][]rig.Rule{
		"blind":    {rig.When(looks, rig.Status(403)), rig.When(creates, rig.Status(403))},
		"watching": {rig.When(creates, rig.Status(403))},
	} {
		rig.Run(t, "copy", file, rig.NewProxy(t, server.URL, rules...).IndexURL(server.Name(hint))).Succeeded("wrote 1")
	}
}

func TestABadIndexNameInAFileFailsAlone(t *testing.T) {
	server := newServer(t)
	line := func(index string) string { return `{"_index":"` + index + `","_id":"1","_source":{}}` + "\n" }
	file := rig.WriteFile(t, "dump.jsonl", line(server.Name("BAD"))+line(server.Name("good")))
	rig.Run(t, "copy", file, server.URL).Failed("wrote 1, rejected 1")
}

func TestBetweenFilesTheFormatIsKept(t *testing.T) {
	t.Parallel()
	for _, content := range []string{
		`{"_index":"a","_id":"1","_routing":"r","_source":{"n":1}}` + "\n",
		`{"index":{"_index":"a","_id":"1"}}` + "\n" + `{"n":1}` + "\n" + `{"delete":{"_index":"a","_id":"2"}}` + "\n",
		`{"n":1}` + "\n",
	} {
		out := tempPath(t, "out.jsonl")
		rig.Run(t, "copy", rig.WriteFile(t, "in.jsonl", content), out).Succeeded()
		require.Equal(t, content, rig.ReadFile(t, out))
		require.Equal(t, content, rig.Command{Args: []string{"copy", "-", "-"}, Stdin: strings.NewReader(content)}.Run(t).Succeeded().Stdout)
	}
}
