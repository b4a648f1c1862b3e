package tests

import (
	"encoding/json"
	"net/http"
	"testing"
)

const returnCommit = "ReturnSealCommit2"

type callID struct {
	Sector struct{ Miner, Number uint64 }
	ID     string
}

// If the call itself failed, the miner would keep a dead record of it, and the second try would reach no worker.
func TestABadC1IsAcceptedAndItsErrorReturned(t *testing.T) {
	s := parallelScene(t)
	m, d := s.startPair("")
	bad := s.badCommit()
	for range 2 {
		m.order(bad).expectError("storage call error")
	}
	s.waitUntil("each try had its return", func() bool { return len(m.relay.seen(returnCommit)) >= 2 })
	d.waitForStored(0, 0)
}

func TestCallsBeyondAFullQueueWaitTheirTurn(t *testing.T) {
	s := parallelScene(t)
	m, d := s.startHeldPair("daemon.max_queue_size = '200KiB'") // room for one C1
	commits := m.orderAll(s.commits(2))
	m.waitForAccepted(2)
	s.waitForLog(d.process, `(daemon\.max_queue_size)`)
	d.releaseSealing()
	s.expectProofs(commits...)
}

// A miner can make such a call until its next heartbeat.
func TestACallWaitsForItsKey(t *testing.T) {
	s := parallelScene(t)
	m, d := s.startPair("")
	mend := d.spoilKey("porep-2k")
	d.waitForHealth(": porep-2k")

	commit := loadCase(porepCase)
	status, result := callCommit(m.workerURL(sealing), m.mint("admin"), commit)
	var call callID
	if err := json.Unmarshal(result, &call); status != http.StatusOK || err != nil || call.Sector.Number != commit.SectorNumber {
		t.Fatalf("status %d, result %s", status, result)
	}
	m.order(loadCase(windowCase)).expectProof()
	d.expectStored(1, 0)

	mend()
	s.waitUntil("the call was returned", func() bool { return len(m.relay.seen(returnCommit)) > 0 })
	returned := m.relay.seen(returnCommit)[0]
	if param[callID](returned, 0) != call || param[any](returned, 2) != nil {
		t.Fatalf("call %v was answered with %s", call, returned.Params)
	}
	s.verify(commit, param[[]byte](returned, 1))
}

func TestAReturnWhoseReplyIsLostIsNotRepeatedForEver(t *testing.T) {
	s := parallelScene(t)
	m, d := s.startPair("")
	m.relay.set(returnCommit, replyLost)
	m.order(s.badCommit()).expectError("storage call error")
	s.waitUntil("it was repeated", func() bool { return len(m.relay.seen(returnCommit)) >= 2 })
	m.relay.set(returnCommit, none) // By now the miner answers that it has a response already.
	d.waitForStored(0, 0)
}

// By Lotus's own table, one such call needs 182 GiB and a whole GPU.
func TestASmallHostIsGivenFourFullSizeCommitsAtOnce(t *testing.T) {
	s := parallelScene(t)
	m, _ := s.startPair("")
	m.relay.set(returnCommit, unreachable)
	var commits []*order
	for sector := range uint64(4) {
		commit := s.badCommit()
		commit.ProofType, commit.SectorNumber = 8, sector // 32 GiB
		commits = append(commits, m.order(commit))
	}
	m.waitForAccepted(4)
	s.expectUnfinished(commits...)
}

func TestHeartbeatsAndAWinningPoStAreAnsweredAmidFourCommits(t *testing.T) {
	s := parallelScene(t)
	m, d := s.startHeldPair("")
	commits := m.orderAll(s.commits(4))
	m.waitForAccepted(4)
	d.waitForPoReps(4)

	for _, role := range []string{sealing, window, winning} {
		url := m.workerURL(role)
		_, session := callWorker(http.DefaultClient, url, m.mint("admin"), "Session")
		s.expectWords(string(session), sessionOf(url))
	}
	m.order(loadCase(winningCase)).expectProof()
	s.expectUnfinished(commits...)
	d.releaseSealing()
	s.expectProofs(commits...)
}
