package cli

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/job"
	"github.com/esferry/esferry/internal/stock"
)

// userPipeline follows a pipeline that Benthos's own commands run, through their hooks.
type userPipeline struct {
	env         *service.Environment
	unseen      bool // the pipeline may become another, or hold templates, whose components are not in its config
	expected    sync.Once
	interrupted chan struct{} // closed on a signal, if a pipeline is expected
	prepared    chan struct{} // closed once res and drain are set
	res         *service.Resources
	drain       time.Duration
	started     atomic.Bool
}

func newUserPipeline(env *service.Environment) *userPipeline {
	return &userPipeline{env: env, interrupted: make(chan struct{}), prepared: make(chan struct{})}
}

// expect is called, once or more, before the config is read.
func (p *userPipeline) expect() {
	p.expected.Do(func() {
		stops.listen()
		context.AfterFunc(stops.first, func() { close(p.interrupted) })
	})
}

func (p *userPipeline) noteFlags(c *cli.Context) {
	p.expect()
	p.unseen = slices.ContainsFunc(c.Lineage(), func(c *cli.Context) bool { return c.Bool("watcher") || len(c.StringSlice("templates")) > 0 })
}

func (p *userPipeline) prepare(conf *service.ParsedConfig) error {
	keepDatesAsText(conf)
	endPartialBatches(conf)
	dropNeedlessRetries(conf)
	tree, err := readConfigTree(conf)
	if err == nil {
		err = checkBuffer(conf, tree)
	}
	if err != nil {
		return err
	}
	p.res, p.drain = conf.Resources(), drainTime(conf)
	if !p.unseen && tree.hasPlainBloblang() {
		if err := stock.ReplaceMappers(p.env, tree.lastProcessor()); err != nil {
			return err
		}
	}
	straight := !p.unseen && tree.isStraight()
	adapter.Job(p.res).Supervise(job.Supervision{
		Fate: tree.fate, Interrupted: stops.requested,
		FinalFailures: failuresAreFinal(tree.root.Get("output")), Straight: straight,
		Unsplit: !p.unseen && tree.splitsNothing(),
	})
	if !p.unseen && tree.loadsFiles() {
		adapter.Announced(p.res).ExpectIndex()
	}
	close(p.prepared)
	if stops.first.Err() != nil {
		return job.ErrInterrupted
	}
	return nil
}

func (p *userPipeline) noteStart(stream *service.RunningStreamSummary) error {
	serveReadiness(p.res, stream)
	p.started.Store(true)
	return nil
}

// wait returns when Benthos's command line has ended, or the pipeline that it runs has failed.
func (p *userPipeline) wait(ended chan error) (err error) {
	select {
	case <-p.prepared:
	case <-p.interrupted:
		err = interruptedAtTheStart()
	case err = <-ended:
		ended <- err
	}
	select {
	case <-p.prepared:
	default:
		return err
	}
	j := adapter.Job(p.res)
	err = supervise(j, ended, func() {
		// Benthos stops the stream itself, but listens for signals only once that has started.
		if !p.started.Load() {
			j.Fail(job.ErrInterrupted)
		}
		time.AfterFunc(p.drain, func() { j.Abort(errNotDrained) })
	})
	if err != nil {
		return withCounts(err, j)
	}
	return nil
}

// drainTime is how long after a signal Benthos lets a pipeline finish its writes.
// It then cuts them off, and either exits 0 or dumps its goroutines.
func drainTime(conf *service.ParsedConfig) time.Duration {
	delay, _ := conf.FieldDuration("shutdown_delay") // Benthos refuses a malformed one itself
	timeout, _ := conf.FieldDuration("shutdown_timeout")
	return delay + timeout*3/4
}
