package migrate

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/checkpoint"
	"github.com/esferry/esferry/internal/cluster"
)

// Target is what a name stands for on a server.
type Target struct {
	cluster        string // its UUID, unless that is hidden
	name           string
	indices        []concreteIndex // none if nothing has the name
	finalPipelines []string
}

type concreteIndex struct{ name, uuid string }

var (
	rolloverNumber = regexp.MustCompile(`-(\d{6,})$`)
	// A lifecycle policy may replace an index by a copy with a prefix and another UUID.
	lifecycleCopy = regexp.MustCompile(`^(shrink|restored|partial|downsample)-`)
)

// generation is an index's number in a series that rolls over, or zero.
func (i concreteIndex) generation() (number int) {
	if match := rolloverNumber.FindStringSubmatch(i.name); match != nil {
		number, _ = strconv.Atoi(match[1])
	}
	return number
}

// FindTarget looks up an index, an alias or a data stream.
func FindTarget(ctx context.Context, client *cluster.Client, name string) (Target, error) {
	server, err := client.Server(ctx)
	if err != nil {
		return Target{}, err
	}
	found := Target{cluster: server.ClusterUUID, name: name}
	reply, err := client.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path(name, "_settings", "index.uuid,"+finalPipeline)})
	if cluster.IndexMissing(err) {
		return found, nil
	}
	if err != nil {
		return found, fmt.Errorf("cannot look up the target: %w", err)
	}
	for index, described := range gjson.ParseBytes(reply.Body).ForEach {
		found.indices = append(found.indices, concreteIndex{index.Str, described.Get("settings.index.uuid").Str})
		if pipeline := described.Get("settings." + finalPipeline).Str; pipeline != "" && pipeline != cluster.NoPipeline {
			found.finalPipelines = append(found.finalPipelines, pipeline)
		}
	}
	return found, nil
}

// Exists reports whether anything has the name.
func (t Target) Exists() bool { return len(t.indices) > 0 }

// Identity is the text for checkpoint.target. A data stream has no identifier
// of its own, so its newest index stands for it, and goes on doing so in later
// runs: the stored text is kept for as long as it means this target.
func (t Target) Identity(ctx context.Context, store checkpoint.Store) (string, error) {
	return t.identityAfter(checkpoint.StoredTarget(ctx, store), store)
}

func (t Target) identityAfter(stored string, store checkpoint.Store) (string, error) {
	switch {
	case stored != "" && !t.Exists():
		return "", otherTarget(store, "or its target was deleted: it was saved for %q, and this server has no %s", stored, t.name)
	case !t.Exists():
		return "", nil
	case t.continues(stored):
		return stored, nil
	}
	identity := t.identity()
	if stored != "" && stored != identity {
		return "", otherTarget(store, "or the target was made anew: it was saved for %q, and this run has %q", stored, identity)
	}
	return identity, nil
}

// identity is for a target that exists.
func (t Target) identity() string {
	newest := slices.MaxFunc(t.indices, func(a, b concreteIndex) int { return cmp.Compare(a.generation(), b.generation()) })
	return strings.Join([]string{t.cluster, t.name, newest.name, newest.uuid}, "/")
}

// lastLookPatience keeps a server that has gone from failing a copy that it has confirmed.
const lastLookPatience = 5 * time.Second

// CheckTargets is for the end of a copy. A server makes a deleted target anew
// for the next document, so no write shows that the earlier ones are gone.
func (m *Migration) CheckTargets(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lastLookPatience)
	defer cancel()
	return forEach(ctx, m.Steps, func(ctx context.Context, s *Step) error {
		if s.hidden || !s.found.Exists() {
			return nil
		}
		now, err := FindTarget(ctx, m.Target, s.Name)
		// Where each index keeps its name, retention may remove one on both sides.
		if err != nil || now.continues(s.found.identity()) || !now.Exists() && m.Name == "" {
			return nil
		}
		return fmt.Errorf("the target %s was deleted during the copy, with what had been written to it: copy again, from the start", s.Name)
	})
}

func otherTarget(store checkpoint.Store, format string, args ...any) error {
	reason := "belongs to another target, " + fmt.Sprintf(format, args...)
	return &checkpoint.RefusedError{Name: store.String(), Reason: reason, Remedy: "run with the earlier target"}
}

// continues reports whether an identity from an earlier run is this target's.
func (t Target) continues(identity string) bool {
	parts := strings.Split(identity, "/")
	if len(parts) != 4 || parts[0] != t.cluster {
		return false
	}
	known := concreteIndex{parts[2], parts[3]}
	if slices.Contains(t.indices, known) {
		return true
	}
	// Retention may have deleted that index, but then every older one too. A
	// series that was made anew counts from the start again.
	return parts[1] == t.name && known.generation() > 0 && !slices.ContainsFunc(t.indices, func(i concreteIndex) bool {
		return i.generation() <= known.generation() && !lifecycleCopy.MatchString(i.name)
	})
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
