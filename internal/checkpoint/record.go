package checkpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// formatVersion changes only when an older release would misread a record.
const formatVersion = 1

// Identity says what a position is good for. Nothing in it may be a secret.
type Identity struct {
	// Source holds each setting that decides what is read, by the name that
	// the user knows it by, such as {"input": "eventstore", "stream": "$all"}.
	// An empty value is the same as none.
	Source map[string]string `json:"source"`
	// Target identifies where the messages went. It may be empty.
	Target string `json:"target,omitempty"`
	// CurrentTarget, if not nil, gives the Target to save: one that has grown since it was checked.
	CurrentTarget func() string `json:"-"`
	// CurrentOutputs, if not nil, gives the entries to replace in the stored Outputs.
	CurrentOutputs func() Outputs `json:"-"`
	// CheckTarget, if not nil, is asked before a new position is saved, and at
	// Close. Its error fails the save; one made by Void also spoils the checkpoint.
	CheckTarget func(context.Context) error `json:"-"`
}

// Outputs say, by an output's place in its pipeline, what identifies its targets.
// Unlike Marks they do not go with one position, and the output checks them itself.
type Outputs map[string][]string

// Void marks the proof that what a checkpoint has passed is no longer in the target.
func Void(cause error) error { return voidError{cause} }

type voidError struct{ error }

func (e voidError) Unwrap() error { return e.error }

// record is the stored form. It has no position until the first one is saved.
type record struct {
	Version int `json:"version"`
	Identity
	Seed     string          `json:"seed,omitempty"`
	Position json.RawMessage `json:"position,omitempty"`
	Marks    Marks           `json:"marks,omitempty"`
	Outputs  Outputs         `json:"outputs,omitempty"`
	Void     string          `json:"void,omitempty"` // why no run may go on from the position
}

func (r *record) encode() []byte {
	data, _ := json.Marshal(r) // its raw parts have been encoded or decoded before
	return append(data, '\n')
}

// RefusedError says why a run will not go on from a checkpoint.
type RefusedError struct {
	Name   string // the checkpoint's place
	Reason string // completes "checkpoint NAME ..."
	Remedy string // what to do in order to keep the position; may be empty
}

func (e *RefusedError) Error() string {
	remedy := "delete the checkpoint or name another to start from the beginning"
	if e.Remedy != "" {
		remedy = e.Remedy + ", or " + remedy
	}
	return fmt.Sprintf("checkpoint %s %s; %s", e.Name, e.Reason, remedy)
}

func corrupt(store Store, cause error) error {
	return &RefusedError{store.String(), fmt.Sprintf("is corrupt (%v)", cause), "restore it from a backup"}
}

// loadRecord returns nil if nothing was ever saved.
func loadRecord(ctx context.Context, store Store) (*record, error) {
	data, found, err := store.Load(ctx)
	switch {
	case errors.Is(err, errInUse):
		return nil, fmt.Errorf("checkpoint %s %w", store, err)
	case err != nil:
		return nil, fmt.Errorf("checkpoint %s cannot be read: %w", store, err)
	case !found:
		return nil, nil
	case len(bytes.TrimSpace(data)) == 0:
		return nil, corrupt(store, errors.New("it is empty"))
	}
	// A newer record may have any shape, so its version is read alone.
	var head struct{ Version int }
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, corrupt(store, err)
	}
	if head.Version > formatVersion {
		reason := fmt.Sprintf("has format version %d, and this release reads up to %d", head.Version, formatVersion)
		return nil, &RefusedError{store.String(), reason, "upgrade esferry"}
	}
	var stored record
	switch err := decodeStrictly(data, &stored); {
	case err != nil:
		return nil, corrupt(store, err)
	case stored.Version < 1 || stored.Source == nil:
		return nil, corrupt(store, errors.New("it has no version or no source"))
	case string(stored.Position) == "null":
		return nil, corrupt(store, errors.New("its position is null"))
	}
	return &stored, nil
}

func (r *record) checkIdentity(store Store, want Identity) error {
	if err := r.checkSource(store, want.Source); err != nil {
		return err
	}
	if r.Target != want.Target {
		reason := fmt.Sprintf("belongs to another target, or the target was made anew: it was saved for %q, and this run has %q", r.Target, want.Target)
		return &RefusedError{store.String(), reason, "run with the earlier target"}
	}
	return nil
}

// StoredTarget returns the target to which the checkpoint in store is bound, for
// a caller that knows when two different texts mean the same target. It is
// empty if there is none, or if Open would find the checkpoint unreadable.
func StoredTarget(ctx context.Context, store Store) string {
	stored, _ := loadRecord(ctx, store)
	if stored == nil || stored.Position == nil {
		return ""
	}
	return stored.Target
}

// StoredPosition reads the position that Open would start from, if there is
// one, into the value that into points to. It leaves the target to the caller.
func StoredPosition(ctx context.Context, store Store, source map[string]string, into any) error {
	stored, err := loadRecord(ctx, store)
	if stored == nil || stored.Position == nil {
		return err
	}
	if err := stored.checkSource(store, source); err != nil {
		return err
	}
	if err := decodeStrictly(stored.Position, into); err != nil {
		return corrupt(store, err)
	}
	return nil
}

// checkSource refuses a position that is void, or names the first setting that differs.
func (r *record) checkSource(store Store, want map[string]string) error {
	if r.Void != "" {
		return &RefusedError{Name: store.String(), Reason: "has passed what the target no longer holds (" + r.Void + ")"}
	}
	// Between two kinds of input every other difference is beside the point.
	names := slices.Concat([]string{"input"}, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(r.Source)))
	for _, name := range names {
		if r.Source[name] != want[name] {
			reason := fmt.Sprintf("belongs to another source: its %s is %q, and this run has %q", name, r.Source[name], want[name])
			return &RefusedError{store.String(), reason, "run with the earlier settings"}
		}
	}
	return nil
}

func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	return decoder.Decode(into)
}
