package bulk

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"math"
	"sync"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/pace"
)

// DefaultRequestBytes is past the size from which larger requests gain nothing.
const DefaultRequestBytes = 2 << 20

// Config says how to write. Its zero value is the tuned default.
type Config struct {
	Single  bool   // one call an operation, in place of the bulk API
	Refresh string // the API's parameter
	Details bool   // whether to fill Result.Details

	Exclude           []string // dotted paths to drop from documents
	ServerIDs         bool     // leave missing ids to the server
	DropIDs           bool     // leave every new document's id to the server
	Overwrite         bool     // in a time series, replace what has the same dimensions and timestamp
	RepeatableScripts bool
	Unordered         bool

	Concurrency  int // the most requests at once; zero adapts
	Rate         int // the most operations a second; zero is no limit
	RequestBytes int // the most bytes in a request of several operations
	RequestOps   int // the most operations in a request; zero is no limit

	Warn func(string) // if set, hears of a promise that cannot be kept
}

// Writer sends operations to one cluster. It is safe for concurrent use.
//
// Operations wait in one queue, from which a request is filled whenever there
// is room for another, so requests grow with the load. Only the oldest
// unfinished operation on a document is in the queue; the others hang behind it.
type Writer struct {
	client           *cluster.Client
	conf             Config
	pace             *pace.Limit
	seed             maphash.Seed
	pipelines, forms sync.Map // by index name, what conflict.go has learnt of it
	targets          sync.Map // by name, a *target
	timeSeries       sync.Map // the names that have refused an id

	ctx      context.Context // its cause is why the writer has stopped
	cancel   context.CancelCauseFunc
	requests sync.WaitGroup

	mu          sync.Mutex // guards all below
	ready       []*Op
	newest      map[uint64]*Op // the last unfinished operation on each document
	inFlight    int
	concurrency concurrency
	size        requestSize
}

// NewWriter returns a writer, which must be closed.
func NewWriter(client *cluster.Client, conf Config) *Writer {
	requestBytes := cmp.Or(conf.RequestBytes, DefaultRequestBytes)
	w := &Writer{
		client:      client,
		pace:        pace.PerSecond(conf.Rate),
		seed:        maphash.MakeSeed(),
		newest:      map[uint64]*Op{},
		concurrency: newConcurrency(conf),
		size:        requestSize{now: requestBytes, ceiling: requestBytes},
	}
	switch {
	case conf.Single:
		conf.RequestOps = 1
	case conf.RequestOps == 0:
		conf.RequestOps = math.MaxInt
	}
	conf.RequestOps = min(conf.RequestOps, w.pace.Step())
	w.conf = conf
	w.ctx, w.cancel = context.WithCancelCause(context.Background())
	return w
}

// Pending is a batch of operations on its way.
type Pending struct {
	writer *Writer
	ops    []Op
	left   int // guarded by the writer's lock
	done   chan struct{}
}

// Prepare checks ops and rejects those that are invalid; any that the caller
// has rejected already are passed over. It sends nothing, and may run for
// several batches at once.
func (w *Writer) Prepare(ops []Op) *Pending {
	pending := &Pending{writer: w, ops: ops, done: make(chan struct{})}
	for i := range ops {
		op := &ops[i]
		if op.Outcome == Rejected {
			continue
		}
		if err := op.prepare(&w.conf); err != nil {
			op.Reject(err)
			continue
		}
		if op.ID != "" && !op.generatedID && !w.conf.Unordered {
			// Two documents that share a hash only wait for each other.
			op.document = maphash.Comparable(w.seed, [2]string{op.Index, op.ID}) | 1
		}
		op.pending = pending
		pending.left++
	}
	if pending.left == 0 {
		close(pending.done)
	}
	return pending
}

// Submit queues the operations behind all that were submitted before. It does not block.
func (p *Pending) Submit() {
	w := p.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range p.ops {
		op := &p.ops[i]
		if op.pending == nil {
			continue
		}
		if op.document != 0 {
			earlier := w.newest[op.document]
			if w.newest[op.document] = op; earlier != nil {
				earlier.next = op
				continue
			}
		}
		w.ready = append(w.ready, op)
	}
	w.dispatch()
}

// Wait returns when every operation has its result. If ctx ends first, it stops the whole writer.
func (p *Pending) Wait(ctx context.Context) {
	select {
	case <-p.done:
	case <-ctx.Done():
		p.writer.cancel(errors.New("stopped before the server had confirmed every message"))
		<-p.done
	}
}

// Close stops the writer, and leaves what is still pending unconfirmed.
func (w *Writer) Close() {
	w.cancel(errors.New("the writer is closed"))
	w.requests.Wait()
}

// dispatch starts as many requests as there is work and room for. The caller holds the lock.
func (w *Writer) dispatch() {
	for len(w.ready) > 0 && w.inFlight < w.concurrency.limit {
		ops := w.take()
		w.inFlight++
		w.requests.Go(func() {
			w.deliver(ops)
			w.mu.Lock()
			defer w.mu.Unlock()
			w.inFlight--
			w.dispatch()
		})
	}
}

// hotDocument is the number of operations waiting for one document from which
// they share requests. Fewer go one at a time, and so apply strictly in order
// even when one is retried; more would crawl that way.
const hotDocument = 32

// take fills one request from the queue.
func (w *Writer) take() []*Op {
	var ops []*Op
	bytes := 0
	add := func(op *Op) bool {
		if bytes += op.size(); len(ops) > 0 && (bytes > w.size.now || len(ops) == w.conf.RequestOps) {
			return false
		}
		op.taken = true
		ops = append(ops, op)
		return true
	}
	for len(w.ready) > 0 && add(w.ready[0]) {
		op := w.ready[0]
		w.ready[0], w.ready = nil, w.ready[1:]
		if op.isHot() {
			for op.next != nil && op.next.mayShareRequestWith(op) && add(op.next) {
				op = op.next
			}
		}
	}
	return ops
}

func (op *Op) isHot() bool {
	waiting := 0
	for ; op != nil && waiting < hotDocument; op = op.next {
		waiting++
	}
	return waiting == hotDocument
}

// mayShareRequestWith reports whether, if only op were applied, sending both
// again would end in the same document as applying each once.
func (op *Op) mayShareRequestWith(earlier *Op) bool {
	return earlier.repeat <= op.repeat && op.repeat <= merges
}

// finish hands over operations that have their result, and lets the next on each document go.
func (w *Writer) finish(ops []*Op) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, op := range ops {
		switch {
		case op.next == nil:
			delete(w.newest, op.document)
		case !op.next.taken:
			w.ready = append(w.ready, op.next)
		}
		if op.pending.left--; op.pending.left == 0 {
			close(op.pending.done)
		}
	}
	w.dispatch()
}
