package esfront

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

const policyPath = "/_ilm/policy/"

// policy is an ILM policy, which the front stores and never runs.
type policy struct {
	sent    string
	version int
}

// Policy returns the body that last stored an ILM policy, or "".
func (f *Front) Policy(name string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.policies[name].sent
}

func (f *Front) servePolicy(r *rig.Request) *rig.Reply {
	name, _ := url.PathUnescape(strings.TrimPrefix(r.Path, policyPath))
	if r.Method == http.MethodPut {
		if err := checkPhases(r.Get("policy.phases")); err != nil {
			return f.refuse(r, "%v", err)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	stored, found := f.policies[name]
	switch {
	case r.Method == http.MethodPut:
		f.policies[name] = policy{sent: string(r.Body), version: stored.version + 1}
	case !found:
		return rig.Error(http.StatusNotFound, "resource_not_found_exception", "Lifecycle policy not found: "+name)
	case r.Method == http.MethodDelete:
		delete(f.policies, name)
	default:
		return rig.JSON(http.StatusOK, fmt.Sprintf(`{%q:{"version":%d,"policy":%s}}`, name, stored.version, withDefaults(stored.sent)))
	}
	return rig.JSON(http.StatusOK, `{"acknowledged":true}`)
}

// withDefaults returns a policy as the server shows it.
func withDefaults(sent string) []byte {
	shown := []byte(gjson.Get(sent, "policy").Raw)
	for name, phase := range gjson.Get(sent, "policy.phases").Map() {
		if !phase.Get("min_age").Exists() {
			shown = rig.SetJSON(shown, "phases."+name+".min_age", `"0ms"`)
		}
		if action := phase.Get("actions.delete"); action.Exists() && len(action.Map()) == 0 {
			shown = rig.SetJSON(shown, "phases."+name+".actions.delete.delete_searchable_snapshot", "true")
		}
	}
	return shown
}

var (
	needRollover   = []string{"readonly", "shrink", "forcemerge", "downsample", "searchable_snapshot"}
	actionsByPhase = map[string][]string{
		"hot":    append([]string{"set_priority", "unfollow", "rollover"}, needRollover...),
		"warm":   {"set_priority", "unfollow", "readonly", "downsample", "allocate", "migrate", "shrink", "forcemerge"},
		"cold":   {"set_priority", "unfollow", "readonly", "downsample", "allocate", "migrate", "searchable_snapshot", "freeze"},
		"frozen": {"searchable_snapshot", "unfollow"},
		"delete": {"wait_for_snapshot", "delete"},
	}
)

func checkPhases(phases gjson.Result) error {
	for name, phase := range phases.Map() {
		actions := phase.Get("actions").Map()
		rollover, rolls := actions["rollover"]
		if rolls && !strings.Contains(rollover.Raw, `"max_`) {
			return fmt.Errorf("at least one max_* rollover condition must be set in phase [%s]", name)
		}
		for action := range actions {
			if !slices.Contains(actionsByPhase[name], action) {
				return fmt.Errorf("invalid action [%s] defined in phase [%s]", action, name)
			}
			if name == "hot" && !rolls && slices.Contains(needRollover, action) {
				return fmt.Errorf("the [%s] action may not be used in the [hot] phase without an accompanying [rollover] action", action)
			}
		}
	}
	return nil
}
