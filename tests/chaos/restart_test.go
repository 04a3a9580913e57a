package chaos_test

import (
	"context"
	"sync"
	"time"

	"github.com/esferry/esferry/tests/tools"
)

// restart is a crash of the node that several trials meet together.
type restart struct {
	arriving sync.WaitGroup // trials that have not reached their moment yet
	begun    chan struct{}
	over     chan struct{}
}

// ticket is one trial's part in a restart.
type ticket struct {
	*restart
	arrive func()
}

func newRestart(trials int) *restart {
	r := &restart{begun: make(chan struct{}), over: make(chan struct{})}
	r.arriving.Add(trials)
	return r
}

func (r *restart) happen(ctx context.Context, node *tools.Daemon) error {
	defer close(r.over)
	r.arriving.Wait()
	close(r.begun)
	time.Sleep(30 * time.Millisecond) // so that the node dies with the waiting requests half done
	node.Kill()
	return node.Start(ctx)
}
