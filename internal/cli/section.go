package cli

import (
	"bytes"
	"os"
	"regexp"
	"strings"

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

var (
	// A NUL marks a variable's name, as no flag or variable can hold one.
	secretMark = regexp.MustCompile(`"\\0(\w+)"`)
	variable   = regexp.MustCompile(`\$\{([\w.{])`)
)

// render writes the section as a config file. Secrets stand as their variables unless reveal is set.
func (s section) render(reveal bool) (string, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(encodable(s, reveal)); err != nil {
		return "", err
	}
	// Benthos fills in ${NAME} before it parses, so the user's own are written as an escape.
	escaped := variable.ReplaceAllString(text.String(), `\x24{$1`)
	return secretMark.ReplaceAllString(escaped, `"$${$1}"`), nil
}

// encodable settles the secrets in value, and puts double quotes around text that needs escapes.
func encodable(value any, reveal bool) any {
	switch value := value.(type) {
	case section:
		fields := map[string]any{}
		for name, field := range value {
			fields[name] = encodable(field, reveal)
		}
		return fields
	case []section:
		return encodableList(value, reveal)
	case []string:
		return encodableList(value, reveal)
	case secret:
		if reveal {
			return encodable(value.value, reveal)
		}
		return encodable("\x00"+value.variable, reveal)
	case string:
		if variable.MatchString(value) || strings.ContainsAny(value, "\n\x00") {
			return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: value}
		}
	}
	return value
}

func encodableList[T any](list []T, reveal bool) []any {
	members := make([]any, len(list))
	for i, member := range list {
		members[i] = encodable(member, reveal)
	}
	return members
}

func (s section) print() error {
	text, err := s.render(false)
	if err == nil {
		_, err = os.Stdout.WriteString(text)
	}
	return err
}
