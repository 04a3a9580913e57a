package chaos_test

import (
	"maps"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// repair mends a copy with some documents missing, changed and extra.
func repair(tr *trial) work {
	source, want := tr.fill()
	target := tr.createIndex("target", tr.between(1, 2))
	var held []rig.Doc
	good := map[string]string{}
	for n := range len(want) + 10 {
		switch doc := document(strconv.Itoa(n), n); tr.IntN(20) {
		case 0: // missing
		case 1:
			held = append(held, document(doc.ID, -1))
		default:
			held = append(held, doc)
			if n < len(want) {
				good[doc.ID] = doc.Source
			}
		}
	}
	tr.Load(target, held...)
	w := work{
		route:   tr.newRoute(place{index: source}, place{index: target}),
		ordered: true,
		held:    tr.itemsSent,
		wrong:   func() string { return difference(want, tr.Sources(target)) },
		afterFailure: func() {
			got := tr.Sources(target)
			maps.DeleteFunc(got, func(id, _ string) bool { return good[id] == "" })
			require.Empty(tr.t, difference(good, got), "a repair has damaged what was right")
		},
	}
	w.repair = true
	return w
}

// restoreUnderCheckpoint is a copy, after which one side goes back to a snapshot
// from before it. The checkpoint must be refused, and a repair is the way on.
func restoreUnderCheckpoint(tr *trial) work {
	w := tr.copying(true)
	if !tr.Do("HEAD", "/"+w.target.index, "").OK() {
		tr.createIndex("target", 1)
	}
	restored := pick(tr.Rand, w.source.index, w.target.index)
	snapshot := tr.Snapshot(restored)
	w.stir()
	w.documents = tr.Count(w.source.index)
	following := tr.oneIn(2)

	w.afterwards = func() {
		route := w.route
		route.follow = following
		var process *rig.Process
		if following {
			process = route.command(tr, patience{}).Start(tr.t)
			w.stir()
			process.WaitUntil("the follower to catch up", func() bool { return w.wrong() == "" })
		}
		tr.Restore(snapshot)
		for range 4 { // enough for each shard's numbers to pass those of the checkpoint
			w.stir()
		}
		if !following {
			process = route.command(tr, patience{}).Start(tr.t)
		}
		process.Wait().Failed(restored)

		route.repair = true
		route.command(tr, patience{}).Run(tr.t).Succeeded()
		require.Empty(tr.t, difference(tr.Sources(w.source.index), tr.Sources(w.target.index)), "after a restore of %s", restored)
	}
	return w
}
