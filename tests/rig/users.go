package rig

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Role is what a user may do, in the words of the server that it is for.
type Role struct {
	Cluster []string
	Indices []Grant
}

// Grant gives privileges on the indices that match Name.
type Grant struct {
	Name       string
	Privileges []string
	Query      string // shows only the documents that match it
	Hidden     string // a field that is not shown
	Masked     string // a field that OpenSearch shows as a hash
}

const userPassword = "Password-0f-a-test"

// NewUser makes a user with one role for this test, and returns a handle that speaks as that user.
func (s *Server) NewUser(role Role) *Server {
	s.t.Helper()
	return s.NewUsers(role)[0]
}

// NewUsers is NewUser for many at once, as OpenSearch reloads all its users for each change.
func (s *Server) NewUsers(roles ...Role) (users []*Server) {
	s.t.Helper()
	named := map[string]Role{}
	for _, role := range roles {
		name := s.token + "-" + strings.ToLower(rand.Text()[:8])
		named[name] = role
		users = append(users, s.as(url.UserPassword(name, userPassword)))
	}
	if s.IsOpenSearch() {
		s.addOpenSearchUsers(named)
		return users
	}
	for name, role := range named {
		s.Must("PUT", "/_security/role/"+name, encode(role.forElasticsearch()))
		s.Must("PUT", "/_security/user/"+name, encode(object{"password": userPassword, "roles": []string{name}}))
		s.t.Cleanup(func() {
			s.Must("DELETE", "/_security/user/"+name+"?refresh=false", "")
			s.Must("DELETE", "/_security/role/"+name+"?refresh=false", "")
		})
	}
	return users
}

// ChangeRole replaces the role of a user that NewUser has made.
func (s *Server) ChangeRole(user *Server, role Role) {
	s.t.Helper()
	address, err := url.Parse(user.URL)
	check(s.t, err)
	if name := address.User.Username(); s.IsOpenSearch() {
		s.patchSecurity("roles", []object{{"op": "replace", "path": "/" + name, "value": role.forOpenSearch()}})
	} else {
		s.Must("PUT", "/_security/role/"+name, encode(role.forElasticsearch()))
	}
}

// WithoutCredentials returns a handle whose URL names no user, to go with an API key.
func (s *Server) WithoutCredentials() *Server { return s.as(nil) }

func (s *Server) as(user *url.Userinfo) *Server {
	address, err := url.Parse(s.URL)
	check(s.t, err)
	address.User = user
	return ServerAt(s.t, address.String())
}

// NewAPIKey makes an Elasticsearch API key of this handle's user, which the roles limit further if there are any.
func (s *Server) NewAPIKey(roles ...Role) string {
	s.t.Helper()
	descriptors := object{}
	for _, role := range roles {
		descriptors[rand.Text()] = role.forElasticsearch()
	}
	return s.Must("POST", "/_security/api_key", encode(object{"name": s.token, "expiration": "1h", "role_descriptors": descriptors})).Get("encoded").Str
}

type object = map[string]any

func (r Role) forElasticsearch() object {
	indices := []object{}
	for _, grant := range r.Indices {
		entry := object{"names": []string{grant.Name}, "privileges": grant.Privileges}
		if grant.Query != "" {
			entry["query"] = grant.Query
		}
		if grant.Hidden != "" {
			entry["field_security"] = object{"grant": []string{"*"}, "except": []string{grant.Hidden}}
		}
		indices = append(indices, entry)
	}
	return object{"cluster": append([]string{}, r.Cluster...), "indices": indices}
}

func (r Role) forOpenSearch() object {
	indices := []object{}
	for _, grant := range r.Indices {
		entry := object{"index_patterns": []string{grant.Name}, "allowed_actions": grant.Privileges}
		if grant.Query != "" {
			entry["dls"] = grant.Query
		}
		if grant.Hidden != "" {
			entry["fls"] = []string{"~" + grant.Hidden}
		}
		if grant.Masked != "" {
			entry["masked_fields"] = []string{grant.Masked}
		}
		indices = append(indices, entry)
	}
	return object{"cluster_permissions": append([]string{}, r.Cluster...), "index_permissions": indices}
}

// spentUsers are, by server, the removals of the users whose tests have ended.
// They go with the next change, as each one takes OpenSearch up to seconds.
var spentUsers = struct {
	sync.Mutex
	removals map[string][]object
}{removals: map[string][]object{}}

func (s *Server) addOpenSearchUsers(named map[string]Role) {
	s.t.Helper()
	spentUsers.Lock()
	roles, users := slices.Clone(spentUsers.removals[s.URL]), spentUsers.removals[s.URL]
	delete(spentUsers.removals, s.URL)
	spentUsers.Unlock()
	for name, role := range named {
		roles = append(roles, object{"op": "add", "path": "/" + name, "value": role.forOpenSearch()})
		users = append(users, object{"op": "add", "path": "/" + name, "value": object{"password": userPassword, "opendistro_security_roles": []string{name}}})
	}
	s.patchSecurity("roles", roles)
	s.patchSecurity("internalusers", users)
	s.t.Cleanup(func() {
		spentUsers.Lock()
		defer spentUsers.Unlock()
		for name := range named {
			spentUsers.removals[s.URL] = append(spentUsers.removals[s.URL], object{"op": "remove", "path": "/" + name})
		}
	})
}

// patching keeps this process's changes apart: OpenSearch holds all users in one document, and all roles in another.
var patching sync.Mutex

func (s *Server) patchSecurity(kind string, operations []object) {
	s.t.Helper()
	patching.Lock()
	defer patching.Unlock()
	var reply *Reply
	poll(func() bool {
		reply = s.Do("PATCH", "/_plugins/_security/api/"+kind, encode(operations))
		return reply.Status != http.StatusConflict // with another process
	})
	if !reply.OK() {
		s.t.Fatalf("changing the %s: status %d: %s", kind, reply.Status, reply.Body)
	}
}
