package adapter

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Text is an interpolated field. Unlike Benthos's own, it fails a message for
// which an expression finds no value, instead of giving the text "null", and
// it takes simple values from the bytes without decoding the document.
type Text struct {
	field  string
	source string
	parts  []textPart
	// isName fails a message for which an expression gives an object or an array.
	isName bool
}

// textPart is a literal, or an expression if bloblang is set.
type textPart struct {
	literal  string
	source   string
	bloblang *service.InterpolatedString
	// isText tells whether the value was a string, and fails where .string() made one of null.
	isText   *service.InterpolatedString
	shortcut shortcut // nil unless the expression is simple
	view     *View
}

// fieldText reads an interpolated field. One that is absent is the empty text.
func fieldText(conf *service.ParsedConfig, path ...string) (*Text, error) {
	if !conf.Contains(path...) {
		return &Text{}, nil
	}
	source, err := conf.FieldString(path...)
	if err != nil {
		return nil, err
	}
	return ParseText(strings.Join(path, "."), source)
}

// An escaped expression, or the start of a real one.
var expressionStart = regexp.MustCompile(`\$\{\{!(?s:.*?)\}\}|\$\{!`)

// ParseText reads the interpolated source of the named field.
func ParseText(field, source string) (*Text, error) {
	text := &Text{field: field, source: source}
	for source != "" {
		at := expressionStart.FindStringIndex(source)
		if at == nil {
			text.addLiteral(source)
			break
		}
		text.addLiteral(source[:at[0]])
		found := source[at[0]:at[1]]
		source = source[at[1]:]
		if found != "${!" {
			text.addLiteral("${!" + found[len("${{!"):len(found)-1])
			continue
		}
		part, rest, err := cutExpression(source)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field, err)
		}
		text.parts, source = append(text.parts, part), rest
	}
	return text, nil
}

func (t *Text) addLiteral(literal string) {
	if last := len(t.parts) - 1; last >= 0 && t.parts[last].bloblang == nil {
		t.parts[last].literal += literal
	} else if literal != "" {
		t.parts = append(t.parts, textPart{literal: literal})
	}
}

// cutExpression finds the brace that ends an expression. Only Bloblang's parser
// can tell it from braces inside, so it is asked about each in turn.
func cutExpression(source string) (part textPart, rest string, err error) {
	err = fmt.Errorf("${!%s has no closing brace", source)
	for end := range len(source) {
		if source[end] != '}' {
			continue
		}
		part.source = strings.TrimSpace(source[:end])
		if part.bloblang, err = service.NewInterpolatedString("${!" + source[:end] + "}"); err != nil {
			continue
		}
		part.shortcut, part.view = parseShortcut(part.source), ViewFor(part.source)
		strict := strings.ReplaceAll(source[:end], ".string()", ".not_null().string()")
		part.isText, err = service.NewInterpolatedString(`${! ["string", "bytes"].contains((` + strict + `).type()) }`)
		return part, source[end+1:], err
	}
	return part, "", err
}

// Static returns the text, and true, if it has no expression.
func (t *Text) Static() (string, bool) {
	switch {
	case len(t.parts) == 0:
		return "", true
	case len(t.parts) == 1 && t.parts[0].bloblang == nil:
		return t.parts[0].literal, true
	}
	return "", false
}

// Origin is the dotted path of the field that the text is taken from, or else its source.
func (t *Text) Origin() string {
	match := firstPath.FindStringSubmatch(t.source)
	if match == nil || len(t.parts) > 1 {
		return t.source
	}
	return strings.ReplaceAll(match[1][1:], `"`, "")
}

var firstPath = regexp.MustCompile(`^\$\{! *this(` + keys + `) *[|}]`)

// IsEmpty reports whether the field is absent or "".
func (t *Text) IsEmpty() bool { return len(t.parts) == 0 }

// For prepares the text for the messages of one batch.
func (t *Text) For(batch service.MessageBatch) *BatchText {
	return &BatchText{text: t, batch: batch}
}

// BatchText is a Text for one batch. It is not safe for concurrent use.
type BatchText struct {
	text      *Text
	batch     service.MessageBatch
	executors map[*service.InterpolatedString]*service.MessageBatchInterpolationExecutor
}

// At is the text for the batch's message number i.
func (b *BatchText) At(i int) (string, error) {
	var joined string
	for p := range b.text.parts {
		value, err := b.evaluate(&b.text.parts[p], i)
		if err != nil {
			return "", err
		}
		joined += value
	}
	return joined, nil
}

func (b *BatchText) evaluate(part *textPart, i int) (string, error) {
	if part.bloblang == nil {
		return part.literal, nil
	}
	if part.shortcut != nil {
		if value, ok := part.shortcut(b.batch[i]); ok {
			return value, nil
		}
	}
	value, err := b.executor(part.bloblang, part.view).TryString(i)
	if err != nil {
		return "", fmt.Errorf("%s: ${! %s }: %w", b.text.field, part.source, err)
	}
	isText := func() (yes bool, err error) {
		answer, err := b.executor(part.isText, part.view).TryString(i)
		return answer == "true", err
	}
	missing := false
	if strings.Contains(value, "null") {
		yes, err := isText()
		missing = err != nil || !yes && value == "null"
	}
	if strings.Contains(value, formattedNull) && strings.Contains(part.source, ".format(") {
		body, _ := b.batch[i].AsBytes()
		missing = missing || !bytes.Contains(body, []byte(formattedNull))
	}
	if missing {
		return "", fmt.Errorf("%s: ${! %s } finds no value in this message", b.text.field, part.source)
	}
	if b.text.isName && strings.IndexAny(value, "{[") == 0 {
		if yes, _ := isText(); !yes {
			return "", fmt.Errorf("%s: ${! %s } gives an object or an array: name a field inside it", b.text.field, part.source)
		}
	}
	return value, nil
}

// formattedNull is what the method format makes of a missing value.
const formattedNull = "<nil>"

// executor is made on first use, as making one decodes the batch.
func (b *BatchText) executor(expression *service.InterpolatedString, view *View) *service.MessageBatchInterpolationExecutor {
	executor, ok := b.executors[expression]
	if !ok {
		if b.executors == nil {
			b.executors = map[*service.InterpolatedString]*service.MessageBatchInterpolationExecutor{}
		}
		executor = view.Of(b.batch).InterpolationExecutor(expression)
		b.executors[expression] = executor
	}
	return executor
}

// LiteralText is the source of an interpolated field that always gives text.
func LiteralText(text string) string {
	return strings.ReplaceAll(text, "${", `${! "$" }{`) // also ${{!, which would lose a pair of braces
}
