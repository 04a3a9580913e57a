package cluster

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Privilege is a right on an index, by Elasticsearch's name for it.
type Privilege string

// The privileges that messages name.
const (
	Read         Privilege = "read"
	ViewMetadata Privilege = "view_index_metadata"
	Maintenance  Privilege = "maintenance"
	Monitor      Privilege = "monitor"
)

var openSearchActions = map[Privilege]string{
	ViewMetadata: "indices:admin/get, indices:admin/mappings/get, indices:admin/shards/search_shards and indices:monitor/settings/get",
	Maintenance:  "indices:admin/refresh*",
	Monitor:      "indices:monitor/stats",
}

// Privilege is what a role on this server must list to have p.
func (s Server) Privilege(p Privilege) string {
	if actions, differs := openSearchActions[p]; differs && s.Flavor == OpenSearch {
		return actions
	}
	return string(p)
}

// listedIndices keeps an error about a wide pattern to one line.
const listedIndices = 5

// Lacks is the 403 that the server did not give when it left indices out of a reply.
func (s Server) Lacks(p Privilege, indices []string) error {
	names := strings.Join(indices[:min(len(indices), listedIndices)], ", ")
	if more := len(indices) - listedIndices; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return lackError(fmt.Sprintf("this user lacks the privilege %s on %s", s.Privilege(p), names))
}

type lackError string

func (e lackError) Error() string { return string(e) }
func (lackError) Unwrap() error   { return &Error{Class: Denied, Status: http.StatusForbidden} }

// User is who a cluster takes the client for.
type User struct {
	// Secured is false only if the cluster has said that it has no security.
	Secured bool
	// Identity is the user's name, roles and API key, as far as the cluster tells them.
	Identity string

	apiKey string // its id
}

// userProbe holds the answer to Client.User.
type userProbe struct {
	mu   sync.Mutex
	user *User
}

// User asks the cluster once. It makes a single attempt, since a caller
// that wrongly takes a cluster for secured only asks more than it had to.
func (c *Client) User(ctx context.Context) User {
	c.userProbe.mu.Lock()
	defer c.userProbe.mu.Unlock()
	if c.userProbe.user != nil {
		return *c.userProbe.user
	}
	path := "/_security/_authenticate"
	if server, _ := c.Server(ctx); server.Flavor == OpenSearch { // callers have met its error
		path = "/_plugins/_security/authinfo"
	}
	reply, err := c.Send(ctx, Request{Method: http.MethodGet, Path: path})
	user := User{Secured: !lacksSecurity(err)}
	if err == nil {
		user.apiKey = gjson.GetBytes(reply.Body, "api_key.id").Str
		user.Identity = gjson.GetBytes(reply.Body, "[username,user_name,roles,api_key.id]").Raw
	}
	if err == nil || !user.Secured || StatusOf(err) == http.StatusUnauthorized || Withheld(err) {
		c.userProbe.user = &user
	}
	return user
}

// lacksSecurity also knows the 500 with which Elasticsearch 7 says so.
func lacksSecurity(err error) bool {
	return LacksAPI(err) || NotFound(err) || StatusOf(err) == http.StatusBadRequest ||
		says(err, "Security must be explicitly enabled") || says(err, "Security is not enabled")
}

// HidesDocuments reports whether document-level security narrows the client's
// searches of an expression. Both products then refuse to profile one.
func (c *Client) HidesDocuments(ctx context.Context, expression string) (hides bool, err error) {
	server, err := c.Server(ctx)
	if err != nil || !c.User(ctx).Secured {
		return false, err
	}
	err = c.Retry().Do(ctx, func() error {
		_, err := c.Send(ctx, server.Search(expression, nil, []byte(`{"size":0,"profile":true,"query":{"match_none":{}}}`)))
		hides = says(err, "document level security") || says(err, "when DLS is activated")
		if hides || hasType(err, "search_phase_execution_exception") { // a search that fails on the shards has passed security
			return nil
		}
		return err
	})
	return hides, err
}
