package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Tier is one stage in the life of a backing index. Ages and sizes are in the
// server's own notation, such as 30d and 50gb.
type Tier struct {
	Name        string // hot, warm, cold or delete
	MinAge      string
	Priority    *int
	Rollover    *Rollover
	MaxSegments int // zero for no force merge
	ReadOnly    bool
	Delete      bool
}

// Rollover holds the limits of a write index. Reaching any one starts the next index.
type Rollover struct {
	MaxAge, MaxSize, MaxPrimaryShardSize string
	MaxDocs                              int
}

// Lifecycle is how a server manages the backing indices of a data stream: ILM
// on Elasticsearch, ISM on OpenSearch.
type Lifecycle interface {
	fmt.Stringer
	// Path is where the policy is read and created.
	Path(policy string) string
	// Policy is the body that creates a policy for the streams that match patterns.
	Policy(tiers []Tier, patterns []string, priority int) Object
	// Rules finds what a policy does, in the body of Policy or in the reply to a GET of Path.
	Rules(body []byte) gjson.Result
	// IsDefault reports whether the server adds this value to Rules by itself, at this dotted path.
	IsDefault(path, value string) bool
	// Reaches reports whether the policy in a reply can apply to the stream.
	Reaches(body []byte, stream string) bool
	// IndexSettings are those below `index` that put an index under the policy.
	IndexSettings(policy string) Object
}

// Object is a JSON object under construction.
type Object = map[string]any

// Lifecycle returns the server's lifecycle dialect, or why it cannot have one.
// Whether OpenSearch has its plugin shows only on use: see LacksAPI.
func (s Server) Lifecycle() (Lifecycle, error) {
	switch {
	case s.Serverless:
		return nil, fmt.Errorf("%v has no lifecycle tiers", s)
	case s.OSS:
		return nil, errors.New("the OSS build of Elasticsearch has no ILM")
	case s.Flavor == OpenSearch:
		return ism{}, nil
	}
	return ilm{}, nil
}

// limits names those of r's limits that are set.
func (r Rollover) limits(age, size, primaryShardSize, docs string) Object {
	limits := Object{}
	for name, value := range map[string]string{age: r.MaxAge, size: r.MaxSize, primaryShardSize: r.MaxPrimaryShardSize} {
		if value != "" {
			limits[name] = value
		}
	}
	if r.MaxDocs > 0 {
		limits[docs] = r.MaxDocs
	}
	return limits
}

// waits reports whether the tier has a minimum age above zero.
func (t Tier) waits() bool { return strings.ContainsAny(t.MinAge, "123456789") }

type ilm struct{}

func (ilm) String() string { return "ILM" }

func (ilm) Path(policy string) string { return Path("_ilm", "policy", policy) }

func (ilm) Policy(tiers []Tier, _ []string, _ int) Object {
	phases := Object{}
	for _, tier := range tiers {
		actions := Object{}
		if tier.Priority != nil {
			actions["set_priority"] = Object{"priority": *tier.Priority}
		}
		if tier.Rollover != nil {
			actions["rollover"] = tier.Rollover.limits("max_age", "max_size", "max_primary_shard_size", "max_docs")
		}
		if tier.ReadOnly {
			actions["readonly"] = Object{}
		}
		if tier.MaxSegments > 0 {
			actions["forcemerge"] = Object{"max_num_segments": tier.MaxSegments}
		}
		if tier.Delete {
			actions["delete"] = Object{}
		}
		phase := Object{"actions": actions}
		if tier.waits() {
			phase["min_age"] = tier.MinAge
		}
		phases[tier.Name] = phase
	}
	return Object{"policy": Object{"phases": phases}}
}

func (ilm) Rules(body []byte) gjson.Result {
	if sent := gjson.GetBytes(body, "policy.phases"); sent.Exists() {
		return sent
	}
	return gjson.GetBytes(body, "*.policy.phases") // a reply is keyed by the policy's name
}

func (ilm) IsDefault(path, value string) bool {
	return value == "0ms" || strings.HasSuffix(path, ".delete_searchable_snapshot") || strings.HasSuffix(path, ".min_docs")
}

func (ilm) Reaches([]byte, string) bool { return true }

func (ilm) IndexSettings(policy string) Object { return Object{"lifecycle": Object{"name": policy}} }

type ism struct{}

func (ism) String() string { return "ISM (the index management plugin)" }

func (ism) Path(policy string) string { return Path("_plugins", "_ism", "policies", policy) }

func (ism) Policy(tiers []Tier, patterns []string, priority int) Object {
	// ISM enters its first state at once, so a first tier that waits needs one before it.
	if tiers[0].waits() {
		tiers = slices.Insert(slices.Clone(tiers), 0, Tier{Name: "new"})
	}
	// As in ILM, age counts from the rollover where there is one.
	age := "min_index_age"
	states := make([]Object, len(tiers))
	for i, tier := range tiers {
		if tier.Rollover != nil {
			age = "min_rollover_age"
		}
		transitions := []Object{}
		if i+1 < len(tiers) {
			next := Object{"state_name": tiers[i+1].Name}
			if tiers[i+1].waits() {
				next["conditions"] = Object{age: tiers[i+1].MinAge}
			}
			transitions = append(transitions, next)
		}
		states[i] = Object{"name": tier.Name, "actions": ismActions(tier), "transitions": transitions}
	}
	return Object{"policy": Object{
		"description":   "Lifecycle of " + strings.Join(patterns, ", "),
		"default_state": tiers[0].Name,
		"states":        states,
		"ism_template":  []Object{{"index_patterns": patterns, "priority": priority}},
	}}
}

// ismActions lists a tier's actions in the order in which ILM runs them.
func ismActions(tier Tier) []Object {
	actions := []Object{}
	if tier.Priority != nil {
		actions = append(actions, Object{"index_priority": Object{"priority": *tier.Priority}})
	}
	if tier.Rollover != nil {
		actions = append(actions, Object{"rollover": tier.Rollover.limits("min_index_age", "min_size", "min_primary_shard_size", "min_doc_count")})
	}
	if tier.ReadOnly {
		actions = append(actions, Object{"read_only": Object{}})
	}
	if tier.MaxSegments > 0 {
		actions = append(actions, Object{"force_merge": Object{"max_num_segments": tier.MaxSegments}})
	}
	if tier.Delete {
		actions = append(actions, Object{"delete": Object{}})
	}
	return actions
}

func (ism) Rules(body []byte) gjson.Result {
	return gjson.GetBytes(body, "policy.{default_state,states}")
}

func (ism) IsDefault(path, value string) bool {
	return value == "false" || strings.Contains(path, ".retry.")
}

func (ism) Reaches(body []byte, stream string) bool {
	patterns := gjson.GetBytes(body, "policy.ism_template.#.index_patterns|@flatten").Array()
	return slices.ContainsFunc(patterns, func(pattern gjson.Result) bool { return Matches(pattern.Str, stream) })
}

func (ism) IndexSettings(string) Object { return nil } // the policy names its streams itself

// ManagedIndices gives the ISM policy of each index of an expression, which
// their settings need not show. It is empty where the server does not tell.
func (c *Client) ManagedIndices(ctx context.Context, expression string) map[string]string {
	policies := map[string]string{}
	if server, err := c.Server(ctx); err == nil && server.Flavor == OpenSearch {
		reply, _ := c.Send(ctx, Request{Method: http.MethodGet, Path: Path("_plugins", "_ism", "explain", expression)})
		for index, state := range gjson.ParseBytes(reply.Body).ForEach {
			policies[index.Str] = state.Get("policy_id").Str
		}
	}
	return policies
}
