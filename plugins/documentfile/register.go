// Package documentfile is the input and the output `document_file`.
package documentfile

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/format"
)

const (
	componentName = "document_file"
	fieldFormat   = "format"
)

// Register adds both components to env.
func Register(env *service.Environment) error {
	err := errors.Join(
		adapter.Free("input", componentName, env.WalkInputs),
		adapter.Free("output", componentName, env.WalkOutputs),
	)
	if err != nil {
		return err
	}
	return errors.Join(
		env.RegisterBatchInput(componentName, inputSpec(), newInput),
		env.RegisterBatchOutput(componentName, outputSpec(), newOutput),
	)
}

func names(formats []format.Format) []string {
	list := make([]string, len(formats))
	for i, f := range formats {
		list[i] = string(f)
	}
	return list
}

// metadataField ties a metadata key to the part of a record that it carries.
type metadataField struct {
	key   string
	value *string
}

func metadataOf(meta *format.Meta) [10]metadataField {
	return [...]metadataField{
		{adapter.MetaID, &meta.ID},
		{adapter.MetaIndex, &meta.Index},
		{adapter.MetaType, &meta.Type},
		{adapter.MetaRouting, &meta.Routing},
		{adapter.MetaAction, &meta.Action},
		{adapter.MetaPipeline, &meta.Pipeline},
		{adapter.MetaOptions, &meta.Options},
		{adapter.MetaLifted, &meta.Lifted},
		{adapter.MetaIDField, &meta.IDField},
		{adapter.MetaColumns, &meta.Columns},
	}
}
