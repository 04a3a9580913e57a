package migrate

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/provision"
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
	found      cluster.Target
	hidden     bool // this user may not look the target up
	mayExist   bool // nor search it, which would show whether it exists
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
	templates, templatesErr := m.templates()
	if templatesErr != nil && !cluster.Withheld(templatesErr) {
		return templatesErr
	}
	own := templates.Ruling(s.Name)
	if s.Action = CreateIndex; own != nil {
		s.Ruling = own.Name
	}
	s.combineSources()
	d := &s.Definition
	if own.MakesStreams() || d.Stream != nil {
		s.Action = CreateStream
	}
	// Where a file's lines name their indices, those with a bad name are rejected alone.
	if err := provision.CheckName(s.Name); err != nil && !provision.IsDateMath(s.Name) && (m.Name != "" || !d.Unknown) {
		return refuse("%v", err)
	}
	if d.Unknown {
		return m.guess(s)
	}
	if len(s.sources) > 1 || s.sources[0].Name != s.Name {
		d.Aliases, d.DateMath = nil, "" // the aliases would take in the copy beside its source
	}
	if s.Action == CreateIndex {
		return m.planIndex(ctx, s)
	}
	// A template for a stream that exists would take it over, and one beside the target's might not apply.
	switch {
	case s.mayExist:
		return refuse("this user cannot tell whether the data stream %s exists or needs a template: grant %s on it", s.Name, m.server.Privilege(cluster.ViewMetadata))
	case templatesErr != nil:
		return refuse("the data stream %s needs a template, and this user may not see the target's: allow that, or create the stream beforehand (%v)", s.Name, templatesErr)
	}
	return m.planStream(ctx, s, own, templates)
}

func (m *Migration) planIndex(ctx context.Context, s *Step) error {
	d := &s.Definition
	d.Settings, d.Mappings = m.portable(ctx, s, d.Settings, d.Mappings)
	if err := m.planAliases(ctx, s); err != nil {
		return err
	}
	m.planDateMath(ctx, s)
	m.checkFit(ctx, s)
	if s.mayExist { // and then nothing needs to fit
		for _, problem := range s.Problems {
			s.note("unless it exists, it cannot be created: " + problem)
		}
		s.Problems = nil
	}
	return nil
}

// lookUp finds the step's target, and holds it against the checkpoint and the source.
func (m *Migration) lookUp(ctx context.Context, s *Step) (err error) {
	s.found, err = m.Target.FindTarget(ctx, s.Name)
	switch s.hidden = cluster.Withheld(err); {
	case s.hidden && m.identities != nil:
		return fmt.Errorf("--checkpoint must know its target, which takes the view_index_metadata privilege on %s: %w", s.Name, err)
	case s.hidden:
		names, err := m.Target.Readable(ctx, s.Name)
		s.mayExist = len(names) == 0 && !cluster.IndexMissing(err)
		for _, name := range names {
			s.found.Indices = append(s.found.Indices, cluster.Index{Name: name})
		}
	case err != nil:
		return err
	case m.identities != nil:
		if s.identity, err = identityAfter(s.found, m.identities.stored[s.Name], m.identities.store); err != nil {
			return err
		}
	}
	for _, pipeline := range s.found.FinalPipelines {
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
			same := func(written cluster.Index) bool {
				return (read.UUID != "" && read.UUID == written.UUID) || (m.sameCluster && read.Name == written.Name)
			}
			if slices.ContainsFunc(s.found.Indices, same) || (m.sameCluster && d.Name == s.Name) {
				return refuse("the source and the target are the same index, %s: it cannot be copied onto itself", d.Name)
			}
		}
	}
	if m.sameCluster && cluster.TakesIn(m.Expression, s.Name) {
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
		d.Settings.spanAlso(source.Settings)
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

// portable returns a definition's settings and mappings as the target can take them.
func (m *Migration) portable(ctx context.Context, s *Step, settings Settings, mappings object) (Settings, object) {
	kept, byHand := settings.portable(m.server, func(name string) bool {
		err := once(m, "pipeline "+name, func() error {
			_, err := m.Target.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path("_ingest", "pipeline", name)})
			return err
		})
		missing := cluster.NotFound(err) || cluster.LacksAPI(err)
		if err != nil && !missing && !m.sameCluster {
			s.note(fmt.Sprintf("its default pipeline %s is kept, and writes other than this copy's fail unless the target has it, which is not known: %v", name, err))
		}
		return !missing
	})
	for _, note := range byHand {
		s.note(note)
	}
	return translate(m.server, s.note, kept, mappings)
}
