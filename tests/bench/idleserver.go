package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/esferry/esferry/tests/rig"
)

// idleServer confirms bulk items without storing them. To anything else it gives
// the answer that the real server gave to the first such request.
type idleServer struct {
	upstream *rig.Server
	delay    time.Duration // before each reply to a bulk request
	items    atomic.Int64

	mu      sync.Mutex
	answers map[string]*rig.Reply
}

// intoIdle returns a contender that has to send want items to an idle server.
func (b *bench) intoIdle(name string, want int, delay time.Duration, write func(url, index string) measure) contender {
	index := b.server.Name("idle")
	b.server.Do("PUT", "/"+index, indexBody) // It may be there from another contender.
	idle := &idleServer{upstream: b.server, delay: delay, answers: map[string]*rig.Reply{}}
	listener := httptest.NewServer(idle)
	b.Cleanup(listener.Close)
	return contender{name, func() measure {
		m := write(listener.URL, index)
		if got := idle.items.Swap(0); int(got) != want {
			b.Fatalf("%s sent %d documents, not %d", name, got, want)
		}
		return m
	}}
}

func (s *idleServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if !strings.HasSuffix(r.URL.Path, "/_bulk") {
		reply := s.answer(r)
		w.WriteHeader(reply.Status)
		_, _ = w.Write(reply.Body)
		return
	}
	reply, items, err := confirm(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.items.Add(items)
	time.Sleep(s.delay)
	_, _ = w.Write(reply)
}

func (s *idleServer) answer(r *http.Request) *rig.Reply {
	body, _ := io.ReadAll(r.Body) // The real server refuses a broken one.
	key := r.Method + " " + r.RequestURI + " " + string(body)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.answers[key] == nil {
		s.answers[key] = s.upstream.Do(r.Method, r.RequestURI, string(body))
	}
	return s.answers[key]
}

// confirm returns the reply to a bulk body, at the least cost: it looks at
// nothing but the first word of each action line.
func confirm(body io.Reader) (reply []byte, items int64, err error) {
	reply = []byte(`{"errors":false,"items":[`)
	lines := bufio.NewReaderSize(body, 128<<10)
	for ; ; items++ {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) && len(line) == 0 {
			return append(bytes.TrimSuffix(reply, []byte(",")), "]}"...), items, nil
		}
		action, _, found := bytes.Cut(line, []byte(":"))
		if err != nil || !found {
			return nil, 0, errors.New("malformed action line")
		}
		reply = append(append(reply, action...), `:{"status":201}},`...)
		for skip := string(action) != `{"delete"`; skip; skip = errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		if err != nil {
			return nil, 0, err
		}
	}
}
