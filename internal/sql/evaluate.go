package sql

import (
	"context"
	"fmt"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/scan"
)

// candidate is a row that has passed the filter.
type candidate struct {
	record
	tie   string // shared by the rows that the server takes for equal
	waits bool   // a later row of its tie may come before it
}

func (x *execution) evaluatePage(ctx context.Context, dst []candidate, hits []scan.Hit) ([]candidate, error) {
	rows, respelled := x.evaluate(dst, hits)
	if len(respelled) > 0 && !x.wholeDocuments() {
		if err := x.restoreSources(ctx, respelled); err != nil {
			return nil, fmt.Errorf("fetching the stored spelling of decimals in a text column: %w", err)
		}
		rows, _ = x.evaluate(dst, hits)
	}
	return rows, x.row.err
}

// evaluate filters and shapes hits. It also returns those in which the spelling of a decimal mattered.
func (x *execution) evaluate(rows []candidate, hits []scan.Hit) (_ []candidate, respelled []*scan.Hit) {
	r, sorts, breaksTies := &x.row, x.sortsHere(), x.order.breaksTies()
	var buffer []byte
	for i := range hits {
		r.open(&hits[i], &x.paths)
		passes := x.filter == nil || x.filter.holds(r)
		c := candidate{record: record{Hit: hits[i]}}
		if passes && sorts {
			var last key
			if c.Key, last = x.order.key(r); breaksTies {
				var sortValue string
				c.tie, sortValue = x.order.tie(c.Hit.Sort)
				c.waits = !x.order.leadsTie(last, sortValue)
			}
		}
		if r.respelled {
			respelled = append(respelled, r.hit)
		}
		if !passes {
			continue
		}
		c.Hit.Score, c.Hit.Sort, c.Hit.Matched = nil, nil, nil
		if len(x.outputs) > 0 {
			buffer, c.Hit.Source = x.project(buffer)
		} else if x.filter != nil && x.wholeDocuments() {
			c.Hit = c.Hit.Detached()
		}
		rows = append(rows, c)
	}
	return rows, respelled
}

// project writes the row's columns into what is left of buffer.
func (x *execution) project(buffer []byte) (rest, object []byte) {
	const chunk = 32 << 10
	if cap(buffer) < 2*len(x.row.hit.Source)+256 {
		buffer = make([]byte, 0, chunk)
	}
	for i := range x.outputs {
		buffer = x.outputs[i].appendJSON(append(buffer, x.outputs[i].prefix...), &x.row)
	}
	buffer = append(buffer, '}')
	return buffer[len(buffer):], buffer[:len(buffer):len(buffer)]
}

// restoreSources gives hits their whole source. Under a source filter the
// server turns 1.50 into 1.5, which as text is another value.
func (x *execution) restoreSources(ctx context.Context, hits []*scan.Hit) error {
	const atOnce = 200
	for hits := range slices.Chunk(hits, atOnce) {
		addresses := make([]cluster.Address, len(hits))
		for i, hit := range hits {
			addresses[i] = cluster.Address{Index: hit.Index, ID: hit.ID, Routing: hit.Routing}
		}
		documents, err := x.client.Get(ctx, addresses)
		if err != nil {
			return err
		}
		for i, document := range documents {
			if document.Err != nil {
				return fmt.Errorf("document %s in %s: %w", hits[i].ID, hits[i].Index, document.Err)
			}
			if len(document.Source) > 0 { // else it has just been deleted
				hits[i].Source = document.Source
			}
		}
	}
	return nil
}
