package chaos_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// work is one kind of run, with its data in place.
type work struct {
	route
	// wrong says how the target differs from what it should finally be, or "".
	wrong func() string
	// held is the most documents that a run may claim to have delivered by now.
	held func() int
	// afterFailure, if set, checks what else must hold when a run has not finished.
	afterFailure func()
	// stir, if set, changes the source or the target: between runs, and under a follower.
	stir func()
	// afterwards, if set, goes on once the work is done.
	afterwards func()
	// documents is what a run that starts afresh and succeeds must count.
	documents int
	// ordered work has several operations for a document. It gets no timeouts,
	// as a request that the server applies late cannot be called back.
	ordered bool
	// once is for documents without ids, which a second run would write again.
	once bool
}

// trial is one seed.
type trial struct {
	*rig.Server
	*rand.Rand
	t      *testing.T
	seed   int
	dir    string
	proxy  *rig.Proxy
	ticket *ticket // nil unless a node will be killed
	// replication is the settings of the trial's indices that concern their replicas.
	replication string
	leaked      bool // a search context may have been left through no fault of the binary
}

// newTrial uses the server under test, unless it is given a cluster.
func newTrial(t *testing.T, cluster *rig.Cluster, seed int, ticket *ticket) *trial {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("repeat with: make chaos SEEDS=%d KINDS=%s", seed, cmp.Or(os.Getenv("ESFERRY_CHAOS_CLUSTER"), string(rig.KindUnderTest())))
		}
	})
	tr := &trial{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), t: t, seed: seed, dir: t.TempDir(), ticket: ticket, replication: `"number_of_replicas":0`}
	bySegments := tr.oneIn(2)
	if cluster == nil {
		tr.Server = rig.NewServer(t)
		tr.proxy = rig.NewProxy(t, tr.URL)
		return tr
	}
	cluster = cluster.For(t)
	t.Cleanup(cluster.DeleteOwn)
	tr.Server, tr.proxy, tr.replication = cluster.Server, cluster.Balancer(), `"number_of_replicas":1`
	if bySegments && tr.IsOpenSearch() {
		tr.replication += `,"replication.type":"SEGMENT"`
	}
	return tr
}

// awaitReplicas keeps a node from dying with the only copy of a shard.
func (tr *trial) awaitReplicas() {
	if tr.ticket != nil {
		tr.Must("GET", "/_cluster/health/*"+tr.Name("*")+"?expand_wildcards=all&wait_for_status=green&timeout=2m", "")
	}
}

func (tr *trial) oneIn(n int) bool             { return tr.IntN(n) == 0 }
func (tr *trial) between(least, most int) int  { return least + tr.IntN(most-least+1) }
func (tr *trial) path(name string) string      { return filepath.Join(tr.dir, name) }
func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// run brings the work to its end: two runs that are cut short, if they do not
// finish first, and then one that meets only passing faults.
func (tr *trial) run() {
	w := kinds[tr.seed%len(kinds)].prepare(tr)
	tr.awaitReplicas()
	endings := []ending{pick(tr.Rand, w.endings()...), pick(tr.Rand, w.endings()...), passes, calm}
	if tr.ticket != nil {
		endings[0] = crashes
	}
	for i, ending := range endings {
		if tr.attempt(w, ending, i == 0) {
			require.Empty(tr.t, w.wrong(), "the run exited 0")
			tr.requireNothingLeftToDo(w)
			if w.afterwards != nil {
				w.afterwards()
			}
			return
		}
		if w.stir != nil {
			w.stir()
		}
	}
	tr.t.Fatal("the work could not be finished, even with no faults")
}

func (w work) endings() []ending {
	if w.once {
		return []ending{passes}
	}
	endings := []ending{passes, terminated, killed, killedLater, staysDown, denied}
	if w.target.index != "" {
		endings = append(endings, staysBlocked)
	}
	return endings
}

// attempt runs the binary once, holds it to the rule, and reports whether the work is done.
func (tr *trial) attempt(w work, ending ending, first bool) (done bool) {
	s := newStorm(tr, w, ending)
	tr.proxy.Use(s.rules()...)
	command := w.command(tr, s.patience)
	command.Timeout = s.longest()
	process := command.Start(tr.t)
	caughtUp := tr.await(process, w, s)
	stopped := process.Running() && (caughtUp || ending == terminated)
	var result rig.Result
	switch {
	case stopped:
		result = process.Stop()
	case ending == killed || ending == killedLater:
		result = process.Kill()
	default:
		result = process.Wait()
	}
	s.end()
	tr.t.Logf("%s\n%v\nexit code %d\n%s", describe(tr, command), s, result.Code, result.Stderr)

	require.NotContains(tr.t, result.Stderr, "\ngoroutine ")
	if tr.leaked = tr.leaked || s.mayLeak || result.Code < 0; w.source.index != "" && !tr.leaked {
		require.Zero(tr.t, tr.OpenContexts(w.source.index), "search contexts were left open")
	}
	if result.Code > 0 && !s.mayFail(result.Stderr) {
		// A follower that is stopped says so if its source does not answer just then.
		unanswered := s.ending != calm && strings.Contains(result.Stderr, "stopped before the source was read to its end")
		require.True(tr.t, stopped && (!w.follow || unanswered), "the run failed, though every fault passed")
	}
	if result.Code < 0 && ending != killed && ending != killedLater {
		require.Empty(tr.t, tr.writesSince(s.started), "the signal ended a run that had written, with no counts")
	}
	tr.checkCounts(w, s, result, first)
	if result.Code != 0 && w.afterFailure != nil {
		w.afterFailure()
	}
	if w.follow {
		require.True(tr.t, result.Code != 0 || stopped, "a follower exited 0 by itself")
		return result.Code == 0 && caughtUp
	}
	return result.Code == 0
}

// await returns when the process has ended, is due for its signal, or follows and has caught up.
func (tr *trial) await(process *rig.Process, w work, s *storm) (caughtUp bool) {
	if s.ending == crashes {
		tr.awaitCrash(process, s)
	}
	for stirs := 4; process.Running() && !s.signalIsDue(); stirs-- {
		switch {
		case !w.follow:
			time.Sleep(10 * time.Millisecond)
		case stirs > 0:
			time.Sleep(100 * time.Millisecond)
			w.stir()
		default:
			time.Sleep(300 * time.Millisecond)
			if s.hasStruck() {
				continue
			}
			wrong := w.wrong()
			if wrong == "" {
				s.callOff()
				return true
			}
			require.Less(tr.t, time.Since(s.started), s.longest()*9/10, "the follower does not catch up: %s\n%v\n%s", wrong, s, process.Stderr())
		}
	}
	return false
}

func (tr *trial) awaitCrash(process *rig.Process, s *storm) {
	// A follower of events sends no requests while it is idle, and may never reach its moment.
	for deadline := time.Now().Add(20 * time.Second); process.Running() && !s.hasStruck() && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	tr.ticket.arrive()
	<-tr.ticket.over
	tr.Must("GET", "/_cluster/health/*"+tr.Name("*")+"?expand_wildcards=all&wait_for_status=yellow&timeout=2m", "")
}

var summary = regexp.MustCompile(`read (\d+), wrote (\d+), rejected (\d+)(?:, already so (\d+))?`)

func (tr *trial) checkCounts(w work, s *storm, result rig.Result, first bool) {
	all := summary.FindAllStringSubmatch(result.Stderr, -1)
	if len(all) == 0 || result.Code < 0 { // a killed run has only lines of progress
		if result.Code > 0 {
			require.Empty(tr.t, tr.writesSince(s.started), "a run that had written failed with no counts")
		}
		return
	}
	count := func(group int) int {
		n, _ := strconv.Atoi(all[len(all)-1][group]) // what is left out is zero
		return n
	}
	read, delivered, rejected := count(1), count(2)+count(4), count(3)
	require.LessOrEqual(tr.t, delivered+rejected, read)
	require.LessOrEqual(tr.t, delivered, w.held(), "the run claims more than has arrived")
	if w.rejects == "" {
		require.Zero(tr.t, rejected, "no document was bad")
	}
	if result.Code == 0 && !w.follow && !w.repair {
		require.Equal(tr.t, read, delivered+rejected)
		if first {
			require.Equal(tr.t, w.documents, read)
		}
	}
}

// requireNothingLeftToDo shows that a run which exited 0 saved its checkpoint.
func (tr *trial) requireNothingLeftToDo(w work) {
	if !w.checkpoint {
		return
	}
	tr.proxy.Use()
	w.follow = false
	started := time.Now()
	w.command(tr, patience{}).Run(tr.t).Succeeded()
	require.Empty(tr.t, tr.writesSince(started), "the checkpoint was behind")
	require.Empty(tr.t, w.wrong())
}

func (tr *trial) writesSince(start time.Time) []*rig.Request {
	return tr.proxy.Requests(func(r *rig.Request) bool { return rig.IsBulk(r) && r.Time.After(start) })
}

// difference names the first few documents that are missing, unwanted or changed.
func difference(want, got map[string]string) string {
	var lines []string
	for id, source := range want {
		if got[id] != source {
			lines = append(lines, fmt.Sprintf("%s: want %s, got %s", id, source, cmp.Or(got[id], "nothing")))
		}
	}
	for id, source := range got {
		if _, wanted := want[id]; !wanted {
			lines = append(lines, fmt.Sprintf("%s: want nothing, got %s", id, source))
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return fmt.Sprintf("%d documents are wrong:\n%s", len(lines), strings.Join(lines[:min(len(lines), 5)], "\n"))
}
