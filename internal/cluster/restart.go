package cluster

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/retry"
)

// A node that has just started knows no index until it has the cluster's state.
// Searches and writes then answer 503, but these calls answer "no such index".
var answerBeforeRecovery = []string{"", "_refresh", "_settings", "_mapping", "_search_shards", "_field_caps"}

// doubtMissing returns the outcome of a request, but after an outage lets
// "no such index" stand only if a search says the same.
func (c *Client) doubtMissing(ctx context.Context, req Request, outcome error) error {
	if status := StatusOf(outcome); retry.IsTransient(outcome) && (status == 0 || status >= http.StatusInternalServerError) {
		c.hadOutage.Store(true)
	}
	if !IndexMissing(outcome) || !c.hadOutage.Load() {
		return outcome
	}
	segments := strings.Split(req.Path+"/", "/")
	if index, api := segments[1], segments[2]; strings.HasPrefix(index, "_") || !slices.Contains(answerBeforeRecovery, api) {
		return outcome
	}
	reply, err := c.send(ctx, Request{
		Method: http.MethodPost, Path: "/" + segments[1] + "/_search", Query: url.Values{"allow_no_indices": {"false"}},
		Body: []byte(`{"size":0,"query":{"match_none":{}}}`),
	})
	switch {
	case retry.IsTransient(err):
		return err
	case err == nil && gjson.GetBytes(reply.Body, "_shards.total").Raw != "0":
		return &Error{Class: Busy, request: req.String(), Reason: fmt.Sprintf("a node did not know the index yet (%s)", reason(outcome))}
	}
	return outcome
}
