package provision

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// Recent servers by default store no vectors in _source, and rebuild them,
// rounded, for each read. That can be turned off only when an index is created.

// settingsIn returns the settings of an index's definition by their full names.
func settingsIn(definition gjson.Result) leaves {
	return flatten(definition.Get("settings"), func(path string) string { return "index." + strings.TrimPrefix(path, "index.") })
}

// keepingVectors returns what to add to settings so that _source is stored
// whole. Settings that make a choice themselves get nothing.
func keepingVectors(server cluster.Server, settings leaves) cluster.Object {
	switch {
	case server.ExcludesVectors() && !settings.has(cluster.VectorsOutOfSourceSetting):
		return cluster.Object{cluster.VectorsOutOfSourceSetting: false}
	case server.DerivesVectors() && settings[cluster.KNNSetting] == "true" && !settings.has(cluster.DerivedVectorsSetting):
		// The server takes the second only beside the first, even if a template has that.
		return cluster.Object{cluster.KNNSetting: true, cluster.DerivedVectorsSetting: false}
	}
	return cluster.Object{}
}

// withSettings returns a definition with further settings, of which those that it has in any spelling are left out.
func withSettings(definition gjson.Result, further cluster.Object) cluster.Object {
	own, settings := settingsIn(definition), members(definition.Get("settings"))
	for name, value := range further {
		if _, set := own[name]; !set {
			settings[name] = value
		}
	}
	changed := members(definition)
	changed["settings"] = settings
	return changed
}

// putIndex creates an index that keeps the bytes of its documents.
func (p *Provisioner) putIndex(ctx context.Context, r resource) (cluster.Response, error) {
	server, err := p.client.Server(ctx)
	if err != nil {
		return cluster.Response{}, err
	}
	definition := gjson.ParseBytes(r.body)
	settings := settingsIn(definition)
	if _, set := settings[cluster.KNNSetting]; server.DerivesVectors() && !set {
		inherited, err := p.inheritsKNN(ctx, r.name)
		if err != nil {
			return cluster.Response{}, err
		}
		settings[cluster.KNNSetting] = strconv.FormatBool(inherited)
	}
	keeping := keepingVectors(server, settings)
	return p.putWith(ctx, r, keeping, withSettings(definition, keeping))
}

// putTemplate creates an index template whose indices keep the bytes of their documents.
func (p *Provisioner) putTemplate(ctx context.Context, r resource) (cluster.Response, error) {
	server, err := p.client.Server(ctx)
	if err != nil {
		return cluster.Response{}, err
	}
	body, definition := members(gjson.ParseBytes(r.body)), gjson.GetBytes(r.body, "template")
	keeping := keepingVectors(server, settingsIn(definition))
	body["template"] = withSettings(definition, keeping)
	return p.putWith(ctx, r, keeping, body)
}

// putWith sends body, which is r's own with settings added. A server that hides
// its version may turn out not to have those, and then does not need them.
func (p *Provisioner) putWith(ctx context.Context, r resource, added, body cluster.Object) (cluster.Response, error) {
	if len(added) == 0 {
		return p.put(ctx, r)
	}
	extended := r
	extended.body, _ = json.Marshal(body) // it has been decoded from JSON
	reply, err := p.put(ctx, extended)
	if cluster.RefusesSetting(err, slices.Collect(maps.Keys(added))...) {
		return p.put(ctx, r)
	}
	return reply, err
}

func (p *Provisioner) put(ctx context.Context, r resource) (cluster.Response, error) {
	return p.client.Do(ctx, cluster.Request{Method: http.MethodPut, Path: r.path, Query: r.query, Body: r.body})
}
