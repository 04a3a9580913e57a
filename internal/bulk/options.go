package bulk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
)

// Options are the keys of a bulk action line beyond the document's address.
type Options struct {
	Pipeline         string          `json:"pipeline,omitempty"`
	Version          *int64          `json:"version,omitempty"`
	VersionType      string          `json:"version_type,omitempty"`
	IfSeqNo          *int64          `json:"if_seq_no,omitempty"`
	IfPrimaryTerm    *int64          `json:"if_primary_term,omitempty"`
	RetryOnConflict  int             `json:"retry_on_conflict,omitempty"`
	RequireAlias     bool            `json:"require_alias,omitempty"`
	DynamicTemplates json.RawMessage `json:"dynamic_templates,omitempty"`
}

var noOptions Options

// The version types that a write may carry.
const (
	External    = "external"
	ExternalGTE = "external_gte"
)

// ParseOptions reads options from the text of a JSON object.
func ParseOptions(text string) (Options, error) {
	var options Options
	decoder := json.NewDecoder(bytes.NewBufferString(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&options); err != nil {
		return Options{}, fmt.Errorf("the options of the action line: %w", err)
	}
	return options, nil
}

func (o *Options) conditional() bool { return o.Version != nil || o.IfSeqNo != nil }

func (o *Options) check(op *Op) error {
	switch versioned, guarded := o.Version != nil, o.IfSeqNo != nil; {
	case guarded != (o.IfPrimaryTerm != nil):
		return errors.New("if_seq_no and if_primary_term go together")
	case !versioned && !guarded:
		return nil
	case op.ID == "":
		return errors.New("version and if_seq_no need an id")
	case versioned && guarded:
		return errors.New("version and if_seq_no exclude each other")
	case versioned && op.Action != Index && op.Action != Delete:
		return fmt.Errorf("%s takes no version: only index and delete do", op.Action)
	case versioned && o.VersionType != External && o.VersionType != ExternalGTE:
		return errors.New("a version needs the version_type external or external_gte")
	case versioned && *o.Version < 0, guarded && (*o.IfSeqNo < 0 || *o.IfPrimaryTerm < 1):
		return errors.New("version and if_seq_no start at 0, and if_primary_term at 1")
	case guarded && (op.Action == Create || op.Action == Upsert):
		return fmt.Errorf("%s takes no if_seq_no", op.Action)
	case guarded && o.RetryOnConflict > 0 && op.Action == Update:
		return errors.New("if_seq_no and retry_on_conflict exclude each other")
	}
	return nil
}

// eachParameter names the options that apply to the action, but for the
// pipeline. The action line and the single calls spell them alike.
func (o *Options) eachParameter(action Action, visit func(name, value string, isText bool)) {
	if o.Version != nil {
		visit("version", strconv.FormatInt(*o.Version, 10), false)
		visit("version_type", o.VersionType, true)
	}
	if o.IfSeqNo != nil {
		visit("if_seq_no", strconv.FormatInt(*o.IfSeqNo, 10), false)
		visit("if_primary_term", strconv.FormatInt(*o.IfPrimaryTerm, 10), false)
	}
	if o.RetryOnConflict > 0 && action == Update {
		visit("retry_on_conflict", strconv.Itoa(o.RetryOnConflict), false)
	}
	if o.RequireAlias && action != Delete {
		visit("require_alias", "true", false)
	}
}
