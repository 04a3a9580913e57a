package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/job"
	"github.com/esferry/esferry/internal/migrate"
	"github.com/esferry/esferry/internal/scan"
	"github.com/esferry/esferry/internal/verify"
)

func repair(c *cli.Context, comparison *verify.Comparison) error {
	counts, started, j := comparison.Counts, time.Now(), job.New()
	plan, err := comparison.PlanRepair(c.Context)
	if err == nil {
		err = checkRepairLimits(c, plan)
	}
	if err == nil && comparison.ByName {
		err = requireIndices(c.Context, comparison.Target.(verify.Index).Client, plan.Lacking)
	}
	if c.Err() != nil {
		return withCounts(job.ErrInterrupted, j)
	} else if err != nil {
		return err
	}

	stderr.printf("repairing: %v", counts)
	stopProgress := stderr.showProgress(j)
	err = plan.Run(c.Context, &j.Counts)
	stopProgress()
	if err != nil && c.Err() != nil {
		err = job.ErrInterrupted
	}
	if err != nil {
		return withCounts(err, j)
	}
	stderr.printf("%s in %v", j.Summary(), time.Since(started).Round(time.Millisecond))
	return nil
}

// checkWholeDump refuses a repair from a dump that is known to lack what its indices held.
func checkWholeDump(c *cli.Context, path string, catalog migrate.Catalog) error {
	if !c.Bool("repair") {
		return nil
	}
	var partial error
	if catalog.Partial != "" {
		partial = errors.New(catalog.Partial)
	}
	for _, d := range catalog.Definitions { // older manifests tell only by their mappings
		partial = cmp.Or(partial, scan.Pruned(d.Name, d.Mappings))
	}
	if partial != nil {
		return verify.Unrepairable(fmt.Errorf("%s is a dump of a part: %w", path, partial))
	}
	return nil
}

// checkRepairLimits is the guard against swapped arguments, and against restrictions of which no server tells.
func checkRepairLimits(c *cli.Context, plan *verify.Repair) error {
	var excesses, flags []string
	for _, limit := range []struct {
		verb      string
		documents int64
	}{{"delete", plan.Deletes}, {"overwrite", plan.Overwrites}} {
		flag := "max-" + limit.verb + "s"
		allowed, named := plan.Counts.Target/10, "a tenth of the target"
		if c.IsSet(flag) {
			allowed, named = int64(c.Uint(flag)), "--"+flag
		}
		if limit.documents > allowed {
			excesses = append(excesses, fmt.Sprintf("%s %d documents, more than %s", limit.verb, limit.documents, named))
			flags = append(flags, fmt.Sprintf("--%s %d", flag, limit.documents))
		}
	}
	if excesses == nil {
		return nil
	}
	return fmt.Errorf("not equal: %v\nesferry: nothing was changed, as the repair would %s. "+
		"If SOURCE and TARGET are the right way round, and this user sees all of the source, add %s",
		plan.Counts, strings.Join(excesses, ", and "), strings.Join(flags, " "))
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
