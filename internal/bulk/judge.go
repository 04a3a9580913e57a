package bulk

import (
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
)

// answer is what one attempt heard about one operation.
type answer struct {
	status       int
	failure      error // nil if the server named no error
	wholeRequest bool  // the failure is the request's, not this item's
	diverted     bool  // into Elasticsearch's failure store
	conflictIn   string
	alreadySo    bool // the conflict is with this very document
	explained    bool // the stored document has been compared
	Details
}

// readAnswer reads a bulk item, or the reply to a single call.
func readAnswer(item gjson.Result, status int) answer {
	a := answer{status: status}
	var failure gjson.Result
	item.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "status":
			a.status = int(value.Int())
		case "error":
			failure = value
		case "failure_store":
			a.diverted = value.Str == "used"
		case "_index":
			a.StoredIndex = value.Str
		case "_id":
			a.StoredID = value.Str
		case "result":
			a.Effect = value.Str
		case "_version":
			a.Version = value.Int()
		}
		return true
	})
	if failure.Type != gjson.Null || (a.status/100 != 2 && a.status != http.StatusNotFound) {
		a.failure = cluster.ItemError(a.status, failure)
		a.conflictIn = failure.Get("index").Str
	}
	return a
}

// judge gives op its result and returns nil, or returns why op has none yet.
func (op *Op) judge(a *answer) error {
	op.Status, op.Details = a.status, a.Details
	conflict := a.status == http.StatusConflict
	absent := a.status == http.StatusNotFound && (a.failure == nil || cluster.IndexMissing(a.failure))
	switch {
	case a.diverted:
		op.Reject(cluster.ErrDiverted)
	case a.failure == nil && a.status/100 == 2:
		op.Outcome = Written
	case absent && op.Action == Delete, a.alreadySo, conflict && op.Options.Version != nil:
		op.Outcome = AlreadySo
	case a.failure == nil:
		op.Reject(cluster.ItemError(a.status, gjson.Result{}))
	case cluster.ClassOf(a.failure) == cluster.Denied:
		return retry.Permanent(a.failure)
	case retry.IsTransient(a.failure):
		return op.judgeTransient(a)
	case conflict && op.uncertain:
		op.Reject(fmt.Errorf("%w, as the conflict may be with an attempt whose reply was lost: %w", cluster.ErrOutcomeUnknown, a.failure))
	default:
		op.Reject(a.failure)
	}
	return nil
}

func (op *Op) judgeTransient(a *answer) error {
	if !cluster.MayHaveApplied(a.failure) {
		return a.failure
	}
	op.uncertain = true
	if cluster.MayBeOwnFault(a.failure) && !a.wholeRequest {
		op.errors500++
	}
	switch {
	case op.repeat == accumulates:
		op.Reject(cluster.OutcomeUnknown(a.failure))
	case op.errors500 == cluster.AttemptsAt500:
		op.Reject(a.failure)
	default:
		return a.failure
	}
	return nil
}
