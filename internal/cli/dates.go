package cli

import (
	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// keepDatesAsText stops YAML from turning the 2026-01-31 of a query into a
// timestamp, which to the server would no longer mean the whole day.
func keepDatesAsText(conf *service.ParsedConfig) {
	for _, name := range []string{"input", "input_resources", "output", outputResources} {
		section, _ := conf.FieldAny(name)
		retagDates(section)
	}
}

func retagDates(section any) {
	switch section := section.(type) {
	case []any:
		for _, member := range section {
			retagDates(member)
		}
	case *yaml.Node:
		if section.ShortTag() == "!!timestamp" {
			section.Tag = "!!str"
		}
		for _, child := range section.Content {
			retagDates(child)
		}
	}
}
