package cli

import (
	"cmp"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// lastBatchPeriod is long enough that an input which is still at work seldom meets it.
const lastBatchPeriod = "1s"

// endPartialBatches gives a period to each batch policy of a stock component that
// has none, if an input has an end. That input waits for its last
// acknowledgements, and the batcher for more messages, so the run would hang.
func endPartialBatches(conf *service.ParsedConfig) {
	input, _ := conf.FieldAny("input")
	resources, _ := conf.FieldAny("input_resources")
	if !anyHasEnd(input) && !anyHasEnd(resources) {
		return
	}
	walkComponents(conf, func(key, policy *yaml.Node) {
		if key.Value != "batching" && key.Value != "policy" ||
			!slices.ContainsFunc([]string{"count", "byte_size", "check"}, func(trigger string) bool { return isSet(member(policy, trigger)) }) {
			return
		}
		var period yaml.Node
		period.SetString(lastBatchPeriod)
		if given := member(policy, "period"); given == nil {
			policy.Content = append(policy.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "period"}, &period)
		} else if given.Value == "" {
			*given = period
		}
	}, "input", "input_resources", "output", outputResources)
}

// anyHasEnd takes an input or a list of them.
func anyHasEnd(inputs any) bool {
	if list, ok := inputs.([]any); ok {
		return slices.ContainsFunc(list, anyHasEnd)
	}
	node, _ := inputs.(*yaml.Node)
	if node == nil {
		return false
	}
	if node = cmp.Or(node.Alias, node); node.Kind == yaml.SequenceNode {
		return slices.ContainsFunc(node.Content, func(input *yaml.Node) bool { return anyHasEnd(input) })
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if hasEnd(pair[0].Value, cmp.Or(pair[1].Alias, pair[1])) {
			return true
		}
	}
	return false
}

func hasEnd(input string, fields *yaml.Node) bool {
	switch input {
	case "broker", "sequence":
		return anyHasEnd(member(fields, "inputs"))
	case "batched":
		return anyHasEnd(member(fields, "child"))
	case "<<": // YAML's merge
		return anyHasEnd(fields)
	case "document_file", "file", "csv", "stdin", "read_until":
		return true
	case "elasticsearch":
		return !isTrue(member(fields, "follow"), false)
	case "eventstore":
		return !isTrue(member(fields, "follow"), true)
	case "subprocess":
		return !isTrue(member(fields, "restart_on_exit"), false)
	case "generate":
		return isSet(member(fields, "count"))
	}
	return false
}

func isTrue(value *yaml.Node, byDefault bool) bool {
	if value != nil {
		_ = value.Decode(&byDefault) // Benthos refuses a malformed one itself
	}
	return byDefault
}

func isSet(value *yaml.Node) bool { return value != nil && value.Value != "" && value.Value != "0" }

// member is the value of a mapping's key, or nil.
func member(mapping *yaml.Node, key string) *yaml.Node {
	if mapping != nil && mapping.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(mapping.Content, 2) {
			if pair[0].Value == key {
				return cmp.Or(pair[1].Alias, pair[1])
			}
		}
	}
	return nil
}

// walkComponents visits each key of the sections. Inside our own components,
// whose fields hold the user's queries and mappings, it enters only the child output.
func walkComponents(conf *service.ParsedConfig, visit func(key, value *yaml.Node), sections ...string) {
	for _, name := range sections {
		section, _ := conf.FieldAny(name)
		walkSection(section, visit)
	}
}

func walkSection(section any, visit func(key, value *yaml.Node)) {
	switch node := section.(type) {
	case []any:
		for _, resource := range node {
			walkSection(resource, visit)
		}
	case *yaml.Node:
		for i, child := range node.Content {
			if node.Kind == yaml.MappingNode && i%2 == 1 {
				key := node.Content[i-1]
				if visit(key, child); slices.Contains(ownOutputs, key.Value) {
					child = member(child, "results")
				}
			}
			if child != nil {
				walkSection(child, visit)
			}
		}
	}
}
