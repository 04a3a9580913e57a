package job

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
)

// Probe returns an error if a server cannot be reached now. Components wait out
// outages themselves, and an idle one meets none, so only asking tells.
type Probe func(ctx context.Context) error

// Probes are those of the servers that a run is using.
type Probes struct {
	probesMu sync.Mutex
	probes   map[*Probe]struct{}
}

// AddProbe keeps probe until remove is called.
func (p *Probes) AddProbe(probe Probe) (remove func()) {
	p.probesMu.Lock()
	defer p.probesMu.Unlock()
	if p.probes == nil {
		p.probes = map[*Probe]struct{}{}
	}
	p.probes[&probe] = struct{}{}
	return func() {
		p.probesMu.Lock()
		defer p.probesMu.Unlock()
		delete(p.probes, &probe)
	}
}

// Reach runs all probes at once, and returns their errors.
func (p *Probes) Reach(ctx context.Context) error {
	p.probesMu.Lock()
	probes := slices.Collect(maps.Keys(p.probes))
	p.probesMu.Unlock()

	faults := make([]error, len(probes))
	var asking sync.WaitGroup
	for i, probe := range probes {
		asking.Go(func() { faults[i] = (*probe)(ctx) })
	}
	asking.Wait()
	return errors.Join(faults...)
}
