package main

import (
	"bytes"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/esferry/esferry/tests/logdata"
	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

// indexBody defines every index that the benchmark reads or writes.
const indexBody = `{"settings":{"number_of_shards":2,"number_of_replicas":0},"mappings":` + logdata.Mappings + `}`

// bench is what scenarios share. Its methods end the program on any failure.
type bench struct {
	*rig.Program

	server *rig.Server
	docs   int
	dir    string

	best      bulkShape // set by warmUp
	sourceSet bool
}

// file returns the path of a scratch file, and writes texts there the first time.
func (b *bench) file(name string, texts iter.Seq[string]) string {
	path := filepath.Join(b.dir, name)
	if _, err := os.Stat(path); err != nil {
		b.Check(logdata.WriteFile(path, texts))
	}
	return path
}

// logs returns a JSON lines file of n documents.
func (b *bench) logs(n int) string {
	return b.file("logs-"+strconv.Itoa(n)+".jsonl", logdata.Lines(n, logdata.JSONLine))
}

// source returns an index that holds all documents and has come to rest.
func (b *bench) source() string {
	index := b.server.Name("source")
	if !b.sourceSet {
		b.sourceSet = true
		b.server.CreateIndex("source", indexBody)
		b.readyMade(logdata.Lines(b.docs, bulkItem("index")))(index)
		b.server.Must("POST", "/"+index+"/_forcemerge", "") // only those merges that are due
		b.expect(index, b.docs)
	}
	return index
}

// intoIndex returns a contender that fills a new index, which then has to hold
// want documents.
func (b *bench) intoIndex(name string, want int, write func(index string) measure) contender {
	return contender{name, func() measure {
		index := b.server.CreateIndex("target", indexBody)
		defer b.server.Must("DELETE", "/"+index, "")
		m := b.searchable(index, write(index))
		b.expect(index, want)
		return m
	}}
}

// searchable adds the time of a refresh, since some contenders end with one and
// the others would otherwise leave work undone.
func (b *bench) searchable(index string, m measure) measure {
	m.time += timed(func() { b.server.Refresh(index) }).time
	return m
}

// intoFile returns a contender that writes a new file, which then has to have
// want lines.
func (b *bench) intoFile(name string, want int, write func(path string) measure) contender {
	return contender{name, func() measure {
		dir, err := os.MkdirTemp(b.dir, "")
		b.Check(err)
		path := filepath.Join(dir, "export.jsonl")
		m := write(path)
		content, err := os.ReadFile(path)
		b.Check(err)
		if lines := bytes.Count(content, []byte("\n")); lines != want {
			b.Fatalf("%s wrote %d lines, not %d", name, lines, want)
		}
		b.Check(os.RemoveAll(dir))
		return m
	}}
}

func (b *bench) expect(index string, want int) {
	if got := b.server.Count(index); got != want {
		b.Fatalf("%s holds %d documents, not %d", index, got, want)
	}
}

func timed(work func()) measure {
	start := time.Now()
	work()
	return measure{time: time.Since(start)}
}

// command runs a program, from its start to its exit.
func (b *bench) command(program string, args ...string) measure {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(b.Context, program, args...)
	cmd.Dir, cmd.Stderr = b.dir, &stderr
	start := time.Now()
	b.Check(cmd.Start())
	peak, err := rig.WaitMeasured(cmd)
	elapsed := time.Since(start)
	if err != nil {
		b.Fatalf("%s: %v\n%s", filepath.Base(program), err, stderr.Bytes()[max(0, stderr.Len()-2000):])
	}
	return measure{elapsed, peak}
}

func (b *bench) esferry(args ...string) measure {
	return b.command(rig.Binary(b), args...)
}

// pipeline runs the YAML that format and args make.
func (b *bench) pipeline(format string, args ...any) measure {
	return b.runWith(rig.Binary(b), format, args...)
}

// runner is a program that runs pipelines.
type runner struct{ name, program string }

// runners are our binary, and the example of a build that imports the bundle.
func (b *bench) runners() []runner {
	embedded := filepath.Join(b.dir, "embed")
	if _, err := os.Stat(embedded); err != nil {
		b.command("env", "CGO_ENABLED=0", "go", "build", "-C", rig.Path("examples/embed"), "-o", embedded)
	}
	return []runner{{"esferry run", rig.Binary(b)}, {"Go import", embedded}}
}

func (b *bench) runWith(program, format string, args ...any) measure {
	path := filepath.Join(b.dir, "pipeline.yaml")
	b.Check(os.WriteFile(path, fmt.Appendf([]byte("http: {enabled: false}\n"), format, args...), 0o600))
	return b.command(program, "run", path)
}

// eachRunner adds a contender for each runner to the one for the command line.
func (b *bench) eachRunner(command contender, pipeline func(runner) contender) []contender {
	contenders := []contender{command}
	for _, r := range b.runners() {
		contenders = append(contenders, pipeline(r))
	}
	return contenders
}

// elasticdump runs at its fastest: large pages, no throttle and no refresh after
// each request.
func (b *bench) elasticdump(input, output string, args ...string) measure {
	command, err := tools.Elasticdump(b.Context)
	b.Check(err)
	return b.command(command[0], slices.Concat(command[1:], args, []string{
		"--input=" + input, "--output=" + output, "--quiet", "--limit=10000", "--noRefresh",
		"--throttleInterval=0", "--intervalCap=1000000", "--concurrencyInterval=1",
	})...)
}
