package cli

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/esferry/esferry/internal/adapter"
)

// checkBuffer refuses to store a position behind the one buffer that acknowledges what it has only taken.
func checkBuffer(conf *service.ParsedConfig, tree *configTree) error {
	if !tree.root.Get("buffer.memory").Exists() && tree.root.Get("buffer.type").Str != "memory" {
		return nil
	}
	keepsPosition := adapter.FeedOf(conf.Resources()) != nil // input resources are made already
	walkComponents(conf, func(key, fields *yaml.Node) {
		checkpoint := member(fields, adapter.FieldCheckpoint)
		keepsPosition = keepsPosition || isSet(member(checkpoint, "file")) || isSet(member(checkpoint, "cache")) ||
			key.Value == "eventstore" && isSet(member(fields, "group"))
	}, "input", "input_resources")
	if keepsPosition {
		return errors.New("a memory buffer acknowledges messages before they are written, " +
			"so the input's checkpoint or group would pass those that are lost: remove the buffer")
	}
	return nil
}
