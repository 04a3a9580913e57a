package rig

// NamesOn returns other, a handle that has given out no name yet, with the names
// of s. What a copy creates there under the source's names is then deleted too.
func (s *Server) NamesOn(other *Server) *Server {
	other.token = s.token
	other.Name("")
	return other
}
