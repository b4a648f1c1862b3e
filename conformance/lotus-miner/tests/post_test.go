package tests

import (
	"maps"
	"path/filepath"
	"syscall"
	"testing"

	"lotus-miner/job"
)

func TestExactlyTheBadSectorsAreSkippedAndTheRetryVerifies(t *testing.T) {
	s := parallelScene(t)
	m, _ := s.startPair("lotus.read_timeout = '3s'", syntheticActor)
	post := syntheticWindow()
	sectors := post.Sectors
	missing, stuck, damaged := &sectors[0], &sectors[1], &sectors[3]
	missing.Vanilla = filepath.Join(t.TempDir(), "missing")
	stuck.Vanilla = filepath.Join(t.TempDir(), "pipe")
	check(syscall.Mkfifo(stuck.Vanilla, 0o600))
	damaged.Vanilla = s.firstHalfOf(damaged.Vanilla)
	m.order(post).expectSkipped(*missing, *stuck, *damaged)

	post.Sectors = []job.Sector{sectors[2], sectors[4], sectors[5]}
	m.order(post).expectProof()
}

func TestASectorThatIsNotTheChainsOrIsNowhereIsSkipped(t *testing.T) {
	s := parallelScene(t)
	m, _ := s.startPair("")
	replaced := loadCase(windowCase)
	replaced.Sectors[0].CommR = replaced.Sectors[1].CommR
	m.order(replaced).expectSkipped(replaced.Sectors[0])

	unknown := loadCase(windowCase)
	unknown.Sectors[1].Number, unknown.Sectors[1].Vanilla = 9999, ""
	m.order(unknown).expectSkipped(unknown.Sectors[1])
}

func TestTroubleThatIsNotASectorsIsAnErrorAndSkipsNothing(t *testing.T) {
	s := parallelScene(t)
	m, _ := s.startPair("")
	post := loadCase(windowCase)

	m.relay.set(readVanilla, unauthorized)
	m.order(post).expectError("401")
	m.relay.set(readVanilla, none)

	m.relay.set("StorageFindSector", unreachable)
	m.order(post).expectError("post worker")
	m.relay.set("StorageFindSector", none)

	m.order(post).expectProof()
}

func TestASnappedSectorIsFoundBehindADeadURL(t *testing.T) {
	s := parallelScene(t)
	m := s.startMiner()
	m.kill()
	m.flags = append(m.flags, "-storage=http://"+deadAddress()+"/remote,"+m.storageURL())
	m.start()
	s.newRig("", m.apiInfo()).start()
	m.waitForWorkers()

	post, block := loadCase(windowCase), loadCase(winningCase)
	post.Sectors[1].Snapped = true
	m.order(post).expectProof()
	lookedUpAs := map[uint64]int{}
	for _, find := range m.relay.seen("StorageFindSector") {
		lookedUpAs[param[job.Sector](find, 0).Number] = param[int](find, 1)
	}
	if !maps.Equal(lookedUpAs, map[uint64]int{post.Sectors[0].Number: 6, post.Sectors[1].Number: 24}) {
		t.Errorf("the sectors were looked up as %v", lookedUpAs)
	}

	block.Sectors[0].Snapped = true
	m.order(block).expectProof()
}
