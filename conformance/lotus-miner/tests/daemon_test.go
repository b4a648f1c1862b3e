package tests

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// daemon is one `serve` after another, with the same config, state and Lotus port.
type daemon struct {
	*process
	scene   *scene
	program string
	flags   []string
	folder  string // has its config, keys, state and replay files, and the rigged cards' orders
	config  string // beside what every daemon has

	listen, grpc, status string
}

// newDaemon is the real one. Its key folder has links, which a test may change before or after start.
func (s *scene) newDaemon(config string, apiInfos ...string) *daemon {
	d := &daemon{scene: s, program: *filprove, flags: []string{"--backend=cpu"}, folder: s.TempDir(), config: config, listen: ownHost() + ":0"}
	check(os.WriteFile(d.path("miner-api"), []byte(strings.Join(apiInfos, "\n")+"\n"), 0o600))
	check(os.Mkdir(d.path("keys"), 0o700))
	for _, key := range must(filepath.Glob(filepath.Join(*keys, "*.params"))) {
		check(os.Symlink(key, d.path("keys", filepath.Base(key))))
	}
	return d
}

// newRig is the daemon on pretended cards. Only the first PoRep of all the tests costs it a proof.
func (s *scene) newRig(config string, apiInfos ...string) *daemon {
	d := s.newDaemon(config, apiInfos...)
	d.program, d.flags = *rigged, nil
	return d
}

// startPair gives a miner, and a rigged daemon that has joined it.
func (s *scene) startPair(config string, minerFlags ...string) (*miner, *daemon) {
	s.Helper()
	m := s.startMiner(minerFlags...)
	d := s.newRig(config, m.apiInfo()).start()
	m.waitForWorkers()
	return m, d
}

// startHeldPair is the same, with sealing held.
func (s *scene) startHeldPair(config string, minerFlags ...string) (*miner, *daemon) {
	s.Helper()
	m := s.startMiner(minerFlags...)
	d := s.newRig(config, m.apiInfo()).holdSealing().start()
	m.waitForWorkers()
	return m, d
}

func (d *daemon) path(names ...string) string {
	return filepath.Join(d.folder, filepath.Join(names...))
}

func (d *daemon) subcommand(words ...string) *exec.Cmd {
	config := fmt.Sprintf(`daemon.listen = '127.0.0.1:0'
daemon.status_listen = '127.0.0.1:0'
lotus.listen = %q
lotus.api_info_file = %q
lotus.state_dir = %q
replay.dir = %q
readiness.rehearsal_interval = 0
readiness.step_timeout = 0
%s
`, d.listen, d.path("miner-api"), d.path("state"), d.path("replays"), d.config)
	check(os.WriteFile(d.path("cuzk.toml"), []byte(config), 0o600))
	words = append(words, "--config", d.path("cuzk.toml"), "--params", d.path("keys"), "--test-keys")
	command := exec.Command(d.program, append(words, d.flags...)...)
	command.Env = append(os.Environ(), "RUST_LOG=debug", "CUDA_VISIBLE_DEVICES=", "RIGGED="+d.folder, "STATE_DIRECTORY="+d.folder, "RIGGED_RECORDS="+cmp.Or(os.Getenv("RIGGED_RECORDS"), scratch))
	return command
}

func (d *daemon) start() *daemon {
	d.scene.Helper()
	d.process = d.scene.start(d.subcommand("serve"))
	d.listen = d.scene.waitForLog(d.process, `Lotus workers on ([\d.]+:\d+)\D`)
	d.grpc = d.scene.waitForLog(d.process, `listening on ([\d.]+:\d+)\D`)
	d.status = "http://127.0.0.1:" + d.scene.waitForLog(d.process, `status page on \S+:(\d+)\D`)
	return d
}

// holdSealing lets the cards finish nothing but WinningPoSts. Call it before start, since they take a moment to obey.
func (d *daemon) holdSealing() *daemon {
	for _, card := range []string{"gpu0", "gpu1"} {
		check(os.WriteFile(d.path(card+".toils"), nil, 0o600))
	}
	return d
}

func (d *daemon) releaseSealing() {
	for _, card := range []string{"gpu0", "gpu1"} {
		check(os.Remove(d.path(card + ".toils")))
	}
}

// spoilKey puts an empty file in the place of a circuit's key.
func (d *daemon) spoilKey(circuit string) (mend func()) {
	var described struct {
		Name string `json:"params_file"`
	}
	check(json.Unmarshal(must(exec.Command(*filprove, "circuit", circuit, "--json").Output()), &described))
	name := described.Name + ".params"
	link := func(target string) {
		check(os.Symlink(target, d.path("link")))
		check(os.Rename(d.path("link"), d.path("keys", name)))
	}
	link(write(d.scene.T, "empty", nil))
	return func() { link(filepath.Join(*keys, name)) }
}

// get gives the body of a page on the status port, or nothing if there is no answer.
func (d *daemon) get(path string) string {
	response, err := http.Get(d.status + path)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func (d *daemon) waitForHealth(words string) {
	d.scene.Helper()
	d.scene.waitUntil("/healthz said "+words, func() bool { return strings.Contains(d.get("/healthz"), words) })
}

func (d *daemon) waitForPoReps(count int) {
	d.scene.Helper()
	d.scene.waitUntil("the daemon had its PoReps", func() bool { return strings.Count(d.get("/status"), `"proof_kind":"porep`) >= count })
}

// stored counts the calls in the state folder, and those of them that have their proofs.
func (d *daemon) stored() (calls, proved int) {
	for _, path := range must(filepath.Glob(d.path("state", "*.call"))) {
		calls++
		result, _ := os.ReadFile(strings.TrimSuffix(path, ".call") + ".result")
		if strings.Contains(string(result), `"proof":`) {
			proved++
		}
	}
	return calls, proved
}

func (d *daemon) expectStored(calls, proved int) {
	d.scene.Helper()
	if gotCalls, gotProved := d.stored(); gotCalls != calls || gotProved != proved {
		d.scene.Fatalf("expected %d stored calls with %d proofs, and found %d with %d", calls, proved, gotCalls, gotProved)
	}
}

func (d *daemon) waitForStored(calls, proved int) {
	d.scene.Helper()
	d.scene.waitUntil(fmt.Sprintf("%d calls were stored, with %d proofs", calls, proved), func() bool {
		gotCalls, gotProved := d.stored()
		return gotCalls == calls && gotProved == proved
	})
}
