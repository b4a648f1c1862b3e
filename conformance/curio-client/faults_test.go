package curio

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"curio-client/pb"
)

// task is one of Curio's, which runs in the background.
type task struct {
	t        *testing.T
	of       *Case
	proof    []byte
	failures []error
	done     chan struct{}
}

func startTask(t *testing.T, client Client, c *Case, request *pb.SubmitProofRequest) *task {
	k := &task{t: t, of: c, done: make(chan struct{})}
	go func() {
		defer close(k.done)
		k.proof, k.failures = client.RunTask(request)
	}()
	return k
}

// A full partition's request is too large for grpc-go to send it again quietly, and so is this one.
func startWindowPoSt(t *testing.T, client Client) *task {
	c := loadCase("wpost-2k-padded")
	request := c.Request()
	request.CommROld = make([]byte, 512<<10) // a PoSt ignores it
	return startTask(t, client, c, request)
}

// waitUntil fails the test if Curio gives the task up first.
func (k *task) waitUntil(what string, holds func() bool) {
	k.t.Helper()
	waitUntil(k.t, what, func() bool { return isClosed(k.done) || holds() })
	if isClosed(k.done) {
		k.t.Fatalf("the task ended before %s. Its failures: %v", what, k.failures)
	}
}

func (k *task) waitUntilHeld(s *server, kind string, calls int) {
	k.t.Helper()
	k.waitUntil("it was held", func() bool { return s.reports(fmt.Sprintf("filprove_held_calls{proof_kind=%q} %d", kind, calls)) })
}

func (k *task) expectProof(failures int) {
	k.t.Helper()
	<-k.done
	if k.proof == nil || len(k.failures) != failures {
		k.t.Fatalf("expected a proof after %d failures. They were: %v", failures, k.failures)
	}
	verify(k.t, k.of, k.proof)
}

func (s *server) reports(sample string) bool {
	_, metrics := s.get("/metrics")
	return strings.Contains(metrics, "\n"+sample+"\n")
}

// With --test-keys the daemon would make a key that has no file. So the files are there, and empty as a copy begins.
func startWithoutKeys(t *testing.T, config string) (s *server, putKeysBack func()) {
	folder := t.TempDir()
	files := must(filepath.Glob(filepath.Join(*keys, "*.params")))
	for _, file := range files {
		must(os.Create(filepath.Join(folder, filepath.Base(file)))).Close()
	}
	s = startProgram(t, *filprove, t.TempDir(), noRehearsals+config, "--test-keys", "--backend", "cpu", "--params", folder)
	return s, func() {
		for _, file := range files {
			link := filepath.Join(folder, filepath.Base(file))
			if err := errors.Join(os.Symlink(file, link+".new"), os.Rename(link+".new", link)); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestAWindowPoStWaitsForItsKey(t *testing.T) {
	s, putKeysBack := startWithoutKeys(t, "")
	post := startWindowPoSt(t, dial(t, s.address))
	post.waitUntilHeld(s, "window_post", 1)
	post.waitUntil("an alert could fire", func() bool { return s.reports(`cuzk_proofs_failed{proof_kind="window_post"} 1`) })
	post.waitUntil("/healthz told of it", func() bool {
		_, health := s.get("/healthz")
		return strings.Contains(health, "WindowPoSt calls are held")
	})
	putKeysBack()
	post.expectProof(0)
}

// The first update fills the queue while it waits for its key.
func TestAnUpdateWaitsForItsKeyAndTheNextForRoom(t *testing.T) {
	s, _ := startWithoutKeys(t, "daemon.max_queue_size = '16KiB'\n")
	c, client := loadCase("snap-2k"), dial(t, s.address)
	startTask(t, client, c, c.Request()).waitUntilHeld(s, "snap_update", 1)
	startTask(t, dial(t, s.address), c, badSnap()).waitUntilHeld(s, "snap_update", 2)

	client.Close()
	waitUntil(t, "the second had its turn", func() bool { return s.reports(`filprove_held_calls{proof_kind="snap_update"} 0`) })
	if !s.reports("filprove_queue_refusals_total 1") {
		t.Error("the full queue was not counted once")
	}
}

func TestSlowTwoUpdatesAreProvedOnceTheirKeyIsBack(t *testing.T) {
	if os.Getenv("SLOW") == "" {
		t.Skip("conformance/slow runs it")
	}
	s, putKeysBack := startWithoutKeys(t, "daemon.max_queue_size = '16KiB'\n")
	c, client := loadCase("snap-2k"), dial(t, s.address)
	first := startTask(t, client, c, c.Request())
	first.waitUntilHeld(s, "snap_update", 1)
	second := startTask(t, client, c, c.Request())
	second.waitUntilHeld(s, "snap_update", 2)
	putKeysBack()
	first.expectProof(0)
	second.expectProof(0)
}

func TestAWindowPoStOutlastsAFaultOfEveryGPU(t *testing.T) {
	r := newRig(t, "gpu0.fails", "gpu1.fails").start(noRehearsals + "readiness.step_timeout = 0\n")
	post := startWindowPoSt(t, dial(t, r.address))
	post.waitUntilHeld(r.server, "window_post", 1)
	r.set("fails", false)
	post.expectProof(0)
}

func TestBadInputIsNotHeld(t *testing.T) {
	s, _ := startWithoutKeys(t, "")
	_, failures := dial(t, s.address).RunTask(badSnap())
	if len(failures) != 3 || !reachedADaemon(failures[2]) || strings.Contains(s.logged(), "is held") {
		t.Error(failures)
	}
}
