package chaos_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

// Only n is mapped, so that the server does little, and a text in n is rejected.
const mappings = `"mappings":{"dynamic":false,"properties":{"n":{"type":"long"},"@timestamp":{"type":"date"}}}`

func (tr *trial) createIndex(hint string, shards int) string {
	return tr.CreateIndex(hint, fmt.Sprintf(`{"settings":{"number_of_shards":%d,%s},%s}`, shards, tr.replication, mappings))
}

func (tr *trial) createStream() string {
	name := tr.Name("stream")
	tr.Must("PUT", "/_index_template/"+name,
		fmt.Sprintf(`{"index_patterns":[%q],"data_stream":{},"template":{"settings":{%s},%s}}`, name, tr.replication, mappings))
	// The server puts this behind all creating and deleting of indices, and gives up on it after 30 s.
	rig.Eventually(tr.t, "the data stream", func() bool { return tr.Do("PUT", "/_data_stream/"+name, "").OK() })
	return name
}

// document has what a decoder would change: key order, a long integer, spellings and escapes.
func document(id string, n any) rig.Doc {
	return rig.Doc{ID: id, Source: fmt.Sprintf(`{"z":1.10,"id":%q,"n":%v,"big":9007199254740993,"e":1E2,"s":"\u00e9é<\"","@timestamp":"2026-01-01T00:00:00Z"}`, id, n)}
}

func (tr *trial) documents() []rig.Doc {
	docs := make([]rig.Doc, tr.between(200, 400))
	for i := range docs {
		docs[i] = document(strconv.Itoa(i), i)
	}
	return docs
}

// sourcesByField keys documents by their own "id", so that a doubled one shows whatever its _id.
func sourcesByField(docs []rig.Doc) map[string]string {
	sources := map[string]string{}
	for _, doc := range docs {
		sources[gjson.Get(doc.Source, "id").Str] += doc.Source
	}
	return sources
}

// loadInto is the load of docs from a file, after which the target must hold good.
func (tr *trial) loadInto(target string, docs, good []rig.Doc) work {
	w := work{
		route:     tr.newRoute(place{file: rig.WriteFile(tr.t, "in.jsonl", rig.Lines(docs))}, place{index: target}),
		documents: len(docs),
		held:      func() int { return tr.Count(target) },
		wrong:     func() string { return difference(rig.Sources(good), sourcesByField(tr.All(target))) },
	}
	w.idField, w.checkpoint = "id", tr.oneIn(2)
	return w
}

func load(tr *trial) work {
	target, docs := tr.createIndex("target", tr.between(1, 2)), tr.documents()
	if tr.oneIn(3) {
		return tr.loadWithRejects(target, docs)
	}
	w := tr.loadInto(target, docs, docs)
	if tr.oneIn(2) {
		w.idField, w.once = "", !w.checkpoint
	}
	return w
}

func (tr *trial) loadWithRejects(target string, docs []rig.Doc) work {
	var good, bad []rig.Doc
	for i, doc := range docs {
		if tr.oneIn(40) {
			docs[i] = document(doc.ID, `"text"`)
			bad = append(bad, docs[i])
		} else {
			good = append(good, doc)
		}
	}
	w := tr.loadInto(target, docs, good)
	w.rejects, w.viaCopy = tr.path("rejects.jsonl"), false // a copy with rejects never exits 0
	wrongInTarget := w.wrong
	w.wrong = func() string {
		lines, _ := os.ReadFile(w.rejects) // there is no file before the first reject
		rejected := map[string]string{}
		for line := range strings.Lines(string(lines)) {
			rejected[gjson.Get(line, "id").Str] = gjson.Get(line, "document").Raw
		}
		return wrongInTarget() + difference(rig.Sources(bad), rejected)
	}
	return w
}

func loadStream(tr *trial) work {
	target, docs := tr.createStream(), tr.documents()
	w := tr.loadInto(target, docs, docs)
	w.stir = tr.rollingOver(target)
	return w
}

// rollingOver returns a function that rolls the stream over, the first time that it is called.
func (tr *trial) rollingOver(stream string) func() {
	done := false
	return func() {
		if !done {
			tr.Must("POST", "/"+stream+"/_rollover", "")
		}
		done = true
	}
}

// operations is a bulk file of writes, merges and deletes on few ids, whose result depends on their order.
func operations(tr *trial) work {
	target, count, ids := tr.createIndex("target", tr.between(1, 2)), tr.between(150, 300), pick(tr.Rand, 6, 40, 100)
	model := map[string]map[string]int{}
	var file strings.Builder
	for n := range count {
		id, fields := strconv.Itoa(tr.IntN(ids)), map[string]int{"n": n, "f" + strconv.Itoa(n): n}
		switch action := pick(tr.Rand, "index", "update", "update", "update", "delete"); action {
		case "delete":
			fmt.Fprintf(&file, "{\"delete\":{\"_id\":%q}}\n", id)
			delete(model, id)
		case "index":
			fmt.Fprintf(&file, "{\"index\":{\"_id\":%q}}\n%s\n", id, tr.encode(fields))
			model[id] = fields
		default:
			fmt.Fprintf(&file, "{\"update\":{\"_id\":%q}}\n{\"doc\":%s,\"doc_as_upsert\":true}\n", id, tr.encode(fields))
			if model[id] == nil {
				model[id] = map[string]int{}
			}
			maps.Copy(model[id], fields)
		}
	}
	want := map[string]string{}
	for id, fields := range model {
		want[id] = tr.encode(fields)
	}
	w := work{
		route:     tr.newRoute(place{file: rig.WriteFile(tr.t, "in.bulk", file.String())}, place{index: target}),
		documents: count,
		ordered:   true,
		held:      tr.itemsSent,
		wrong: func() string {
			got := tr.Sources(target)
			for id, source := range got { // the server orders the keys of a merge as it likes
				got[id] = tr.encode(gjson.Parse(source).Value())
			}
			return difference(want, got)
		},
	}
	w.checkpoint = tr.oneIn(2)
	return w
}

func (tr *trial) itemsSent() int { return len(tr.proxy.Items()) }

func (tr *trial) encode(value any) string {
	text, err := json.Marshal(value)
	require.NoError(tr.t, err)
	return string(text)
}
