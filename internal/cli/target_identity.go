package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/checkpoint"
	"github.com/esferry/esferry/internal/cluster"
)

// foundTarget is what a name stands for on a server.
type foundTarget struct {
	cluster  string // its UUID, unless that is hidden
	name     string
	isStream bool
	indices  []concreteIndex // none if nothing has the name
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

func findTarget(ctx context.Context, client *cluster.Client, name string) (foundTarget, error) {
	server, err := client.Server(ctx)
	if err != nil {
		return foundTarget{}, err
	}
	found := foundTarget{cluster: server.ClusterUUID, name: name}
	// For an alias of streams this lists those. A server without data streams fails, and has none.
	reply, _ := client.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path("_data_stream", name)})
	for _, index := range gjson.GetBytes(reply.Body, "data_streams.#.indices|@flatten").Array() {
		found.isStream = true
		found.indices = append(found.indices, concreteIndex{index.Get("index_name").Str, index.Get("index_uuid").Str})
	}
	if found.isStream {
		return found, nil
	}
	reply, err = client.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path(name, "_settings", "index.uuid")})
	if cluster.HasType(err, "index_not_found_exception") {
		return found, nil
	}
	if err != nil {
		return found, fmt.Errorf("cannot look up the target: %w", err)
	}
	for index, settings := range gjson.ParseBytes(reply.Body).ForEach {
		found.indices = append(found.indices, concreteIndex{index.Str, settings.Get("settings.index.uuid").Str})
	}
	return found, nil
}

func (t foundTarget) exists() bool { return len(t.indices) > 0 }

// identity is the text for checkpoint.target. A data stream has no identifier
// of its own, so its newest index stands for it, and goes on doing so in later
// runs: the stored text is kept for as long as it means this target.
func (t foundTarget) identity(ctx context.Context, store checkpoint.Store) (string, error) {
	stored := checkpoint.StoredTarget(ctx, store)
	switch {
	case stored != "" && !t.exists():
		reason := fmt.Sprintf("belongs to another target, or its target was deleted: it was saved for %q, and this server has no %s", stored, t.name)
		return "", &checkpoint.RefusedError{Name: store.String(), Reason: reason, Remedy: "run with the earlier target"}
	case !t.exists():
		return "", nil
	case t.continues(stored):
		return stored, nil
	}
	newest := slices.MaxFunc(t.indices, func(a, b concreteIndex) int { return cmp.Compare(a.generation(), b.generation()) })
	return strings.Join([]string{t.cluster, t.name, newest.name, newest.uuid}, "/"), nil
}

// continues reports whether an identity from an earlier run is this target's.
func (t foundTarget) continues(identity string) bool {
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
