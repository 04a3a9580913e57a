package bulk

import (
	"fmt"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
)

// A time series index makes a document's id of its dimensions and its
// timestamp, and refuses any other. That refusal is how the writer learns what
// the target is: asking would cost every run a request, and take a privilege.

// learnTimeSeries has the documents that were refused for their id sent again.
func (w *Writer) learnTimeSeries(ops []*Op, answers []answer) {
	for i, op := range ops {
		if a := &answers[i]; a.failure != nil && op.mayLoseID() && cluster.MakesOwnIDs(a.failure) {
			w.timeSeries.Store(op.Index, true)
			a.failure = retry.Transient(fmt.Errorf("%q is a time series, so its documents go without ids", op.Index))
		}
	}
}

// fitTimeSeries takes the id from each document for a target that makes its own.
func (w *Writer) fitTimeSeries(ops []*Op) {
	var index string
	var isTimeSeries bool
	for _, op := range ops {
		if op.Index != index {
			index = op.Index
			_, isTimeSeries = w.timeSeries.Load(index)
		}
		if !isTimeSeries || !op.mayLoseID() {
			continue
		}
		op.ID, op.Routing, op.generatedID = "", "", false
		// Two documents may share their dimensions and timestamp. Only a create shows that.
		if op.repeat = harmless; !w.conf.Overwrite {
			op.Action = Create
		}
	}
}

func (op *Op) mayLoseID() bool {
	return (op.Action == Index || op.Action == Create) && !op.Options.conditional() && (op.ID != "" || op.Routing != "")
}
