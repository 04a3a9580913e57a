package request

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/esferry/esferry/internal/cluster"
)

// Placeholder matches a {name} in a path.
const Placeholder = `\{([A-Za-z_][\w.-]*)\}`

// Template is a path, with or without a query, in which each {name} stands for text.
type Template struct {
	segments []pattern
	query    [][2]pattern // name and value
}

// pattern alternates between plain text and the name of a value, and starts with text.
type pattern []string

// ParseTemplate reads a path as it would be written in a URL.
func ParseTemplate(text string) (*Template, error) {
	placeholder := regexp.MustCompile(Placeholder)
	var err error
	parse := func(text string, unescape func(string) (string, error)) (p pattern) {
		names := placeholder.FindAllStringSubmatch(text, -1)
		for i, literal := range placeholder.Split(text, -1) {
			plain, escapeErr := unescape(literal)
			if escapeErr != nil {
				err = fmt.Errorf("%w: write a %% as %%25", escapeErr)
			}
			if p = append(p, plain); i < len(names) {
				p = append(p, names[i][1])
			}
		}
		return p
	}
	t := &Template{}
	path, query, _ := strings.Cut(strings.TrimSpace(text), "?")
	for segment := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '/' }) {
		t.segments = append(t.segments, parse(segment, url.PathUnescape))
	}
	for pair := range strings.FieldsFuncSeq(query, func(c rune) bool { return c == '&' }) {
		name, value, _ := strings.Cut(pair, "=")
		t.query = append(t.query, [2]pattern{parse(name, url.QueryUnescape), parse(value, url.QueryUnescape)})
	}
	return t, err
}

func (p pattern) fill(values map[string]string) string {
	var text string
	for i, part := range p {
		if i%2 == 1 {
			part = values[part]
		}
		text += part
	}
	return text
}

// Target is where a call goes.
type Target struct {
	method   string
	segments []string
	path     string
	query    url.Values
	api      api
}

func (t Target) String() string { return t.method + " " + t.path }

// Fill returns the target for one message. It refuses a value that would change what the call means.
func (t *Template) Fill(method string, values map[string]string) (Target, error) {
	target := Target{method: strings.ToUpper(method), segments: make([]string, len(t.segments))}
	if method == "" || strings.TrimLeft(target.method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
		return target, fmt.Errorf("method: %q is not an HTTP method", method)
	}
	for i, segment := range t.segments {
		target.segments[i] = segment.fill(values)
	}
	target.path = cmp.Or(cluster.Path(target.segments...), "/")
	target.api = apiOf(target.segments)
	for _, pair := range t.query {
		if target.query == nil {
			target.query = url.Values{}
		}
		target.query.Add(pair[0].fill(values), pair[1].fill(values))
	}
	return target, t.check(target, values)
}

func (t *Template) check(target Target, values map[string]string) error {
	for position, segment := range t.segments {
		for i := 1; i < len(segment); i += 2 {
			name, value := segment[i], values[segment[i]]
			// The server unescapes a segment before it reads it as an API or as a set of indices.
			switch {
			case value == "":
				return fmt.Errorf("params.%s: the value is empty", name)
			case position <= target.api.position && i == 1 && segment[0] == "" && value[0] == '_':
				return fmt.Errorf("params.%s: %q would name an API, as it starts with _", name, value)
			case position == 0 && strings.ContainsAny(value, "*,") && !target.onlyReads():
				return fmt.Errorf("params.%s: %q would name several indices, which only a call that reads may do", name, value)
			}
		}
	}
	return nil
}
