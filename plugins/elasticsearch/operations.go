package elasticsearch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/format"
)

// operations turns messages into what the writer sends.
type operations struct {
	index, action, id, routing      *adapter.Text
	pipeline                        *adapter.Text
	version, ifSeqNo, ifPrimaryTerm *adapter.Text
	versionType                     string
	retryOnConflict                 int
}

func readOperations(conf *service.ParsedConfig) (*operations, error) {
	fields := adapter.ReadFields(conf)
	o := &operations{
		index:           fields.Name("index"),
		action:          fields.Text("action"),
		id:              fields.Name("id"),
		routing:         fields.Name("routing"),
		pipeline:        fields.Text("pipeline"),
		version:         fields.Text("version"),
		ifSeqNo:         fields.Text("if_seq_no"),
		ifPrimaryTerm:   fields.Text("if_primary_term"),
		versionType:     fields.OneOf("version_type", bulk.External, bulk.ExternalGTE),
		retryOnConflict: fields.Count("retry_on_conflict"),
	}
	switch {
	case fields.Err() != nil:
		return nil, fields.Err()
	case o.index.IsEmpty():
		return nil, errors.New("index must not be empty")
	case o.ifSeqNo.IsEmpty() != o.ifPrimaryTerm.IsEmpty():
		return nil, errors.New("if_seq_no and if_primary_term go together")
	}
	return o, nil
}

// of returns an operation for each message, in the memory of unused, which
// must be all zero. One that cannot be made is rejected already.
func (o *operations) of(batch service.MessageBatch, unused []bulk.Op) []bulk.Op {
	index, action, id, routing := o.index.For(batch), o.action.For(batch), o.id.For(batch), o.routing.For(batch)
	options := optionsReader{
		operations: o, pipeline: o.pipeline.For(batch),
		version: o.version.For(batch), ifSeqNo: o.ifSeqNo.For(batch), ifPrimaryTerm: o.ifPrimaryTerm.For(batch),
	}
	ops := slices.Grow(unused[:0], len(batch))[:len(batch)]
	for i, msg := range batch {
		// Every field is tried, so that a dead letter says all that is known of it.
		failure := msg.GetError()
		value := func(field *adapter.Text, text *adapter.BatchText, metadata string) (value string) {
			if field.IsEmpty() {
				value, _ = msg.MetaGet(metadata)
				return value
			}
			value, err := text.At(i)
			if failure == nil {
				failure = err
			}
			return value
		}
		op := &ops[i]
		op.Body, _ = msg.AsBytes()
		op.Index = value(o.index, index, adapter.MetaIndex)
		op.Action = bulk.Action(strings.ToLower(cmp.Or(value(o.action, action, adapter.MetaAction), string(bulk.Index))))
		op.ID = value(o.id, id, adapter.MetaID)
		if lifted, found := msg.MetaGet(adapter.MetaLifted); found {
			op.Body = format.Unlifted(op.Body, lifted, op.ID)
		}
		op.Routing = value(o.routing, routing, adapter.MetaRouting)
		var err error
		if op.Options, err = options.at(i, msg); err == nil && op.ID == "" {
			err = o.missingID(msg)
		}
		if failure == nil {
			failure = err
		}
		if failure != nil {
			op.Reject(failure)
		}
	}
	return ops
}

// missingID is nil for a message that any id will do for.
func (o *operations) missingID(msg *service.Message) error {
	if !o.id.IsEmpty() {
		return errors.New("id: the value is empty")
	}
	if field, found := msg.MetaGet(adapter.MetaIDField); found {
		return fmt.Errorf(`the id was to come from %s, and there is none: add it, or an "id" to the line of rejects, or replay with --id`, field)
	}
	return nil
}

// optionsReader reads the options of one batch's messages, which mostly share them.
type optionsReader struct {
	operations                                *operations
	pipeline, version, ifSeqNo, ifPrimaryTerm *adapter.BatchText

	lastSource optionsSource
	last       *bulk.Options
}

type optionsSource struct{ metadata, pipeline, version, ifSeqNo, ifPrimaryTerm string }

func (r *optionsReader) at(i int, msg *service.Message) (*bulk.Options, error) {
	var source optionsSource
	var errs [4]error
	source.metadata, _ = msg.MetaGet(adapter.MetaOptions)
	source.pipeline, errs[0] = r.pipeline.At(i)
	source.version, errs[1] = r.version.At(i)
	source.ifSeqNo, errs[2] = r.ifSeqNo.At(i)
	source.ifPrimaryTerm, errs[3] = r.ifPrimaryTerm.At(i)
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	if source == (optionsSource{}) && r.operations.retryOnConflict == 0 {
		return nil, nil
	}
	if r.last == nil || source != r.lastSource {
		options, err := r.operations.options(source)
		if err != nil {
			return nil, err
		}
		r.lastSource, r.last = source, &options
	}
	return r.last, nil
}

// options lays the output's own fields over those of the message's metadata.
func (o *operations) options(source optionsSource) (options bulk.Options, err error) {
	if source.metadata != "" {
		if options, err = bulk.ParseOptions(source.metadata); err != nil {
			return options, err
		}
	}
	options.Pipeline = cmp.Or(source.pipeline, options.Pipeline)
	options.RetryOnConflict = cmp.Or(o.retryOnConflict, options.RetryOnConflict)
	if source.version != "" {
		options.VersionType = o.versionType
	}
	return options, errors.Join(
		setNumber(&options.Version, "version", source.version),
		setNumber(&options.IfSeqNo, "if_seq_no", source.ifSeqNo),
		setNumber(&options.IfPrimaryTerm, "if_primary_term", source.ifPrimaryTerm),
	)
}

func setNumber(option **int64, field, text string) error {
	if text == "" {
		return nil
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return fmt.Errorf("%s: %q is not a whole number of 64 bits", field, text)
	}
	*option = &number
	return nil
}

func (o *operations) rejectionOf(op *bulk.Op, msg *service.Message) *adapter.Rejection {
	rejection := &adapter.Rejection{Reason: op.Err.Error(), Action: string(op.Action), Index: op.Index, ID: op.ID, Routing: op.Routing}
	body, _ := msg.AsBytes()
	named := isNamed(msg, op.ID, body)
	if !named && msg.GetError() == nil {
		rejection.Reason += "; the document starts with " + startOf(body)
	}
	// A made-up id would double a document that has one of its own, once it is mended.
	switch field, _ := msg.MetaGet(adapter.MetaIDField); {
	case !named && o.id.IsEmpty() && gjson.GetBytes(op.Body, adapter.MetaID).Type != gjson.Null && field == "":
		rejection.ID, rejection.IDField = "", adapter.MetaID
	case op.ID == "":
		rejection.IDField = cmp.Or(o.id.Origin(), field)
	}
	if op.ID == "" && rejection.IDField == "" && (op.Action == bulk.Index || op.Action == bulk.Create) {
		rejection.ID = bulk.NewID() // so that replaying the dead letter twice stores it once
	}
	if options, err := json.Marshal(op.Options); err == nil && op.Options != nil && string(options) != "{}" {
		rejection.Options = options
	}
	return rejection
}

// isNamed reports whether the user can find a document by its id, as they cannot by a generated one.
func isNamed(msg *service.Message, id string, body []byte) bool {
	_, fromIndex := msg.MetaGet(adapter.MetaIndex)
	inherited, _ := msg.MetaGet(adapter.MetaID)
	return len(body) == 0 || id != "" && (fromIndex && id == inherited || bytes.Contains(body, []byte(id)))
}

// startOf is enough of a document to search a file for, and safe to print.
func startOf(body []byte) string {
	const enough = 160
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == unicode.ReplacementChar {
			return -1
		}
		return r
	}, string(body[:min(len(body), enough)]))
}
