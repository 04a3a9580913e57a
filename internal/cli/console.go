package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	barInterval  = 200 * time.Millisecond
	lineInterval = 10 * time.Second
	barSteps     = 1000
)

// console is stderr as our commands use it: plain lines, below which a bar may stand.
type console struct {
	mu       sync.Mutex
	bar      *progressbar.ProgressBar // nil while none is shown
	spinning bool                     // the bar has no end
}

var stderr = &console{}

func (c *console) printf(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	fmt.Fprintf(os.Stderr, "esferry: "+format+"\n", args...)
}

// progress is work that can say how far it has come.
type progress interface {
	Settled() (documents int64)
	Fraction() (fraction float64, known bool)
	Summary() string
}

// showProgress draws a bar on a terminal, and elsewhere prints a line now and then.
func (c *console) showProgress(j progress) (stop func()) {
	interval, show := lineInterval, c.progressLine
	if term.IsTerminal(int(os.Stderr.Fd())) {
		interval, show = barInterval, c.progressBar
	}
	ctx, cancel := context.WithCancel(context.Background())
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for started, ticks := time.Now(), time.Tick(interval); ; {
			select {
			case <-ticks:
				show(j, time.Since(started))
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		ticking.Wait()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.bar != nil {
			_ = c.bar.Clear()
			c.bar = nil
		}
	}
}

func (c *console) progressLine(j progress, elapsed time.Duration) {
	share := ""
	if fraction, known := j.Fraction(); known {
		share = fmt.Sprintf("%.0f%%, ", 100*fraction)
	}
	c.printf("%s%s, %s", share, j.Summary(), pace(j, elapsed))
}

func (c *console) progressBar(j progress, elapsed time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fraction, known := j.Fraction()
	steps := int64(-1) // a spinner
	if known {
		steps = barSteps
	}
	if c.bar == nil || c.spinning == known {
		c.spinning = !known
		c.bar = progressbar.NewOptions64(steps,
			progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionSetWidth(20),
			progressbar.OptionShowDescriptionAtLineEnd(),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false),
			progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionUseANSICodes(true),
		)
	}
	c.bar.Describe(fmt.Sprintf("%d documents, %s\x1b[K", j.Settled(), pace(j, elapsed)))
	_ = c.bar.Set(min(int(fraction*barSteps), barSteps-1)) // a full bar would stop being drawn
}

// pace is the rate so far, and the time left where the end is known.
func pace(j progress, elapsed time.Duration) string {
	text := fmt.Sprintf("%.0f a second", float64(j.Settled())/elapsed.Seconds())
	if fraction, known := j.Fraction(); known && fraction > 0 {
		left := time.Duration(float64(elapsed) * (1 - fraction) / fraction)
		text += fmt.Sprintf(", %v left", left.Round(time.Second))
	}
	return text
}

// logger shows a pipeline's warnings and errors as plain lines.
func (c *console) logger() *slog.Logger { return slog.New(logHandler{c}) }

type logHandler struct{ console *console }

func (logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (h logHandler) WithAttrs([]slog.Attr) slog.Handler             { return h }
func (h logHandler) WithGroup(string) slog.Handler                  { return h }

func (h logHandler) Handle(_ context.Context, record slog.Record) error {
	// Benthos's line for a failed batch repeats what the output and the summary say.
	if !strings.HasPrefix(record.Message, "Failed to send message to") {
		h.console.printf("%s", strings.TrimSpace(record.Message))
	}
	return nil
}
