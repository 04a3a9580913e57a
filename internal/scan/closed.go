package scan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// checkClosed refuses a pattern that matches a closed index, which a search
// would leave out without a word. A follower has no end that could be taken
// for complete, and must start again after retention has closed what it has read.
func (r *Reader) checkClosed(ctx context.Context) error {
	if !strings.Contains(r.opts.Index, "*") && r.opts.Index != "_all" || cluster.NamesRemote(r.opts.Index) {
		return nil
	}
	names, err := r.closedIndices(ctx)
	if len(names) == 0 {
		return err
	}
	problem := fmt.Sprintf("%s matches closed indices, which cannot be read: open them, or leave them out as in %s,-%s",
		r.opts.Index, r.opts.Index, strings.Join(names, ",-"))
	if !r.opts.Follow {
		return errors.New(problem)
	}
	r.opts.Warn(problem)
	return nil
}

// closedIndices names them all if the user may see their settings, and otherwise the first.
func (r *Reader) closedIndices(ctx context.Context) ([]string, error) {
	var asking sync.WaitGroup
	var user cluster.User
	asking.Go(func() { user = r.user(ctx) })
	alsoClosed := url.Values{"expand_wildcards": {"open,closed"}}
	var closed map[string]struct{}
	err := r.get(ctx, cluster.Path(r.opts.Index, "_settings", cluster.ClosedSetting), alsoClosed, &closed)
	if asking.Wait(); len(closed) > 0 {
		return slices.Sorted(maps.Keys(closed)), nil
	}
	if err == nil && user.Secured || cluster.Withheld(err) {
		var reply cluster.Response
		err = r.client.Retry().Do(ctx, func() (err error) {
			reply, err = r.send(ctx, r.server.Search(r.opts.Index, alsoClosed, []byte(matchNone)))
			return err
		})
		if cluster.IndexClosed(err) {
			return []string{gjson.GetBytes(reply.Body, "error.index").Str}, nil
		}
	}
	if cluster.Withheld(err) || cluster.IndexMissing(err) { // the read itself says what there is to say
		return nil, nil
	}
	return nil, err
}

// user is Client.User within the ceiling on concurrency.
func (r *Reader) user(ctx context.Context) (user cluster.User) {
	_ = r.inTurn(ctx, func() error { // fails only once the read has ended
		user = r.client.User(ctx)
		return nil
	})
	return user
}
