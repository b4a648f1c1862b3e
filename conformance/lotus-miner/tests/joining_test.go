package tests

import (
	"maps"
	"slices"
	"testing"
)

// A PoSt worker that joined twice under one session would have two watchers. Once one had removed it, a failed heartbeat
// in the other would crash the miner.
func TestTheMinerOutlivesADaemonThatJoinedTwice(t *testing.T) {
	s := parallelScene(t)
	m := s.startMiner(quickHeartbeat)
	m.relay.set("WorkerConnect", replyLost)
	d := s.newRig("", m.apiInfo()).start()
	s.waitUntil("each worker had tried again", func() bool { return len(m.relay.seen("WorkerConnect")) >= 6 })
	m.relay.set("WorkerConnect", none)
	s.waitUntil("each had joined, and only the latest three were left", func() bool {
		joined := slices.DeleteFunc(m.relay.seen("WorkerConnect"), func(r request) bool { return r.mishap != none })
		return len(joined) >= 3 && len(m.workers()) == 3
	})
	m.waitForWorkers()

	d.kill()
	m.waitForNoWorkers()
	connects, sessions := m.relay.seen("WorkerConnect"), map[string]bool{}
	for _, connect := range connects {
		sessions[sessionOf(param[string](connect, 0))] = true
	}
	if len(sessions) != len(connects) {
		t.Errorf("%d joins had only the sessions %v", len(connects), slices.Collect(maps.Keys(sessions)))
	}

	d.start()
	m.waitForWorkers()
	m.order(loadCase(windowCase)).expectProof()
}

func TestAWorkerIsOfferedOnlyWhileItsKeyIsUsable(t *testing.T) {
	s := parallelScene(t)
	m := s.startMiner(quickHeartbeat)
	d := s.newRig("", m.apiInfo())
	mend := d.spoilKey("wpost-2k")
	d.start().waitForHealth("gets no window worker")
	m.waitForWorkers(sealing, winning)
	if url := m.workerURL(window); url != "" {
		t.Fatalf("%s has joined without a key", url)
	}
	mend()
	m.waitForWorkers(window)

	mend = d.spoilKey("wpost-2k")
	d.waitForHealth("gets no window worker")
	s.waitUntil("the window worker was disabled", func() bool { return !m.isEnabled(window) })
	m.waitForWorkers(sealing, winning)
	post := m.order(loadCase(windowCase)) // It sleeps in the miner, and only a new WorkerConnect wakes it.
	s.waitForLog(m.process, `(generateWindowPost)\s+\{"index"`)
	mend()
	post.expectProof()
}

func TestOnlyTheChosenWorkersJoinAtTheAdvertisedAddress(t *testing.T) {
	s := parallelScene(t)
	m, front := s.startMiner(), s.startRelay()
	d := s.newRig("lotus.workers = ['window']\nlotus.advertise = '"+front.Listener.Addr().String()+"'", m.apiInfo()).start()
	front.leadTo(d.listen)
	m.waitForWorkers(window)
	m.order(loadCase(windowCase)).expectProof()
	s.waitUntil("the call had passed that address", func() bool { return len(front.seen("GenerateWindowPoSt")) == 1 })
	if others := m.workerURL(sealing) + m.workerURL(winning); others != "" {
		t.Errorf("%s has joined too", others)
	}
}
