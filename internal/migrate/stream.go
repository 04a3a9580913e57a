package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/provision"
)

const usualTimestamp = "@timestamp"

// Stream is what a data stream has beyond the definition of its indices.
type Stream struct {
	Timestamp string `json:"timestamp_field,omitempty"`
	// Template is nil if it could not be read.
	Template   *Template  `json:"template,omitempty"`
	Components []Template `json:"component_templates,omitempty"`
}

// Template is an index template or a component template.
type Template struct {
	Name string       `json:"name"`
	Body TemplateBody `json:"body"`
}

// TemplateBody is the part of a template that one cluster can take from another.
type TemplateBody struct {
	Patterns   []string `json:"index_patterns,omitempty"`
	Priority   int64    `json:"priority,omitempty"`
	ComposedOf []string `json:"composed_of,omitempty"`
	DataStream object   `json:"data_stream,omitzero"`
	Version    *int64   `json:"version,omitempty"`
	Meta       object   `json:"_meta,omitempty"`
	Template   struct {
		Settings  Settings `json:"settings,omitempty"`
		Mappings  object   `json:"mappings,omitempty"`
		Aliases   object   `json:"aliases,omitempty"`
		Lifecycle object   `json:"lifecycle,omitempty"`
	} `json:"template"`
}

// templateList is the reply that lists either kind of template.
type templateList struct {
	Index []struct {
		Name string
		Body TemplateBody `json:"index_template"`
	} `json:"index_templates"`
	Component []struct {
		Name string
		Body TemplateBody `json:"component_template"`
	} `json:"component_templates"`
}

// describeStreams adds to each stream what this user may know of it.
func describeStreams(ctx context.Context, client *cluster.Client, catalog Catalog) error {
	templates := map[string]Stream{} // by name, as many streams share one
	for i := range catalog.Definitions {
		d := &catalog.Definitions[i]
		if d.Stream == nil {
			continue
		}
		var listed struct {
			Streams []struct {
				Template  string
				Timestamp struct{ Name string } `json:"timestamp_field"`
			} `json:"data_streams"`
		}
		err := get(ctx, client, cluster.Path("_data_stream", d.Name), &listed)
		for _, stream := range listed.Streams {
			if _, read := templates[stream.Template]; !read && stream.Template != "" {
				templates[stream.Template], err = readTemplates(ctx, client, stream.Template)
			}
			*d.Stream = templates[stream.Template]
			d.Stream.Timestamp = stream.Timestamp.Name
		}
		if err != nil && !cluster.Withheld(err) && !cluster.IndexMissing(err) {
			return err
		}
		if err := describeStreamAliases(ctx, client, catalog.Flavor, d); err != nil {
			return err
		}
	}
	return nil
}

// describeStreamAliases replaces the aliases of the backing indices, which are not the stream's.
func describeStreamAliases(ctx context.Context, client *cluster.Client, flavor cluster.Flavor, d *Definition) error {
	if d.Aliases = nil; !flavor.HasStreamAliases() {
		return nil
	}
	var holders map[string]struct{ Aliases map[string]object }
	if err := get(ctx, client, cluster.Path(d.Name, "_alias"), &holders); err != nil && !cluster.Withheld(err) && !cluster.IndexMissing(err) {
		return err
	}
	d.Aliases = holders[d.Name].Aliases
	return nil
}

// readTemplates returns an index template with all its components, or nothing.
func readTemplates(ctx context.Context, client *cluster.Client, name string) (stream Stream, err error) {
	var list templateList
	if err := get(ctx, client, cluster.Path("_index_template", name), &list); err != nil || len(list.Index) == 0 {
		return Stream{}, err
	}
	stream.Template = newTemplate(name, list.Index[0].Body)
	stream.Template.Body.ComposedOf = nil
	for _, component := range list.Index[0].Body.ComposedOf {
		var found templateList
		err := get(ctx, client, cluster.Path("_component_template", component), &found)
		// Elasticsearch lets a template name components that do not exist.
		if err != nil && !cluster.NotFound(err) {
			return Stream{}, err
		}
		if len(found.Component) > 0 {
			stream.Components = append(stream.Components, *newTemplate(component, found.Component[0].Body))
			stream.Template.Body.ComposedOf = append(stream.Template.Body.ComposedOf, component)
		}
	}
	return stream, nil
}

func newTemplate(name string, body TemplateBody) *Template {
	body.Template.Settings = flatten(body.Template.Settings)
	body.Template.Settings.dropBookkeeping()
	return &Template{name, body}
}

// HasUsersStreamTemplate reports whether the user has prepared for a stream of this name,
// as they must to give it shards or a lifecycle. The server's built-in templates do not count.
func HasUsersStreamTemplate(ctx context.Context, client *cluster.Client, name string) (bool, error) {
	templates, err := provision.ListTemplates(ctx, client)
	if err != nil {
		return false, fmt.Errorf("cannot tell whether the target has a template for the new data stream %s: %w", name, err)
	}
	own := templates.Ruling(name)
	return own.MakesStreams() && !own.BuiltIn, nil
}

// streamOptions is a template's data_stream without the defaults, which each release spells its own way.
func streamOptions(options object, timestamp string, sameFlavor bool) object {
	kept := object{}
	if sameFlavor {
		maps.Copy(kept, options)
		maps.DeleteFunc(kept, func(name string, value any) bool { return value == false || name == "timestamp_field" })
	}
	if timestamp != "" && timestamp != usualTimestamp {
		kept["timestamp_field"] = object{"name": timestamp}
	}
	return kept
}

// planStream chooses the template of a new data stream: the target's own, the source's, or one made for it.
func (m *Migration) planStream(ctx context.Context, s *Step, own *provision.ListedTemplate, templates provision.Templates) error {
	d := &s.Definition
	for _, alias := range slices.Sorted(maps.Keys(d.Aliases)) {
		s.note(fmt.Sprintf("the alias %s is left out: aliases of data streams are not copied", alias))
	}
	stream := *cmp.Or(d.Stream, &Stream{})
	template := stream.Template
	if d.Stream != nil && template == nil && !own.MakesStreams() {
		s.note("its template could not be read on the source, so one is made from its indices, without any lifecycle or aliases")
	}
	// What a mode implies cannot be spelled out in components that other templates may share.
	if template != nil && (d.Name != s.Name || templates.Has(template.Name) || losesLogsMode(m.server, d.Settings) || own != nil && own.Priority >= template.Body.Priority) {
		template, stream.Components = nil, nil
	}
	d.Settings, d.Mappings = m.portable(ctx, s, d.Settings, d.Mappings)
	switch {
	case !m.server.HasDataStreams():
		s.Problems = append(s.Problems, fmt.Sprintf("it is a data stream, which this build of %v lacks", m.server))
	case m.server.FixesTimestampField() && cmp.Or(stream.Timestamp, usualTimestamp) != usualTimestamp:
		s.Problems = append(s.Problems, fmt.Sprintf("its timestamp field is %s, and %v takes only %s", stream.Timestamp, m.server, usualTimestamp))
	case template == nil && own.MakesStreams():
		if stream.Template == nil || stream.Template.Name != own.Name {
			s.note(fmt.Sprintf("it is a data stream by the target's template %s, whose settings and mappings win over the source's", own.Name))
		}
		return nil
	}
	if template == nil {
		template = &Template{Name: s.Name, Body: TemplateBody{Patterns: []string{s.Name}, Priority: provision.DefaultPriority}}
		template.Body.Template.Settings, template.Body.Template.Mappings = d.Settings, d.Mappings
		if own != nil {
			template.Body.Priority = max(provision.DefaultPriority, own.Priority+1)
		}
		if templates.Has(s.Name) {
			s.Problems = append(s.Problems, "the target has an index template of its name that is not for it")
		}
	}
	for _, t := range append(slices.Clip(stream.Components), *template) {
		portable, err := m.portableTemplate(ctx, s, t)
		if err != nil {
			return err
		}
		s.components = append(s.components, portable)
	}
	last := len(s.components) - 1
	s.Ruling, s.template, s.components = "", &s.components[last], s.components[:last]
	s.template.Body.DataStream = streamOptions(template.Body.DataStream, stream.Timestamp, m.Catalog.Flavor == m.server.Flavor)
	// What keeps vectors whole is added to an index template by its own settings, and these may have come from elsewhere.
	for _, name := range []string{cluster.KNNSetting, cluster.DerivedVectorsSetting, cluster.VectorsOutOfSourceSetting} {
		if value, set := d.Settings[name]; set {
			s.template.Body.Template.Settings[name] = value
		}
	}
	if len(s.Problems) == 0 {
		m.checkFit(ctx, s)
	}
	return nil
}

func (m *Migration) portableTemplate(ctx context.Context, s *Step, t Template) (Template, error) {
	content := &t.Body.Template
	content.Settings, content.Mappings = m.portable(ctx, s, content.Settings, content.Mappings)
	content.Settings = content.Settings.withoutSpan()
	if content.Lifecycle != nil && !m.server.HasStreamLifecycle() {
		s.note(omission("the stream's lifecycle", string(encode(content.Lifecycle)), "the target has no such thing"))
		content.Lifecycle = nil
	}
	content.Aliases = maps.Clone(content.Aliases)
	for _, alias := range slices.Sorted(maps.Keys(content.Aliases)) {
		holders, err := m.otherHolders(ctx, s, alias)
		if err != nil {
			return t, err
		}
		if len(holders) > 0 {
			delete(content.Aliases, alias)
			s.note(aliasInUse(alias, holders))
		}
	}
	return t, nil
}
