package cli

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
)

// readiness has the shape of Benthos's own reply.
type readiness struct {
	Error    string            `json:"error,omitempty"`
	Statuses []componentStatus `json:"statuses"`
}

type componentStatus struct {
	Label     string `json:"label"`
	Path      string `json:"path"`
	Connected bool   `json:"connected"`
	Error     string `json:"error,omitempty"`
}

// serveReadiness replaces Benthos's /ready, to which our components look
// connected throughout an outage, with one that also asks their servers.
func serveReadiness(res *service.Resources, stream *service.RunningStreamSummary) {
	const description = "Returns 200 OK if all inputs and outputs are connected and their servers answer, otherwise 503."
	adapter.ManagerOf(res).RegisterEndpoint("/ready", description, func(w http.ResponseWriter, r *http.Request) {
		var reply readiness
		ready := true
		if err := adapter.Job(res).Reach(r.Context()); err != nil {
			reply.Error, ready = err.Error(), false
		}
		for _, status := range stream.ConnectionStatuses() {
			component := componentStatus{Label: status.Label(), Path: strings.Join(status.Path(), "."), Connected: status.Active()}
			if err := status.Err(); err != nil {
				component.Error = err.Error()
			}
			reply.Statuses, ready = append(reply.Statuses, component), ready && status.Active()
		}
		w.Header().Set("Content-Type", "application/json")
		if !ready {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(reply) // fails only if the caller has gone
	})
}
