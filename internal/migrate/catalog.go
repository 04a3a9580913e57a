// Package migrate is what a copy does apart from moving documents: it reads how
// the source's indices are defined, plans and creates their like on the target,
// and refuses a copy that would lose or spoil documents.
package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/cluster"
)

type object = map[string]any

// Catalog is the indices and data streams of a source. Manifests store it, so
// later releases must go on reading this shape.
type Catalog struct {
	Flavor      cluster.Flavor `json:"flavor,omitempty"`
	Definitions []Definition   `json:"indices"`
	// Partial says why the documents are known to be less than the source held.
	Partial string `json:"partial,omitempty"`
}

// Definition is one index or data stream.
type Definition struct {
	Name string `json:"name"`
	// Unknown says that nothing but the name could be learnt.
	Unknown  bool              `json:"unknown,omitempty"`
	Settings Settings          `json:"settings,omitempty"`
	Mappings object            `json:"mappings,omitempty"`
	Aliases  map[string]object `json:"aliases,omitempty"`
	Stream   *Stream           `json:"data_stream,omitempty"`
	// Backing lists those of a stream's indices whose names do not tell the stream's.
	Backing []string `json:"backing,omitempty"`
	// DateMath is the name, such as <logs-{now/d}-000001>, under which the index was created.
	DateMath string `json:"date_math,omitempty"`
	// RebuildsVectors is for an index that does so by the server's default, which a copy does not inherit.
	RebuildsVectors bool `json:"rebuilds_vectors,omitempty"`

	indices []cluster.Index
}

// Add lists an index of which only the name is known, unless it is listed.
func (c *Catalog) Add(index string) {
	if c.holding(index) == nil {
		c.Definitions = append(c.Definitions, Definition{Name: cluster.StreamOrIndex(index), Unknown: true})
	}
}

// SourceOf is the index or data stream that a document's _index belongs to.
func (c *Catalog) SourceOf(index string) string {
	if d := c.holding(index); d != nil {
		return d.Name
	}
	return cluster.StreamOrIndex(index)
}

// holding finds the definition that a document's _index belongs to.
func (c *Catalog) holding(index string) *Definition {
	name := cluster.StreamOrIndex(index)
	for i := range c.Definitions {
		if d := &c.Definitions[i]; d.Name == name || slices.Contains(d.Backing, index) {
			return d
		}
	}
	return nil
}

// indexDescription is one index in the reply to GET /INDEX.
type indexDescription struct {
	Settings, Mappings object
	Aliases            map[string]object
	DataStream         string `json:"data_stream"`
}

// Describe reads the definitions of what an expression stands for. Of an index
// that the user may only search, it gives the name.
func Describe(ctx context.Context, client *cluster.Client, expression string) (Catalog, error) {
	server, err := client.Server(ctx)
	if err != nil {
		return Catalog{}, err
	}
	catalog := Catalog{Flavor: server.Flavor}
	if cluster.NamesRemote(expression) { // a server describes no index of a remote cluster
		return describeNames(ctx, client, expression, catalog)
	}
	indices, forbidden, err := cluster.GetByIndex[indexDescription](ctx, client, expression)
	if cluster.Withheld(err) {
		return describeNames(ctx, client, expression, catalog)
	} else if err != nil {
		return catalog, explainMissing(err, client, expression)
	}

	// Of a stream's indices, the newest has the last word.
	for _, name := range slices.SortedFunc(maps.Keys(indices), byAge) {
		index := indices[name]
		owner := cmp.Or(index.DataStream, name)
		d := catalog.holding(owner)
		if d == nil {
			catalog.Definitions = append(catalog.Definitions, Definition{Name: owner})
			d = &catalog.Definitions[len(catalog.Definitions)-1]
		}
		d.take(name, index)
	}
	catalog.addUnknown(forbidden)
	slices.SortFunc(catalog.Definitions, func(a, b Definition) int { return cmp.Compare(a.Name, b.Name) })
	if err := describeVectors(ctx, client, server, catalog); err != nil {
		return catalog, err
	}
	return catalog, describeStreams(ctx, client, catalog)
}

func byAge(a, b string) int {
	return cmp.Or(cmp.Compare(cluster.Generation(a), cluster.Generation(b)), cmp.Compare(a, b))
}

func describeNames(ctx context.Context, client *cluster.Client, expression string, catalog Catalog) (Catalog, error) {
	names, err := client.Readable(ctx, expression)
	catalog.addUnknown(names)
	if cluster.Withheld(err) {
		return catalog, nil // the documents will tell
	}
	return catalog, explainMissing(err, client, expression)
}

func (c *Catalog) addUnknown(indices []string) {
	for _, name := range indices {
		c.Add(name)
		d := c.holding(name)
		d.indices = append(d.indices, cluster.Index{Name: name})
	}
}

func explainMissing(err error, client *cluster.Client, expression string) error {
	if cluster.IndexMissing(err) {
		return fmt.Errorf("the source index %q is not on %v; check its name: %w", expression, client, err)
	}
	return err
}

// Narrow returns an expression without the system indices that a pattern such as
// * matches by chance. The server itself leaves out only the hidden ones.
func Narrow(ctx context.Context, client *cluster.Client, expression string) (string, error) {
	narrowed := cluster.SplitNames(expression)
	if at := slices.Index(narrowed, "_all"); at >= 0 {
		narrowed[at] = "*"
	}
	expression = strings.Join(narrowed, ",")
	if !slices.ContainsFunc(narrowed, func(part string) bool { return part[0] == '*' }) {
		return expression, nil
	}
	if _, err := client.Server(ctx); err != nil {
		return "", err
	}
	names, err := client.Readable(ctx, expression)
	if err != nil && !cluster.Withheld(err) {
		return "", explainMissing(err, client, expression)
	}
	for _, name := range names {
		if cluster.MatchedByChance(expression, name) {
			narrowed = append(narrowed, "-"+name+"*") // as a pattern it may also match nothing
		}
	}
	return strings.Join(narrowed, ","), nil
}

func get(ctx context.Context, client *cluster.Client, path string, into any) error {
	return client.Decode(ctx, cluster.Request{Method: http.MethodGet, Path: path}, into)
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // every value here has been decoded from JSON
	return text
}
