package bulk

import "net/http"

// Forms is for documents that may be stored in more than one form.
type Forms struct {
	// Names reports whether whatever is stored under id is a form of document.
	Names func(id string, document []byte) bool
	// Simplify returns the form to try after the server has refused document, or nil.
	Simplify func(document []byte, reason string) []byte
}

// isNamedByID tells a conflict with an earlier run's form of the document,
// which no comparison of the two would recognise.
func (op *Op) isNamedByID() bool {
	return op.Forms != nil && op.Action == Create && op.Forms.Names(op.ID, op.Body)
}

// simplify takes back a rejection, and reports true, if there is a simpler form to send.
func (op *Op) simplify(a *answer) bool {
	if op.Outcome != Rejected || op.Forms == nil || a.status != http.StatusBadRequest || (op.Action != Index && op.Action != Create) {
		return false
	}
	simpler := op.Forms.Simplify(op.Body, op.Err.Error())
	if simpler == nil {
		return false
	}
	original := op.Original
	if original == nil {
		original = op.Body
	}
	op.Body, op.Result = simpler, Result{Original: original}
	return true
}
