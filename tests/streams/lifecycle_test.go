package streams_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/elastic/go-elasticsearch/v8/typedapi/ilm/putlifecycle"
	"github.com/elastic/go-elasticsearch/v8/typedapi/indices/putindextemplate"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/rig/esfront"
)

func example(t *testing.T, url, stream string) rig.Result {
	t.Helper()
	return rig.Command{
		Args: []string{"run", rig.Path("config/data-stream.yaml")},
		Env:  []string{"ESFERRY_URL=" + url, "ESFERRY_INDEX=" + stream, "ESFERRY_FILE=" + rig.WriteFile(t, "events.jsonl", events(0, 3))},
	}.Run(t)
}

func requireRoundTrip(t *testing.T, body string, typed any) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(body), typed))
	again, err := json.Marshal(typed)
	require.NoError(t, err)
	require.JSONEq(t, body, string(again))
}

func TestTiersBecomeILM(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	server.NeedsElasticsearch("ILM")
	var ilm esfront.ILM
	front, stream := rig.NewProxy(t, server.URL, ilm.Serve), server.Name("events")
	example(t, front.URL, stream).Succeeded()
	require.NotContains(t, example(t, front.URL, stream).Succeeded().Stderr, "differs")
	load(t, front.URL, stream, "", `data_stream: {lifecycle: {tiers: [{tier: hot, priority: 100, rollover: {max_age: 1d}}]}}`).Run(t).
		Succeeded("hot.actions.rollover.max_age is 10d, not 1d", "it also has delete.min_age: 90d")

	require.Equal(t, []string{"/_ilm/policy/" + stream, "/_index_template/" + stream, "/_data_stream/" + stream}, paths(front.Requests(isPut)))
	require.JSONEq(t, `{"policy":{"phases":{
		"hot":{"actions":{"set_priority":{"priority":100},"rollover":{"max_age":"10d","max_size":"50gb","max_docs":100000000}}},
		"warm":{"min_age":"20d","actions":{"forcemerge":{"max_num_segments":1},"readonly":{}}},
		"delete":{"min_age":"90d","actions":{"delete":{}}}}}}`, ilm.Policy(stream))
	require.Contains(t, ilm.Template(stream), `"lifecycle":{"name":"`+stream+`"}`)
	requireRoundTrip(t, ilm.Policy(stream), &putlifecycle.Request{})
	requireRoundTrip(t, ilm.Template(stream), &putindextemplate.Request{})
	require.Len(t, server.Docs(stream), 3)
}

func TestTiersAreRefusedByAServerThatCannotRunThem(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	if server.RunsLifecycles() {
		t.Skip("the server has ISM or ILM")
	}
	stream := server.Name("events")
	example(t, server.URL, stream).Failed("has no I", "remove the lifecycle block")
	require.Equal(t, 404, server.Do("GET", "/_index_template/"+stream, "").Status)
}

func TestLifecycleThatCannotBeHonoured(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	server.NeedsElasticsearch("ILM")
	stream := server.Name("events")
	serverless, withILM := rig.NewProxy(t, server.URL, esfront.Serverless), rig.NewProxy(t, server.URL, new(esfront.ILM).Serve)
	example(t, serverless.URL, stream).Failed("Serverless has no lifecycle tiers")
	load(t, withILM.URL, stream, "", "data_stream: {lifecycle: {name: absent}}").Run(t).Failed(`"absent" does not exist`)
	withILM.Use(rig.When(rig.Endpoint("_ilm"), rig.Status(403)))
	example(t, withILM.URL, stream).Failed("cannot read the lifecycle policy")
	require.Equal(t, 404, server.Do("GET", "/_index_template/"+stream, "").Status)
	require.Equal(t, 404, server.Do("HEAD", "/"+stream, "").Status)

	load(t, serverless.URL, stream, events(0, 1), "data_stream: {enabled: true}").Run(t).Succeeded()
	require.Empty(t, serverless.Requests(esfront.NotInServerless))
}

// ismPolicy has the fields that the plugin's parsers know; they refuse any other.
type ismPolicy struct {
	Description  *string
	DefaultState string `json:"default_state"`
	States       []struct {
		Name        string
		Actions     []map[string]map[string]any
		Transitions []struct {
			StateName  string `json:"state_name"`
			Conditions map[string]string
		}
	}
	Templates []struct {
		Patterns []string `json:"index_patterns"`
		Priority int
	} `json:"ism_template"`
}

func checkISM(body []byte) error {
	var sent struct{ Policy ismPolicy }
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&sent); err != nil {
		return err
	}
	states := map[string]bool{}
	for _, state := range sent.Policy.States {
		states[state.Name] = true
	}
	if sent.Policy.Description == nil || !states[sent.Policy.DefaultState] || len(states) != len(sent.Policy.States) {
		return fmt.Errorf("a policy needs a description, distinct states and a default state")
	}
	for _, state := range sent.Policy.States {
		for _, next := range state.Transitions {
			if !states[next.StateName] || (next.Conditions != nil && len(next.Conditions) != 1) {
				return fmt.Errorf("invalid transition from %s", state.Name)
			}
		}
	}
	return nil
}

// ism stands in for the policy API of OpenSearch's index management plugin. It runs no policy.
func ism() rig.Rule {
	var policies sync.Map
	return rig.When(rig.Endpoint("_ism"), func(r *rig.Request) *rig.Reply {
		if !isPut(r) {
			if shown, found := policies.Load(r.Path); found {
				return rig.JSON(200, shown.(string))
			}
			return rig.Error(404, "status_exception", "Policy not found")
		}
		if err := checkISM(r.Body); err != nil {
			return rig.Error(400, "illegal_argument_exception", err.Error())
		}
		shown := strings.NewReplacer(
			`{"policy":{`, `{"_seq_no":0,"policy":{"schema_version":21,"error_notification":null,`,
			`{"rollover":{`, `{"retry":{"count":3,"backoff":"exponential","delay":"1m"},"rollover":{"copy_alias":false,`,
		).Replace(string(r.Body))
		if _, taken := policies.LoadOrStore(r.Path, shown); taken {
			return rig.Error(409, "version_conflict_engine_exception", "version conflict, document already exists")
		}
		return rig.JSON(201, shown)
	})
}

func TestTiersBecomeISM(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	server.NeedsOpenSearch("ISM")
	proxy, stream := rig.NewProxy(t, server.URL, ism()), server.Name("events")
	example(t, proxy.URL, stream).Succeeded()
	require.NotContains(t, example(t, proxy.URL, stream).Succeeded().Stderr, "differs")
	load(t, proxy.URL, server.Name("other"), "", "data_stream: {lifecycle: {name: "+stream+"}}").Run(t).Failed("ism_template does not match")

	puts := proxy.Requests(isPut)
	require.Equal(t, []string{"/_plugins/_ism/policies/" + stream, "/_index_template/" + stream, "/_data_stream/" + stream}, paths(puts))
	require.JSONEq(t, `[
		{"name":"hot","actions":[{"index_priority":{"priority":100}},{"rollover":{"min_index_age":"10d","min_size":"50gb","min_doc_count":100000000}}],
		 "transitions":[{"state_name":"warm","conditions":{"min_rollover_age":"20d"}}]},
		{"name":"warm","actions":[{"read_only":{}},{"force_merge":{"max_num_segments":1}}],
		 "transitions":[{"state_name":"delete","conditions":{"min_rollover_age":"90d"}}]},
		{"name":"delete","actions":[{"delete":{}}],"transitions":[]}]`, puts[0].Get("policy.states").Raw)
	require.Equal(t, stream, puts[0].Get("policy.ism_template.0.index_patterns.0").Str)

	// A lone delete tier must not be the state that an index starts in.
	load(t, proxy.URL, server.Name("short"), "", "data_stream: {lifecycle: {tiers: [{tier: delete, min_age: 7d}]}}").Run(t).Succeeded()
	require.Equal(t, `["new",{"min_index_age":"7d"}]`, proxy.Requests(isPut)[3].Get("policy.[default_state,states.0.transitions.0.conditions]").Raw)
}
