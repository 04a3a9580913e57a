package migrate

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// checkFit finds what the target cannot take. The server judges a template that
// it does not store, which covers its version, its plugins and its analysis files.
func (m *Migration) checkFit(ctx context.Context, s *Step) {
	d := &s.Definition
	if foreign := foreignFields(m.server, d.Mappings); len(foreign) > 0 {
		s.Problems = append(s.Problems, foreign...)
		return
	}
	if m.sameCluster && m.Catalog.Flavor == m.server.Flavor && !m.DryRun {
		return
	}
	if replicas, _ := strconv.Atoi(d.Settings.text("index.number_of_replicas")); replicas > 1 {
		if nodes := int(m.health(ctx).Get("number_of_data_nodes").Int()); nodes > 0 && replicas >= nodes {
			s.note(fmt.Sprintf("its %d replicas need more data nodes than the target's %d, so some stay unassigned", replicas, nodes))
		}
	}
	inherited := m.inherited(ctx, s)
	err := d.Settings.shed(s.note, func() error {
		body := encode(s.trial(inherited))
		return once(m, "trial "+string(body), func() error {
			_, err := m.Target.Send(ctx, cluster.Request{Method: http.MethodPost, Path: "/_index_template/_simulate", Body: body})
			return err
		})
	})
	if s.template != nil && cluster.Overlaps(err, s.template.Name) { // which another partition has just made
		return
	}
	// Where there is no verdict, creating the index gives one, still before any document moves.
	if verdict, given := cluster.TrialVerdict(err); given {
		s.Problems = append(s.Problems, verdict)
	}
}

// inherited is what the target's template adds to a new index. Only a dry run asks: creating the index tells as much.
func (m *Migration) inherited(ctx context.Context, s *Step) (resolved TemplateBody) {
	if m.DryRun && s.Ruling != "" {
		req := cluster.Request{Method: http.MethodPost, Path: cluster.Path("_index_template", "_simulate_index", s.Name)}
		_ = m.Target.Decode(ctx, req, &resolved) // without it, the definition is tried alone
	}
	return newTemplate(s.Ruling, resolved).Body
}

// trial is the step's definition, over what it inherits, as a template.
func (s *Step) trial(inherited TemplateBody) TemplateBody {
	d := s.Definition
	trial := TemplateBody{Patterns: []string{"esferry-trial"}, Priority: 1<<31 - 2}
	trial.Template.Settings = maps.Clone(inherited.Template.Settings)
	maps.Copy(trial.Template.Settings, d.Settings)
	trial.Template.Mappings, _ = mergeMappings(d.Mappings, inherited.Template.Mappings)
	// The trial is made with one shard, whatever it asks for.
	maps.DeleteFunc(trial.Template.Settings, func(name string, _ any) bool {
		return within(name, "number_of_shards", "number_of_routing_shards", "routing_partition_size")
	})
	if s.template != nil {
		trial.Patterns, trial.Priority, trial.DataStream = s.template.Body.Patterns, s.template.Body.Priority, s.template.Body.DataStream
		return trial
	}
	trial.Template.Aliases = object{}
	for name, alias := range d.Aliases {
		trial.Template.Aliases[name] = alias
	}
	return trial
}

// health does not exist if the target does not tell.
func (m *Migration) health(ctx context.Context) gjson.Result {
	return once(m, "health", func() gjson.Result {
		reply, err := m.Target.Send(ctx, cluster.Request{Method: http.MethodGet, Path: "/_cluster/health"})
		if err != nil {
			return gjson.Result{}
		}
		return gjson.ParseBytes(reply.Body)
	})
}
