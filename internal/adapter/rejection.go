package adapter

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Rejection is the error of one message that cannot be written, however often it is tried.
//
// A fallback output gives its next tier the message as it first arrived and
// the text of the error, nothing else. So the text ends with the operation
// that was meant, and a dead letter can be replayed as that operation.
type Rejection struct {
	Reason  string          `json:"-"`
	Action  string          `json:"action,omitempty"`
	Index   string          `json:"index,omitempty"`
	ID      string          `json:"id,omitempty"`
	IDField string          `json:"id_field,omitempty"` // as in MetaIDField
	Routing string          `json:"routing,omitempty"`
	Options json.RawMessage `json:"options,omitempty"` // as in MetaOptions
}

// operationMark cannot occur inside the JSON that follows it, where quotes are escaped.
const operationMark = ` {"rejected":`

// ActionRequest marks a message that was meant for some call of the user's.
// No output that takes its operation from the metadata will store it.
const ActionRequest = "elasticsearch_request"

// plainMarks stand for the operations that would tell a reader nothing.
var plainMarks = map[string]string{`{}`: " [rejected]", `{"action":"` + ActionRequest + `"}`: " [request rejected]"}

func (r *Rejection) Error() string {
	operation, err := json.Marshal(r)
	if err != nil { // the options, which a user's metadata may hold, are not JSON
		plain := *r
		plain.Options = nil
		return plain.Error()
	}
	if mark, plain := plainMarks[string(operation)]; plain {
		return r.Reason + mark
	}
	return r.Reason + operationMark + string(operation) + "}"
}

// ParseRejection reads the text of a Rejection, and reports whether it was one.
func ParseRejection(text string) (*Rejection, bool) {
	for operation, mark := range plainMarks {
		if reason, plain := strings.CutSuffix(text, mark); plain {
			text = reason + operationMark + operation + "}"
		}
	}
	at := strings.LastIndex(text, operationMark)
	if at < 0 {
		return nil, false
	}
	rejection := &Rejection{Reason: text[:at]}
	operation := strings.TrimSuffix(text[at+len(operationMark):], "}")
	if json.Unmarshal([]byte(operation), rejection) != nil {
		return nil, false
	}
	return rejection, true
}

// Reject is the Rejection of a message whose operation is what its metadata says.
func Reject(msg *service.Message, reason error) *Rejection {
	r := &Rejection{Reason: reason.Error()}
	r.Action, _ = msg.MetaGet(MetaAction)
	r.Index, _ = msg.MetaGet(MetaIndex)
	if !errors.Is(reason, ErrSplitMessage) { // whose dead letter needs an id of its own
		r.ID, _ = msg.MetaGet(MetaID)
	}
	r.IDField, _ = msg.MetaGet(MetaIDField)
	r.Routing, _ = msg.MetaGet(MetaRouting)
	if options, ok := msg.MetaGet(MetaOptions); ok {
		r.Options = json.RawMessage(options)
	}
	return r
}
