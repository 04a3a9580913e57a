package files_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

const (
	dumpLine      = `{"_index":"old","_id":"1","_source":{"a":"::1"}}` + "\n"
	manifestOfTwo = `{"version":1,"documents":2,"bytes":98,"flavor":"opensearch","indices":[{"name":"old",
		"settings":{"index.number_of_replicas":"0"},"mappings":{"properties":{"a":{"type":"ip"}}}}]}`
)

// directory makes files from names and contents, and packs those whose name ends in .gz.
func directory(t *testing.T, files map[string]string) (path func(name string) string) {
	dir := t.TempDir()
	for name, content := range files {
		text := bytes.NewBufferString(content)
		if strings.HasSuffix(name, ".gz") {
			text.Reset()
			packer := gzip.NewWriter(text)
			say(t, packer, content)
			require.NoError(t, packer.Close())
		}
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text.Bytes(), 0o600))
	}
	return func(name string) string { return filepath.Join(dir, name) }
}

func TestAPipelineRefusesACutDump(t *testing.T) {
	t.Parallel()
	for dump, manifest := range map[string]string{"a": "a", "b.gz": "b", "c": "c.gz"} {
		path := directory(t, map[string]string{dump: dumpLine, manifest + ".meta.json": manifestOfTwo})
		require.Empty(t, convert(t, path(dump), toStdout).Run(t).Failed("cut short: it holds 1").Stdout)
	}
}

func TestAManifestFollowsItsDumpThroughGzip(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	two := dumpLine + strings.Replace(dumpLine, `"1"`, `"2"`, 1)
	for i, files := range []map[string]string{
		{"a.jsonl.gz": two, "a.jsonl.meta.json": manifestOfTwo},
		{"a.jsonl": two, "a.jsonl.gz.meta.json": manifestOfTwo},
	} {
		index := server.Name(fmt.Sprint(i))
		rig.Run(t, "copy", directory(t, files)("*"), server.IndexURL(index)).Succeeded("read 2, wrote 2")
		require.Equal(t, "ip", server.Must("GET", "/"+index+"/_mapping", "").Get("*.mappings.properties.a.type").Str)
	}
}

func TestTheManifestOfANamesakeIsNotHeldAgainstAFile(t *testing.T) {
	t.Parallel()
	path := directory(t, map[string]string{
		"a": dumpLine + dumpLine, "a.meta.json": manifestOfTwo, "a.gz": dumpLine,
		"b.meta.json": manifestOfTwo, "b.gz": "{}",
	})
	convert(t, path("?.gz"), toStdout).Run(t).Succeeded()
	for _, name := range []string{"a.gz", "b.gz"} {
		convert(t, path("a"), to(path(name), "format: dump, mode: replace")).Run(t).Succeeded()
	}
	require.FileExists(t, path("a.meta.json"))
	require.NoFileExists(t, path("b.meta.json"), "it would now be taken for the new dump's")
}
