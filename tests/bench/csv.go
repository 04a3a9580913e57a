package main

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/logdata"
)

var logColumns = strings.Fields(`id @timestamp level service host client_ip method path status bytes
	duration_ms trace_id user.id user.plan tags message`)

// csvRow formats a document as the row that loads as that very document.
func csvRow(_, document string) string {
	cells := make([]string, len(logColumns))
	for i, column := range logColumns {
		switch value := gjson.Get(document, strings.ReplaceAll(column, "@", `\@`)); value.Type {
		case gjson.String:
			cells[i] = value.Str
		case gjson.JSON:
			cells[i] = `"` + strings.ReplaceAll(value.Raw, `"`, `""`) + `"`
		default:
			cells[i] = value.Raw
		}
	}
	return strings.Join(cells, ",") + "\n"
}

func tableToIndex(b *bench) comparison {
	file := b.file("logs.csv", func(yield func(string) bool) {
		if yield(strings.Join(logColumns, ",") + "\n") {
			logdata.Lines(b.docs, csvRow)(yield)
		}
	})
	return loadOf(b, file, target{timeRatio: 1.2})
}
