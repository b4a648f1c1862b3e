package curio

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"curio-client/pb"
)

// startProxy runs HAProxy with the config that we ship, but for its addresses and the pairs of old and new text in
// changes. It returns Curio's one connection to it.
func startProxy(t *testing.T, first, second *server, changes ...string) Client {
	haproxy := tool(t, "haproxy", "/usr/sbin/haproxy")
	listener := must(net.Listen("tcp", "127.0.0.1:0")).(*net.TCPListener)
	defer listener.Close()
	socket := must(listener.File())
	defer socket.Close()

	line := func(s *server) string {
		return s.address + " port " + strings.TrimPrefix(s.status, "http://127.0.0.1:")
	}
	changes = append(changes, "bind 127.0.0.1:9820", "bind fd@3", "192.0.2.1:9820", line(first), "192.0.2.2:9820", line(second))
	config := string(must(os.ReadFile("../../packaging/haproxy.cfg")))
	for i := 0; i < len(changes); i += 2 {
		if !strings.Contains(config, changes[i]) {
			t.Fatalf("haproxy.cfg has no %q", changes[i])
		}
		config = strings.ReplaceAll(config, changes[i], changes[i+1])
	}

	process := exec.Command(haproxy, "-db", "-f", write(t, "haproxy.cfg", config))
	log := must(os.Create(write(t, "log", "")))
	defer log.Close()
	process.ExtraFiles, process.Stderr = []*os.File{socket}, log
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		process.Process.Kill()
		process.Wait()
	})
	logged := func() string { return string(must(os.ReadFile(log.Name()))) }
	waitUntil(t, "it had checked both", func() bool {
		return strings.Count(logged(), "check passed") == 2 || strings.Contains(logged(), "DOWN") || strings.Contains(logged(), "ALERT")
	})
	if strings.Count(logged(), "check passed") != 2 {
		t.Fatal(logged())
	}
	return dial(t, listener.Addr().String())
}

// occupyBoth starts two calls that take seconds, and sees that they went to different daemons. A retry waits for the end
// of the first daemon, whose sockets the kernel closes one by one.
func occupyBoth(t *testing.T, client Client, first, second *server) [2]*caller {
	c := loadCase("winning-2k")
	request := c.Request()
	request.CommROld = make([]byte, 512<<10) // too large for grpc-go to send it again quietly; a PoSt ignores it
	const kind = "winning-post"
	one := startCaller(client, c, request, once, first.ended)
	waitUntil(t, "a daemon had a job", func() bool { return first.holdsJob(kind) || second.holdsJob(kind) })
	onFirst := first.holdsJob(kind)
	other := startCaller(client, c, request, once, first.ended)
	waitUntil(t, "each daemon had a job", func() bool { return first.holdsJob(kind) && second.holdsJob(kind) })
	if onFirst {
		return [2]*caller{one, other}
	}
	return [2]*caller{other, one}
}

// startSealing keeps several sealing calls coming, each with one retry, until the function that it returns is called.
func startSealing(t *testing.T, client Client) func() {
	var stop atomic.Bool
	var calls, retries atomic.Int32
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for request := badSnap(); !stop.Load(); time.Sleep(100 * time.Millisecond) {
				calls.Add(1)
				_, err := client.Prove(request)
				if status.Code(err) == codes.Unavailable {
					retries.Add(1)
					_, err = client.Prove(request)
				}
				if !reachedADaemon(err) {
					t.Errorf("sealing: %v", err)
				}
			}
		})
	}
	return func() {
		stop.Store(true)
		callers.Wait()
		t.Logf("sealing: %d calls, of which %d failed once", calls.Load(), retries.Load())
	}
}

func TestBehindAProxyADrainFailsNoPoStAndNoEarlierCall(t *testing.T) {
	leaving, staying := startServer(t, onLoopback), startServer(t, onLoopback)
	client := startProxy(t, leaving, staying)
	earlier := occupyBoth(t, client, leaving, staying)
	c := loadCase("wpost-2k-padded")
	large := c.Request()
	large.CommROld = make([]byte, 58<<20) // as large as a full partition's request; a PoSt ignores it
	posts := []*caller{startCaller(client, c, c.Request(), 0), startCaller(client, c, large, 0)}
	stopSealing := startSealing(t, client)

	if code, _ := leaving.get("/healthz"); code != http.StatusOK {
		t.Errorf("/healthz before the signal: %d", code)
	}
	leaving.process.Process.Signal(syscall.SIGTERM)
	waitUntil(t, "/healthz failed", func() bool {
		code, _ := leaving.get("/healthz")
		return code == http.StatusServiceUnavailable
	})
	for ; !isClosed(leaving.ended); time.Sleep(100 * time.Millisecond) {
		if code, _ := leaving.get("/healthz"); code == http.StatusOK {
			t.Error("/healthz is well after the signal")
		}
	}
	if !leaving.process.ProcessState.Success() {
		t.Errorf("the daemon ended with %v", leaving.process.ProcessState)
	}
	stopSealing()
	for _, k := range append(posts, earlier[:]...) {
		k.finish(t, 0)
	}
}

func TestBehindAProxyAKilledDaemonFailsItsOwnJobsOnce(t *testing.T) {
	killed, spared := startServer(t, onLoopback), startServer(t, onLoopback)
	calls := occupyBoth(t, startProxy(t, killed, spared), killed, spared)
	killed.process.Process.Kill()
	calls[0].finish(t, 1)
	calls[1].finish(t, 0)
	if len(calls[0].failures) == 0 {
		t.Error("the killed daemon had no call")
	}
}

func TestBehindAProxyACallThatIsGivenUpStopsItsJob(t *testing.T) {
	first, second := startServer(t, onLoopback), startServer(t, onLoopback)
	client := startProxy(t, first, second)
	ctx, giveUp := context.WithCancel(context.Background())
	go client.Invoke(ctx, service+"Prove", &pb.ProveRequest{Submit: loadCase("winning-2k").Request()}, &pb.ProveResponse{})
	waitUntil(t, "a daemon had the job", func() bool { return first.holdsJob("winning") || second.holdsJob("winning") })
	giveUp()
	log := func() string { return first.logged() + second.logged() }
	waitUntil(t, "the job ended", func() bool { return strings.Contains(log(), `request="winpost`) })
	if !strings.Contains(log(), "cancelled after") {
		t.Error("the job went on")
	}
}
