package elasticsearch

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/rawjson"
)

const fieldCreateIndex = "create_index"

func createIndexField() *service.ConfigField {
	return service.NewObjectField(fieldCreateIndex,
		service.NewBoolField("enabled").
			Description("Whether to create the index. By default, whenever `settings`, `mappings` or `aliases` is given.").Optional(),
		definitionField("settings", "The index's settings.").Example(map[string]any{"number_of_shards": 2}),
		definitionField("mappings", "The index's mappings.").Example(`{"properties": {"sku": {"type": "keyword"}}}`),
		definitionField("aliases", "The index's aliases.").Example(map[string]any{"orders": map[string]any{}}),
	).Description("Creates each missing index before its first write. An index that exists is left as it is, with a warning if it differs.").
		Optional().Advanced()
}

// definitionField is a part of an index's definition.
func definitionField(name, description string) *service.ConfigField {
	return service.NewAnyField(name).Description(description + " YAML, or a string of JSON.").Optional().
		LintRule(fmt.Sprintf(`let text = this.string().trim()
root = if $text != "" && $text != "null" && $text.parse_json().catch(0).type() != "object" { "%s must be an object, in YAML or as a string of JSON" }`, name))
}

func readDefinition(fields *adapter.Fields, path ...string) (json.RawMessage, error) {
	definition := fields.JSON(path...)
	if fields.Err() == nil && definition != nil && rawjson.CheckObject(definition) != nil {
		return nil, fmt.Errorf("%s must be an object, in YAML or as a string of JSON", strings.Join(path, "."))
	}
	return definition, fields.Err()
}

// readCreateIndex returns the body that creates an index, or nil if none is to be created.
func readCreateIndex(conf *service.ParsedConfig) ([]byte, error) {
	fields := adapter.ReadFields(conf)
	body := map[string]json.RawMessage{}
	for _, part := range []string{"settings", "mappings", "aliases"} {
		definition, err := readDefinition(fields, fieldCreateIndex, part)
		if err != nil {
			return nil, err
		}
		if definition != nil {
			body[part] = definition
		}
	}
	enabled := len(body) > 0
	if conf.Contains(fieldCreateIndex, "enabled") {
		enabled = fields.Bool(fieldCreateIndex, "enabled")
	}
	if !enabled {
		return nil, fields.Err()
	}
	return json.Marshal(body)
}
