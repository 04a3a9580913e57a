package scan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/cluster"
)

// checkClosed refuses a pattern that matches a closed index, which a search
// would leave out without a word. A follower has no end that could be taken
// for complete, and must start again after retention has closed what it has read.
func (r *Reader) checkClosed(ctx context.Context) error {
	if !strings.Contains(r.opts.Index, "*") && r.opts.Index != "_all" || cluster.NamesRemote(r.opts.Index) {
		return nil
	}
	var closed map[string]struct{}
	err := r.get(ctx, cluster.Path(r.opts.Index, "_settings", cluster.ClosedSetting), url.Values{"expand_wildcards": {"open,closed"}}, &closed)
	if cluster.Withheld(err) || cluster.IndexMissing(err) { // the read itself says what there is to say
		return nil
	}
	if len(closed) == 0 {
		return err
	}
	names := slices.Sorted(maps.Keys(closed))
	problem := fmt.Sprintf("%s matches closed indices, which cannot be read: open them, or leave them out as in %s,-%s",
		r.opts.Index, r.opts.Index, strings.Join(names, ",-"))
	if !r.opts.Follow {
		return errors.New(problem)
	}
	r.opts.Warn(problem)
	return nil
}
