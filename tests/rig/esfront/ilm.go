package esfront

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

const (
	policyPath, templatePath = "/_ilm/policy/", "/_index_template/"
	// A server without ILM refuses this setting.
	lifecycleSetting = "template.settings.index.lifecycle"
)

// ILM stores policies and never runs them. The zero value has none.
type ILM struct {
	sent sync.Map // the last body that was put, by its path
}

// Policy returns the body that last stored a policy, or "".
func (i *ILM) Policy(name string) string { return i.body(policyPath + name) }

// Template returns the body that last stored an index template, or "".
func (i *ILM) Template(name string) string { return i.body(templatePath + name) }

func (i *ILM) body(path string) string {
	stored, _ := i.sent.Load(path)
	text, _ := stored.(string)
	return text
}

// Serve is the rule that answers for ILM.
func (i *ILM) Serve(r *rig.Request) *rig.Reply {
	switch {
	case strings.HasPrefix(r.Path, policyPath):
		return i.servePolicy(r)
	case !strings.HasPrefix(r.Path, templatePath):
		return nil
	case r.Method == http.MethodGet:
		return i.showTemplates(r.Forward())
	case r.Method == http.MethodPut:
		i.sent.Store(r.Path, string(r.Body))
	}
	if len(r.Body) > 0 {
		r.Body = rig.SetJSON(r.Body, lifecycleSetting, "")
	}
	return nil
}

func (i *ILM) showTemplates(reply *rig.Reply) *rig.Reply {
	if !reply.OK() {
		return reply
	}
	var shown []string
	for _, entry := range reply.Get("index_templates").Array() {
		setting := gjson.Get(i.Template(entry.Get("name").Str), lifecycleSetting).Raw
		shown = append(shown, string(rig.SetJSON([]byte(entry.Raw), "index_template."+lifecycleSetting, setting)))
	}
	return reply.Set("index_templates", rig.JSONArray(shown))
}

func (i *ILM) servePolicy(r *rig.Request) *rig.Reply {
	name := strings.TrimPrefix(r.Path, policyPath)
	switch stored := i.Policy(name); {
	case r.Method == http.MethodPut:
		if err := checkPhases(r.Get("policy.phases")); err != nil {
			return rig.Error(http.StatusBadRequest, "illegal_argument_exception", err.Error())
		}
		i.sent.Store(r.Path, string(r.Body))
		return rig.JSON(http.StatusOK, `{"acknowledged":true}`)
	case stored == "":
		return rig.Error(http.StatusNotFound, "resource_not_found_exception", "Lifecycle policy not found: "+name)
	default:
		return rig.JSON(http.StatusOK, fmt.Sprintf(`{%q:{"version":1,"policy":%s}}`, name, withDefaults(stored)))
	}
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
