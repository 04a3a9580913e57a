package scan

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/esferry/esferry/internal/clash"
	"github.com/esferry/esferry/internal/cluster"
)

// Namesakes lists the documents of the read that have the id of one of these, in
// the indices if any are given. It sees the source as it is now, so a document
// that has moved since it was read is found once. The client is its own, as
// it may be asked after the read has ended.
func (r *Reader) Namesakes(ctx context.Context, client *cluster.Client, documents []clash.Document, indices []string) ([]clash.Document, error) {
	ids := make([]string, len(documents))
	for i, d := range documents {
		ids[i] = d.ID
	}
	filters := []json.RawMessage{encode(cluster.Object{"ids": cluster.Object{"values": ids}})}
	if indices != nil {
		filters = append(filters, encode(cluster.Object{"terms": cluster.Object{"_index": indices}}))
	}
	for size := len(ids); ; {
		found, total, err := r.locate(ctx, client, filtered(r.query, filters), size)
		switch half := len(documents) / 2; {
		case cluster.StatusOf(err) == http.StatusBadRequest && half > 0: // more than index.max_result_window
			first, err := r.Namesakes(ctx, client, documents[:half], indices)
			if err != nil {
				return nil, err
			}
			rest, err := r.Namesakes(ctx, client, documents[half:], indices)
			return append(first, rest...), err
		case err != nil || total <= size:
			return found, err
		}
		size = total
	}
}

// locate returns where at most size of the matching documents are, and how many match.
func (r *Reader) locate(ctx context.Context, client *cluster.Client, query json.RawMessage, size int) (found []clash.Document, total int, err error) {
	req := r.server.Search(r.opts.Index, url.Values{"ignore_unavailable": {"true"}}, // what has gone holds no document
		encode(cluster.Object{"query": query, "size": size, "sort": cluster.SortKeys("_doc"), "_source": false, "track_total_hits": true}))
	_, err = client.DoChecked(ctx, req, func(response cluster.Response) error {
		page, err := parseReply(response.Body, size)
		if total = int(page.total); err == nil && (total < 0 || len(page.hits) < min(total, size)) {
			err = errors.New("it has fewer hits than it counts")
		}
		if err != nil {
			return cluster.Garbled(req, err)
		}
		found = found[:0]
		for _, hit := range page.hits {
			found = append(found, clash.Document{Index: hit.Index, Routing: hit.Routing, ID: hit.ID})
		}
		return page.incomplete(req)
	})
	return found, total, err
}
