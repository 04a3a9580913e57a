package rig

import (
	"testing"
	"time"
)

// patience bounds every wait. It is long because machines that run tests are
// busy, and only a test that fails ever waits it out.
const patience = 90 * time.Second

// Eventually waits until done returns true. Unlike testify's, it calls done on
// the test's own goroutine, so done may use helpers that fail the test.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !poll(done) {
		t.Fatalf("waited %s for %s", patience, what)
	}
}

func poll(done func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
