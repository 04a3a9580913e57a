package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/esferry/esferry/internal/checkpoint"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/provision"
)

// Options describes a copy into a cluster.
type Options struct {
	// Source is nil for files. Expression is what is read there, as Narrow returns it.
	Source     *cluster.Client
	Expression string
	// Catalog is what is known of the source so far.
	Catalog Catalog
	// Guess returns the properties for a new index whose source has no definition. It may be nil.
	Guess func() (json.RawMessage, error)

	Target *cluster.Client
	Name   string // empty if each index keeps its own

	Merge       bool             // several indices may go into Name
	Partitioned bool             // other processes copy the other shares, maybe at this moment
	Follow      bool             // the source may match no index yet
	DryRun      bool             // nothing will be created, so Plan asks more
	Checkpoint  checkpoint.Store // may be nil
	Warn        func(string)
}

// Migration is the plan of a copy. Only Identity is safe for concurrent use.
type Migration struct {
	Options
	Steps []*Step

	server      cluster.Server
	sameCluster bool
	provisioner *provision.Provisioner
	templates   func() (provision.Templates, error) // the target's
	answers     sync.Map                            // for once
	identities  *identities                         // nil without a checkpoint
	identity    atomic.Value
	firstSource string
}

// RefusedError says why a copy must not be made as it was asked for.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

func refuse(format string, args ...any) error { return &RefusedError{fmt.Sprintf(format, args...)} }

// Plan works out what the target needs, and changes nothing. What the target
// cannot take is in the steps' Problems, and Create refuses it.
func Plan(ctx context.Context, options Options) (m *Migration, err error) {
	m = &Migration{Options: options, provisioner: provision.New(options.Target, options.Warn)}
	if m.server, err = m.Target.Server(ctx); err != nil {
		return nil, err
	}
	if m.Source != nil {
		source, err := m.Source.Server(ctx)
		if err != nil {
			return nil, err
		}
		m.sameCluster = (source.ClusterUUID != "" && source.ClusterUUID == m.server.ClusterUUID) || m.Source.String() == m.Target.String()
	}
	if m.Checkpoint != nil {
		if m.identities, err = loadIdentities(ctx, m.Checkpoint, m.server, m.Name); err != nil {
			return nil, err
		}
	}
	if m.Name == "" {
		return m, m.planByName(ctx)
	}
	if strings.ContainsAny(m.Name, "*,") {
		return nil, refuse("the target %q is a pattern or a list: name one index, or none to let each keep its own name", m.Name)
	}
	return m, m.planNamed(ctx)
}

// planNamed plans the one step of a copy into Name.
func (m *Migration) planNamed(ctx context.Context) error {
	for _, d := range m.Catalog.Definitions {
		if err := m.admit(d.Name); err != nil {
			return err
		}
	}
	m.Steps = nil
	return m.plan(ctx, []*Step{{Name: m.Name, sources: m.Catalog.Definitions}})
}

// awaitsSource reports whether a step's target is missing, and has no index to be made after yet.
func (m *Migration) awaitsSource(s *Step) bool {
	return m.Follow && s.Action != Use && len(s.sources) == 0
}

// planByName adds a step for each definition that has none.
func (m *Migration) planByName(ctx context.Context) error {
	var steps []*Step
	for _, d := range m.Catalog.Definitions {
		if m.step(d.Name) == nil && !cluster.MatchedByChance(m.Expression, d.Name) {
			steps = append(steps, &Step{Name: d.Name, sources: []Definition{d}})
		}
	}
	return m.plan(ctx, steps)
}

func (m *Migration) step(name string) *Step {
	if at := slices.IndexFunc(m.Steps, func(s *Step) bool { return s.Name == name }); at >= 0 {
		return m.Steps[at]
	}
	return nil
}

func (m *Migration) plan(ctx context.Context, steps []*Step) error {
	m.answers.Clear()
	m.templates = sync.OnceValues(func() (provision.Templates, error) { return provision.ListTemplates(ctx, m.Target) })
	if err := forEach(ctx, steps, m.survey); err != nil {
		return err
	}
	m.Steps = append(m.Steps, steps...)
	if m.DryRun {
		m.rehearse(ctx)
	}
	return nil
}

// forEach works on a few steps at once, since the server batches changes to its state.
func forEach(ctx context.Context, steps []*Step, work func(context.Context, *Step) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, step := range steps {
		group.Go(func() error { return work(ctx, step) })
	}
	return group.Wait()
}

// once asks each question of one plan a single time.
func once[T any](m *Migration, question string, ask func() T) T {
	answer, _ := m.answers.LoadOrStore(question, sync.OnceValue(ask))
	return answer.(func() T)()
}

// admit refuses a second source for a named target.
func (m *Migration) admit(source string) error {
	if m.firstSource == "" {
		m.firstSource = source
	}
	if m.Merge || source == m.firstSource {
		return nil
	}
	return refuse("the source holds several indices, such as %s and %s, and in %s their equal ids would overwrite each other: "+
		"add --prefix-ids to put INDEX: before each id, or --overwrite to keep one document for each id, "+
		"or name no index in the target to let each keep its own name", m.firstSource, source, m.Name)
}

// Refusal names all that stands in the way of the copy, or is nil.
func (m *Migration) Refusal() error {
	var lines []string
	for _, step := range m.Steps {
		for _, problem := range step.Problems {
			lines = append(lines, "\n  "+step.Name+": "+problem)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return refuse("%v cannot take the source as it is:%s\n"+
		"A target that exists is used as it is, so you can create it to suit; --dry-run prints the source's definition to start from",
		m.server, strings.Join(lines, ""))
}

// Create makes what is missing on the target.
func (m *Migration) Create(ctx context.Context) error {
	if err := m.Refusal(); err != nil {
		return err
	}
	pending := slices.DeleteFunc(slices.Clone(m.Steps), func(s *Step) bool { return s.done || m.awaitsSource(s) })
	if err := forEach(ctx, pending, m.create); err != nil {
		return err
	}
	// Indices of one pattern mostly have the same to say.
	names := map[string][]string{}
	for _, step := range pending {
		step.done = true
		for _, note := range step.ByHand {
			names[note] = append(names[note], step.Name)
		}
	}
	for _, note := range slices.Sorted(maps.Keys(names)) {
		subject := names[note][0]
		if more := len(names[note]) - 1; more > 0 {
			subject += fmt.Sprintf(" and %d more", more)
		}
		m.Warn(subject + ": " + note)
	}
	m.identity.Store(m.identityText())
	m.Guess = nil // files can be looked at only before they are read
	return nil
}

func (m *Migration) identityText() string {
	if m.identities == nil {
		return ""
	}
	entries := []string{m.identities.heading}
	for _, step := range m.Steps {
		entries = append(entries, step.identity)
	}
	return strings.Join(strings.Fields(strings.Join(entries, " ")), " ")
}

// Identity is the text that binds a checkpoint to the targets that Create has
// seen to. It grows with each index that Route adds.
func (m *Migration) Identity() string {
	text, _ := m.identity.Load().(string)
	return text
}

// CheckedIdentity is the text to open the checkpoint with: its own, which Plan
// has held against the targets, or for a new checkpoint that of those that exist.
func (m *Migration) CheckedIdentity() string {
	return cmp.Or(m.identities.text, m.identityText())
}
