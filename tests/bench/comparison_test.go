package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func scripted(name string, peak int64, seconds ...int) contender {
	return contender{name, func() measure {
		next := seconds[0]
		seconds = seconds[1:]
		return measure{time.Duration(next) * time.Second, peak * mebibyte}
	}}
}

func TestMediansAreHeldToTheTarget(t *testing.T) {
	rows := comparison{
		reference: scripted("limit", 0, 10, 90, 9),
		ours:      []contender{scripted("good", 80, 11, 1, 50), scripted("slow", 80, 13, 13, 13), scripted("heavy", 256, 5, 5, 5)},
		target:    target{timeRatio: 1.2},
	}.run("s", 3)

	goal := "at most 1.2x, under 256 MiB"
	require.Equal(t, [][]string{
		{"s", "limit", "10.000", "", "", "", ""},
		{"s", "good", "11.000", "1.10x the time", "80 MiB", goal, "met"},
		{"s", "slow", "13.000", "1.30x the time", "80 MiB", goal, "MISSED"},
		{"s", "heavy", "5.000", "0.50x the time", "256 MiB", goal, "MISSED"},
	}, rows)
}
