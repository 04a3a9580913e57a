package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// rehearse is for a dry run. It asks about what a copy learns by creating its
// targets, and adds it to their problems. A target that does not tell passes.
func (m *Migration) rehearse(ctx context.Context) {
	room := m.roomForShards(ctx)
	for _, s := range m.Steps {
		if s.Action == Use || m.awaitsSource(s) || s.mayExist && s.Definition.Unknown {
			continue
		}
		// Also for a target that may exist: only the attempt to create it would show that.
		s.Problems = append(s.Problems, m.missingPrivileges(ctx, s)...)
		if s.mayExist {
			continue
		}
		if shards := s.shards(); room >= 0 && shards > room {
			s.Problems = append(s.Problems, fmt.Sprintf("it needs %d shards, and cluster.max_shards_per_node leaves room for %d", shards, room))
		} else {
			room -= shards
		}
	}
}

func (s *Step) shards() int {
	count := func(setting string) int {
		n, _ := strconv.Atoi(cmp.Or(s.Definition.Settings.text(setting), "1"))
		return n
	}
	return count("index.number_of_shards") * (1 + count("index.number_of_replicas"))
}

// roomForShards is negative if it is not known. That includes a cluster past
// the limit, as one with frozen shards may be, which have a limit of their own.
func (m *Migration) roomForShards(ctx context.Context) int {
	if m.server.ManagesShards() {
		return -1
	}
	const limit = "cluster.max_shards_per_node"
	query := url.Values{"include_defaults": {"true"}, "filter_path": {"*." + limit}}
	reply, _ := m.Target.Send(ctx, cluster.Request{Method: http.MethodGet, Path: "/_cluster/settings", Query: query})
	perNode := gjson.GetBytes(reply.Body, "[transient."+limit+",persistent."+limit+",defaults."+limit+"].0").Int()
	health := m.health(ctx)
	if perNode == 0 || !health.Exists() {
		return -1
	}
	used := health.Get("active_shards").Int() + health.Get("initializing_shards").Int() + health.Get("unassigned_shards").Int()
	return int(perNode*health.Get("number_of_data_nodes").Int() - used)
}

// missingPrivileges asks Elasticsearch alone: OpenSearch has no such question.
func (m *Migration) missingPrivileges(ctx context.Context, s *Step) (problems []string) {
	if m.server.Flavor != cluster.Elasticsearch || !m.Target.User(ctx).Secured {
		return nil
	}
	const aliases, templates = "indices:admin/aliases", "manage_index_templates"
	// Any of these will do. A role may also name the action itself.
	creating := []string{"create_index", "indices:admin/create", "indices:admin/data_stream/create"}
	if s.Definition.Unknown {
		creating = append(creating, "auto_configure")
	}
	indices := []object{{"names": []string{s.Name}, "privileges": creating}}
	if s.Action == CreateIndex && len(s.Definition.Aliases) > 0 {
		indices = append(indices, object{"names": slices.AppendSeq([]string{s.Name}, maps.Keys(s.Definition.Aliases)), "privileges": []string{aliases}})
	}
	question := object{"index": indices}
	if s.template != nil {
		question["cluster"] = []string{templates}
	}
	reply, _ := m.Target.Send(ctx, cluster.Request{Method: http.MethodGet, Path: "/_security/user/_has_privileges", Body: encode(question)})
	if gjson.GetBytes(reply.Body, "cluster."+templates).Type == gjson.False {
		problems = append(problems, "this user lacks the cluster privilege "+templates)
	}
	for name, held := range gjson.GetBytes(reply.Body, "index").ForEach {
		answers := held.Map()
		if name.Str == s.Name && !slices.ContainsFunc(creating, func(privilege string) bool { return answers[privilege].Bool() }) {
			problems = append(problems, "this user lacks the privilege create_index on it")
		}
		if answers[aliases].Type == gjson.False {
			problems = append(problems, "this user lacks the privilege manage on "+name.Str+", for its aliases")
		}
	}
	return problems
}
