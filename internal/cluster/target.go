package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Target is what the name of an index, an alias or a data stream stands for at one moment.
type Target struct {
	Cluster, Name  string  // the cluster's UUID, unless that is hidden
	Indices        []Index // none if nothing has the name
	FinalPipelines []string
}

// Index is a concrete index.
type Index struct {
	Name, UUID string
	// Restore identifies the last restore of a snapshot in place, which keeps the UUID. It is mostly empty.
	Restore string
}

// FindTarget looks up a name. That nothing has it is no error.
func (c *Client) FindTarget(ctx context.Context, name string) (Target, error) {
	server, err := c.Server(ctx)
	if err != nil {
		return Target{}, err
	}
	found := Target{Cluster: server.ClusterUUID, Name: name}
	reply, err := c.Do(ctx, Request{Method: http.MethodGet, Path: Path(name, "_settings", "index.uuid,index.history.uuid,index.final_pipeline")})
	if IndexMissing(err) {
		return found, nil
	}
	if err != nil {
		return found, fmt.Errorf("cannot look up the target: %w", err)
	}
	for index, described := range gjson.ParseBytes(reply.Body).ForEach {
		settings := described.Get("settings.index")
		found.Indices = append(found.Indices, Index{index.Str, settings.Get("uuid").Str, settings.Get("history.uuid").Str})
		if pipeline := settings.Get("final_pipeline").Str; pipeline != "" && pipeline != NoPipeline {
			found.FinalPipelines = append(found.FinalPipelines, pipeline)
		}
	}
	return found, nil
}

// Exists reports whether anything has the name.
func (t Target) Exists() bool { return len(t.Indices) > 0 }

// Identity is a text by which Continues knows the target later. It is empty if
// there is no target. Checkpoints store it, so its form must stay:
//
//	CLUSTER/NAME/INDEX/UUID/RESTORES
//
// A data stream has no identifier of its own, so its newest index stands for it.
// RESTORES has commas between its entries. The first release wrote no such part.
func (t Target) Identity() string {
	if !t.Exists() {
		return ""
	}
	newest := slices.MaxFunc(t.Indices, func(a, b Index) int { return cmp.Compare(Generation(a.Name), Generation(b.Name)) })
	return strings.Join([]string{t.Cluster, t.Name, newest.Name, newest.UUID, strings.Join(t.restores(), ",")}, "/")
}

func (t Target) restores() (restores []string) {
	for _, index := range t.Indices {
		if index.Restore != "" {
			restores = append(restores, index.Restore)
		}
	}
	slices.Sort(restores)
	return restores
}

// Continues reports whether the target is the one that had this identity, and
// has lost none of its writes since, other than by retention.
func (t Target) Continues(identity string) bool {
	parts := strings.Split(identity, "/")
	if len(parts) < 4 || parts[0] != t.Cluster || !t.Exists() || t.RestoredSince(identity) {
		return false
	}
	name, index, uuid := parts[1], parts[2], parts[3]
	if slices.ContainsFunc(t.Indices, func(i Index) bool { return i.Name == index && i.UUID == uuid }) {
		return true
	}
	// Retention may have deleted that index, but then every older one too. A
	// series that was made anew counts from the start again.
	return name == t.Name && Generation(index) > 0 && !slices.ContainsFunc(t.Indices, func(i Index) bool {
		return Generation(i.Name) <= Generation(index) && !lifecycleCopy.MatchString(i.Name)
	})
}

// RestoredSince reports whether one of the indices was restored in place after the target had this identity.
func (t Target) RestoredSince(identity string) bool {
	parts := strings.Split(identity, "/")
	return len(parts) == 5 && slices.ContainsFunc(t.restores(), func(restore string) bool {
		return !slices.Contains(strings.Split(parts[4], ","), restore)
	})
}

// MovedSince reports whether the name has become an alias of quite other indices
// of the same cluster, as after a reindex.
func (t Target) MovedSince(identity string) bool {
	parts := strings.Split(identity, "/")
	return len(parts) >= 4 && parts[0] == t.Cluster && t.Exists() && !slices.ContainsFunc(t.Indices, func(i Index) bool {
		return i.Name == t.Name || i.Name == parts[2] || SeriesOf(i.Name) != "" && SeriesOf(i.Name) == SeriesOf(parts[2])
	})
}

// NameIn is the target's name in an identity.
func NameIn(identity string) string {
	_, rest, _ := strings.Cut(identity, "/")
	name, _, _ := strings.Cut(rest, "/")
	return name
}
