package rig

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// WaitMeasured waits for a started command and returns its peak resident bytes.
func WaitMeasured(cmd *exec.Cmd) (int64, error) { return waitCapped(cmd, math.MaxInt64) }

// waitCapped is WaitMeasured, and on Linux kills a command whose peak passes limit.
// An rlimit would not do: it counts addresses, of which Go reserves many that it never uses.
//
// What Linux reports at exit is never less than the peak of the parent at the
// time of the fork, so there the child's own mark is watched while it runs.
func waitCapped(cmd *exec.Cmd, limit int64) (int64, error) {
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	var peak int64
	for tick := time.Tick(10 * time.Millisecond); ; {
		if peak = max(peak, highWaterMark(cmd.Process.Pid)); peak > limit {
			_ = cmd.Process.Kill()
		}
		select {
		case <-tick:
		case err := <-ended:
			if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok && runtime.GOOS == "darwin" {
				peak = usage.Maxrss
			}
			return peak, err
		}
	}
}

// highWaterMark returns 0 for a process that is gone.
func highWaterMark(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, mark, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(mark, &kibibytes)
	return kibibytes << 10
}
