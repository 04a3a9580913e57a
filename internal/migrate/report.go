package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Report is the plan in words, for a dry run.
func (m *Migration) Report(ctx context.Context) string {
	policies := m.managedIndices(ctx)
	var text strings.Builder
	for _, s := range m.Steps {
		var from []string
		for _, d := range s.sources {
			from = append(from, d.Name)
			for _, index := range d.indices {
				if policy := policies[index.Name]; policy != "" && s.Action != Use {
					s.note(omission("the ISM policy", policy, "lifecycle policies are not copied"))
				}
			}
		}
		if len(from) > 0 && !slices.Equal(from, []string{s.Name}) {
			fmt.Fprintf(&text, "%s -> ", strings.Join(from, ", "))
		}
		fmt.Fprintf(&text, "%s: %s\n", s.Name, s.summary())
		line := func(label string, values ...string) {
			for _, value := range values {
				fmt.Fprintf(&text, "  %s: %s\n", label, value)
			}
		}
		if s.Action == CreateIndex {
			line("alias", slices.Sorted(maps.Keys(s.Definition.Aliases))...)
		}
		for _, component := range s.components {
			line("component template", component.Name+" "+string(encode(component.Body)))
		}
		if s.template != nil {
			line("index template", s.template.Name+" "+string(encode(s.template.Body)))
		} else if body := string(s.indexBody()); s.Action == CreateIndex && body != "{}" {
			line("definition", body)
		}
		if s.Ruling != "" {
			line("the target's template applies", s.Ruling)
		}
		line("by hand", s.ByHand...)
		line("cannot be copied", s.Problems...)
	}
	return text.String()
}

func (s *Step) summary() string {
	action := [...]string{Use: "exists, and is used as it is", CreateIndex: "create an index", CreateStream: "create a data stream"}[s.Action]
	if s.mayExist {
		action += ", unless it exists, which this user cannot see"
	}
	return action
}

// Bootstrap is the step's settings and mappings as JSON, for a pipeline that creates
// the target itself. Each is empty where the target's own template should decide.
func (s *Step) Bootstrap() (settings, mappings, aliases string) {
	d := s.Definition
	if s.Action == Use || (s.Ruling != "" && (d.Unknown || s.Action == CreateStream)) {
		return "", "", ""
	}
	if s.Action == CreateStream {
		d.Settings = d.Settings.withoutSpan()
	}
	text := func(size int, value any) string {
		if size == 0 {
			return ""
		}
		return string(encode(value))
	}
	return text(len(d.Settings), d.Settings), text(len(d.Mappings), d.Mappings), text(len(d.Aliases), d.Aliases)
}

func (m *Migration) managedIndices(ctx context.Context) map[string]string {
	if m.Source == nil {
		return nil
	}
	return m.Source.ManagedIndices(ctx, m.Expression)
}
