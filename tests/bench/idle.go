package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/esferry/esferry/tests/logdata"
)

// A real server on the same cores hides what the client costs. These scenarios
// write to one that does nothing.

const networkDelay = 50 * time.Millisecond

func toIdleServer(b *bench) comparison {
	// elasticdump gets its own format, with the ids already picked out.
	dump := b.file("dump.json", logdata.Lines(b.docs, func(id, document string) string {
		return fmt.Sprintf("{\"_id\":%q,\"_source\":%s}\n", id, document)
	}))
	file := b.logs(b.docs)
	return comparison{
		reference: b.intoIdle("elasticdump", b.docs, 0, func(url, index string) measure {
			return b.elasticdump(dump, url+"/"+index, "--concurrency=4")
		}),
		ours: b.eachRunner(b.copyToIdle("esferry copy", file, b.docs, 0), func(r runner) contender {
			return b.intoIdle(r.name, b.docs, 0, func(url, index string) measure {
				return b.runWith(r.program, loadPipeline, file, url, index, "")
			})
		}),
		target: target{speedup: 12},
	}
}

func toSlowServer(b *bench) comparison {
	file := b.logs(b.docs)
	return comparison{
		reference: b.copyToIdle("esferry copy", file, b.docs, 0),
		ours:      []contender{b.copyToIdle("with 50 ms of delay", file, b.docs, networkDelay)},
		target:    target{timeRatio: 2},
	}
}

func startToExit(b *bench) comparison {
	file := b.logs(10)
	return comparison{
		ours: []contender{
			b.copyToIdle("esferry copy, ten documents", file, 10, 0),
			b.intoIdle("esferry run, ten documents", 10, 0, func(url, index string) measure {
				return b.pipeline(loadPipeline, file, url, index, "")
			}),
		},
		target: target{time: 150 * time.Millisecond},
	}
}

func tenTimesTheDocuments(b *bench) comparison {
	return comparison{
		reference: b.copyToIdle("esferry copy", b.logs(b.docs), b.docs, 0),
		ours:      []contender{b.copyToIdle("ten times the documents", b.logs(10*b.docs), 10*b.docs, 0)},
		target:    target{timeRatio: 11, memoryRatio: 1.5},
	}
}

// largeDocuments moves a gigabyte by default, which is twice the memory allowed.
func largeDocuments(b *bench) comparison {
	n, padding := max(b.docs/300, 10), strings.Repeat("attachment", 100000)
	file := b.file("large.jsonl", logdata.Lines(n, func(_, document string) string {
		return strings.TrimSuffix(document, "}") + `,"padding":"` + padding + "\"}\n"
	}))
	return comparison{
		ours: []contender{
			b.copyToIdle("documents of 1 MB", file, n, 0),
			b.copyToIdle("with 50 ms of delay", file, n, networkDelay),
		},
		target: target{memory: 512 * mebibyte},
	}
}

func (b *bench) copyToIdle(name, file string, want int, delay time.Duration) contender {
	return b.intoIdle(name, want, delay, func(url, index string) measure {
		return b.esferry("copy", file, url+"/"+index, "--id", "id")
	})
}
