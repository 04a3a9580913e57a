package rig

import (
	"crypto/rand"
	"fmt"
	"strings"
)

// Snapshot is a snapshot of some indices, in a repository of its own.
type Snapshot struct{ path, indices string }

// Snapshot takes a snapshot. The server needs a path.repo, as those of the tests have.
func (s *Server) Snapshot(indices string) Snapshot {
	s.t.Helper()
	name := s.Name(strings.ToLower(rand.Text()[:6]))
	s.Must("PUT", "/_snapshot/"+name, fmt.Sprintf(`{"type":"fs","settings":{"location":%q}}`, name))
	taken := Snapshot{"/_snapshot/" + name + "/only", indices}
	reply := s.Must("PUT", taken.path+"?wait_for_completion=true", fmt.Sprintf(`{"indices":%q,"include_global_state":false}`, indices))
	if reply.Get("snapshot.state").Str != "SUCCESS" {
		s.t.Fatalf("the snapshot of %s failed: %s", indices, reply.Body)
	}
	return taken
}

// Restore closes the snapshot's indices and restores them in place, which keeps their UUIDs.
func (s *Server) Restore(taken Snapshot) {
	s.t.Helper()
	s.Must("POST", "/"+taken.indices+"/_close", "")
	s.Must("POST", taken.path+"/_restore?wait_for_completion=true", "")
	s.Must("GET", "/_cluster/health/"+taken.indices+"?wait_for_status=yellow&timeout=3m", "")
}
