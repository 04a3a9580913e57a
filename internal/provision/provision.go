// Package provision creates what a write needs: indices, templates, lifecycle
// policies and data streams. It never changes what is set, so every call is
// safe to repeat, and to make from several processes at once.
package provision

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// Provisioner works on one cluster. It is safe for concurrent use.
type Provisioner struct {
	client *cluster.Client
	warn   func(string)
	warned sync.Map
}

// New returns a provisioner. warn hears, once each, where what exists differs
// from what was asked for, and what could not be checked.
func New(client *cluster.Client, warn func(string)) *Provisioner {
	return &Provisioner{client: client, warn: warn}
}

func (p *Provisioner) warnf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if _, repeated := p.warned.LoadOrStore(text, true); !repeated {
		p.warn(text)
	}
}

// Index creates an index from a body of settings, mappings and aliases, unless
// the name is taken by an index, an alias or a data stream.
func (p *Provisioner) Index(ctx context.Context, name string, body []byte) (created bool, err error) {
	if !IsDateMath(name) {
		if err := CheckName(name); err != nil {
			return false, err
		}
	}
	return p.ensure(ctx, p.index(name, body))
}

// DatedIndex is Index through date math that now gives the name. The server
// remembers the date math, and names the index's rollovers by it.
func (p *Provisioner) DatedIndex(ctx context.Context, name, dateMath string, body []byte) (created bool, err error) {
	r := p.index(name, body)
	r.put = func(ctx context.Context, r resource) (cluster.Response, error) {
		reply, err := p.putIndex(ctx, p.index(dateMath, body))
		made := gjson.GetBytes(reply.Body, "index").Str
		if err != nil || made == name {
			return reply, err
		}
		// The date has changed this very moment.
		if reply, err := p.client.Do(ctx, cluster.Request{Method: http.MethodDelete, Path: cluster.Path(made)}); err != nil {
			return reply, err
		}
		return p.putIndex(ctx, r)
	}
	return p.ensure(ctx, r)
}

func (p *Provisioner) index(name string, body []byte) resource {
	return resource{
		kind: "index", name: name, path: cluster.Path(name), body: body, searchable: true, put: p.putIndex,
		differences: func(found []byte) []string {
			return definitionDifferences(gjson.ParseBytes(body), gjson.GetBytes(found, "@values|@reverse|0"))
		},
	}
}

// Template creates an index template from the body of its API.
func (p *Provisioner) Template(ctx context.Context, name string, body []byte) (created bool, err error) {
	r := template("index", name, body)
	r.put = p.putTemplate
	return p.ensure(ctx, r)
}

// ComponentTemplate creates a component template from the body of its API.
func (p *Provisioner) ComponentTemplate(ctx context.Context, name string, body []byte) (created bool, err error) {
	return p.ensure(ctx, template("component", name, body))
}

func template(sort, name string, body []byte) resource {
	return resource{
		kind: sort + " template", name: name, path: cluster.Path("_"+sort+"_template", name), body: body,
		query: url.Values{"create": {"true"}},
		differences: func(found []byte) []string {
			return definitionDifferences(gjson.ParseBytes(body), gjson.GetBytes(found, sort+"_templates.0."+sort+"_template"))
		},
	}
}

func stream(name string) resource {
	return resource{kind: "data stream", name: name, path: cluster.Path("_data_stream", name), searchable: true}
}

// IsDateMath reports whether name is one such as <logs-{now/d}>, which means another index as time passes.
func IsDateMath(name string) bool { return strings.HasPrefix(name, "<") }

var errInvalidName = errors.New("not a valid index name")

// IsInvalidName reports whether err is about a name that no index or data stream can have.
func IsInvalidName(err error) bool {
	return errors.Is(err, errInvalidName) || cluster.InvalidIndexName(err)
}

// CheckName refuses what the server would too, but only after reading it as a pattern, a list or an API.
func CheckName(name string) error {
	const forbidden, longest = `\/*?"<>|,#:`, 255
	if name == "" || name == "." || name == ".." || len(name) > longest || name != strings.ToLower(name) ||
		strings.ContainsAny(name, forbidden+" ") || strings.ContainsAny(name[:1], "_-+") {
		return fmt.Errorf("%q is %w: it must be in lower case, have at most %d bytes, not start with _, - or +, and hold no space and none of %s",
			name, errInvalidName, longest, forbidden)
	}
	return nil
}

// resource is something that GET reads and PUT creates at the same path.
type resource struct {
	kind, name  string
	path        string
	query       url.Values // of the PUT
	body        []byte
	differences func(found []byte) []string // nil if there is nothing to compare
	searchable  bool
	put         func(context.Context, resource) (cluster.Response, error) // nil to send the body as it is
}

func (r resource) String() string { return fmt.Sprintf("%s %q", r.kind, r.name) }

// read returns the server's description of r, or nil if r is missing.
func (p *Provisioner) read(ctx context.Context, r resource) ([]byte, error) {
	reply, err := p.client.Do(ctx, cluster.Request{Method: http.MethodGet, Path: r.path})
	switch {
	case cluster.NotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot read the %v: %w", r, err)
	case gjson.GetBytes(reply.Body, "data_streams").Raw == "[]": // the name is that of an index
		return nil, nil
	}
	return reply.Body, nil
}

var errUnseen = errors.New("this user may neither see nor create it")

// IsUnseen reports that something was not created, and may or may not exist.
// A caller with no definition to deliver can leave it to the first write.
func IsUnseen(err error) bool { return errors.Is(err, errUnseen) }

// ensure is for a resource whose PUT never overwrites.
func (p *Provisioner) ensure(ctx context.Context, r resource) (created bool, err error) {
	found, readErr := p.read(ctx, r)
	if found != nil {
		p.compare(r, found)
		return false, nil
	}
	if readErr != nil && !cluster.Forbidden(readErr) {
		return false, readErr
	}
	if readErr != nil && r.searchable && p.answersSearches(ctx, r.name) {
		p.warnHidden(r)
		return false, nil
	}
	created, err = p.create(ctx, r)
	if readErr != nil && cluster.Forbidden(err) {
		return false, fmt.Errorf("%w; it may exist, but %w: grant either", err, errUnseen)
	}
	return created, err
}

// answersSearches proves that a name exists to a user who may not read its definition.
func (p *Provisioner) answersSearches(ctx context.Context, name string) bool {
	indices, _ := p.client.Readable(ctx, name)
	return len(indices) > 0
}

func (p *Provisioner) create(ctx context.Context, r resource) (created bool, err error) {
	if r.put == nil {
		r.put = p.put
	}
	_, err = r.put(ctx, r)
	if err == nil {
		return true, nil
	}
	// Another process may have been quicker, or an attempt whose reply was lost.
	if found, _ := p.read(ctx, r); found != nil {
		p.compare(r, found)
		return false, nil
	}
	if cluster.AlreadyExists(err) {
		return false, nil
	}
	return false, fmt.Errorf("cannot create the %v: %w", r, err)
}

// listedDifferences keeps the warning about a wholly different mapping to one line.
const listedDifferences = 8

func (p *Provisioner) compare(r resource, found []byte) {
	if r.differences == nil {
		return
	}
	differences := r.differences(found)
	if more := len(differences) - listedDifferences; more > 0 {
		differences = append(differences[:listedDifferences], fmt.Sprintf("and %d more", more))
	}
	if len(differences) > 0 {
		p.warnf("The %v already exists and differs from the config; it is left as it is: %s", r, strings.Join(differences, "; "))
	}
}

func (p *Provisioner) warnHidden(r resource) {
	p.warnf("This user may not read the %v, so it is not compared with the config", r)
}
