package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/verify"
)

// repair sends a comparison's changes through the elasticsearch output.
func repair(c *cli.Context, env *service.Environment, comparison *verify.Comparison, to endpoint, lacking map[string]bool) error {
	counts := comparison.Counts
	allowed, limit := counts.Target/10, "a tenth of the target"
	if c.IsSet("max-deletes") {
		allowed, limit = int64(c.Uint("max-deletes")), "--max-deletes"
	}
	if counts.Extra > allowed {
		return fmt.Errorf("not equal: %v\nesferry: nothing was changed, as the repair would delete %d documents, more than %s. "+
			"If SOURCE and TARGET are the right way round, add --max-deletes %[2]d", counts, counts.Extra, limit)
	}
	if comparison.ByName {
		if err := requireIndices(c.Context, comparison.Target.(verify.Index).Client, lacking); err != nil {
			return err
		}
	}
	stderr.printf("repairing: %v", counts)

	const inputName = "repairs"
	env = env.Clone()
	spec := service.NewConfigSpec().Field(service.NewObjectField("").Default(map[string]any{}))
	err := env.RegisterBatchInput(inputName, spec, func(_ *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
		return adapter.NewInput(res, repairSource{comparison, to.index}, adapter.Finite), nil
	})
	if err != nil {
		return err
	}
	output := section{"index": "${! @" + adapter.MetaIndex + " }", "pipeline": cluster.NoPipeline, "refresh": "at_end"}
	with(output, "rate", c.Uint("rate"))
	return runPipeline(env, section{
		"input":  section{inputName: section{}},
		"output": section{"elasticsearch": component(to.connection, output)},
	}, true)
}

// requireIndices refuses to leave the creation of an index to dynamic mapping.
func requireIndices(ctx context.Context, client *cluster.Client, indices map[string]bool) error {
	for index := range indices {
		name := cluster.StreamOrIndex(index)
		_, err := client.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path(name, "_count")})
		if cluster.NotFound(err) {
			return fmt.Errorf("nothing was changed, as the target has no %s: esferry copy creates it with the source's mappings", name)
		} else if err != nil {
			return err
		}
	}
	return nil
}

type repairSource struct {
	comparison *verify.Comparison
	index      string // where a missing document goes, unless its change says
}

func (repairSource) Open(context.Context) error { return nil }
func (repairSource) Close() error               { return nil }

func (s repairSource) Run(ctx context.Context, emit func(adapter.Batch) error) error {
	return s.comparison.Repairs(ctx, func(changes []verify.Change) error {
		batch := make(service.MessageBatch, len(changes))
		for i, change := range changes {
			msg := service.NewMessage(change.Body)
			msg.MetaSet(adapter.MetaIndex, cmp.Or(change.Index, s.index))
			msg.MetaSet(adapter.MetaID, change.ID)
			msg.MetaSet(adapter.MetaRouting, change.Routing)
			if change.Body == nil {
				msg.MetaSet(adapter.MetaAction, string(bulk.Delete))
			}
			// A document that has changed since it was compared is left alone. A data
			// stream takes a replacement only in this form.
			if change.PrimaryTerm > 0 {
				msg.MetaSet(adapter.MetaOptions, fmt.Sprintf(`{"if_seq_no":%d,"if_primary_term":%d}`, change.SeqNo, change.PrimaryTerm))
			}
			batch[i] = msg
		}
		return emit(adapter.Batch{Messages: batch})
	})
}
