package adapter

import (
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
)

// OnDemand wraps a long rule for LintRule, so that it is parsed when a config
// has its field, and not at every start. A constant argument would be parsed at once.
func OnDemand(rule string) string {
	return fmt.Sprintf("let rule = %q\nroot = this.bloblang($rule)", rule)
}

// Lint holds a field, or with no path the whole config, to the rule that its
// spec gave to LintRule. The rule must give a list of texts that name their fields.
func (f *Fields) Lint(rule string, path ...string) {
	value := read(f, f.conf.FieldAny, path)
	if value == nil || f.err != nil {
		return
	}
	mapping, err := bloblang.Parse(rule)
	if err == nil {
		value, err = mapping.Query(value)
	}
	if err != nil {
		f.note(path, err)
		return
	}
	problems, _ := value.([]any)
	for _, problem := range problems {
		if problem != "" {
			f.err = errors.Join(f.err, fmt.Errorf("%v", problem))
		}
	}
}
