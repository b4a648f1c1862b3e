package curio

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// prover is the daemon's one child.
func (s *server) prover() *os.Process {
	for _, file := range must(filepath.Glob("/proc/[0-9]*/status")) {
		status, _ := os.ReadFile(file)
		if strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", s.process.Process.Pid)) {
			var id int
			must(fmt.Sscanf(file, "/proc/%d/", &id))
			return must(os.FindProcess(id))
		}
	}
	panic("the daemon has no prover")
}

// startStuckPoSt returns once a job has begun that cannot end while the GPUs stall.
func startStuckPoSt(t *testing.T, flags ...string) (*rig, *task) {
	r := newRig(t, "gpu0.stalls", "gpu1.stalls").start(noRehearsals, flags...)
	post := startWindowPoSt(t, dial(t, r.address))
	post.waitUntil("the daemon had its job", func() bool { return r.holdsJob("window-post") })
	return r, post
}

func (r *rig) waitForRestarts(post *task, count int) {
	post.waitUntil("the prover was back", func() bool { return r.reports(fmt.Sprint("filprove_prover_restarts_total ", count)) })
}

func TestACrashCostsAWindowPoStOneAttempt(t *testing.T) {
	socket := filepath.Join(must(os.MkdirTemp("", "curio")), "cuzk.sock") // t.TempDir's path is too long for one
	defer os.RemoveAll(filepath.Dir(socket))
	for network, address := range map[string]string{"unix": "unix://" + socket, "tcp": "127.0.0.1:0"} {
		t.Run(network, func(t *testing.T) {
			r, post := startStuckPoSt(t, "--listen", address)
			r.cause("crashes")
			r.waitForRestarts(post, 1)
			r.set("stalls", false)
			post.expectProof(1)
			if !strings.Contains(r.logged(), "the last prover was ended by signal 9") {
				t.Error("the log does not tell of the crash")
			}
		})
	}
}

// The first loss restarts the prover at once. If the second did too, a few more would spend every attempt in a minute.
func TestGPUsThatAreLostAgainAndAgainCostAnAttemptOnlyNowAndThen(t *testing.T) {
	r, post := startStuckPoSt(t)
	r.set("faults", true)
	r.waitForRestarts(post, 1)
	post.waitUntil("the next prover had its job", func() bool { return r.holdsJob("window-post") })

	r.set("faults", true)
	post.waitUntil("the prover waited", func() bool { return strings.Contains(r.logged(), "it restarts in 2 minutes") })
	r.prover().Signal(syscall.SIGTERM) // in place of those minutes
	r.waitForRestarts(post, 2)
	r.set("stalls", false)
	post.expectProof(2)
}
