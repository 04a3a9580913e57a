package main

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/esferry/esferry/tests/logdata"
)

func mixedOperations(b *bench) comparison {
	groups := b.docs / 10
	file := b.file("mixed.ndjson", operationGroups(groups))
	applying := func(name string, write func(index string) measure) contender {
		return b.intoIndex(name, 6*groups, func(index string) measure {
			m := b.searchable(index, write(index))
			if updated := b.server.Must("GET", "/"+index+"/_count?q=level:AUDIT", "").Get("count").Int(); int(updated) != 2*groups {
				b.Fatalf("%s updated %d documents, not %d", name, updated, 2*groups)
			}
			return m
		})
	}
	return comparison{
		reference: applying("ready-made bulk requests", b.readyMade(operationGroups(groups))),
		ours: []contender{applying("esferry copy", func(index string) measure {
			return b.esferry("copy", file, b.server.IndexURL(index))
		})},
		target: target{timeRatio: 1.25},
	}
}

// operationGroups yields n groups of ten operations: seven documents are written,
// then two of them updated and one deleted. No group touches another's documents,
// so ready-made requests may be sent in any order.
func operationGroups(n int) iter.Seq[string] {
	return func(yield func(string) bool) {
		var group strings.Builder
		var ids []string
		for id, document := range logdata.Documents(7 * n) {
			action := "index"
			if len(ids) == 0 {
				action = "create"
			}
			group.WriteString(bulkItem(action)(id, document))
			if ids = append(ids, id); len(ids) < 7 {
				continue
			}
			for _, id := range ids[1:3] {
				group.WriteString(bulkItem("update")(id, `{"doc":{"level":"AUDIT"}}`))
			}
			fmt.Fprintf(&group, "{\"delete\":{\"_id\":%q}}\n", ids[3])
			if !yield(group.String()) {
				return
			}
			group.Reset()
			ids = ids[:0]
		}
	}
}

func toDataStream(b *bench) comparison {
	file, stream := b.logs(b.docs), b.server.Name("stream")
	b.server.Must("PUT", "/_index_template/"+stream, fmt.Sprintf(`{"index_patterns":[%q],"data_stream":{},"template":%s}`, stream, indexBody))
	intoStream := func(name string, write func(stream string) measure) contender {
		return contender{name, func() measure {
			b.server.Must("PUT", "/_data_stream/"+stream, "")
			m := b.searchable(stream, write(stream))
			b.expect(stream, b.docs)
			b.server.Must("DELETE", "/_data_stream/"+stream, "")
			return m
		}}
	}
	return comparison{
		reference: intoStream("ready-made bulk requests", b.readyMade(logdata.Lines(b.docs, bulkItem("create")))),
		ours: []contender{
			intoStream("esferry copy", func(stream string) measure {
				return b.esferry("copy", file, b.server.IndexURL(stream), "--id", "id")
			}),
			intoStream("esferry run", func(stream string) measure {
				return b.pipeline(loadPipeline, file, b.server.URL, stream, "data_stream: {enabled: true}")
			}),
		},
		target: target{timeRatio: 1.25},
	}
}

// singleCalls moves a thirtieth of the documents, as a call for each is that much slower.
func singleCalls(b *bench) comparison {
	n := b.docs / 30
	file := b.logs(n)
	var requests []request
	for id, document := range logdata.Documents(n) {
		requests = append(requests, request{"PUT", "/_doc/" + id, []byte(document)})
	}

	var reference contender
	var fastest time.Duration
	for _, concurrency := range []int{4, 64, 16, 4} { // The first run only warms this path of the server.
		candidate := b.intoIndex(fmt.Sprintf("ready-made calls, %d at once", concurrency), n, func(index string) measure {
			return b.send(index, requests, concurrency)
		})
		if took := candidate.run().time; fastest == 0 || took < fastest {
			fastest, reference = took, candidate
		}
	}

	return comparison{
		reference: reference,
		ours: []contender{
			b.intoIndex("api: single", n, func(index string) measure {
				return b.pipeline(loadPipeline, file, b.server.URL, index, "api: single")
			}),
			b.intoIndex("elasticsearch_request", n, func(index string) measure {
				return b.pipeline(`
input:
  document_file: {paths: [%q]}
output:
  elasticsearch_request: {urls: [%q], method: PUT, path: '/%s/_doc/{id}', params: {id: '${! this.id }'}}
`, file, b.server.URL, index)
			}),
		},
		target: target{timeRatio: 1.25},
	}
}
