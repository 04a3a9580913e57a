package adapter

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/rawjson"
)

// View decodes documents for one piece of Bloblang: faster than Benthos, and
// only those top-level fields that it can reach. A nil *View decodes nothing.
type View struct {
	keys map[string]bool // nil for all
}

// WholeView decodes every field.
var WholeView = &View{}

// These look at words, also in strings and comments. A false match only costs speed.
var (
	// The bytes are gone from a decoded message, and another file may do anything.
	readsBytes = regexp.MustCompile(`\bcontent\(|\b(?:from|import)\s+"`)
	// A match without a subject compares its cases with the document.
	readsValue = regexp.MustCompile(`\bthis\b|\bjson\(|\bmatch\s*[{#]`)
	thisField  = regexp.MustCompile(`\bthis\.(?:\w+\(?|` + quotedKey + `)`)
	word       = regexp.MustCompile(`\w+`)
)

// ViewFor returns the view through which source sees what it would in the document itself.
func ViewFor(source string) *View {
	if readsBytes.MatchString(source) || !readsValue.MatchString(source) {
		return nil
	}
	withoutFields := thisField.ReplaceAllStringFunc(source, func(found string) string {
		if strings.HasSuffix(found, "(") { // a method of the whole document
			return found
		}
		return ""
	})
	if readsValue.MatchString(withoutFields) {
		return WholeView
	}
	// Bloblang also takes a bare name for a field, so any word may be one.
	keys := map[string]bool{}
	for _, key := range append(word.FindAllString(source, -1), strings.Split(source, `"`)...) {
		keys[key] = true
	}
	return &View{keys}
}

// Decode returns nil for a message that is best left to Benthos: one that is
// decoded already, or is no sound JSON object.
func (v *View) Decode(msg *service.Message) map[string]any {
	if v == nil || msg.HasStructured() {
		return nil
	}
	body, _ := msg.AsBytes()
	if rawjson.CheckObject(body) != nil || !utf8.Valid(body) {
		return nil
	}
	if body = rawjson.Trim(body); v.keys == nil {
		return rawjson.Value(body).(map[string]any)
	}
	fields := map[string]any{}
	for key, value := range rawjson.Members(body) {
		if v.keys[string(key)] {
			fields[string(key)] = rawjson.Value(value)
		}
	}
	return fields
}

// Of returns batch with a decoded copy in the place of each message that has one.
func (v *View) Of(batch service.MessageBatch) service.MessageBatch {
	viewed := make(service.MessageBatch, len(batch))
	for i, msg := range batch {
		if fields := v.Decode(msg); fields != nil {
			msg = msg.Copy()
			msg.SetStructuredMut(fields)
		}
		viewed[i] = msg
	}
	return viewed
}
