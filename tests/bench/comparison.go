package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

const mebibyte = 1 << 20

// measure is the cost of one run. The peak is 0 for work that has no process of its own.
type measure struct {
	time time.Duration
	peak int64
}

// contender is one way to do a scenario's work. Each call of run sets up afresh,
// does the work, checks that all of it was done, and cleans up.
type contender struct {
	name string
	run  func() measure
}

// comparison holds each of ours to a target.
type comparison struct {
	reference contender // optional
	ours      []contender
	target    target
}

// target is what our contenders have to meet. A zero field sets no bound.
type target struct {
	timeRatio   float64 // at most this times the reference's time
	speedup     float64 // at least this times as fast as the reference
	memoryRatio float64 // at most this times the reference's peak
	time        time.Duration
	memory      int64 // 256 MiB if zero
}

// run returns the rows of the table.
func (c comparison) run(scenario string, rounds int) [][]string {
	contenders := c.ours
	if c.reference.run != nil {
		contenders = append([]contender{c.reference}, c.ours...)
	}
	runs := make([][]measure, len(contenders))
	for round := range rounds {
		// Each round starts with another contender, so that none always follows the same.
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			m := contenders[i].run()
			progress("%s, %s: %.3f s", scenario, contenders[i].name, m.time.Seconds())
			runs[i] = append(runs[i], m)
		}
	}

	var rows [][]string
	for i, contender := range contenders {
		m := summarise(runs[i])
		row := []string{scenario, contender.name, fmt.Sprintf("%.3f", m.time.Seconds()), "", "", "", ""}
		if m.peak > 0 {
			row[4] = fmt.Sprintf("%d MiB", m.peak/mebibyte)
		}
		switch {
		case c.reference.run == nil:
			row[3], row[5], row[6] = c.target.judge(m, measure{})
		case i > 0:
			row[3], row[5], row[6] = c.target.judge(m, summarise(runs[0]))
		}
		rows = append(rows, row)
	}
	return rows
}

// summarise returns the median time and the highest peak.
func summarise(runs []measure) measure {
	slices.SortFunc(runs, func(a, b measure) int { return cmp.Compare(a.time, b.time) })
	return measure{
		time: (runs[(len(runs)-1)/2].time + runs[len(runs)/2].time) / 2,
		peak: slices.MaxFunc(runs, func(a, b measure) int { return cmp.Compare(a.peak, b.peak) }).peak,
	}
}

func (t target) judge(ours, reference measure) (ratio, goal, verdict string) {
	var ratios, goals []string
	verdict = "met"
	bound := func(met bool, format string, limit any) {
		goals = append(goals, fmt.Sprintf(format, limit))
		if !met {
			verdict = "MISSED"
		}
	}

	slowdown := ours.time.Seconds() / reference.time.Seconds()
	if t.speedup == 0 && reference.time > 0 {
		ratios = append(ratios, fmt.Sprintf("%.2fx the time", slowdown))
	}
	if t.timeRatio > 0 {
		bound(slowdown <= t.timeRatio, "at most %vx", t.timeRatio)
	}
	if t.speedup > 0 {
		ratios = append(ratios, fmt.Sprintf("%.1fx as fast", 1/slowdown))
		bound(1/slowdown >= t.speedup, "at least %vx", t.speedup)
	}
	if t.memoryRatio > 0 {
		growth := float64(ours.peak) / float64(reference.peak)
		ratios = append(ratios, fmt.Sprintf("%.2fx the memory", growth))
		bound(growth <= t.memoryRatio, "at most %vx", t.memoryRatio)
	}
	if t.time > 0 {
		bound(ours.time < t.time, "under %v", t.time)
	}
	memory := cmp.Or(t.memory, 256*mebibyte)
	bound(ours.peak < memory, "under %d MiB", memory/mebibyte)
	return strings.Join(ratios, ", "), strings.Join(goals, ", "), verdict
}

func printTable(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SCENARIO\tCONTENDER\tSECONDS\tRATIO\tPEAK\tTARGET\t")
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}
