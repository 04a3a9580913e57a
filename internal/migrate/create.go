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
	err := s.Definition.Settings.shed(s.note, func() (err error) {
		if dateMath := s.Definition.DateMath; dateMath != "" {
			_, err = m.provisioner.DatedIndex(ctx, s.Name, dateMath, s.indexBody())
		} else {
			_, err = m.provisioner.Index(ctx, s.Name, s.indexBody())
		}
		return err
	})
	if cluster.TemplateWantsStream(err) { // one that this user could not see
		return m.createStream(ctx, s)
	}
	if cluster.Forbidden(err) && len(s.Definition.Aliases) > 0 {
		return fmt.Errorf("%w; with aliases, that also takes the privilege to manage them", err)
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
	if s.template != nil {
		for _, component := range s.components {
			if err := put(component, m.provisioner.ComponentTemplate); err != nil {
				return err
			}
		}
		if err := put(*s.template, m.provisioner.Template); err != nil {
			return err
		}
	}
	if _, err := m.provisioner.StreamFor(ctx, s.Name, s.Definition.contents()); err != nil {
		return err
	}
	return m.completeMappings(ctx, s)
}

// joinStream does what the process that has created a stream may not have come
// to: it was killed, or it is another partition that has not mapped the fields yet.
func (m *Migration) joinStream(ctx context.Context, s *Step) error {
	if s.hidden || !s.found.Exists() || !cluster.IsBackingIndex(s.found.Indices[0].Name) {
		return nil
	}
	if err := m.provisioner.FinishStream(ctx, s.Name); err != nil || !m.Partitioned || len(s.sources) != 1 || s.sources[0].Stream == nil {
		return err
	}
	reply, err := m.Target.Do(ctx, m.server.Search(s.Name, nil, []byte(`{"size":0,"track_total_hits":1}`)))
	if err == nil && gjson.GetBytes(reply.Body, "hits.total.value").Int() == 0 {
		s.Definition = s.sources[0]
		_, s.Definition.Mappings = translate(m.server, s.note, s.Definition.Settings, s.Definition.Mappings)
		return m.completeMappings(ctx, s)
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
		return m.completeMappings(ctx, s)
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

// completeMappings fails only if this user may not deliver the source's
// definition. What the server refuses is noted, as every document can still be tried.
func (m *Migration) completeMappings(ctx context.Context, s *Step) error {
	if s.Definition.Mappings == nil {
		return nil
	}
	err := addFields(ctx, m.Target, s.Name, s.Definition.Mappings, s.Definition.Unknown)
	if cluster.Forbidden(err) && !s.Definition.Unknown {
		return fmt.Errorf("the new data stream %s lacks fields of the source, and nothing was written: delete it, and copy again with the privilege to change its mapping: %w", s.Name, err)
	}
	if err != nil {
		s.note("the server is left to guess some of its mappings: " + err.Error())
	}
	return nil
}
