package cli

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// usualMemory, with the binary's own pages, stays under 256 MiB.
	usualMemory = 190 << 20
	// From usualLiveHeap on, as with huge documents or a large cache, keeping
	// to usualMemory would mean collecting all the time.
	usualLiveHeap = 140 << 20
	// garbageRoom is what a run allocates between two collections.
	garbageRoom = 80 << 20
)

// tuneCollector spends the memory that a run is allowed on collecting less
// often, and no more than that. The user's own settings win.
func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		retuneCollector(struct{}{})
	}
}

// retuneCollector runs again after each collection.
func retuneCollector(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	// A fixed room, in place of a multiple, keeps a moment's backlog from raising the peak.
	percent, limit := int(min(max(100*garbageRoom/max(live[0].Value.Uint64(), 1), 100), 300)), int64(usualMemory)
	if live[0].Value.Uint64() > usualLiveHeap {
		percent, limit = 100, math.MaxInt64
	}
	debug.SetGCPercent(percent)
	debug.SetMemoryLimit(limit)
	runtime.AddCleanup(new(*byte), retuneCollector, struct{}{})
}
