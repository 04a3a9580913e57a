package main

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/logdata"
)

func pushedSQL(b *bench) comparison {
	source, want := b.source(), 0
	for _, document := range logdata.Documents(b.docs) {
		if gjson.Get(document, "level").Str != "DEBUG" && gjson.Get(document, "bytes").Int() >= 1000 {
			want++
		}
	}
	const output = "\noutput:\n  document_file: {path: %q}\n"
	return comparison{
		reference: b.intoFile("a hand-written query", want, func(path string) measure {
			return b.pipeline(`
input:
  elasticsearch:
    urls: [%q]
    index: %q
    fields: [id, "@timestamp", service, user.plan, bytes, message]
    query: {bool: {filter: [{terms: {level: [INFO, WARN, ERROR]}}, {range: {bytes: {gte: 1000}}}]}}`+output, b.server.URL, source, path)
		}),
		ours: []contender{b.intoFile("sql", want, func(path string) measure {
			statement := fmt.Sprintf("SELECT id, @timestamp, service, user.plan, bytes, message FROM %s "+
				"WHERE level IN ('INFO', 'WARN', 'ERROR') AND bytes >= 1000", source)
			return b.pipeline("input:\n  elasticsearch: {urls: [%q], sql: %q}"+output, b.server.URL, statement, path)
		})},
		target: target{timeRatio: 1.2},
	}
}
