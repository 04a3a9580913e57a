// Command bench times esferry, with all defaults, against the limit of the
// server and against other tools, and prints the ratios beside their targets.
//
//	make bench ARGS='-only load,export -docs 30000 -rounds 1'
//
// It fails when a run does not move every document. A missed target is marked in
// the table, since a busy machine can cause one.
package main

import (
	"flag"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

type scenario struct {
	name string
	plan func(*bench) comparison
}

func main() {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	only := flag.String("only", "*", "scenarios to run, by name or pattern, with commas: "+strings.Join(names, ", "))
	docs := flag.Int("docs", 300000, "number of documents")
	rounds := flag.Int("rounds", 3, "runs of each contender, of which the median counts")
	flag.Parse()

	rig.Main(func(p *rig.Program) {
		if *docs < 100 || *rounds < 1 {
			p.Fatalf("-docs must be at least 100, and -rounds at least 1")
		}
		chosen := choose(p, *only)
		server := p.Server(tools.Search{Kind: rig.KindUnderTest(), Heap: "3g", Throughput: true})
		b := &bench{Program: p, server: server, docs: *docs, dir: p.TempDir()}
		b.warmUp()

		var rows [][]string
		for _, s := range chosen {
			p.Check(p.Context.Err())
			if !p.Attempt(func() { rows = append(rows, s.plan(b).run(s.name, *rounds)...) }) {
				rows = append(rows, []string{s.name, "", "", "", "", "", "FAILED"})
			}
		}
		version := server.Must("GET", "/", "").Get("version")
		fmt.Printf("\n%d documents, median of %d; %s %s; %d cores, %s/%s\n\n", *docs, *rounds,
			version.Get("distribution").Str, version.Get("number").Str, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
		p.Check(printTable(os.Stdout, rows))
	})
}

func choose(p *rig.Program, patterns string) []scenario {
	var chosen []scenario
	for pattern := range strings.SplitSeq(patterns, ",") {
		matching := slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool {
			matches, _ := path.Match(pattern, s.name)
			return !matches
		})
		if len(matching) == 0 {
			p.Fatalf("no scenario matches %q; -help lists them", pattern)
		}
		chosen = append(chosen, matching...)
	}
	return chosen
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
