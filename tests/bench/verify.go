package main

import "github.com/esferry/esferry/tests/logdata"

func verifyTwoIndices(b *bench) comparison {
	source, twin := b.source(), b.server.CreateIndex("twin", indexBody)
	b.readyMade(logdata.Lines(b.docs, bulkItem("index")))(twin)
	b.server.Must("POST", "/"+twin+"/_forcemerge", "")
	b.expect(twin, b.docs)

	export := func(index string) measure {
		return b.intoFile("export", b.docs, func(path string) measure {
			return b.esferry("copy", b.server.IndexURL(index), path)
		}).run()
	}
	return comparison{
		reference: contender{"two exports", func() measure { return measure{time: export(source).time + export(twin).time} }},
		ours: []contender{{"esferry verify", func() measure {
			return b.esferry("verify", b.server.IndexURL(source), b.server.IndexURL(twin))
		}}},
		target: target{timeRatio: 1.5},
	}
}
