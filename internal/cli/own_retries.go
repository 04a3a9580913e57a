package cli

import (
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// dropNeedlessRetries takes the retrying out of what wraps nothing but one of our
// outputs. That waits out passing faults itself, so a wrapper could only send it a
// whole batch again for one rejection, and then hide which message that was.
func dropNeedlessRetries(conf *service.ParsedConfig) {
	isOwn := func(output *yaml.Node) bool {
		return output != nil && slices.ContainsFunc(ownOutputs, func(name string) bool { return member(output, name) != nil })
	}
	text := func(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }
	section, _ := conf.FieldAny("output")
	root, _ := section.(*yaml.Node)
	walkComponents(conf, func(key, fields *yaml.Node) {
		switch outputs, pattern := member(fields, "outputs"), member(fields, "pattern"); {
		case root == nil || slices.Contains(root.Content, key): // Benthos has read that already, and no fallback is above it
		case key.Value == "retry" && isOwn(member(fields, "output")):
			key.Value, *fields = "fallback", yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{member(fields, "output")}}
		case key.Value != "broker" || outputs == nil || len(outputs.Content) != 1 || !isOwn(outputs.Content[0]) || member(fields, "copies") != nil:
		case pattern == nil:
			fields.Content = append(fields.Content, text("pattern"), text("greedy"))
		default:
			*pattern = *text("greedy")
		}
	}, "output")
}
