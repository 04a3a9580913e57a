package cluster

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"
)

// Under security, a request on several indices may answer 200 for those on
// which the user has its privilege, with no sign of the others. So a reply is
// held against the indices that a search covers.

// Readable resolves an expression as a search does, with no other privilege than that to search.
func (c *Client) Readable(ctx context.Context, expression string) ([]string, error) {
	var capabilities struct{ Indices []string }
	req := Request{Method: http.MethodGet, Path: Path(expression, "_field_caps"), Query: url.Values{"fields": {"_id"}}}
	err := c.Decode(ctx, req, &capabilities)
	return capabilities.Indices, err
}

// Omitted returns the readable indices that are not among those that a reply
// named. Where there is no security there are none, and nothing is asked.
func (c *Client) Omitted(ctx context.Context, expression string, named []string) ([]string, error) {
	if NamesRemote(expression) || !c.User(ctx).Secured {
		return nil, nil
	}
	readable, err := c.Readable(ctx, expression)
	if Withheld(err) || IndexMissing(err) { // the read itself says what there is to say
		return nil, nil
	}
	named = slices.Sorted(slices.Values(named))
	slices.Sort(readable)
	return slices.DeleteFunc(readable, func(index string) bool {
		_, found := slices.BinarySearch(named, index)
		return found
	}), err
}

// ForbiddenAmong returns the indices for which ask, which must name its index
// outright, gets a 403. One that has been deleted meanwhile is not among them.
func ForbiddenAmong(indices []string, ask func(index string) error) (forbidden []string, err error) {
	for _, index := range indices {
		switch err := ask(index); {
		case Forbidden(err):
			forbidden = append(forbidden, index)
		case err != nil && !IndexMissing(err):
			return nil, err
		}
	}
	return forbidden, nil
}

// GetByIndex is a GET of /EXPRESSION/api, whose reply has a key for each
// index. It also returns the readable indices that it may not be asked about.
// The error is a refusal only where it is not known which indices those are.
func GetByIndex[T any](ctx context.Context, c *Client, expression string, api ...string) (found map[string]T, forbidden []string, err error) {
	found = map[string]T{}
	ask := func(name string) error {
		return c.Decode(ctx, Request{Method: http.MethodGet, Path: Path(append([]string{name}, api...)...)}, &found)
	}
	var probing sync.WaitGroup
	probing.Go(func() { c.User(ctx) }) // for Omitted, which then need not wait
	refusal := ask(expression)
	if probing.Wait(); refusal != nil && !Forbidden(refusal) {
		return nil, nil, refusal
	}
	omitted, err := c.Omitted(ctx, expression, slices.Collect(maps.Keys(found)))
	if err != nil {
		return nil, nil, err
	} else if len(omitted) == 0 {
		return found, nil, refusal
	}
	forbidden, err = ForbiddenAmong(omitted, ask)
	return found, forbidden, err
}
