package cli

import (
	"bytes"
	"os"
	"regexp"

	"gopkg.in/yaml.v3"
)

// section is a block of a generated pipeline.
type section map[string]any

// with adds a field unless its value is the zero one, which leaves it to the component's default.
func with[T comparable](s section, name string, value T) {
	var zero T
	if value != zero {
		s[name] = value
	}
}

// secret is a value that a printed pipeline takes from a variable.
type secret struct{ value, variable string }

// MarshalYAML gives a mark that no flag or variable can hold, as it starts with a NUL.
func (s secret) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: "\x00" + s.variable}, nil
}

var (
	secretMark = regexp.MustCompile(`"\\0(\w+)"`)
	variable   = regexp.MustCompile(`\$\{([\w.{])`)
)

// render writes the section as a config file. Secrets stand as their variables unless reveal is set.
func (s section) render(reveal bool) (string, error) {
	var root yaml.Node
	if reveal {
		s = revealed(s)
	}
	if err := root.Encode(s); err != nil {
		return "", err
	}
	quoteVariables(&root)
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(&root); err != nil {
		return "", err
	}
	// Benthos fills in ${NAME} before it parses, so the user's own are written as an escape.
	escaped := variable.ReplaceAllString(text.String(), `\x24{$1`)
	return secretMark.ReplaceAllString(escaped, `"$${$1}"`), nil
}

func quoteVariables(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && variable.MatchString(node.Value) {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteVariables(child)
	}
}

func revealed(s section) section {
	plain := section{}
	for name, value := range s {
		switch value := value.(type) {
		case secret:
			plain[name] = value.value
		case section:
			plain[name] = revealed(value)
		case []section:
			list := make([]section, len(value))
			for i, member := range value {
				list[i] = revealed(member)
			}
			plain[name] = list
		default:
			plain[name] = value
		}
	}
	return plain
}

func (s section) print() error {
	text, err := s.render(false)
	if err == nil {
		_, err = os.Stdout.WriteString(text)
	}
	return err
}
