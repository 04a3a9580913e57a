package cli

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/migrate"
)

// escortFor keeps a migration in step with the indices that the documents turn out to come from.
func escortFor(migration *migrate.Migration) adapter.Escort {
	router := indexRouter{migration: migration, sources: map[string]string{}}
	return adapter.Escort{Admit: router.admit, Target: migration.Identity}
}

type indexRouter struct {
	migration *migrate.Migration
	sources   map[string]string // the index or stream of each _index; empty if it is left out
}

// admit gives the documents of a backing index their stream's name.
func (r indexRouter) admit(ctx context.Context, batch service.MessageBatch) (service.MessageBatch, error) {
	admitted := batch[:0]
	for _, msg := range batch {
		index, _ := msg.MetaGet(adapter.MetaIndex)
		source, known := r.sources[index]
		// Documents without ids overwrite nothing, wherever they come from.
		if _, hasID := msg.MetaGetMut(adapter.MetaID); index == "" || (!hasID && r.migration.Name != "") {
			source = index
		} else if !known {
			var err error
			if source, err = r.migration.Route(ctx, index); err != nil && !errors.Is(err, migrate.ErrLeftOut) {
				return nil, err
			}
			r.sources[index] = source
		}
		switch source {
		case index:
		case "":
			continue
		default:
			msg.MetaSetMut(adapter.MetaIndex, source)
			msg.MetaSetMut(adapter.MetaBackingIndex, index)
		}
		admitted = append(admitted, msg)
	}
	return admitted, nil
}
