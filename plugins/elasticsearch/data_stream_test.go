package elasticsearch

import (
	"fmt"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// bootstrapProblems returns what the linter and the constructor say of a block.
func bootstrapProblems(t *testing.T, block string) (lints string, constructor error) {
	t.Helper()
	spec := service.NewConfigSpec().Fields(service.NewStringField("index").Default("events"), createIndexField(), dataStreamField())
	env := service.NewEmptyEnvironment()
	require.NoError(t, env.RegisterOutput("probe", spec, nil))
	found, err := env.NewComponentConfigLinter().LintOutputYAML([]byte("probe: {" + block + "}"))
	require.NoError(t, err)
	for _, lint := range found {
		lints += lint.What + "\n"
	}
	conf, err := spec.ParseYAML("{"+block+"}", env)
	if err == nil {
		_, err = readCreateIndex(conf)
	}
	if err == nil {
		_, err = readDataStream(conf)
	}
	return lints, err
}

func tiers(list string) string { return fmt.Sprintf("data_stream: {lifecycle: {tiers: [%s]}}", list) }

func TestInvalidBootstrapNamesItsField(t *testing.T) {
	t.Parallel()
	for block, field := range map[string]string{
		tiers(`{tier: tepid}`):                                         "tiers[0].tier",
		tiers(`{tier: frozen}`):                                        "tiers[0].tier",
		tiers(`{min_age: 1d}`):                                         "tier",
		tiers(`{tier: warm}, {tier: hot}`):                             "tiers[1].tier",
		tiers(`{tier: hot}, {tier: hot}`):                              "tiers[1].tier",
		tiers(`{tier: warm, min_age: 10 days}`):                        "tiers[0].min_age",
		tiers(`{tier: warm, min_age: 10}`):                             "tiers[0].min_age",
		tiers(`{tier: warm, min_age: 1.5d}`):                           "tiers[0].min_age",
		tiers(`{tier: warm, min_age: 2d}, {tier: cold, min_age: 47h}`): "tiers[1].min_age",
		tiers(`{tier: delete, delete: true}`):                          "tiers[0].min_age",
		tiers(`{tier: hot, priority: -1}`):                             "tiers[0].priority",
		tiers(`{tier: hot, priority: high}`):                           "priority",
		tiers(`{tier: delete, min_age: 1d, priority: 1}`):              "tiers[0].priority",
		tiers(`{tier: warm, rollover: {max_age: 1d}}`):                 "tiers[0].rollover",
		tiers(`{tier: hot, rollover: {}}`):                             "tiers[0].rollover",
		tiers(`{tier: hot, rollover: {max_age: 0d}}`):                  "rollover.max_age",
		tiers(`{tier: hot, rollover: {max_size: 50GiB}}`):              "rollover.max_size",
		tiers(`{tier: hot, rollover: {max_primary_shard_size: 0gb}}`):  "rollover.max_primary_shard_size",
		tiers(`{tier: hot, rollover: {max_docs: 0}}`):                  "rollover.max_docs",
		tiers(`{tier: hot, rollover: {max_docs: many}}`):               "max_docs",
		tiers(`{tier: hot, force_merge: {max_num_segments: 1}}`):       "tiers[0].force_merge",
		tiers(`{tier: cold, force_merge: {max_num_segments: 1}}`):      "tiers[0].force_merge",
		tiers(`{tier: warm, force_merge: {max_num_segments: 0}}`):      "force_merge.max_num_segments",
		tiers(`{tier: hot, read_only: true}`):                          "tiers[0].read_only",
		tiers(`{tier: warm, read_only: maybe}`):                        "read_only",
		tiers(`{tier: warm, delete: true}`):                            "tiers[0].delete",
		tiers(`{tier: delete, min_age: 1d, delete: false}`):            "tiers[0].delete",
		`data_stream: {template: {shards: 0}}`:                         "template.shards",
		`data_stream: {template: {replicas: -1}}`:                      "template.replicas",
		`data_stream: {template: {mappings: '{"properties":'}}`:        "mappings",
		`create_index: {settings: '[1]'}`:                              "settings",
		`create_index: {aliases: [orders]}`:                            "aliases",
	} {
		lints, err := bootstrapProblems(t, block)
		assert.Contains(t, lints, field, block)
		assert.ErrorContains(t, err, field, block)
	}
}

func TestValidBootstrap(t *testing.T) {
	t.Parallel()
	for _, block := range []string{
		``,
		`data_stream: {enabled: true}`,
		`data_stream: {lifecycle: {name: ours}}`,
		`create_index: {settings: '{"number_of_shards": 2}', mappings: {dynamic: strict}, aliases: ""}`,
		tiers(`{tier: hot, min_age: 0, priority: 0, rollover: {max_size: 1.5GB}, read_only: true, force_merge: {}}, {tier: delete, min_age: 1d}`),
		tiers(`{tier: warm, min_age: 48h, delete: false}, {tier: cold, read_only: true}, {tier: delete, min_age: 2d, delete: true}`),
	} {
		lints, err := bootstrapProblems(t, block)
		require.Empty(t, lints, block)
		require.NoError(t, err, block)
	}
}

func TestALongRuleIsNotParsedAtTheStart(t *testing.T) {
	parsing := testing.AllocsPerRun(1, func() { service.NewAnyField("probe").LintRule(dataStreamRule) })
	require.Less(t, testing.AllocsPerRun(1, func() { outputSpec() }), parsing/2)
}
