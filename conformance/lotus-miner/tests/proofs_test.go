package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	curio "curio-client"

	"lotus-miner/job"
)

func TestEveryKindIsProvedForAMiner(t *testing.T) {
	s := parallelScene(t)
	m := s.startMiner()
	d := s.newDaemon("", m.apiInfo()).start()
	m.waitForWorkers()
	for _, name := range []string{winningCase, windowCase, snapCase, porepCase} {
		m.order(loadCase(name)).expectProof()
	}
	d.waitForStored(0, 0)
	s.expectWords(d.get("/activity"), "lotus-winning", "lotus-window-0")
}

func TestAWinningPoStFromEitherDoorOvertakesTheOthersSealing(t *testing.T) {
	s := parallelScene(t)
	m, d := s.startHeldPair("")
	client := must(curio.Dial(d.grpc))
	defer client.Close()
	orderAsCurio := func(name string) *order {
		request := must(curio.LoadCase(filepath.Join(*cases, name))).Request()
		return s.order(loadCase(name), func() (job.Result, error) {
			proof, err := client.Prove(request)
			return job.Result{Proof: proof}, err
		})
	}

	curios := orderAsCurio(porepCase)
	d.waitForPoReps(1)
	m.order(loadCase(winningCase)).expectProof()

	lotuss := m.order(s.commits(1)[0])
	d.waitForPoReps(2)
	orderAsCurio(winningCase).expectProof()

	s.expectUnfinished(curios, lotuss)
	d.releaseSealing()
	s.expectProofs(curios, lotuss)
}

func TestTwoMinersShareADaemonAndEachGetsItsOwnAnswers(t *testing.T) {
	s := parallelScene(t)
	first, second := s.startMiner(), s.startMiner(syntheticActor)
	s.newRig("", first.apiInfo(), second.token+":"+second.relay.URL).start()
	first.waitForWorkers()
	second.waitForWorkers()

	own, stolen := loadCase(porepCase), loadCase(porepCase)
	stolen.Miner = 1000
	synthetic := syntheticWindow()
	synthetic.Sectors = synthetic.Sectors[:2]
	refused := second.order(stolen)
	s.expectProofs(first.order(own), first.order(loadCase(windowCase)), second.order(synthetic))
	refused.expectError("replica")

	for miner, m := range map[uint64]*miner{own.Miner: first, stolen.Miner: second} {
		s.waitUntil("the return had ended", func() bool { return len(m.relay.seen(returnCommit)) > 0 })
		for _, returned := range m.relay.seen(returnCommit) {
			if call := param[callID](returned, 0); call.Sector.Miner != miner {
				t.Errorf("miner %d was sent the result of %v", miner, call)
			}
		}
	}
}

func TestTheMinerTimesASavedProof(t *testing.T) {
	s := parallelScene(t)
	saved := t.TempDir()
	check(os.CopyFS(saved, os.DirFS(savedWindow())))
	m := s.start(exec.Command(*minerProgram, "-listen=127.0.0.1:0", "-repo="+t.TempDir(), saved))
	s.newDaemon("lotus.workers = ['window']", s.waitForLog(m, `(MINER_API_INFO=.*)\n`)).start()
	s.waitForSuccess(m)
	s.expectWords(m.logged(), saved+": ")
	s.expectAccepted("saved", saved)
}
