package bulk

// requestSize is how many bytes a request may hold.
type requestSize struct{ now, ceiling int }

// tooLarge is for a request of a size that the server will never take.
func (s *requestSize) tooLarge(bytes int) {
	s.ceiling = min(s.ceiling, bytes/2)
	s.now = min(s.now, s.ceiling)
}

// noRoom is for a request for which the server had no memory just then.
func (s *requestSize) noRoom(bytes int) { s.now = min(s.now, bytes/2) }

// taken is for a request that the server took. Growth is slow, as a limit that
// lasts costs a refusal and a wait each time that it is reached.
func (s *requestSize) taken() { s.now = min(s.now+s.now/8+1, s.ceiling) }
