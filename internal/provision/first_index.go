package provision

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// A data stream is created without a body, so only a template can give its
// first index a setting. For one that later indices must not have, or that
// belongs in no template of the user's, a copy of the ruling template outranks
// it while the stream is created.

// firstIndexPrefix comes before the stream's name in that of the copy.
const firstIndexPrefix = "esferry-first-index-of-"

// Contents is what is known of the documents that a new data stream is for.
type Contents struct {
	// Start and End bound their timestamps, if they come from a time series.
	Start, End string
	// Rebuilt says that they come from an index that rebuilds _source.
	Rebuilt bool
}

// earliestTime is the first that every kind of timestamp field can hold.
const earliestTime = "1970-01-01T00:00:00Z"

// Stream creates a data stream, for which a template must exist.
func (p *Provisioner) Stream(ctx context.Context, name string) (created bool, err error) {
	return p.StreamFor(ctx, name, Contents{})
}

// StreamFor is Stream for documents whose source is known.
func (p *Provisioner) StreamFor(ctx context.Context, name string, contents Contents) (created bool, err error) {
	if err := CheckName(name); err != nil {
		return false, err
	}
	r := stream(name)
	r.put = func(ctx context.Context, r resource) (cluster.Response, error) {
		outranked, err := p.outrankTemplate(ctx, name, contents)
		if err != nil {
			return cluster.Response{}, err
		}
		reply, err := p.put(ctx, r)
		if outranked {
			err = cmp.Or(err, p.removeFirstIndexTemplate(context.WithoutCancel(ctx), name))
		}
		return reply, err
	}
	if created, err = p.ensure(ctx, r); err != nil {
		return created, err
	}
	return created, p.FinishStream(ctx, name)
}

// FinishStream hands a stream back to its own template, if the process that created it was killed before it could.
func (p *Provisioner) FinishStream(ctx context.Context, name string) error {
	found, _ := p.read(ctx, stream(name)) // a user who may not see the stream cannot mend it either
	if templateOf(found) != firstIndexPrefix+name {
		return nil
	}
	return p.removeFirstIndexTemplate(ctx, name)
}

func templateOf(stream []byte) string { return gjson.GetBytes(stream, "data_streams.0.template").Str }

// outrankTemplate does nothing where the ruling template is all that the first index needs.
func (p *Provisioner) outrankTemplate(ctx context.Context, name string, contents Contents) (outranked bool, err error) {
	server, err := p.client.Server(ctx)
	if err != nil || !server.HasIndexModes() && !server.DerivesVectors() {
		return false, err
	}
	resolved, err := p.templateSettings(ctx, name)
	if err != nil || resolved == nil {
		return false, err
	}
	storage := cluster.StorageOf(func(name string) string { return resolved[name] }, "")
	first := keepingVectors(server, resolved)
	if len(first) == 0 && storage.Mode == cluster.StandardMode {
		return false, nil
	}
	templates, err := ListTemplates(ctx, p.client)
	ruling := templates.Ruling(name)
	if err != nil || !ruling.MakesStreams() {
		return false, err
	}
	found, err := p.read(ctx, template("index", ruling.Name, nil))
	if err != nil {
		return false, err
	}
	body := gjson.GetBytes(found, "index_templates.0.index_template")
	own := settingsIn(body.Get("template"))
	chosenMode := !ruling.BuiltIn && (own.has(cluster.ModeSetting) || body.Get("composed_of.0").Exists())
	switch {
	case storage.MakesIDs() && !own.has(cluster.StartTimeSetting):
		// Left to itself, the server takes only the documents of the last two hours.
		maps.Copy(first, contents.span())
	case storage.Mode == cluster.LogsMode && storage.RebuildsSource && !chosenMode && !contents.Rebuilt:
		// Elasticsearch 9 gives this mode to any stream named logs-*-*.
		first[cluster.SourceModeSetting] = "stored"
	}
	if len(first) == 0 {
		return false, nil
	}

	copied := members(body.Get("{composed_of,ignore_missing_component_templates,data_stream,_meta}"))
	copied["index_patterns"], copied["priority"] = []string{name}, ruling.Priority+1
	copied["template"] = withSettings(body.Get("template"), first)
	err = p.putFirstIndexTemplate(ctx, name, copied)
	if cluster.Withheld(err) {
		p.warnf("The data stream %q is left to its template, without the settings %v that would take every document as it is: %v", name, first, err)
		return false, nil
	}
	return err == nil, err
}

func (c Contents) span() cluster.Object {
	span := cluster.Object{cluster.StartTimeSetting: cmp.Or(c.Start, earliestTime)}
	if c.End != "" {
		span[cluster.EndTimeSetting] = c.End
	}
	return span
}

func firstIndexPath(stream string) string {
	return cluster.Path("_index_template", firstIndexPrefix+stream)
}

func (p *Provisioner) putFirstIndexTemplate(ctx context.Context, stream string, template cluster.Object) error {
	body, _ := json.Marshal(template) // it has been decoded from JSON
	_, err := p.put(ctx, resource{path: firstIndexPath(stream), body: body})
	return err
}

func (p *Provisioner) removeFirstIndexTemplate(ctx context.Context, stream string) error {
	remove := cluster.Request{Method: http.MethodDelete, Path: firstIndexPath(stream)}
	_, err := p.client.Do(ctx, remove)
	if cluster.TemplateInUse(err) { // OpenSearch keeps it for as long as it matches a stream
		if err = p.putFirstIndexTemplate(ctx, stream, cluster.Object{"index_patterns": []string{firstIndexPrefix + stream}}); err == nil {
			_, err = p.client.Do(ctx, remove)
		}
	}
	if err != nil && !cluster.NotFound(err) {
		return fmt.Errorf("cannot delete the index template %q, which was only for the first index of %q: %w", firstIndexPrefix+stream, stream, err)
	}
	return nil
}
