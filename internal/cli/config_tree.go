package cli

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/tidwall/gjson"
	"gopkg.in/yaml.v3"

	"github.com/esferry/esferry/internal/job"
)

const outputResources = "output_resources"

var ownOutputs = []string{"elasticsearch", "elasticsearch_request", "document_file", "redis"}

// failingOutputs are those that ask for the fate of what they fail.
var failingOutputs = append([]string{"file", "stdout"}, ownOutputs...)

// configTree is the components of a pipeline, as JSON. An output cannot see what
// surrounds it, and stock inputs replay a rejected message for ever, so whether
// a rejection ends the run is decided from here.
type configTree struct {
	root gjson.Result
}

func readConfigTree(conf *service.ParsedConfig) (*configTree, error) {
	sections := map[string]any{}
	for _, name := range []string{"input", "buffer", "pipeline", "output", outputResources} {
		section, _ := conf.FieldAny(name) // streams mode has only the resources
		var node yaml.Node
		if err := node.Encode(section); err != nil {
			return nil, err
		}
		sections[name] = plainValue(&node)
	}
	text, err := json.Marshal(sections)
	return &configTree{gjson.ParseBytes(text)}, err
}

// plainValue is node with every scalar as a string, which JSON can always hold.
func plainValue(node *yaml.Node) any {
	switch node.Kind {
	case yaml.AliasNode:
		return plainValue(node.Alias)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, child := range node.Content {
			list[i] = plainValue(child)
		}
		return list
	case yaml.MappingNode:
		object := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			object[pair[0].Value] = plainValue(pair[1])
		}
		return object
	default:
		return node.Value
	}
}

func (t *configTree) at(path []string) gjson.Result { return t.root.Get(strings.Join(path, ".")) }

// bestResourceFate is the best fate at any `resource` output from path down.
func (t *configTree) bestResourceFate(path []string, reason string) (best job.Fate) {
	if path[len(path)-1] == "resource" {
		return t.fateBelow(job.Returned, path, reason)
	}
	if node := t.at(path); node.IsObject() || node.IsArray() {
		for key := range node.ForEach {
			best = max(best, t.bestResourceFate(append(slices.Clone(path), gjson.Escape(key.String())), reason))
		}
	}
	return best
}

// fate is what the outputs around the one at path do with a message that it fails.
// Benthos's paths do not say which resource they are in, so it is the best in any that may be meant.
func (t *configTree) fate(path []string, reason string) job.Fate {
	if len(path) == 0 || path[0] != outputResources {
		return t.fateBelow(job.Returned, path, reason)
	}
	outer, streams := job.Handled, !t.root.Get("output").IsObject()
	if !streams {
		outer = t.bestResourceFate([]string{"output"}, reason)
	}
	var fates []job.Fate
	for i, resource := range t.root.Get(outputResources).Array() {
		within := slices.Insert(slices.Clone(path), 1, strconv.Itoa(i))
		if used := streams || strings.Contains(t.root.Raw, `"resource":`+resource.Get("label").Raw); used && isOneOf(t.at(within), failingOutputs) {
			fates = append(fates, t.fateBelow(outer, within, reason))
		}
	}
	if fates == nil { // the resource stands in another file
		return t.fateBelow(outer, path, reason)
	}
	return slices.Max(fates)
}

// fateBelow is the fate at path, given that at its start.
func (t *configTree) fateBelow(fate job.Fate, path []string, reason string) job.Fate {
	for i := 1; i < len(path)-1; i++ {
		switch wrapper := t.at(path[:i+1]); path[i] {
		case "fallback":
			if path[i+1] != strconv.Itoa(len(wrapper.Array())-1) {
				fate = job.Handled
			}
		case "drop_on":
			if wrapper.Get("error").Bool() || slices.ContainsFunc(wrapper.Get("error_patterns").Array(), func(pattern gjson.Result) bool {
				matches, _ := regexp.MatchString(pattern.Str, reason) // Benthos has compiled it
				return matches
			}) {
				fate = job.Handled
			}
		case "broker":
			if slices.Contains([]string{"", "fan_out", "fan_out_sequential"}, wrapper.Get("pattern").Str) {
				fate = job.Replayed
			}
		case "retry":
			fate = job.Replayed
		case "switch":
			if wrapper.Get("retry_until_success").Bool() {
				fate = job.Replayed
			}
		}
	}
	return fate
}

// failuresAreFinal reports whether output ends in one that fails a
// message only when another attempt would be no use.
func failuresAreFinal(output gjson.Result) bool {
	if tiers := output.Get("fallback").Array(); len(tiers) > 0 {
		return failuresAreFinal(tiers[len(tiers)-1])
	}
	return output.Get("drop").Exists() || isOneOf(output, ownOutputs)
}
