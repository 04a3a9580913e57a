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
	if foreign := foreignFields(m.server, "", d.Mappings); len(foreign) > 0 {
		s.Problems = append(s.Problems, foreign...)
		return
	}
	if m.sameCluster && m.Catalog.Flavor == m.server.Flavor {
		return
	}
	if replicas, _ := strconv.Atoi(fmt.Sprint(d.Settings["index.number_of_replicas"])); replicas > 1 {
		if nodes := m.dataNodes(ctx); nodes > 0 && replicas >= nodes {
			s.note(fmt.Sprintf("its %d replicas need more data nodes than the target's %d, so some stay unassigned", replicas, nodes))
		}
	}
	err := d.Settings.shed(s.note, func() error {
		trial := TemplateBody{Patterns: []string{"esferry-trial"}, Priority: 1<<31 - 2}
		trial.Template.Settings, trial.Template.Mappings = maps.Clone(d.Settings), d.Mappings
		// The trial is made with one shard, whatever it asks for.
		maps.DeleteFunc(trial.Template.Settings, func(name string, _ any) bool {
			return within(name, "number_of_shards", "number_of_routing_shards", "routing_partition_size")
		})
		body := encode(trial)
		return once(m, "trial "+string(body), func() error {
			_, err := m.Target.Send(ctx, cluster.Request{Method: http.MethodPost, Path: "/_index_template/_simulate", Body: body})
			return err
		})
	})
	// Where there is no verdict, creating the index gives one, still before any document moves.
	if verdict, given := cluster.TrialVerdict(err); given {
		s.Problems = append(s.Problems, verdict)
	}
}

// dataNodes is zero if the target does not tell.
func (m *Migration) dataNodes(ctx context.Context) int {
	return once(m, "data nodes", func() int {
		reply, _ := m.Target.Send(ctx, cluster.Request{Method: http.MethodGet, Path: "/_cluster/health"})
		return int(gjson.GetBytes(reply.Body, "number_of_data_nodes").Int())
	})
}
