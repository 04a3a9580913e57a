package elasticsearch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/provision"
)

const fieldDataStream = "data_stream"

func dataStreamField() *service.ConfigField {
	return service.NewObjectField(fieldDataStream,
		service.NewBoolField("enabled").Description("Whether this block applies. By default, whenever it changes another field.").Optional(),
		service.NewObjectField("template",
			service.NewStringField("name").Description("The template's name. By default, the stream's.").Default(""),
			service.NewIntField("shards").Description("The primary shards of each backing index.").Default(1),
			service.NewIntField("replicas").Description("The replicas of each shard.").Default(1),
			service.NewIntField("priority").Description("Of the templates that match a stream, only the one with the highest priority applies.").
				Default(provision.DefaultPriority).Advanced(),
			service.NewStringListField("index_patterns").
				Description("The streams that the template and the policy are for, where several share them. By default, those that `index` can name.").
				Example([]string{"events-*"}).Default([]string{}).Advanced(),
			definitionField("settings", "Further settings of each backing index. They win over `shards` and `replicas`."),
			definitionField("mappings", "The mappings of each backing index."),
		).Description("The index template from which the stream is made."),
		service.NewObjectField("lifecycle",
			service.NewStringField("name").Description("The policy's name. By default, the template's. Given without `tiers`, it names a policy that must exist.").Default(""),
			tiersField(),
		).Description("The lifecycle policy: ILM on Elasticsearch, ISM on OpenSearch. Without this block the server needs neither."),
	).Description("Makes `index` a data stream, and creates its lifecycle policy, its index template and the stream where they are missing. " +
		"What exists is left as it is, with a warning if it differs. Writing to a stream that exists needs no such block.").
		LintRule(adapter.OnDemand(dataStreamRule))
}

// tiersField declares its numbers and booleans as any: Benthos's linter passes
// a value of the wrong type in silence, and then skips dataStreamRule.
func tiersField() *service.ConfigField {
	text := func(name, description, example string) *service.ConfigField {
		return service.NewStringField(name).Description(description).Example(example).Optional()
	}
	return service.NewObjectListField("tiers",
		service.NewStringField("tier").Description("`hot`, `warm`, `cold` or `delete`."),
		text("min_age", "The age at which an index enters this tier, counted from its rollover, or from its creation if no tier has `rollover`.", "30d"),
		service.NewAnyField("priority").Description("A whole number. Indices with a higher one are recovered first after a restart.").Optional(),
		service.NewObjectField("rollover",
			text("max_age", "The index's age.", "10d"),
			text("max_size", "The size of all its primary shards.", "50gb"),
			text("max_primary_shard_size", "The size of its largest primary shard.", "50gb"),
			service.NewAnyField("max_docs").Description("The number of its documents.").Optional(),
		).Description("Starts a new backing index when the current one reaches any of these limits. Only in the `hot` tier.").Optional(),
		service.NewObjectField("force_merge",
			service.NewAnyField("max_num_segments").Description("The segments to leave in each shard; 1 by default.").Optional(),
		).Description("Merges the index's segments. In the `warm` tier, or in `hot` with `rollover`.").Optional(),
		service.NewAnyField("read_only").Description("Whether to block writes to the index. In `hot` only with `rollover`.").Default(false),
		service.NewAnyField("delete").Description("Whether to delete the index. The `delete` tier does, and no other may.").Optional(),
	).Description("The tiers through which each backing index passes, in order.").Default([]any{})
}

// dataStreamRule allows what both ILM and ISM can do. The constructor applies it too.
const dataStreamRule = `
let order = {"hot": 1, "warm": 2, "cold": 3, "delete": 4}
let seconds = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
let age = "^([0-9]+(d|h|m|s|ms)|0)$"
let count = "^[1-9][0-9]*$"
let size = "(?i)^[0-9.]*[1-9][0-9.]*(b|[kmgtp]b?)$"
let tiers = this.lifecycle.tiers.or([]).enumerated().map_each(e -> e.value.assign({
  "at": "data_stream.lifecycle.tiers[%v].".format(e.index),
  "index": e.index,
  "rank": $order.get(e.value.tier).catch(null).or(0),
  "age": e.value.min_age.string().re_find_object("^(?P<count>[0-9]+)(?P<unit>[a-z]+)$")
}))
let tiers = $tiers.map_each(t -> t.assign({"seconds": (t.age.count.number() * $seconds.get(t.age.unit)).catch(null)}))
let problems = $tiers.map_each(t -> [
  [t.rank == 0, "tier must be hot, warm, cold or delete, not %v".format(t.tier)],
  [t.rank > 0 && $tiers.any(u -> u.index < t.index && u.rank >= t.rank), "tier: list each tier once, in the order hot, warm, cold, delete"],
  [!t.min_age.or("0").string().re_match($age), "min_age must be a whole number and one of d, h, m, s, ms, such as 30d"],
  [t.seconds != null && $tiers.any(u -> u.index < t.index && u.seconds.or(0) > t.seconds), "min_age must not be less than that of an earlier tier"],
  [t.tier == "delete" && t.min_age == null, "min_age is required in the delete tier"],
  [!t.priority.or(0).string().re_match("^[0-9]+$"), "priority must be a whole number, 0 or more"],
  [t.rollover != null && t.tier != "hot", "rollover is allowed only in the hot tier"],
  [t.rollover == {}, "rollover needs max_age, max_size, max_primary_shard_size or max_docs"],
  [!t.rollover.max_age.or("1d").string().re_match("^0*[1-9][0-9]*(d|h|m|s|ms)$"), "rollover.max_age must be a whole number above zero and one of d, h, m, s, ms, such as 10d"],
  [!t.rollover.max_size.or("1b").string().re_match($size), "rollover.max_size must be a size above zero, such as 50gb"],
  [!t.rollover.max_primary_shard_size.or("1b").string().re_match($size), "rollover.max_primary_shard_size must be a size above zero, such as 50gb"],
  [!t.rollover.max_docs.or(1).string().re_match($count), "rollover.max_docs must be a whole number, 1 or more"],
  [!t.force_merge.max_num_segments.or(1).string().re_match($count), "force_merge.max_num_segments must be a whole number, 1 or more"],
  [t.force_merge != null && t.tier != "warm" && (t.tier != "hot" || t.rollover == null), "force_merge is allowed only in the warm tier, or in hot with rollover"],
  [t.read_only.or(false).type() != "bool", "read_only must be true or false"],
  [t.read_only == true && (t.tier == "delete" || t.tier == "hot" && t.rollover == null), "read_only is allowed only in the warm and cold tiers, or in hot with rollover"],
  [t.priority != null && t.tier == "delete", "priority is not allowed in the delete tier"],
  [t.delete != null && t.delete != (t.tier == "delete"), "delete must be true in the delete tier, and only there"]
].filter(check -> check.0).map_each(check -> t.at + check.1))
root = [
  [this.template.shards.or(1) < 1, "data_stream.template.shards must be at least 1"],
  [this.template.replicas.or(0) < 0, "data_stream.template.replicas must not be negative"],
  [this.template.priority.or(0) < 0, "data_stream.template.priority must not be negative"]
].filter(check -> check.0).map_each(check -> check.1).merge($problems.flatten())
`

// readDataStream returns nil if the block is absent or disabled.
func readDataStream(conf *service.ParsedConfig) (*provision.DataStream, error) {
	fields := adapter.ReadFields(conf)
	decided := conf.Contains(fieldDataStream, "enabled")
	if decided && !fields.Bool(fieldDataStream, "enabled") {
		return nil, fields.Err()
	}
	template, templateErr := readTemplate(conf)
	policy, policyErr := readPolicy(conf.Namespace(fieldDataStream, "lifecycle"))
	stream := &provision.DataStream{Template: template, Policy: policy}
	// Benthos fills in the defaults of an absent block, too.
	if !decided && templateErr == nil && policyErr == nil && !stream.Defines() {
		return nil, nil
	}
	fields.Lint(dataStreamRule, fieldDataStream)
	if err := cmp.Or(fields.Err(), templateErr, policyErr); err != nil {
		return nil, err
	}
	return stream, fitPatterns(stream, fields.String("index"))
}

func readTemplate(conf *service.ParsedConfig) (template provision.Template, err error) {
	fields := adapter.ReadFields(conf)
	at := func(name string) []string { return []string{fieldDataStream, "template", name} }
	template.Name = fields.String(at("name")...)
	template.Patterns = append(template.Patterns, fields.Strings(at("index_patterns")...)...)
	template.Priority = fields.Count(at("priority")...)
	template.Shards = fields.Count(at("shards")...)
	template.Replicas = fields.Count(at("replicas")...)
	if template.Settings, err = readDefinition(fields, at("settings")...); err != nil {
		return template, err
	}
	template.Mappings, err = readDefinition(fields, at("mappings")...)
	return template, err
}

// readPolicy returns nil if the block names no policy and has no tiers.
func readPolicy(conf *service.ParsedConfig) (*provision.Policy, error) {
	name, err := conf.FieldString("name")
	if err != nil {
		return nil, err
	}
	tiers, err := conf.FieldObjectList("tiers")
	if err != nil || (name == "" && len(tiers) == 0) {
		return nil, err
	}
	policy := &provision.Policy{Name: name}
	for _, tierConf := range tiers {
		fields := adapter.ReadFields(tierConf)
		tier := cluster.Tier{
			Name:     fields.String("tier"),
			MinAge:   fields.String("min_age"),
			ReadOnly: fields.Bool("read_only"),
			Delete:   fields.String("tier") == "delete",
		}
		if tierConf.Contains("priority") {
			tier.Priority = new(fields.Count("priority"))
		}
		if tierConf.Contains("force_merge") {
			tier.MaxSegments = max(1, fields.Count("force_merge", "max_num_segments"))
		}
		if tierConf.Contains("rollover") {
			tier.Rollover = &cluster.Rollover{
				MaxAge:              fields.String("rollover", "max_age"),
				MaxSize:             strings.ToLower(fields.String("rollover", "max_size")),
				MaxPrimaryShardSize: strings.ToLower(fields.String("rollover", "max_primary_shard_size")),
				MaxDocs:             fields.Count("rollover", "max_docs"),
			}
		}
		if fields.Err() != nil {
			return nil, fields.Err()
		}
		policy.Tiers = append(policy.Tiers, tier)
	}
	return policy, nil
}

// fitPatterns makes a template or policy that has a name of its own cover every stream that index can name.
func fitPatterns(stream *provision.DataStream, index string) error {
	prefix, _, interpolated := strings.Cut(index, "${!")
	if patterns := stream.Template.Patterns; len(patterns) > 0 {
		if !interpolated && !slices.ContainsFunc(patterns, func(pattern string) bool { return cluster.Matches(pattern, index) }) {
			return fmt.Errorf("data_stream.template.index_patterns: none matches the stream %q", index)
		}
		return nil
	}
	sharedPolicy := stream.Policy != nil && stream.Policy.Name != "" && len(stream.Policy.Tiers) > 0
	switch {
	case !interpolated || (stream.Template.Name == "" && !sharedPolicy):
	case prefix == "":
		return errors.New("data_stream.template.index_patterns is required: the template or policy has a name, and index can be anything")
	case stream.Template.Name != "":
		stream.Template.Patterns = []string{prefix + "*"}
	default:
		stream.Policy.Patterns = []string{prefix + "*"}
	}
	return nil
}
