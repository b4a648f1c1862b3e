package tests

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/filecoin-project/go-jsonrpc"

	"lotus-miner/job"
)

const (
	sealing = "sealing"
	window  = "window"
	winning = "winning"
)

// A miner disables a worker that takes half a heartbeat to answer, so only tests that wait for heartbeats have this flag.
const quickHeartbeat = "-heartbeat=5s"

// miner is the test miner, which a daemon reaches through a relay.
type miner struct {
	*process
	scene   *scene
	relay   *relay
	flags   []string
	token   string
	address string // its own, behind the relay

	lotus    *lotusAPI
	controls *controlsAPI
}

type lotusAPI struct {
	AuthNew     func(rights []string) ([]byte, error)
	WorkerStats func() (map[string]workerStats, error)
}

type controlsAPI struct {
	Prove    func(job.Job) (job.Result, error)
	Store    func(job.Job) error
	Accepted func() (int, error)
}

type workerStats struct {
	Enabled bool
	Tasks   []string
}

// Unless the flags say otherwise, it is the miner of the reference cases.
func (s *scene) startMiner(flags ...string) *miner {
	m := &miner{scene: s, relay: s.startRelay()}
	m.flags = append([]string{"-listen=127.0.0.1:0", "-repo=" + s.TempDir(), "-actor=1976196", "-storage=" + m.storageURL()}, flags...)
	m.start()
	return m
}

// startMinerWithTwoHosts gives a miner, a WindowPoSt with a sector on each host, and the way to the second host.
func (s *scene) startMinerWithTwoHosts(flags ...string) (*miner, job.Job, *relay) {
	host := s.startRelayOn(ownHost())
	m := s.startMiner(append(flags, "-second-storage="+host.URL+"/remote")...)
	host.leadTo(m.address)
	post := loadCase(windowCase)
	post.Sectors[1].Folder = 1
	check(m.controls.Store(post))
	return m, post, host
}

// start keeps the records and tokens of the last process.
func (m *miner) start() {
	command := exec.Command(*minerProgram, m.flags...)
	command.Env = append(os.Environ(), "GOLOG_LOG_LEVEL=info")
	m.process = m.scene.start(command)
	m.address = "127.0.0.1:" + m.scene.waitForLog(m.process, `/tcp/(\d+)/http\n`)
	m.token = m.scene.waitForLog(m.process, `MINER_API_INFO=([^:]+):`)

	m.lotus, m.controls = &lotusAPI{}, &controlsAPI{}
	for namespace, api := range map[string]any{"Filecoin": m.lotus, "Test": m.controls} {
		header := http.Header{"Authorization": {"Bearer " + m.token}}
		m.scene.Cleanup(must(jsonrpc.NewClient(context.Background(), "http://"+m.address+"/rpc/v0", namespace, api, header)))
	}
	m.relay.leadTo(m.address)
}

func (m *miner) storageURL() string { return m.relay.URL + "/remote" }

func (m *miner) apiInfo() string { return apiInfo(m.token, m.relay.Listener.Addr().String()) }

func apiInfo(token, address string) string {
	return "MINER_API_INFO=" + token + ":/ip4/" + strings.Replace(address, ":", "/tcp/", 1) + "/http"
}

func (m *miner) mint(rights ...string) string {
	m.scene.Helper()
	token, err := m.lotus.AuthNew(rights)
	if err != nil {
		m.scene.Fatal(err)
	}
	return string(token)
}

// workers is empty if the miner does not answer.
func (m *miner) workers() map[string]workerStats {
	all, _ := m.lotus.WorkerStats()
	for session, worker := range all {
		if slices.Contains(worker.Tasks, "seal/v0/commit/1") { // the miner's own
			delete(all, session)
		}
	}
	return all
}

// workerURL is the last that a daemon has offered for a role.
func (m *miner) workerURL(role string) (url string) {
	for _, connect := range m.relay.seen("WorkerConnect") {
		if offered := param[string](connect, 0); strings.Contains(offered, "/"+role+"/") {
			url = offered
		}
	}
	return url
}

func sessionOf(workerURL string) string {
	path := strings.TrimSuffix(workerURL, "/rpc/v0")
	return path[strings.LastIndex(path, "/")+1:]
}

func (m *miner) isEnabled(role string) bool { return m.workers()[sessionOf(m.workerURL(role))].Enabled }

// waitForWorkers waits for these roles, or else for all three.
func (m *miner) waitForWorkers(roles ...string) {
	m.scene.Helper()
	if len(roles) == 0 {
		roles = []string{sealing, window, winning}
	}
	for _, role := range roles {
		m.scene.waitUntil("the miner had a "+role+" worker", func() bool { return m.isEnabled(role) })
	}
}

func (m *miner) waitForNoWorkers() {
	m.scene.Helper()
	m.scene.waitUntil("the miner had disabled every worker", func() bool {
		workers := m.workers()
		for _, worker := range workers {
			if worker.Enabled {
				return false
			}
		}
		return workers != nil
	})
}

func (m *miner) waitForAccepted(count int) {
	m.scene.Helper()
	m.scene.waitUntil("the miner's calls were accepted", func() bool {
		accepted, err := m.controls.Accepted()
		return err == nil && accepted == count
	})
}

// order has the miner get a proof, in the background.
func (m *miner) order(j job.Job) *order {
	prove := m.controls.Prove
	return m.scene.order(j, func() (job.Result, error) { return prove(j) })
}

func (m *miner) orderAll(jobs []job.Job) (orders []*order) {
	for _, j := range jobs {
		orders = append(orders, m.order(j))
	}
	return orders
}
