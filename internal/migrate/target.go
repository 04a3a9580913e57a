package migrate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/esferry/esferry/internal/checkpoint"
	"github.com/esferry/esferry/internal/cluster"
)

// Identity is the text for checkpoint.target: the stored one, for as long as it means this target.
func Identity(ctx context.Context, t cluster.Target, store checkpoint.Store) (string, error) {
	stored := checkpoint.StoredTarget(ctx, store)
	current, err := identityAfter(t, stored, store)
	return cmp.Or(stored, current), err
}

// identityAfter is the text to save, unless the stored one means another target.
func identityAfter(t cluster.Target, stored string, store checkpoint.Store) (string, error) {
	switch current := t.Identity(); {
	case stored == "" || t.Continues(stored):
		return current, nil
	case !t.Exists():
		return "", otherTarget(store, "or its target was deleted: it was saved for %q, and this server has no %s", stored, t.Name)
	case t.RestoredSince(stored):
		reason := fmt.Sprintf("does not fit the target: %s was restored from a snapshot, and may lack what had been copied", t.Name)
		return "", &checkpoint.RefusedError{Name: store.String(), Reason: reason}
	default:
		return "", otherTarget(store, "or the target was made anew: it was saved for %q, and this run has %q", stored, current)
	}
}

func otherTarget(store checkpoint.Store, format string, args ...any) error {
	reason := "belongs to another target, " + fmt.Sprintf(format, args...)
	return &checkpoint.RefusedError{Name: store.String(), Reason: reason, Remedy: "run with the earlier target"}
}

// identities binds a checkpoint to the targets of a copy. For a named target
// the text is its Identity. Where each index keeps its name, it is a heading
// and then every target's Identity, with spaces between, which no name holds.
type identities struct {
	store   checkpoint.Store
	text    string            // as it is stored
	heading string            // empty for a named target
	stored  map[string]string // by name
}

func loadIdentities(ctx context.Context, store checkpoint.Store, server cluster.Server, name string) (*identities, error) {
	text := checkpoint.StoredTarget(ctx, store)
	if name != "" {
		return &identities{store: store, text: text, stored: map[string]string{name: text}}, nil
	}
	known := &identities{store: store, text: text, heading: "by-name:" + server.ClusterUUID, stored: map[string]string{}}
	for i, entry := range strings.Fields(text) {
		if i == 0 && entry != known.heading {
			return nil, otherTarget(store, "or to another cluster: it was saved for %q, and this run has %q", entry, known.heading)
		}
		if parts := strings.Split(entry, "/"); len(parts) > 1 {
			known.stored[parts[1]] = entry
		}
	}
	return known, nil
}
