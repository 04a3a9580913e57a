package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/esferry/esferry/tests/logdata"
	"github.com/esferry/esferry/tests/rig"
)

// otherShapes holds the plain load against those that users also bring.
func otherShapes(b *bench) comparison {
	const (
		toIndex = `output: {elasticsearch: {urls: [%[2]q], index: %[3]q, id: '${! this.id }'%[4]s}}`
		logs    = "input: {document_file: {paths: [%[1]q]}}\n"
	)
	file := b.logs(b.docs)
	shape := func(name, pipeline, file, fields string) contender {
		return b.intoIdle(name, b.docs, 0, func(url, index string) measure { return b.pipeline(pipeline, file, url, index, fields) })
	}
	mapped := func(name, processor string) contender {
		return shape(name, logs+"pipeline: {processors: ["+processor+"]}\n"+toIndex, file, "")
	}
	count := 0
	withField := func(name string, value func() string) string {
		return b.file(name, logdata.Lines(b.docs, func(_, document string) string {
			count++
			return `{"key":"` + value() + `",` + document[1:] + "\n"
		}))
	}
	tiny := b.file("tiny.jsonl", logdata.Lines(b.docs, func(id, _ string) string { return `{"id":"` + id + "\"}\n" }))
	return comparison{
		reference: shape("the plain load", logs+toIndex, file, ""),
		ours: []contender{
			shape("documents of 25 bytes", logs+toIndex, tiny, ""),
			shape("one id for all", logs+strings.Replace(toIndex, "this.id", "this.key", 1), withField("hot.jsonl", func() string { return "hot" }), ""),
			shape("500 target indices", logs+strings.Replace(toIndex, "%[3]q", "'%[3]s-${! this.key }'", 1), withField("many.jsonl", func() string { return strconv.Itoa(count % 500) }), ""),
			shape("an index a day, by Bloblang", logs+strings.Replace(toIndex, "%[3]q", `'%[3]s-${! this."@timestamp".ts_format("2006.01.02") }'`, 1), file, ""),
			shape("upsert, and exclude", logs+toIndex, file, ", action: upsert, exclude: [host.ip]"),
			shape("gzip", logs+toIndex, b.gzipped(file), ""),
			shape("the file input", "input: {file: {paths: [%[1]q]}}\n"+toIndex, file, ""),
			mapped("a mapping that filters", `mapping: 'root = if this.level == "TRACE" { deleted() }'`),
			mapped("a mutation", "mutation: root.host.ip = deleted()"),
			mapped("a switch by a field", `switch: [{check: 'this.level == "WARN"', processors: [mutation: root.urgent = true]}]`),
		},
	}
}

func (b *bench) gzipped(path string) string {
	text, err := os.ReadFile(path)
	b.Check(err)
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err = writer.Write(text)
	b.Check(err)
	b.Check(writer.Close())
	return b.file("logs.jsonl.gz", slices.Values([]string{packed.String()}))
}

// manySmallIndices copies a fifth of the documents, from 100 indices into one.
func manySmallIndices(b *bench) comparison {
	const indices = 100
	prefix, n := b.server.Name("small"), b.docs/5
	sources := make([][]rig.Doc, indices)
	count := 0
	for id, document := range logdata.Documents(n) {
		sources[count%indices] = append(sources[count%indices], rig.Doc{ID: id, Source: document})
		count++
	}
	for i, docs := range sources {
		name := fmt.Sprintf("%s-%d", prefix, i)
		b.server.Must("PUT", "/"+name, strings.Replace(indexBody, `"number_of_shards":2`, `"number_of_shards":1`, 1))
		b.server.Load(name, docs...)
	}
	return comparison{
		reference: b.intoIndex("_reindex", n, func(index string) measure {
			body := fmt.Sprintf(`{"source":{"index":"%s-*","size":5000},"dest":{"index":%q}}`, prefix, index)
			return timed(func() { b.server.Must("POST", "/_reindex?slices=auto", body) })
		}),
		ours: []contender{b.intoIndex("esferry copy", n, func(index string) measure {
			return b.esferry("copy", b.server.IndexURL(prefix+"-*"), b.server.IndexURL(index), "--overwrite")
		})},
	}
}
