package provision

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// DataStream describes data streams, with their template and lifecycle policy.
type DataStream struct {
	Template Template
	Policy   *Policy // nil for none
}

// Template describes an index template for data streams.
type Template struct {
	Name               string   // the stream's name if empty
	Patterns           []string // the stream's name if empty
	Priority           int
	Shards, Replicas   int             // unless Settings has them
	Settings, Mappings json.RawMessage // objects, or nil
}

// Policy describes a lifecycle policy.
type Policy struct {
	Name     string         // the template's name if empty
	Patterns []string       // the template's patterns if empty
	Tiers    []cluster.Tier // with none, the policy must exist
}

// DataStream creates the policy, the template and the named stream, in that
// order: each takes effect only on what is created after it. Whatever can be
// known to fail does so before anything is created.
func (p *Provisioner) DataStream(ctx context.Context, name string, conf DataStream) error {
	if err := CheckName(name); err != nil {
		return err
	}
	server, err := p.client.Server(ctx)
	if err != nil {
		return err
	}
	plan := streamPlan{p: p, server: server, name: name, DataStream: conf.forStream(name)}
	if err := plan.survey(ctx); err != nil {
		return err
	}
	switch {
	case plan.hiddenStream && p.answersSearches(ctx, name):
		p.warnHidden(stream(name))
		return nil
	case templateOf(plan.stream) == firstIndexPrefix+name:
		return p.FinishStream(ctx, name)
	case plan.followsOtherTemplate():
		return nil // a new template would take the stream over at its next rollover
	}
	if err := plan.ensurePolicy(ctx); err != nil {
		return err
	}
	body, err := plan.templateBody()
	if err != nil {
		return err
	}
	if _, err = p.Template(ctx, plan.Template.Name, body); IsUnseen(err) && (plan.stream != nil || !conf.Defines()) {
		p.warnHidden(template("index", plan.Template.Name, nil))
	} else if err != nil {
		return err
	}
	if plan.stream != nil {
		return nil
	}
	if _, err := p.Stream(ctx, name); err != nil {
		return err
	}
	plan.stream, _ = p.read(ctx, stream(name)) // only to warn
	plan.followsOtherTemplate()
	return nil
}

// Defines reports whether d asks for more than a stream of any kind.
func (d DataStream) Defines() bool {
	return d.Policy != nil || !reflect.DeepEqual(d.Template, DefaultTemplate())
}

// forStream fills in the names and patterns that were left out.
func (d DataStream) forStream(name string) DataStream {
	d.Template.Name = cmp.Or(d.Template.Name, name)
	if len(d.Template.Patterns) == 0 {
		d.Template.Patterns = []string{name}
	}
	if d.Policy != nil {
		policy := *d.Policy
		policy.Name = cmp.Or(policy.Name, d.Template.Name)
		if len(policy.Patterns) == 0 {
			policy.Patterns = d.Template.Patterns
		}
		d.Policy = &policy
	}
	return d
}

// streamPlan is the work on one stream.
type streamPlan struct {
	p *Provisioner
	DataStream
	server cluster.Server
	name   string

	stream       []byte // as the server describes it; nil if it is missing or hidden
	hiddenStream bool
	// The remaining fields are set only with a policy.
	lifecycle    cluster.Lifecycle
	policy       resource
	foundPolicy  []byte
	hiddenPolicy bool
}

// survey reads what exists, and fails on what cannot be had.
func (s *streamPlan) survey(ctx context.Context) (err error) {
	s.stream, err = s.p.read(ctx, stream(s.name))
	switch s.hiddenStream = cluster.Forbidden(err); {
	case cluster.LacksAPI(err):
		return fmt.Errorf("data_stream: %v has no data streams: %w", s.server, err)
	case err != nil && !s.hiddenStream:
		return err
	case err == nil && s.stream == nil:
		if err := s.checkNameIsFree(ctx); err != nil {
			return err
		}
	}
	if s.Policy != nil {
		if err := s.surveyPolicy(ctx); err != nil {
			return fmt.Errorf("data_stream.lifecycle: %w", err)
		}
	}
	return s.checkTemplateFits(ctx)
}

func (s *streamPlan) checkNameIsFree(ctx context.Context) error {
	reply, err := s.p.client.Do(ctx, cluster.Resolve(s.name))
	if err == nil && (gjson.GetBytes(reply.Body, "indices.0").Exists() || gjson.GetBytes(reply.Body, "aliases.0").Exists()) {
		return fmt.Errorf("cannot create the data stream %q: an ordinary index or an alias has that name", s.name)
	}
	return nil // if the name cannot be resolved, creating the stream will tell
}

func (s *streamPlan) surveyPolicy(ctx context.Context) (err error) {
	if s.lifecycle, err = s.server.Lifecycle(); err != nil {
		return fmt.Errorf("%w; remove the lifecycle block to write without one", err)
	}
	s.policy = resource{kind: "lifecycle policy", name: s.Policy.Name, path: s.lifecycle.Path(s.Policy.Name)}
	if len(s.Policy.Tiers) > 0 {
		if s.policy.body, err = json.Marshal(s.lifecycle.Policy(s.Policy.Tiers, s.Policy.Patterns, s.Template.Priority)); err != nil {
			return err
		}
		s.policy.differences = func(found []byte) []string {
			return ruleDifferences(s.lifecycle.Rules(s.policy.body), s.lifecycle.Rules(found), s.lifecycle.IsDefault)
		}
	}
	s.foundPolicy, err = s.p.read(ctx, s.policy)
	switch {
	case cluster.LacksAPI(err):
		return fmt.Errorf("this %v has no %v, so it cannot honour the tiers; remove the lifecycle block to write without them", s.server, s.lifecycle)
	case cluster.Forbidden(err):
		// Whoever made the template has seen to its policy. A new one must not name a policy that may be missing.
		if found, templateErr := s.p.read(ctx, template("index", s.Template.Name, nil)); found == nil && templateErr == nil && s.stream == nil {
			return err
		}
		s.hiddenPolicy = true
	case err != nil:
		return err
	case s.foundPolicy == nil && len(s.Policy.Tiers) == 0:
		return fmt.Errorf("the %v does not exist, and there are no tiers to create it from", s.policy)
	case s.foundPolicy != nil && !s.lifecycle.Reaches(s.foundPolicy, s.name):
		problem := fmt.Errorf("the %v already exists and its ism_template does not match %q: add the stream to it, or choose another name", s.policy, s.name)
		if s.stream == nil {
			return problem
		}
		s.p.warnf("data_stream.lifecycle: %v", problem)
	}
	return nil
}

// checkTemplateFits fails if the template's name is taken by one from which the stream cannot come.
func (s *streamPlan) checkTemplateFits(ctx context.Context) error {
	if s.stream != nil {
		return nil
	}
	found, _ := s.p.read(ctx, template("index", s.Template.Name, nil)) // a failure shows again when it is created
	if found == nil {
		return nil
	}
	existing := gjson.GetBytes(found, "index_templates.0.index_template")
	for _, pattern := range existing.Get("index_patterns").Array() {
		if cluster.Matches(pattern.Str, s.name) && existing.Get("data_stream").Exists() {
			return nil
		}
	}
	return fmt.Errorf("the index template %q already exists and is not for a data stream named %q: choose another data_stream.template.name", s.Template.Name, s.name)
}

// followsOtherTemplate warns, and returns true, if the stream exists and is not ruled by our template.
func (s *streamPlan) followsOtherTemplate() bool {
	other := templateOf(s.stream)
	if other == "" || other == s.Template.Name {
		return false
	}
	s.p.warnf("The data stream %q differs from the config and is left as it is: it follows the index template %q, not %q", s.name, other, s.Template.Name)
	return true
}

func (s *streamPlan) ensurePolicy(ctx context.Context) (err error) {
	switch {
	case s.Policy == nil:
	case s.hiddenPolicy:
		s.p.warnHidden(s.policy)
	case s.foundPolicy != nil:
		s.p.compare(s.policy, s.foundPolicy)
	default:
		var created bool
		if created, err = s.p.create(ctx, s.policy); err == nil && created && s.stream != nil {
			s.p.warnf("The data stream %q is older than the %v, which may apply only after a rollover by hand", s.name, s.policy)
		}
	}
	return err
}

func (s *streamPlan) templateBody() ([]byte, error) {
	ours := s.server.ShardSettings(s.Template.Shards, s.Template.Replicas)
	if s.Policy != nil {
		maps.Copy(ours, s.lifecycle.IndexSettings(s.Policy.Name))
	}
	definition := cluster.Object{"settings": withIndexSettings(s.Template.Settings, ours)}
	if s.Template.Mappings != nil {
		definition["mappings"] = s.Template.Mappings
	}
	return json.Marshal(cluster.Object{
		"index_patterns": s.Template.Patterns,
		"priority":       s.Template.Priority,
		"data_stream":    cluster.Object{},
		"template":       definition,
	})
}

// withIndexSettings adds to the user's settings, below `index`, each of ours that they do not set in any spelling.
func withIndexSettings(given json.RawMessage, ours cluster.Object) cluster.Object {
	parsed := gjson.ParseBytes(given)
	set := flatten(parsed, func(path string) string { return definitionPath("settings." + path) })
	settings, index := members(parsed), members(parsed.Get("index"))
	for name, value := range ours {
		nested, isNested := value.(cluster.Object)
		if !isNested {
			if !set.has("settings." + name) {
				index[name] = value
			}
			continue
		}
		group := members(parsed.Get("index." + name))
		for key, value := range nested {
			if !set.has("settings." + name + "." + key) {
				group[key], index[name] = value, group
			}
		}
	}
	settings["index"] = index
	return settings
}

func members(object gjson.Result) cluster.Object {
	members := cluster.Object{}
	for key, value := range object.Map() {
		members[key] = json.RawMessage(value.Raw)
	}
	return members
}
