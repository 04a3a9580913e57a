// Package bulk writes documents: it checks operations, keeps those on one
// document in order, sends the rest in parallel, and retries item by item.
package bulk

import (
	"errors"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/rawjson"
)

// Action is what an operation does to its document.
type Action string

// The actions. Update takes the API's own body, Upsert a plain partial document.
const (
	Index  Action = "index"
	Create Action = "create"
	Update Action = "update"
	Upsert Action = "upsert"
	Delete Action = "delete"
)

// Outcome is how an operation ended.
type Outcome int

// The outcomes.
const (
	// Unconfirmed is an operation for which the writer stopped too early.
	Unconfirmed Outcome = iota
	Written
	// AlreadySo needed no write: the document was absent, newer or the same.
	AlreadySo
	Rejected
)

// Result is what became of an operation.
type Result struct {
	Outcome Outcome
	Err     error // set for Unconfirmed and Rejected
	Status  int   // zero if the server never answered for it
	// Original is the body as it was first sent, if a simpler form took its place.
	Original []byte
	Details  // filled under Config.Details
}

// Details are what the server says of an operation beyond its status.
type Details struct {
	StoredIndex string // the concrete index
	StoredID    string
	Effect      string // created, updated, deleted, noop or not_found
	Version     int64
}

// Op is one operation, and after Pending.Wait its result.
type Op struct {
	Action  Action
	Index   string
	ID      string // empty for one generated here, or by the server
	Routing string
	Options *Options // may be nil, and shared between operations
	Body    []byte   // never changed in place
	Forms   *Forms   // may be nil

	Result

	generatedID bool
	repeat      repeatability
	uncertain   bool // an attempt may have been applied unseen
	watched     bool // its answer must name the index, to show a rollover
	errors500   int

	// Guarded by the writer's lock.
	pending  *Pending
	document uint64 // zero if the operation needs no ordering
	next     *Op    // the next operation on the same document
	taken    bool   // by a request
}

// repeatability says what happens when an operation is sent again after it was applied.
type repeatability int

const (
	// overwrites: any run of these gives the same document, whichever of them were applied before.
	overwrites repeatability = iota
	// merges: the same, but only while the document's existence does not change.
	merges
	// harmless: the second attempt is refused or changes nothing, if no other operation came between.
	harmless
	// accumulates: the second attempt would be applied too.
	accumulates
)

// The server fails a whole request for a longer id.
const maxIDBytes = 512

// Replaced reports whether the operation has taken the place of a whole
// document that was there before it was first sent.
func (op *Op) Replaced() bool {
	return op.Outcome == Written && op.Action == Index && op.Status == http.StatusOK && !op.uncertain
}

// MetAnother reports whether the operation's id was taken, if only by an attempt of its own.
func (op *Op) MetAnother() bool {
	return op.Outcome == AlreadySo || op.Outcome == Written && op.Status == http.StatusOK
}

// Reject ends an operation that cannot be sent.
func (op *Op) Reject(reason error) { op.Outcome, op.Err = Rejected, reason }

// prepare checks what would fail a whole request, and brings the body into the form that is sent.
func (op *Op) prepare(conf *Config) error {
	if op.Options == nil {
		op.Options = &noOptions
	}
	if conf.DropIDs && (op.Action == Index || op.Action == Create) {
		op.ID = ""
	}
	if err := errors.Join(op.checkAddress(), op.Options.check(op)); err != nil {
		return err
	}
	var err error
	switch op.Action {
	case Index, Create:
		err = op.prepareDocument(conf)
	case Update:
		err = op.prepareUpdate(conf)
	case Upsert:
		if op.Body, err = checkedBody(op.Body, conf.Exclude); err == nil {
			op.Body = fmt.Appendf(nil, `{"doc":%s,"doc_as_upsert":true}`, op.Body)
		}
	case Delete:
		op.Body = nil
	default:
		err = fmt.Errorf("the action %q is not one of index, create, update, upsert, delete", op.Action)
	}
	if op.Options.conditional() && (op.repeat != accumulates || op.Options.IfSeqNo != nil) {
		op.repeat = harmless
	}
	return err
}

func (op *Op) checkAddress() error {
	switch {
	case op.Index == "":
		return errors.New("the index name is empty")
	case op.Index[0] == '_': // in a path it would name an API
		return fmt.Errorf("the index name %q must not start with _", op.Index)
	case op.ID == "" && (op.Action == Update || op.Action == Upsert || op.Action == Delete):
		return fmt.Errorf("%s needs an id", op.Action)
	case len(op.ID) > maxIDBytes:
		return fmt.Errorf("the id has %d bytes, and the limit is %d", len(op.ID), maxIDBytes)
	case !utf8.ValidString(op.Index) || !utf8.ValidString(op.ID) || !utf8.ValidString(op.Routing):
		return errors.New("the index, id or routing is not valid UTF-8")
	}
	return nil
}

func (op *Op) prepareDocument(conf *Config) (err error) {
	switch {
	case op.ID == "" && (conf.ServerIDs || conf.DropIDs):
		op.repeat = accumulates
	case op.Action == Create:
		op.repeat = harmless
	}
	if op.ID == "" && op.repeat != accumulates {
		op.ID, op.generatedID = NewID(), true
	}
	// A document on one line cannot harm its neighbours, so the server may judge it.
	body := rawjson.Trim(op.Body)
	if len(conf.Exclude) == 0 && len(body) > 1 && body[0] == '{' && body[len(body)-1] == '}' && rawjson.IsOneLine(body) {
		op.Body = body
		return nil
	}
	op.Body, err = checkedBody(body, conf.Exclude)
	return err
}

func checkedBody(body []byte, exclude []string) ([]byte, error) {
	if err := rawjson.CheckObject(body); err != nil {
		return nil, err
	}
	if len(exclude) > 0 {
		body = rawjson.Exclude(body, exclude)
	}
	return rawjson.OneLine(rawjson.Trim(body)), nil
}

func (op *Op) prepareUpdate(conf *Config) (err error) {
	if op.Body, err = checkedBody(op.Body, nil); err != nil {
		return err
	}
	if len(conf.Exclude) > 0 {
		op.Body = rawjson.ExcludeFromUpdate(op.Body, conf.Exclude)
	}
	var doc, script, upsert, docAsUpsert gjson.Result
	gjson.ParseBytes(op.Body).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "doc":
			doc = value
		case "script":
			script = value
		case "upsert":
			upsert = value
		case "doc_as_upsert":
			docAsUpsert = value
		case "scripted_upsert", "detect_noop", "_source":
		default:
			err = fmt.Errorf("update takes the API's body, with doc, script or upsert, but this has %q: for a plain partial document use upsert", key.Str)
		}
		return err == nil
	})
	switch {
	case err != nil:
	case doc.Exists() == script.Exists():
		err = errors.New("the body of an update needs either doc or script")
	case doc.Exists() && !doc.IsObject(), upsert.Exists() && !upsert.IsObject():
		err = errors.New("the doc and upsert of an update must be JSON objects")
	case script.Exists() && conf.RepeatableScripts:
		op.repeat = harmless
	case script.Exists():
		op.repeat = accumulates
	case docAsUpsert.Bool():
		op.repeat = overwrites
	case !upsert.Exists():
		op.repeat = merges
	case rawjson.Contains([]byte(upsert.Raw), []byte(doc.Raw)):
		op.repeat = harmless
	default: // a second attempt would apply doc to what the first one inserted
		op.repeat = accumulates
	}
	return err
}

// apiAction is the action's name in the server's API.
func (op *Op) apiAction() Action {
	if op.Action == Upsert {
		return Update
	}
	return op.Action
}
