package elasticsearch

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/cluster"
)

// prefixedID is how --prefix-ids spells its id, which is meant to keep documents apart and not to merge them.
var prefixedID = regexp.MustCompile(`^\$\{!\s*@_index\b.*\}:\$\{!\s*@_id\s*\}$`)

// newClashes returns nil where the user has chosen the ids, or chosen to overwrite.
func newClashes(res *service.Resources, operations *operations, writer bulk.Config) *adapter.Clashes {
	if writer.Overwrite || writer.DropIDs || !operations.id.IsEmpty() && !prefixedID.MatchString(operations.id.Origin()) {
		return nil
	}
	return adapter.NewClashes(res, func(msg *service.Message) adapter.Place {
		return placeOf(&operations.of(service.MessageBatch{msg}, nil)[0], msg)
	})
}

func placeOf(op *bulk.Op, msg *service.Message) adapter.Place {
	id, _ := msg.MetaGet(adapter.MetaID)
	return adapter.Place{Space: adapter.Space{Name: op.Index, Prefix: strings.TrimSuffix(op.ID, id)}, ID: id, Routing: op.Routing}
}

func storesWhole(op *bulk.Op) bool {
	return op.ID != "" && (op.Action == bulk.Index || op.Action == bulk.Create)
}

// admit rejects the parts of a split message that would overwrite each other.
func (o *output) admit(batch service.MessageBatch, ops []bulk.Op) {
	for i := 0; o.clashes != nil && i < len(ops); i++ {
		if op := &ops[i]; storesWhole(op) && op.Outcome != bulk.Rejected {
			if err := o.clashes.Admit(batch[i], placeOf(op, batch[i]), op.Body); err != nil {
				op.ID = "" // so that its dead letter gets one of its own
				op.Reject(fmt.Errorf("%w: give each its own, as with id: ${! @_id }-${! this.line }", err))
			}
		}
	}
}

// checkReplaced counts the documents that took another's place, and fails if the source has both.
func (o *output) checkReplaced(ctx context.Context, batch service.MessageBatch, ops []bulk.Op) error {
	var replaced int64
	var stored []adapter.Stored
	possible := o.clashes.ArePossible()
	for i := range ops {
		op := &ops[i]
		if op.Replaced() {
			replaced++
		}
		if possible && storesWhole(op) && op.MetAnother() {
			stored = append(stored, adapter.Stored{Message: batch[i], Place: placeOf(op, batch[i])})
		}
	}
	if replaced > 0 {
		o.job.Note("replaced", replaced)
	}
	clashes, err := o.clashes.Find(ctx, stored)
	if err != nil || len(clashes) == 0 {
		return err
	}
	return o.firstInOneShard(ctx, clashes)
}

const clashRemedy = "give each its own with id or --id (--prefix-ids parts those of different indices), " +
	"or set overwrite or --overwrite to keep one document for each id"

// firstInOneShard passes over documents whose routings lead to different
// shards. The target shows that: the two routings then find different documents.
func (o *output) firstInOneShard(ctx context.Context, clashes []adapter.Clash) error {
	var addresses []cluster.Address
	for _, c := range clashes {
		if c.OtherRouting == c.At.Routing {
			return fmt.Errorf("%w: %s", c, clashRemedy)
		}
		index, id := c.At.Space.Name, c.At.Space.Prefix+c.At.ID
		addresses = append(addresses, cluster.Address{Index: index, ID: id, Routing: c.At.Routing}, cluster.Address{Index: index, ID: id, Routing: c.OtherRouting})
	}
	found, err := o.client.Get(ctx, addresses)
	for i, c := range clashes {
		if err == nil {
			err = cmp.Or(found[2*i].Err, found[2*i+1].Err)
		}
		if err != nil {
			return fmt.Errorf("%w unless they are in different shards, which cannot be seen (%s): %s", c, err.Error(), clashRemedy)
		}
		if own, other := found[2*i], found[2*i+1]; own.Found && other.Found && own.Routing == other.Routing {
			return fmt.Errorf("%w, as both routings lead to one shard: create it with as many shards as the source, %s", c, clashRemedy)
		}
	}
	return nil
}
