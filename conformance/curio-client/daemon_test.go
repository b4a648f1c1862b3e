package curio

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"curio-client/pb"
)

// caller proves one case in the background, and tries again at once after a failure, as Curio does.
type caller struct {
	of       *Case
	proofs   [][]byte
	failures []error
	proved   atomic.Int32
	stop     atomic.Bool
	done     chan struct{}
}

const (
	attempts = 3
	once     = time.Duration(-1)
)

// It goes on until finish, with a pause after each proof; if the pause is once, it stops at its first proof.
// A retry waits until the channels in retryAfter are closed.
func startCaller(client Client, c *Case, request *pb.SubmitProofRequest, pause time.Duration, retryAfter ...chan struct{}) *caller {
	k := &caller{of: c, done: make(chan struct{})}
	go func() {
		defer close(k.done)
		for len(k.failures) < attempts {
			proof, err := client.Prove(request)
			if err != nil {
				k.failures = append(k.failures, err)
				for _, event := range retryAfter {
					<-event
				}
				continue
			}
			k.proofs = append(k.proofs, proof)
			k.proved.Add(1)
			time.Sleep(pause)
			if pause == once || k.stop.Load() {
				return
			}
		}
	}()
	return k
}

func (k *caller) hasEnded() bool { return isClosed(k.done) }

func (k *caller) finish(t *testing.T, mostFailures int) {
	k.stop.Store(true)
	<-k.done
	t.Logf("%s: %d proofs, %d failed calls", k.of.Kind, len(k.proofs), len(k.failures))
	if len(k.failures) > mostFailures || len(k.proofs) == 0 {
		t.Errorf("%s: %v", k.of.Kind, k.failures)
	}
	for _, failure := range k.failures {
		if status.Code(failure) != codes.Unavailable {
			t.Errorf("%s: %v", k.of.Kind, failure)
		}
	}
	for _, proof := range k.proofs {
		verify(t, k.of, proof)
	}
}

func TestEveryKindIsProvedAcrossARestart(t *testing.T) {
	u := startUnit(t, "unix")
	call := func(name string, pause time.Duration) *caller {
		c := loadCase(name)
		return startCaller(u.client, c, c.Request(), pause)
	}
	window, winning := call("wpost-2k-v1_2", 10*time.Second), call("winning-2k", 15*time.Second)
	before := call("porep-2k-v1_1", once)
	waitUntil(t, "the PoRep had arrived", func() bool { return u.holdsJob("porep-c2") })

	u.signal()
	waitUntil(t, "the daemon was not serving", func() bool { return u.health() == health.HealthCheckResponse_NOT_SERVING })
	after := call("snap-2k", once)
	u.startSuccessor()

	before.finish(t, 0)
	after.finish(t, 1)
	window.finish(t, 0)
	winning.finish(t, 0)
}

// A daemon hands over just after an answer, and this caller's next request is on its way just then. The request is as
// large as a full partition's, so that grpc-go could not quietly send it again.
func TestNoPoStIsLostBetweenTwoDaemons(t *testing.T) {
	for _, network := range []string{"unix", "tcp"} {
		t.Run(network, func(t *testing.T) {
			u := startUnit(t, network)
			c := loadCase("wpost-2k-padded")
			request := c.Request()
			request.CommROld = make([]byte, 58<<20) // a PoSt ignores it
			window := startCaller(u.client, c, request, 0)
			for range 2 {
				// Of two more proofs, at least the second is from the daemon that runs now.
				target := window.proved.Load() + 2
				waitUntil(t, "proofs came", func() bool { return window.proved.Load() >= target || window.hasEnded() })
				u.signal()
				u.startSuccessor()
			}
			window.finish(t, 0)
		})
	}
}

func TestStandardClientsFindTheService(t *testing.T) {
	u := startUnit(t, "tcp")
	waitUntil(t, "the daemon was serving", func() bool { return u.health() == health.HealthCheckResponse_SERVING })

	stream := must(reflection.NewServerReflectionClient(u.client).ServerReflectionInfo(context.Background()))
	ask := func(request *reflection.ServerReflectionRequest) *reflection.ServerReflectionResponse {
		if err := stream.Send(request); err != nil {
			t.Fatal(err)
		}
		return must(stream.Recv())
	}
	const name = "cuzk.v1.ProvingEngine"
	services := ask(&reflection.ServerReflectionRequest{
		MessageRequest: &reflection.ServerReflectionRequest_ListServices{}}).GetListServicesResponse().GetService()
	if !slices.ContainsFunc(services, func(s *reflection.ServiceResponse) bool { return s.GetName() == name }) {
		t.Errorf("services: %v", services)
	}
	described := ask(&reflection.ServerReflectionRequest{
		MessageRequest: &reflection.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: name}})
	if len(described.GetFileDescriptorResponse().GetFileDescriptorProto()) != 1 {
		t.Errorf("description: %v", described)
	}
}
