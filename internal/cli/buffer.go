package cli

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/esferry/esferry/internal/adapter"
)

var errBuffered = errors.New("a memory buffer acknowledges messages before they are written, " +
	"so the input's checkpoint or group would pass those that are lost: remove the buffer")

// checkBuffer refuses to store a position behind the one buffer that acknowledges what it has only taken.
func checkBuffer(conf *service.ParsedConfig, tree *configTree) error {
	if !tree.root.Get("buffer.memory").Exists() && tree.root.Get("buffer.type").Str != "memory" {
		return nil
	}
	input, _ := conf.FieldAny("input")
	resources, _ := conf.FieldAny("input_resources")
	// Resources of other files are made already.
	if keepsPosition(input) || keepsPosition(resources) || adapter.FeedOf(conf.Resources()) != nil {
		return errBuffered
	}
	return nil
}

// checkStreamBuffer is checkBuffer for a file of streams mode, which Benthos shows to no hook.
func checkStreamBuffer(text []byte) error {
	var stream struct{ Input, Buffer yaml.Node }
	_ = yaml.Unmarshal(text, &stream) // Benthos reports a malformed one
	if member(&stream.Buffer, "memory") != nil && keepsPosition(&stream.Input) {
		return errBuffered
	}
	return nil
}

func keepsPosition(inputs any) (keeps bool) {
	walkSection(inputs, func(key, fields *yaml.Node) {
		checkpoint := member(fields, adapter.FieldCheckpoint)
		keeps = keeps || isSet(member(checkpoint, "file")) || isSet(member(checkpoint, "cache")) ||
			key.Value == "eventstore" && isSet(member(fields, "group"))
	})
	return keeps
}
