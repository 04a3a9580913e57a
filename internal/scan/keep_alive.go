package scan

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/esferry/esferry/internal/cluster"
)

// shortestLifetime is the least keep_alive that is asked for.
const shortestLifetime = time.Second

// lifetime is how long the server is asked to keep an idle context: Options.KeepAlive, or as much as it allows.
type lifetime struct{ nanoseconds atomic.Int64 }

func (l *lifetime) get() time.Duration { return time.Duration(l.nanoseconds.Load()) }

// shortenAfter reports whether err is the refusal of the lifetime asked for, and there is a shorter one to try.
func (l *lifetime) shortenAfter(err error, asked time.Duration) bool {
	if !cluster.KeepAliveTooLong(err) || asked <= shortestLifetime {
		return false
	}
	l.nanoseconds.CompareAndSwap(int64(asked), int64(max(asked/2, shortestLifetime).Truncate(time.Second)))
	return true
}

// timeValue is a duration in the API's notation, which has one unit.
func timeValue(d time.Duration) string {
	if d%time.Minute == 0 {
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return fmt.Sprintf("%ds", (d+time.Second-1)/time.Second)
}

// keptAlive is a cursor that is touched whenever it has been idle for a while.
type keptAlive struct {
	stop    context.CancelFunc
	stopped chan struct{}

	mu       sync.Mutex // guards all below
	cursor   cursor
	lastUsed time.Time
}

func keepAlive(ctx context.Context, c cursor, life *lifetime) *keptAlive {
	k := &keptAlive{cursor: c, lastUsed: time.Now(), stopped: make(chan struct{})}
	ctx, k.stop = context.WithCancel(ctx)
	go func() {
		defer close(k.stopped)
		for {
			select {
			case <-time.After(shortestLifetime / 4): // the lifetime may shrink at any time
				k.touchIfIdle(ctx, life.get()/4)
			case <-ctx.Done():
				return
			}
		}
	}()
	return k
}

func (k *keptAlive) touchIfIdle(ctx context.Context, idle time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.lastUsed) >= idle {
		k.cursor.touch(ctx)
		k.lastUsed = time.Now()
	}
}

func (k *keptAlive) next(ctx context.Context) (reply, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	defer func() { k.lastUsed = time.Now() }()
	return k.cursor.next(ctx)
}

func (k *keptAlive) close(ctx context.Context) {
	k.stop()
	<-k.stopped
	k.cursor.close(ctx)
}
