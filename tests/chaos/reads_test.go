package chaos_test

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
)

// fill returns a source index, and the sources of its documents by id.
func (tr *trial) fill() (index string, want map[string]string) {
	index, docs := tr.createIndex("source", tr.between(1, 3)), tr.documents()
	tr.Load(index, docs...)
	return index, rig.Sources(docs)
}

func (tr *trial) pickPlan(r route) {
	r.input["pagination"] = pick(tr.Rand, "auto", "search_after", "scroll")
	if tr.oneIn(3) {
		r.input["sort"] = []object{{"n": "desc"}}
	}
}

func export(tr *trial) work {
	const earlier = `{"_index":"earlier","_id":"earlier","_source":{}}` + "\n"
	source, want := tr.fill()
	file := rig.WriteFile(tr.t, "out.jsonl", earlier)
	w := work{
		route:     tr.newRoute(place{index: source}, place{file: file}),
		documents: len(want),
		held:      func() int { return strings.Count(strings.TrimPrefix(rig.ReadFile(tr.t, file), earlier), "\n") },
		wrong: func() string {
			got := map[string]string{}
			for line := range strings.Lines(rig.ReadFile(tr.t, file)) {
				got[gjson.Get(line, "_id").Str] += gjson.Get(line, "_source").Raw
			}
			return difference(want, got)
		},
	}
	if w.checkpoint = tr.oneIn(3); w.checkpoint {
		require.NoError(tr.t, os.WriteFile(file, nil, 0o600))
		w.output["mode"] = "create"
		return w
	}
	tr.pickPlan(w.route)
	w.afterFailure = func() {
		// A kill may come just after the new file has taken its place.
		if rig.ReadFile(tr.t, file) != earlier {
			require.Empty(tr.t, w.wrong(), "the earlier file was touched")
		}
	}
	return w
}

func (tr *trial) copying(checkpoint bool) work {
	source, want := tr.fill()
	target := tr.Name("target")
	w := work{
		route:     tr.newRoute(place{index: source}, place{index: target}),
		documents: len(want),
		ordered:   true,
		held:      tr.itemsSent,
		wrong: func() string {
			if tr.Count(target) == 0 {
				return "the target is empty"
			}
			return difference(want, tr.Sources(target))
		},
	}
	if !w.viaCopy || tr.oneIn(2) { // otherwise the copy creates it
		tr.createIndex("target", 1)
	}
	w.checkpoint = checkpoint
	w.stir = func() {
		var docs []rig.Doc
		for range 25 { // some ids are new, and a few are hot
			doc := document(strconv.Itoa(tr.IntN(pick(tr.Rand, 5, 500))), tr.Int64())
			docs, want[doc.ID] = append(docs, doc), doc.Source
		}
		tr.Load(source, docs...)
	}
	return w
}

func copyIndex(tr *trial) work {
	w := tr.copying(tr.oneIn(2))
	if !w.checkpoint {
		w.held = func() int { return tr.Count(w.target.index) }
		tr.pickPlan(w.route)
	}
	return w
}

func followIndex(tr *trial) work {
	w := tr.copying(true)
	w.follow = true
	return w
}

func replicateEvents(tr *trial) work {
	db, err := standin.Start(standin.Options{Old: tr.oneIn(2), Nodes: 2})
	require.NoError(tr.t, err)
	tr.t.Cleanup(db.Close)
	db.DropEvery(pick(tr.Rand, math.MaxInt, 70, 150), pick(tr.Rand, nil, standin.ErrTooSlow, standin.ErrUnavailable))
	want := map[string]string{}
	appendEvents := func(count int) {
		for range count {
			doc := document(strconv.Itoa(len(want)), len(want))
			db.Append(fmt.Sprintf("order-%d", tr.IntN(5)), standin.Event{Type: "Counted", Data: doc.Source})
			want[doc.ID] = doc.Source
		}
	}
	appendEvents(tr.between(200, 400))

	target := tr.createStream()
	rollOver := tr.rollingOver(target)
	w := work{
		route:     tr.newRoute(place{events: db.URL()}, place{index: target}),
		documents: len(want),
		held:      func() int { return tr.Count(target) },
		wrong: func() string {
			docs := tr.All(target)
			for i := range docs {
				docs[i].Source = gjson.Get(docs[i].Source, "message").Raw
			}
			return difference(want, sourcesByField(docs))
		},
		stir: func() {
			appendEvents(25)
			if node := db.Nodes[tr.IntN(2)]; tr.oneIn(3) {
				node.Down()
				require.NoError(tr.t, node.Up())
			}
			if tr.oneIn(3) {
				rollOver()
			}
		},
	}
	w.checkpoint, w.follow = true, tr.oneIn(2)
	return w
}
