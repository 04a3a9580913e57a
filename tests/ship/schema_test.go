package ship_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/xeipuuv/gojsonschema"
	"gopkg.in/yaml.v3"

	"github.com/esferry/esferry/tests/rig"
)

type object = map[string]any

// componentLists names each kind's list in `esferry list`.
var componentLists = map[string]string{
	"buffer": "buffers", "cache": "caches", "input": "inputs", "metrics": "metrics", "output": "outputs",
	"processor": "processors", "rate_limit": "rate-limits", "scanner": "scanners", "tracer": "tracers",
}

// pipelineSchema is the JSON Schema for editors. Benthos's own has no
// descriptions, and accepts any field inside a component.
func pipelineSchema(t *testing.T) string {
	specs := gjson.Parse(rig.Run(t, "list", "--format", "json-full").Succeeded().Stdout)
	definitions := object{}
	for kind, list := range componentLists {
		properties := object{"label": object{"type": "string"}}
		switch kind {
		case "input", "output":
			properties["processors"] = object{"type": "array", "items": definition("processor")}
		case "metrics":
			properties["mapping"] = object{"type": "string"}
		}
		for _, component := range specs.Get(list).Array() {
			properties[component.Get("name").Str] = described(fieldSchema(component.Get("config")), component.Get("summary"))
		}
		definitions[kind] = closed(properties)
	}
	schema := closed(fieldSchemas(specs.Get("config")))
	schema["$schema"], schema["definitions"] = "http://json-schema.org/draft-07/schema#", definitions
	text, err := json.Marshal(schema)
	require.NoError(t, err)
	return string(text) + "\n"
}

func definition(kind string) object { return object{"$ref": "#/definitions/" + kind} }

func closed(properties object) object {
	return object{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
}

func described(schema object, description gjson.Result) object {
	if paragraph, _, _ := strings.Cut(strings.TrimSpace(description.Str), "\n\n"); paragraph != "" {
		schema["description"] = plainText(paragraph)
	}
	return schema
}

func fieldSchemas(fields gjson.Result) object {
	properties := object{}
	for _, field := range fields.Array() {
		schema := described(fieldSchema(field), field.Get("description"))
		if fallback := field.Get("default"); fallback.Exists() && !fallback.IsObject() {
			schema["default"] = json.RawMessage(fallback.Raw)
		}
		properties[field.Get("name").Str] = schema
	}
	return properties
}

func fieldSchema(field gjson.Result) object {
	schema := object{}
	switch kind := field.Get("type").Str; {
	case componentLists[kind] != "":
		schema = definition(kind)
	case field.Get("children.0").Exists():
		schema = closed(fieldSchemas(field.Get("children")))
	// Any scalar may be a ${VARIABLE}, and any scalar is read as a string.
	case kind == "bool":
		schema["type"] = []string{"boolean", "string"}
	case kind == "int", kind == "float":
		schema["type"] = []string{"number", "string"}
	case kind == "string":
		schema["type"] = []string{"string", "number", "boolean"}
	}
	for _, option := range slices.Concat(field.Get("options").Array(), field.Get("annotated_options.#.0").Array()) {
		offered, _ := schema["examples"].([]string)
		schema["examples"] = append(offered, option.Str)
	}
	switch field.Get("kind").Str {
	case "array":
		return object{"type": "array", "items": schema}
	case "2darray":
		return object{"type": "array", "items": object{"type": "array", "items": schema}}
	case "map":
		return object{"type": "object", "additionalProperties": schema}
	}
	return schema
}

func TestTheSchemaTakesTheExamplesAndNoTypo(t *testing.T) {
	t.Parallel()
	schema, err := gojsonschema.NewSchema(gojsonschema.NewStringLoader(pipelineSchema(t)))
	require.NoError(t, err)
	faults := func(pipeline string) []gojsonschema.ResultError {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(pipeline), &value))
		result, err := schema.Validate(gojsonschema.NewGoLoader(value))
		require.NoError(t, err)
		return result.Errors()
	}
	examples, _ := filepath.Glob(rig.Path("config/*.yaml"))
	require.NotEmpty(t, examples)
	for _, example := range examples {
		require.Empty(t, faults(rig.ReadFile(t, example)), example)
	}
	require.Len(t, faults("output: {fallback: [{elasticsearch: {indx: orders}}]}"), 1)
}
