package cli

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/tidwall/gjson"
	"gopkg.in/yaml.v3"
)

var (
	// variableUse is Benthos's ${NAME:default|function}.
	variableUse   = regexp.MustCompile(`\$\{[\w.]+(:(\$\{[^}]+\}|[^}])*)?(\|[0-9A-Za-z]+)?\}`)
	standIn       = regexp.MustCompile(`esferry_variable_(\d+)_`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// secretCheck finds the secrets of a config that YAML would read as anything
// but text. Benthos fills in variables before it parses, and its parser, linter
// and scrubber each quote what they stumble on.
type secretCheck struct {
	env    *service.Environment
	uses   []string // of variables, each of which has a stand-in in the parsed text
	faults []error
}

func checkSecretFields(env *service.Environment, text string) []error {
	c := secretCheck{env: env}
	outline := variableUse.ReplaceAllStringFunc(text, func(use string) string {
		c.uses = append(c.uses, use)
		return fmt.Sprintf("esferry_variable_%d_", len(c.uses)-1)
	})
	var root yaml.Node
	if yaml.Unmarshal([]byte(outline), &root) == nil {
		c.findComponents(&root)
	}
	if len(c.faults) == 0 {
		c.checkAliases(c.fill(outline))
	}
	return c.faults
}

// checkAliases is for any field, since the parser quotes a value that starts with * before fields are known.
func (c *secretCheck) checkAliases(text string) {
	if err := yaml.Unmarshal([]byte(text), new(yaml.Node)); err != nil {
		if match := unknownAnchor.FindStringSubmatch(err.Error()); match != nil {
			before, _, _ := strings.Cut(text, "*"+match[1])
			c.fail(1+strings.Count(before, "\n"), "a value starts with * and names no anchor: put it in quotes")
		}
	}
}

func (c *secretCheck) fail(line int, format string, args ...any) {
	c.faults = append(c.faults, fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...)))
}

func (c *secretCheck) findComponents(node *yaml.Node) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && child.Kind == yaml.MappingNode {
			name := node.Content[i-1].Value
			for _, find := range []func(string) (*service.ConfigView, bool){
				c.env.GetOutputConfig, c.env.GetInputConfig, c.env.GetProcessorConfig, c.env.GetCacheConfig,
			} {
				if view, found := find(name); found {
					spec, _ := view.FormatJSON() // plain data always encodes
					c.checkField(name, gjson.GetBytes(spec, "config"), child, false)
				}
			}
		}
		c.findComponents(child)
	}
}

// checkField takes a field's spec as Benthos describes it. One that holds a secret has a scrubber.
func (c *secretCheck) checkField(name string, spec gjson.Result, node *yaml.Node, inFlow bool) {
	if !strings.Contains(spec.Raw, `"scrubber":`) {
		return
	}
	switch spec.Get("kind").Str {
	case "array":
		if node = c.collection(name, node, yaml.SequenceNode); node != nil {
			for _, item := range node.Content {
				if node.Style != yaml.FlowStyle || !c.fillsTextItems(item) {
					c.checkValue(name, spec, item, node.Style == yaml.FlowStyle)
				}
			}
		}
	case "map":
		if node = c.collection(name, node, yaml.MappingNode); node != nil {
			for pair := range slices.Chunk(node.Content, 2) {
				c.checkValue(name, spec, pair[1], node.Style == yaml.FlowStyle)
			}
		}
	default:
		c.checkValue(name, spec, node, inFlow)
	}
}

func (c *secretCheck) checkValue(name string, spec gjson.Result, node *yaml.Node, inFlow bool) {
	if spec.Get("scrubber").Exists() {
		c.checkText(name, cmp.Or(node.Alias, node), inFlow)
	} else if node = c.collection(name, node, yaml.MappingNode); node != nil {
		for _, field := range spec.Get("children").Array() {
			name := field.Get("name").Str
			if value := member(node, name); value != nil {
				c.checkField(name, field, value, node.Style == yaml.FlowStyle)
			}
		}
	}
}

// collection returns the list or mapping that node is, or that its variables make it, or nil.
func (c *secretCheck) collection(name string, node *yaml.Node, kind yaml.Kind) *yaml.Node {
	value := cmp.Or(node.Alias, node)
	if value.Style == 0 && standIn.MatchString(value.Value) {
		value = parseValue(c.fill(value.Value), false)
	}
	switch {
	case value != nil && value.Kind == kind:
		return value
	case value == nil || !isNull(value):
		c.fail(node.Line, "%s must be a %s", name, map[yaml.Kind]string{yaml.SequenceNode: "list", yaml.MappingNode: "mapping"}[kind])
	}
	return nil
}

// fillsTextItems reports whether item is a variable that holds one text or several, as in [${URLS}].
func (c *secretCheck) fillsTextItems(item *yaml.Node) bool {
	if item.Style != 0 || !standIn.MatchString(item.Value) {
		return false
	}
	list := parseValue("["+c.fill(item.Value)+"]", false)
	return list != nil && !slices.ContainsFunc(list.Content, func(node *yaml.Node) bool { return !isText(node) })
}

func (c *secretCheck) checkText(name string, node *yaml.Node, inFlow bool) {
	use := standIn.FindString(node.Value)
	quote, inLine := map[yaml.Style]string{0: "", yaml.SingleQuotedStyle: `'`, yaml.DoubleQuotedStyle: `"`}[node.Style]
	switch {
	case !isText(node):
		c.fail(node.Line, "%s must be text: put it in quotes", name)
	case use != "" && inLine && !c.staysText(node.Value, quote, inFlow):
		c.fail(node.Line, "YAML would not read the value of %s in %s as it is: put the field in single quotes or, if the value holds one, on a line of its own below |-",
			c.variableName(use), name)
	}
}

// staysText reports whether a scalar, between its quotes, still means its own text once it is filled in.
func (c *secretCheck) staysText(scalar, quote string, inFlow bool) bool {
	// The quotes and backslashes around the variables are the author's, and have been parsed.
	text := c.fill(strings.NewReplacer(`'`, "x", `"`, "x", `\`, "x", "\n", "x").Replace(scalar))
	value := parseValue(quote+text+quote, inFlow)
	switch {
	case value == nil || !isText(value):
		return false
	case quote == `"`:
		return value.Value == strings.ReplaceAll(text, `\n`, "\n")
	case quote == "":
		// A value may bring its own quotes.
		return value.Style != 0 || value.Value == strings.TrimSpace(text)
	}
	return value.Value == text
}

// parseValue returns the one value that text is inside a block or a flow, or nil.
func parseValue(text string, inFlow bool) *yaml.Node {
	text = "a: " + text
	if inFlow {
		text = "{" + text + " }"
	}
	var document yaml.Node
	if errors.Join(yaml.Unmarshal([]byte(text), &document), yaml.Unmarshal([]byte(text), new(any))) != nil {
		return nil
	}
	pairs := document.Content[0].Content
	if len(pairs) != 2 || pairs[1].Anchor != "" || pairs[1].Style&(yaml.TaggedStyle|yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		return nil
	}
	return pairs[1]
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func isText(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && (node.ShortTag() == "!!str" || isNull(node))
}

// use is what a stand-in stands for, without its braces.
func (c *secretCheck) use(mark string) string {
	at, _ := strconv.Atoi(standIn.FindStringSubmatch(mark)[1])
	if at >= len(c.uses) { // the config's own text
		return ""
	}
	return c.uses[at][2 : len(c.uses[at])-1]
}

// variableName leaves out the default, which may be a secret too.
func (c *secretCheck) variableName(mark string) string {
	name, _, _ := strings.Cut(c.use(mark), ":")
	return "${" + name + "}"
}

// fill replaces the stand-ins in text as Benthos replaces variables.
func (c *secretCheck) fill(text string) string {
	return standIn.ReplaceAllStringFunc(text, func(mark string) string {
		use, encoded := strings.CutSuffix(c.use(mark), "|base64decode")
		name, fallback, _ := strings.Cut(use, ":")
		value := cmp.Or(os.Getenv(name), fallback)
		if encoded {
			decoded, _ := base64.StdEncoding.DecodeString(value) // Benthos reports a failure
			value = string(decoded)
		}
		return strings.ReplaceAll(value, "\n", `\n`)
	})
}
