package migrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/cluster"
)

// Settings are an index's settings by their full names, such as index.sort.field.
type Settings map[string]any

const (
	finalPipeline   = "index.final_pipeline"
	defaultPipeline = "index.default_pipeline"
)

func flatten(nested object) Settings {
	flat := Settings{}
	var walk func(prefix string, members object)
	walk = func(prefix string, members object) {
		for key, value := range members {
			if inner, ok := value.(object); ok {
				walk(prefix+key+".", inner)
			} else {
				flat["index."+strings.TrimPrefix(prefix+key, "index.")] = value
			}
		}
	}
	walk("", nested)
	return flat
}

// text is a setting's value as the server spells it, or empty.
func (s Settings) text(name string) string {
	if s[name] == nil {
		return ""
	}
	return fmt.Sprint(s[name])
}

// pipeline is the ingest pipeline that a setting names, if any.
func (s Settings) pipeline(setting string) string {
	if name, _ := s[setting].(string); name != cluster.NoPipeline {
		return name
	}
	return ""
}

// within reports whether the setting is one of the groups, or below one.
func within(setting string, groups ...string) bool {
	return slices.ContainsFunc(groups, func(group string) bool { return strings.HasPrefix(setting+".", "index."+group+".") })
}

// dropBookkeeping removes what the server has noted about one very index, and nobody chose.
func (s Settings) dropBookkeeping() {
	maps.DeleteFunc(s, func(name string, value any) bool {
		return within(name, "uuid", "creation_date", "creation_date_string", "provided_name", "version", "history", "format",
			"resize", "shrink", "verified_before_close", "verified_read_only", "routing.allocation.initial_recovery",
			"routing.allocation.include._tier_preference", "remote_store", "store.snapshot", "searchable_snapshot",
			"frozen", "search.throttled", "downsample", "rollup", "xpack", "plugins.replication", "soft_deletes.enabled",
			"lifecycle.indexing_complete", "dimensions", "failure_store", "shard_limit", "context.created_version", "context.current_version",
			"logsdb.add_host_name_field", "logsdb.sort_on_host_name", "logsdb.sort_on_message_template") ||
			(name == "index.replication.type" && value == "DOCUMENT")
	})
}

// leftOut are the settings that would harm the copy, or that refer to the source's cluster.
var leftOut = []struct {
	groups []string
	why    string
}{
	{[]string{"final_pipeline"}, "set this final pipeline after the last copy, as it would process each document again"},
	{[]string{"lifecycle", "plugins.index_state_management", "opendistro.index_state_management"}, "lifecycle policies are not copied"},
	{[]string{"blocks"}, "a block would stop the copy"},
	{[]string{"search.default_pipeline"}, "search pipelines are not copied"},
	{[]string{
		"routing.allocation", "data_path", "store.type", "store.factory", "composite_store", "tiering", "write.wait_for_active_shards",
		"number_of_search_replicas", "auto_expand_search_replicas",
	}, "it depends on the cluster's nodes"},
	{[]string{
		"recovery.type", "allocation.existing_shards_allocator", "shard.check_on_startup", "source_only", "ingestion_source", "ccr",
	}, "it is for an index that is filled from a snapshot or from elsewhere"},
}

// droppedIn8 are the settings that Elasticsearch 8 refuses for a new index, though not always in a template.
var droppedIn8 = []string{
	"translog.retention", "search.slowlog.level", "indexing.slowlog.level", "max_adjacency_matrix_filters", "force_memory_term_dictionary", "mapper.dynamic",
}

// portable returns the settings to give to the target, and a note for each that is left out.
func (s Settings) portable(target cluster.Server, mayHavePipeline func(name string) bool) (kept Settings, byHand []string) {
	kept = Settings{}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		why := ""
		for _, rule := range leftOut {
			if within(name, rule.groups...) {
				why = rule.why
			}
		}
		if target.AtLeast(cluster.Elasticsearch, 8, 0) && within(name, droppedIn8...) {
			why = "the target no longer has it"
		}
		if name == defaultPipeline && s.pipeline(name) != "" && !mayHavePipeline(s.pipeline(name)) {
			why = "the target has no such ingest pipeline"
		}
		switch value := s[name]; {
		case target.ManagesShards() && within(name, "number_of_shards", "number_of_replicas", "auto_expand_replicas"):
		case why == "" || (name == finalPipeline && value == cluster.NoPipeline):
			kept[name] = value
		case value != nil && value != "" && value != "false":
			byHand = append(byHand, omission(name, value, why))
		}
	}
	return kept, byHand
}

func omission(setting string, value any, why string) string {
	return fmt.Sprintf("%s: %v is left out: %s", setting, value, why)
}

// shed repeats an attempt without each setting that the server says it does not
// have. The attempt must read the settings anew each time.
func (s Settings) shed(note func(string), attempt func() error) error {
	for {
		err, before := attempt(), len(s)
		if err == nil {
			return nil
		}
		for _, name := range cluster.ForeignSettings(err) {
			if value, set := s[name]; set {
				note(omission(name, value, "the target has no such setting"))
				delete(s, name)
			}
		}
		if len(s) == before {
			return err
		}
	}
}
