package migrate

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/provision"
)

// create carries out a step. Several processes may do so at once.
func (m *Migration) create(ctx context.Context, s *Step) (err error) {
	switch {
	case s.Action == Use:
		return m.joinStream(ctx, s)
	case s.Definition.Unknown:
		err = m.createByGuess(ctx, s)
	case s.Action == CreateStream:
		err = m.createStream(ctx, s)
	default:
		err = m.createIndex(ctx, s)
	}
	if err != nil || (s.Definition.Unknown && m.identities == nil) {
		return err
	}
	return m.lookUp(ctx, s) // for its identifiers, and for what the target's templates have added
}

func (s *Step) indexBody() []byte {
	body := struct {
		Settings Settings          `json:"settings,omitempty"`
		Mappings object            `json:"mappings,omitempty"`
		Aliases  map[string]object `json:"aliases,omitempty"`
	}{s.Definition.Settings, s.Definition.Mappings, s.Definition.Aliases}
	return encode(body)
}

func (m *Migration) createIndex(ctx context.Context, s *Step) error {
	for _, action := range s.realias {
		req := cluster.Request{Method: http.MethodPost, Path: "/_aliases", Body: encode(object{"actions": []object{action}})}
		if _, err := m.Target.Do(ctx, req); err != nil && !cluster.NotFound(err) {
			return fmt.Errorf("cannot hand an alias over to %s: %w", s.Name, err)
		}
	}
	err := s.Definition.Settings.shed(s.note, func() error {
		_, err := m.provisioner.Index(ctx, s.Name, s.indexBody())
		return err
	})
	if cluster.TemplateWantsStream(err) { // one that this user could not see
		return m.createStream(ctx, s)
	}
	return err
}

func (m *Migration) createStream(ctx context.Context, s *Step) error {
	put := func(t Template, create func(context.Context, string, []byte) (bool, error)) error {
		return t.Body.Template.Settings.shed(s.note, func() error {
			_, err := create(ctx, t.Name, encode(t.Body))
			return err
		})
	}
	// A target that cannot be looked up may exist, and a new template would take it over.
	if s.template != nil && !s.hidden {
		for _, component := range s.components {
			if err := put(component, m.provisioner.ComponentTemplate); err != nil {
				return err
			}
		}
		if err := put(*s.template, m.provisioner.Template); err != nil {
			return err
		}
	}
	created, err := m.provisioner.Stream(ctx, s.Name)
	if err == nil && (created || !s.hidden) {
		m.completeMappings(ctx, s)
	}
	return err
}

// joinStream covers the moment in which another partition has created a stream, but not mapped its fields yet.
func (m *Migration) joinStream(ctx context.Context, s *Step) error {
	if !m.Partitioned || len(s.sources) != 1 || s.sources[0].Stream == nil || s.found.indices[0].name == s.Name {
		return nil
	}
	reply, err := m.Target.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path(s.Name, "_count")})
	if err == nil && gjson.GetBytes(reply.Body, "count").Int() == 0 {
		s.Definition = s.sources[0]
		m.completeMappings(ctx, s)
	}
	if cluster.Withheld(err) {
		return nil
	}
	return err
}

// createByGuess lets the target's templates speak first, and maps what they leave open.
func (m *Migration) createByGuess(ctx context.Context, s *Step) (err error) {
	var created bool
	if s.Action == CreateIndex {
		created, err = m.provisioner.Index(ctx, s.Name, []byte("{}"))
	}
	if s.Action == CreateStream || cluster.TemplateWantsStream(err) {
		s.Definition.Mappings = nil
		created, err = m.provisioner.Stream(ctx, s.Name)
	}
	switch {
	case err == nil && created:
		makeRoom(ctx, m.Target, s.Name, s.Definition.Settings)
		m.completeMappings(ctx, s)
	case provision.IsInvalidName(err):
		if m.Name == "" {
			return nil // only the lines of the file that have this name are rejected
		}
	case cluster.Withheld(err):
		// A user who may only write can still have the index made by the first document.
		if s.Definition.Mappings != nil && !s.hidden {
			s.note(fmt.Sprintf("the server is left to guess its mappings: %v", err))
		}
		return nil
	}
	return err
}

// completeMappings only notes a failure, after which every document can still be tried.
func (m *Migration) completeMappings(ctx context.Context, s *Step) {
	if s.Definition.Mappings == nil {
		return
	}
	if err := addFields(ctx, m.Target, s.Name, s.Definition.Mappings, s.Definition.Unknown); err != nil {
		s.note(err.Error())
	}
}
