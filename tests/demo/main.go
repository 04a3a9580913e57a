// Command demo loads generated logs into a local OpenSearch, copies the index,
// exports the copy, and checks that the export is what went in.
package main

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/logdata"
	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

const documents = 50000

func main() { rig.Main(demo) }

func demo(p *rig.Program) {
	fmt.Println("Getting a server. The first run installs OpenSearch, which takes a minute or two.")
	server := p.Server(tools.Search{Heap: "1g"})
	address, err := url.Parse(server.URL)
	p.Check(err)
	dir := p.TempDir()
	p.Check(logdata.WriteFile(filepath.Join(dir, "logs.jsonl"), logdata.Lines(documents, logdata.JSONLine)))

	step := func(title string, args ...string) {
		fmt.Printf("\n%s\n$ esferry %s\n", title, strings.ReplaceAll(strings.Join(args, " "), server.URL, address.Redacted()))
		cmd := exec.CommandContext(p.Context, rig.Binary(p), args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
		p.Check(cmd.Run())
	}
	logs, duplicate := server.IndexURL(server.Name("logs")), server.IndexURL(server.Name("copy"))
	step("Load a file into an index:", "copy", "logs.jsonl", logs, "--id", "id")
	step("Copy the index:", "copy", logs, duplicate)
	step("Export the copy:", "copy", duplicate, "export.jsonl")

	export, err := os.ReadFile(filepath.Join(dir, "export.jsonl"))
	p.Check(err)
	exported, lines := map[string]string{}, 0
	for line := range strings.Lines(string(export)) {
		exported[gjson.Get(line, "_id").Str] = gjson.Get(line, "_source").Raw
		lines++
	}
	if lines != documents || !maps.Equal(exported, maps.Collect(logdata.Documents(documents))) {
		p.Fatalf("The export differs from the file that was loaded.")
	}
	fmt.Printf("\nAll %d documents came back byte for byte.\n", documents)
}
