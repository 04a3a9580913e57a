package main

import (
	"fmt"

	"github.com/esferry/esferry/tests/logdata"
)

// loadPipeline takes a file, a URL, an index and further fields of the output.
const loadPipeline = `
input:
  document_file: {paths: [%q]}
output:
  elasticsearch: {urls: [%q], index: %q, id: '${! this.id }', %s}
`

func fileToIndex(b *bench) comparison {
	return loadOf(b, b.logs(b.docs), target{timeRatio: 1.15})
}

// loadOf compares loads of a file that holds the logs in any format.
func loadOf(b *bench, file string, goal target) comparison {
	return comparison{
		reference: b.intoIndex("ready-made bulk requests", b.docs, b.readyMade(logdata.Lines(b.docs, bulkItem("index")))),
		ours: b.eachRunner(b.intoIndex("esferry copy", b.docs, func(index string) measure {
			return b.esferry("copy", file, b.server.IndexURL(index), "--id", "id")
		}), func(r runner) contender {
			return b.intoIndex(r.name, b.docs, func(index string) measure {
				return b.runWith(r.program, loadPipeline, file, b.server.URL, index, "")
			})
		}),
		target: goal,
	}
}

func indexToFile(b *bench) comparison {
	source := b.source()
	return comparison{
		reference: b.intoFile("elasticdump", b.docs, func(path string) measure {
			return b.elasticdump(b.server.IndexURL(source), path)
		}),
		ours: b.eachRunner(b.intoFile("esferry copy", b.docs, func(path string) measure {
			return b.esferry("copy", b.server.IndexURL(source), path)
		}), func(r runner) contender {
			return b.intoFile(r.name, b.docs, func(path string) measure {
				return b.runWith(r.program, `
input:
  elasticsearch: {urls: [%q], index: %q}
output:
  document_file: {path: %q, format: dump}
`, b.server.URL, source, path)
			})
		}),
		target: target{speedup: 4},
	}
}

func indexToIndex(b *bench) comparison {
	source := b.source()
	return comparison{
		reference: b.intoIndex("_reindex, a slice a shard", b.docs, func(index string) measure {
			body := fmt.Sprintf(`{"source":{"index":%q,"size":5000},"dest":{"index":%q}}`, source, index)
			return timed(func() { b.server.Must("POST", "/_reindex?slices=auto", body) })
		}),
		ours: b.eachRunner(b.intoIndex("esferry copy", b.docs, func(index string) measure {
			return b.esferry("copy", b.server.IndexURL(source), b.server.IndexURL(index))
		}), func(r runner) contender {
			return b.intoIndex(r.name, b.docs, func(index string) measure {
				return b.runWith(r.program, `
input:
  elasticsearch: {urls: [%[1]q], index: %[2]q}
output:
  elasticsearch: {urls: [%[1]q], index: %[3]q}
`, b.server.URL, source, index)
			})
		}),
		target: target{timeRatio: 1.2},
	}
}
