package bulk

import (
	"slices"

	"github.com/esferry/esferry/internal/cluster"
)

// Their product is below the most hits that a search may ask for.
const (
	idsPerLookUp = 1000
	copiesPerID  = 5
)

// storedCopy is a document that has the id of the operation at position.
type storedCopy struct {
	position int
	index    string
	document cluster.Stored
}

// copiesOf returns, by position and oldest first, what the stream holds under the operations' ids.
func (g *guard) copiesOf(t *target, view *streamView, positions []int) (map[int][]storedCopy, error) {
	copies := map[int][]storedCopy{}
	for chunk := range slices.Chunk(positions, idsPerLookUp) {
		candidates, err := g.candidates(view, chunk)
		if err == nil && len(candidates) > 0 {
			err = g.fetchCopies(candidates)
		}
		if g.writer.mustStop(err) {
			return nil, err
		} else if err != nil {
			t.mu.Lock()
			t.giveUp(g.writer, err)
			t.mu.Unlock()
			break
		}
		for _, stored := range candidates {
			if stored.document.Found {
				copies[stored.position] = append(copies[stored.position], stored)
			}
		}
	}
	return copies, nil
}

// candidates are the places where the operations' ids may be.
func (g *guard) candidates(view *streamView, positions []int) (candidates []storedCopy, err error) {
	last := len(view.indices) - 1
	var ids []string
	for _, i := range positions {
		// A pipeline may store another timestamp than the one that is sent.
		if op := g.ops[i]; !view.isNewer(op.Body) || g.writer.mayAddFields(op, view.indices[last]) {
			ids = append(ids, op.ID)
		}
	}
	hits, err := g.writer.locate(view, ids)
	if err != nil {
		return nil, err
	}
	for _, i := range positions {
		op := g.ops[i]
		indices := slices.Clone(hits[op.ID])
		// A get, unlike a search, finds what has not been refreshed.
		if view.unrefreshed {
			indices = append(indices, view.indices[last-1])
		}
		if len(indices) > 0 {
			indices = append(indices, view.indices[last])
		}
		slices.SortFunc(indices, func(a, b string) int { return slices.Index(view.indices, a) - slices.Index(view.indices, b) })
		for _, index := range slices.Compact(indices) {
			candidates = append(candidates, storedCopy{position: i, index: index})
		}
	}
	return candidates, nil
}

// locate returns the earlier indices in which a search finds each of the ids.
func (w *Writer) locate(view *streamView, ids []string) (map[string][]string, error) {
	indices := map[string][]string{}
	for len(ids) > 0 {
		size := copiesPerID * len(ids)
		found, err := w.search(view, cluster.Object{
			"size": size, "_source": false, "sort": []string{"_doc"},
			"query": cluster.Object{"bool": cluster.Object{"filter": []cluster.Object{
				{"terms": cluster.Object{"_index": view.earlier()}},
				{"ids": cluster.Object{"values": ids}},
			}}},
		})
		if err != nil {
			return nil, err
		}
		hits := found.Get("hits.hits").Array()
		for _, hit := range hits {
			id := hit.Get("_id").Str
			indices[id] = append(indices[id], hit.Get("_index").Str)
		}
		// An id that is in several indices may have crowded others out of a full page.
		asked := len(ids)
		if ids = slices.DeleteFunc(ids, func(id string) bool { return indices[id] != nil }); len(hits) < size || len(ids) == asked {
			break
		}
	}
	return indices, nil
}

func (g *guard) fetchCopies(candidates []storedCopy) error {
	addresses := make([]cluster.Address, len(candidates))
	for n, stored := range candidates {
		addresses[n] = g.ops[stored.position].addressIn(stored.index)
	}
	documents, err := g.writer.client.Get(g.writer.ctx, addresses)
	if err != nil {
		return err
	}
	for n, document := range documents {
		if document.Err != nil && !cluster.IndexMissing(document.Err) && !cluster.IndexClosed(document.Err) {
			return document.Err
		}
		candidates[n].document = document
	}
	return nil
}
