package chaos_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/esferry/esferry/tests/rig"
)

// ending is what happens to a run at its moment, which is one of its requests.
type ending string

const (
	calm         ending = "no faults"
	passes       ending = "only passing faults"
	terminated   ending = "SIGTERM"
	killed       ending = "kill -9"
	killedLater  ending = "kill -9 after writes have hung for a checkpoint's interval"
	staysDown    ending = "an outage that lasts"
	staysBlocked ending = "a write block that lasts"
	denied       ending = "credentials that stop working"
	crashes      ending = "a crash of one node, or of all"
)

// storm is the faults of one run.
type storm struct {
	tr       *trial
	work     work
	ending   ending
	patience patience
	started  time.Time
	busy     sync.RWMutex // read-locked by every request in the proxy

	mu        sync.Mutex // guards all below
	random    *rand.Rand
	faults    []fault
	supply    int // of faults for whole requests
	itemOdds  int // one item in so many is turned away; zero for none
	maxBody   int
	moment    int
	requests  int
	struck    time.Time // when the moment came
	downUntil time.Time
	blocked   int // writes that the block has yet to meet
	mayLeak   bool
	history   []string
}

func newStorm(tr *trial, w work, ending ending) *storm {
	// A source of its own keeps the trial's later choices from depending on timing.
	random := rand.New(rand.NewPCG(tr.Uint64(), 0))
	s := &storm{tr: tr, work: w, ending: ending, started: time.Now(), random: random, moment: 2 + random.IntN(30), maxBody: 1 << 30}
	switch ending {
	case calm:
		return s
	case staysDown, staysBlocked:
		s.patience.retryFor = 400 * time.Millisecond
	case crashes:
		s.moment = 6 + random.IntN(12)
		if !w.once {
			s.patience.retryFor = pick(random, 0, 0, time.Second)
		}
	}
	s.supply, s.itemOdds = 3+random.IntN(10), pick(random, 0, 8, 30)
	if random.IntN(4) == 0 {
		s.maxBody = 1500 + random.IntN(3000)
	}
	for _, f := range faults {
		if random.IntN(2) == 0 {
			s.faults = append(s.faults, f)
		}
	}
	if !w.ordered && ending != crashes && random.IntN(6) == 0 {
		s.patience.timeout = 2 * time.Second
		s.faults = append(s.faults, silence)
		s.mayLeak = true // on a busy machine, any request may time out
	}
	return s
}

func (s *storm) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return fmt.Sprintf("%s at request %d of %d; one item in %d turned away; bodies up to %d; %s",
		s.ending, s.moment, s.requests, s.itemOdds, s.maxBody, strings.Join(s.history, "; "))
}

// longest is the time after which the run counts as hung.
func (s *storm) longest() time.Duration {
	if s.ending == crashes {
		return 6 * time.Minute
	}
	return 90 * time.Second
}

func (s *storm) rules() []rig.Rule {
	return []rig.Rule{s.handle, rig.When(rig.IsBulk, rig.MaxBody(s.maxBody)), rig.RejectItems(s.itemStatus)}
}

func (s *storm) handle(r *rig.Request) *rig.Reply {
	s.busy.RLock()
	defer s.busy.RUnlock()
	select {
	case <-r.Done():
		return rig.DropRequest(r)
	default:
	}
	if rule := s.choose(r); rule != nil {
		if reply := rule(r); reply != nil {
			return reply
		}
	}
	return r.Forward()
}

// choose returns the rule for a request, or nil to let it pass.
func (s *storm) choose(r *rig.Request) (rule rig.Rule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.requests++; s.requests >= s.moment && s.ending != passes && s.ending != calm {
		if rule = s.strike(r); rule != nil {
			s.mayLeak = s.mayLeak || s.ending == crashes || touchesContext(r)
			return rule
		}
	}
	switch {
	case time.Now().Before(s.downUntil):
		rule = rig.DropRequest
	case s.blocked > 0 && rig.IsBulk(r):
		if s.blocked--; s.blocked == 0 {
			s.block(false)
		}
	case s.supply > 0 && len(s.faults) > 0 && s.random.IntN(3) == 0:
		if f := pick(s.random, s.faults...); f.fits(r) {
			s.supply--
			s.history = append(s.history, fmt.Sprintf("%d %s %s: %s", s.requests, r.Method, strings.ReplaceAll(r.Path, s.tr.Name(""), ""), f.name))
			rule = f.rule(s)
			s.mayLeak = s.mayLeak || f.losesReply && touchesContext(r)
		}
	}
	return rule
}

// strike is the ending's rule for the request at its moment, and for those after it.
func (s *storm) strike(r *rig.Request) rig.Rule {
	first := s.struck.IsZero()
	if first && (s.ending == staysBlocked || s.ending == killedLater) && s.work.target.index != "" && !rig.IsBulk(r) {
		return nil
	}
	if first {
		s.struck = time.Now()
	}
	switch s.ending {
	case staysDown:
		return pick(s.random, rig.DropRequest, rig.Status(http.StatusServiceUnavailable))
	case denied:
		return rig.Status(http.StatusUnauthorized)
	case staysBlocked:
		if first {
			s.blocked = 1 << 30
			s.block(true)
		}
	case killed, killedLater:
		if first || rig.IsBulk(r) && s.random.IntN(2) == 0 {
			var never rig.Gate
			return pick(s.random, never.Hold, never.HoldReply)
		}
	case terminated:
		if first {
			return rig.Delay(100 * time.Millisecond)
		}
	case crashes:
		if isClosed(s.tr.ticket.begun) {
			return nil
		}
		return func(*rig.Request) *rig.Reply {
			<-s.tr.ticket.begun
			return nil
		}
	}
	return nil
}

func (s *storm) itemStatus(rig.Item) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.itemOdds == 0 || s.random.IntN(s.itemOdds) > 0 {
		return 0
	}
	return pick(s.random, http.StatusTooManyRequests, http.StatusServiceUnavailable)
}

// block sets or lifts a real write block on the target, as soon as the cluster is there to do it.
func (s *storm) block(on bool) {
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if status := s.direct("PUT", "/"+s.work.target.index+"/_settings", fmt.Sprintf(`{"index.blocks.write":%t}`, on)); status != 0 && status < 500 {
			return
		}
	}
}

// direct goes past the proxy. Its status is zero if the node is down.
func (s *storm) direct(method, path, body string) (status int) {
	request, _ := http.NewRequest(method, s.tr.Reachable()+path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	reply.Body.Close()
	return reply.StatusCode
}

func (s *storm) hasStruck() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.struck.IsZero() && (s.ending != crashes || !isClosed(s.tr.ticket.over)) && s.ending != staysBlocked
}

func (s *storm) signalIsDue() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	const checkpointInterval = 1200 * time.Millisecond
	return !s.struck.IsZero() &&
		(s.ending == terminated || s.ending == killed || s.ending == killedLater && time.Since(s.struck) > checkpointInterval)
}

// callOff keeps a moment that has not come yet from coming.
func (s *storm) callOff() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moment = 1 << 30
}

// mayFail reports whether the storm explains a run's failure.
func (s *storm) mayFail(stderr string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ending == calm:
		return false
	case s.patience != patience{}, s.ending == denied && !s.struck.IsZero():
		return true
	}
	// A cursor that is broken again and again gives up.
	return strings.Contains(stderr, "failed 5 times")
}

// end waits for the requests that the process left behind, and lifts the faults.
func (s *storm) end() {
	s.tr.proxy.Use(rig.DropRequest)
	s.busy.Lock()
	defer s.busy.Unlock()
	if s.blocked > 0 {
		s.block(false)
	}
}

func touchesContext(r *rig.Request) bool {
	return rig.IsOpenPIT(r) || r.Query.Has("scroll") || r.Method == http.MethodDelete
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
