package migrate

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
)

// Action is what becomes of one name on the target.
type Action int

// The actions.
const (
	Use Action = iota
	CreateIndex
	CreateStream
)

// Step is the plan for one name on the target.
type Step struct {
	Name   string
	Action Action
	// Definition is what a new target is made from. If it is Unknown, its mappings are a guess.
	Definition Definition
	// Ruling names the target's own template that applies to a new target, if any does.
	Ruling   string
	ByHand   []string // what the copy leaves to the user
	Problems []string // what the target cannot take

	sources    []Definition
	found      Target
	hidden     bool // this user may not look the target up
	identity   string
	template   *Template // to create for a stream, after its components
	components []Template
	realias    []object // actions on the target's other indices
	done       bool
}

func (s *Step) note(text string) {
	if !slices.Contains(s.ByHand, text) {
		s.ByHand = append(s.ByHand, text)
	}
}

// survey fills in a step.
func (m *Migration) survey(ctx context.Context, s *Step) error {
	if err := m.lookUp(ctx, s); err != nil {
		return err
	}
	if err := m.checkNotSource(s); err != nil || s.found.Exists() {
		return err
	}
	templates, err := m.templates()
	if err != nil {
		return err
	}
	own := ruling(templates, s.Name)
	if s.Action = CreateIndex; own != nil {
		s.Ruling = own.Name
	}
	s.combineSources()
	d := &s.Definition
	if own.makesStreams() || d.Stream != nil {
		s.Action = CreateStream
	}
	if d.Unknown {
		return m.guess(s)
	}

	d.Settings = m.portable(ctx, s, d.Settings)
	if len(s.sources) > 1 || s.sources[0].Name != s.Name {
		d.Aliases = nil // they would take in the copy beside its source
	}
	if s.Action == CreateStream {
		m.planStream(ctx, s, own, templates)
	} else if err := m.planAliases(ctx, s); err != nil {
		return err
	}
	if s.Action == CreateIndex || s.template != nil {
		m.checkFit(ctx, s)
	}
	if s.hidden { // it may exist, and then nothing needs to fit
		for _, problem := range s.Problems {
			s.note("unless it exists, it cannot be created: " + problem)
		}
		s.Problems = nil
	}
	return nil
}

// lookUp finds the step's target, and holds it against the checkpoint and the source.
func (m *Migration) lookUp(ctx context.Context, s *Step) (err error) {
	s.found, err = FindTarget(ctx, m.Target, s.Name)
	switch s.hidden = cluster.Withheld(err); {
	case s.hidden && m.identities != nil:
		return fmt.Errorf("--checkpoint must know its target, which takes the view_index_metadata privilege on %s: %w", s.Name, err)
	case s.hidden && m.sameCluster:
		names, _ := indexNames(ctx, m.Target, s.Name) // failing that, its own name is compared
		for _, name := range names {
			s.found.indices = append(s.found.indices, concreteIndex{name: name})
		}
	case err != nil && !s.hidden:
		return err
	case m.identities != nil:
		if s.identity, err = s.found.identityAfter(m.identities.stored[s.Name], m.identities.store); err != nil {
			return err
		}
	}
	for _, pipeline := range s.found.finalPipelines {
		if slices.ContainsFunc(s.sources, func(d Definition) bool { return d.Settings.pipeline(finalPipeline) == pipeline }) {
			return refuse("the target %s has the final pipeline %s, which cannot be skipped, and the documents have been through it once: "+
				"set %s to _none there until the last copy is done", s.Name, pipeline, finalPipeline)
		}
		if len(s.sources) > 0 {
			s.note(fmt.Sprintf("its final pipeline %s cannot be skipped, and will process each document", pipeline))
		}
	}
	return nil
}

// checkNotSource goes by the server's identifiers, which no spelling of a URL and no alias changes.
func (m *Migration) checkNotSource(s *Step) error {
	if m.Source == nil {
		return nil
	}
	for _, d := range m.Catalog.Definitions {
		for _, read := range d.indices {
			same := func(written concreteIndex) bool {
				return (read.uuid != "" && read.uuid == written.uuid) || (m.sameCluster && read.name == written.name)
			}
			if slices.ContainsFunc(s.found.indices, same) || (m.sameCluster && d.Name == s.Name) {
				return refuse("the source and the target are the same index, %s: it cannot be copied onto itself", d.Name)
			}
		}
	}
	if m.sameCluster && matches(m.Expression, s.Name) {
		return refuse("the source %s takes in the target %s, which would be copied onto itself: choose a name that does not match", m.Expression, s.Name)
	}
	return nil
}

// combineSources makes one definition of those that go into the step's target.
func (s *Step) combineSources() {
	s.Definition = Definition{Name: s.Name, Unknown: true}
	for _, source := range slices.Backward(s.sources) { // of a series, the last is the newest
		d := &s.Definition
		if source.Unknown {
			continue
		}
		if d.Unknown {
			*d = source
			d.Settings = Settings{}
			maps.Copy(d.Settings, source.Settings)
			continue
		}
		var conflicts []string
		d.Mappings, conflicts = mergeMappings(d.Mappings, source.Mappings)
		for _, conflict := range conflicts {
			if conflict += " in the source's indices"; !slices.Contains(s.Problems, conflict) {
				s.Problems = append(s.Problems, conflict)
			}
		}
		for name, value := range source.Settings {
			if _, set := d.Settings[name]; !set && within(name, "analysis", "similarity") {
				d.Settings[name] = value
			}
		}
		if source.Stream == nil {
			d.Stream = nil
		}
	}
}

// guess is for a source that does not say how it is mapped.
func (m *Migration) guess(s *Step) error {
	if m.Source != nil && !m.awaitsSource(s) {
		s.note("the source's definition cannot be read, so the target guesses its mappings unless it exists or has a template")
	}
	if m.Guess == nil || s.Action == CreateStream {
		return nil
	}
	properties, err := m.Guess()
	if err != nil || properties == nil {
		return err
	}
	s.Definition.Settings, s.Definition.Mappings, err = guessed(properties)
	return err
}

func (m *Migration) portable(ctx context.Context, s *Step, settings Settings) Settings {
	kept, byHand := settings.portable(m.server, func(name string) bool {
		return once(m, "pipeline "+name, func() bool {
			_, err := m.Target.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path("_ingest", "pipeline", name)})
			return err == nil || (m.sameCluster && !cluster.NotFound(err))
		})
	})
	for _, note := range byHand {
		s.note(note)
	}
	return kept
}

const writeFlag = "is_write_index"

// planAliases fits a new index's aliases in with those that the target has. After
// a rollover on the source, the earlier indices must hand theirs over.
func (m *Migration) planAliases(ctx context.Context, s *Step) error {
	aliases := maps.Clone(s.Definition.Aliases)
	s.Definition.Aliases = aliases
	for _, name := range slices.Sorted(maps.Keys(aliases)) {
		type answer struct {
			Target
			err error
		}
		found := once(m, "alias "+name, func() (a answer) {
			a.Target, a.err = FindTarget(ctx, m.Target, name)
			return a
		})
		if found.err != nil && !cluster.Withheld(found.err) {
			return found.err
		}
		writes := aliases[name][writeFlag] == true
		for _, holder := range found.indices {
			switch source := m.Catalog.holding(holder.name); {
			case holder.name == s.Name: // another partition has just made it
			case cluster.StreamOrIndex(holder.name) == name:
				s.Problems = append(s.Problems, fmt.Sprintf("its alias %s is the name of an index or a data stream there", name))
			case (source == nil || source.Unknown) && writes:
				aliases[name] = maps.Clone(aliases[name])
				delete(aliases[name], writeFlag)
				s.note(fmt.Sprintf("it is not made the write index of the alias %s, which the target has on other indices", name))
			case source == nil || source.Unknown:
			case source.Aliases[name] == nil:
				s.realias = append(s.realias, object{"remove": object{"index": holder.name, "alias": name}})
			case writes:
				add := object{"index": holder.name, "alias": name}
				maps.Copy(add, source.Aliases[name])
				s.realias = append(s.realias, object{"add": add})
			}
		}
	}
	return nil
}
