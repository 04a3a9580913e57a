package scan

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// checkNamed fails for a name in the expression that the user may not search,
// which OpenSearch can be set to skip. It returns the indices that a search
// covers, or nil if there is no security or they cannot be listed.
func (r *Reader) checkNamed(ctx context.Context) (readable []string, err error) {
	if cluster.NamesRemote(r.opts.Index) || !r.client.User(ctx).Secured {
		return nil, nil
	}
	readable, err = r.client.Readable(ctx, r.opts.Index)
	if err != nil && !cluster.Withheld(err) {
		return nil, err
	}
	names := slices.DeleteFunc(cluster.SplitNames(r.opts.Index), func(name string) bool {
		return isPattern(name) || name[0] == '-' || slices.Contains(readable, name)
	})
	forbidden, err := cluster.ForbiddenAmong(names, func(name string) error { return r.trySearch(ctx, name) })
	if len(forbidden) > 0 {
		return nil, fmt.Errorf("%s cannot be read: %w", r.opts.Index, r.server.Lacks(cluster.Read, forbidden))
	}
	return readable, err
}

func isPattern(name string) bool { return strings.Contains(name, "*") || name == "_all" }

const matchNone = `{"size":0,"query":{"match_none":{}}}`

// trySearch gives a 403 also where the server answers that an index which the user may not search has no shards.
func (r *Reader) trySearch(ctx context.Context, name string) error {
	reply, err := r.client.Do(ctx, r.server.Search(name, nil, []byte(matchNone)))
	if err == nil && gjson.GetBytes(reply.Body, "_shards.total").Raw == "0" {
		return r.server.Lacks(cluster.Read, []string{name})
	}
	return err
}

// stateOfIndex is an index in the cluster's state, which no privilege on indices narrows.
type stateOfIndex struct {
	Aliases  []string
	Mappings struct {
		Doc mapping `json:"_doc"`
	}
}

// clusterState returns every open index that the expression stands for, or nil if the user may not monitor the cluster.
func (r *Reader) clusterState(ctx context.Context) (map[string]stateOfIndex, error) {
	if cluster.NamesRemote(r.opts.Index) {
		return nil, nil
	}
	var state struct {
		Metadata struct{ Indices map[string]stateOfIndex }
	}
	err := r.client.Decode(ctx, cluster.Request{
		Method: http.MethodGet, Path: cluster.Path("_cluster", "state", "metadata", r.opts.Index),
		Query: url.Values{"expand_wildcards": {"open"}, "filter_path": {"metadata.indices.*.state,metadata.indices.*.aliases,metadata.indices.*.mappings"}},
	}, &state)
	if cluster.Withheld(err) || cluster.IndexMissing(err) {
		return nil, nil
	}
	return state.Metadata.Indices, err
}

// unreadable says which indices of the expression a search leaves out for want
// of the right. Without the list of those that exist, the user's roles must tell.
func (r *Reader) unreadable(ctx context.Context, existing, readable []string) (finding, err error) {
	parts := cluster.SplitNames(r.opts.Index)
	if len(existing) == 0 {
		patterns := slices.DeleteFunc(parts, func(part string) bool {
			return !strings.Contains(part, "*") || part[0] == '-' || cluster.NamesRemote(part)
		})
		partly, err := r.client.PartlyReadable(ctx, patterns)
		if len(partly) == 0 {
			return nil, err
		}
		return fmt.Errorf("%s may match indices that a search skips: name those to read, as %w", r.opts.Index, r.server.Lacks(cluster.Read, partly)), nil
	}
	skipped := slices.DeleteFunc(existing, func(index string) bool {
		return slices.Contains(readable, index) || cluster.MatchedByChance(r.opts.Index, index)
	})
	// An index may also be absent because it is being created or deleted. One refusal speaks for the rest.
	for i, index := range skipped {
		if err := r.trySearch(ctx, index); cluster.Forbidden(err) {
			return fmt.Errorf("%s stands for indices that a search skips: name only the others, as %w", r.opts.Index, r.server.Lacks(cluster.Read, skipped[i:])), nil
		} else if err != nil && !cluster.Withheld(err) && !cluster.IndexMissing(err) {
			return nil, err
		}
	}
	return nil, nil
}

// omitted returns the readable indices that a reply, which named these, has left out.
func (r *Reader) omitted(ctx context.Context, named []string) (omitted []string, err error) {
	err = r.inTurn(ctx, func() error {
		omitted, err = r.client.Omitted(ctx, r.opts.Index, named)
		return err
	})
	return omitted, err
}

// checkReported fails if the statistics, which name these indices, lack one because the user may not monitor it.
// It is called for every round, and so also looks for a change to the view.
func (r *Reader) checkReported(ctx context.Context, reported []string) error {
	if err := r.recheckSources(ctx); err != nil {
		return err
	}
	omitted, err := r.omitted(ctx, reported)
	if err != nil {
		return err
	}
	forbidden, err := cluster.ForbiddenAmong(omitted, func(index string) error {
		return r.call(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path(index, "_stats", "docs")}, nil)
	})
	if len(forbidden) > 0 {
		return fmt.Errorf("%s %s: %w", r.opts.Index, cannotTrack, r.server.Lacks(cluster.Monitor, forbidden))
	}
	return err
}
