package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
)

func child(parent object, key string) object {
	member, _ := parent[key].(object)
	return member
}

func typeOf(field object) string {
	name, _ := field["type"].(string)
	return cmp.Or(name, "object")
}

// mergeMappings returns first with the fields that only second has, and
// describes those to which the two give different types. It changes neither.
func mergeMappings(first, second object) (merged object, conflicts []string) {
	var merge func(prefix string, first, second object) object
	merge = func(prefix string, first, second object) object {
		if len(child(second, "properties")) == 0 {
			return first
		}
		merged, properties := object{}, object{}
		maps.Copy(merged, first)
		maps.Copy(properties, child(first, "properties"))
		for _, name := range slices.Sorted(maps.Keys(child(second, "properties"))) {
			switch ours, theirs := child(properties, name), child(child(second, "properties"), name); {
			case ours == nil:
				properties[name] = theirs
			case typeOf(ours) != typeOf(theirs):
				conflicts = append(conflicts, fmt.Sprintf("the field %s%s is both %s and %s", prefix, name, typeOf(ours), typeOf(theirs)))
			default:
				properties[name] = merge(prefix+name+".", ours, theirs)
			}
		}
		merged["properties"] = properties
		return merged
	}
	merged = merge("", first, second)
	return merged, conflicts
}

// unmapped returns those fields of wanted that found does not have, or nil.
// With modest set it adds none where found has rules for new fields.
func unmapped(wanted, found object, modest bool) object {
	dynamic, limited := found["dynamic"]
	if modest && (found["dynamic_templates"] != nil || found["enabled"] == false || (limited && fmt.Sprint(dynamic) != "true")) {
		return nil
	}
	properties := object{}
	for name := range child(wanted, "properties") {
		field, mapped := child(child(wanted, "properties"), name), child(child(found, "properties"), name)
		if mapped == nil {
			properties[name] = field
		} else if kind := typeOf(mapped); kind == "object" || kind == "nested" {
			if inner := unmapped(field, mapped, modest); inner != nil {
				inner["type"], properties[name] = kind, inner
			}
		}
	}
	if len(properties) == 0 {
		return nil
	}
	return object{"properties": properties}
}

// eachField visits the fields of a mapping, and the mappings of its dynamic templates under their names.
func eachField(mapping object, prefix string, visit func(name string, field object)) {
	descend := func(name string, field object) {
		if field != nil {
			visit(prefix+name, field)
			eachField(field, prefix+name+".", visit)
		}
	}
	for _, group := range []string{"properties", "fields", "runtime"} {
		for _, name := range slices.Sorted(maps.Keys(child(mapping, group))) {
			descend(name, child(child(mapping, group), name))
		}
	}
	rules, _ := mapping["dynamic_templates"].([]any)
	for _, rule := range rules {
		named, _ := rule.(object)
		for name := range named {
			descend(name, child(child(named, name), "mapping"))
		}
	}
}

// foreignFields names every field whose type the server is known to lack.
func foreignFields(server cluster.Server, mapping object) (problems []string) {
	eachField(mapping, "", func(name string, field object) {
		if nearest, lacks := server.LacksFieldType(typeOf(field)); lacks {
			problem := fmt.Sprintf("the field %s has the type %s, which %v lacks", name, typeOf(field), server)
			if nearest != "" {
				problem += " (the nearest is " + nearest + ")"
			}
			problems = append(problems, problem)
		}
	})
	return problems
}
