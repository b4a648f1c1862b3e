package tests

import (
	"syscall"
	"testing"
)

// This test runs first and alone: the other rigged daemons recite the PoRep that it proves.
func TestAProofArrivesThoughTheMinerRestartsMeanwhile(t *testing.T) {
	s := &scene{T: t}
	m, d := s.startHeldPair("")
	commit := loadCase(porepCase)
	lost := m.order(commit)
	m.waitForAccepted(1)
	m.kill()
	lost.wait()
	d.waitForHealth("degraded: the miner at " + m.relay.URL)

	m.start()
	again := m.order(commit)
	m.waitForWorkers()
	d.expectStored(1, 0)
	d.releaseSealing()
	again.expectProof()
	d.waitForStored(0, 0)
	m.order(loadCase(winningCase)).expectProof()
}

func TestAProofArrivesThoughTheDaemonIsKilledBeforeAndAfterProving(t *testing.T) {
	s := parallelScene(t)
	m, d := s.startHeldPair("")
	m.relay.set(returnCommit, unreachable)
	commit := m.order(loadCase(porepCase))
	m.waitForAccepted(1)
	d.kill()
	d.expectStored(1, 0)

	d.releaseSealing()
	d.start().waitForStored(1, 1)
	d.kill()
	s.expectUnfinished(commit)

	m.relay.set(returnCommit, none)
	d.holdSealing().start() // so the proof must be the stored one
	commit.expectProof()
	d.waitForStored(0, 0)
}

// A return frees a slot, and the miner at once gives the next call to the worker of the daemon that was killed.
func TestNoCallIsRefusedAcrossARestartWithMoreJobsThanSlots(t *testing.T) {
	s := parallelScene(t)
	m, d := s.startPair("lotus.max_concurrent = 2")
	m.relay.set(returnCommit, unreachable)
	commits := m.orderAll(s.commits(5))
	m.waitForAccepted(2)
	d.waitForStored(2, 2)
	d.kill()

	m.relay.set(returnCommit, none)
	d.start()
	s.expectProofs(commits...)
	d.waitForStored(0, 0)
}

func TestSigtermWithCallsInFlightLosesNothing(t *testing.T) {
	s := parallelScene(t)
	m, d := s.startHeldPair("lotus.max_concurrent = 2")
	commits := m.orderAll(s.commits(3))
	m.waitForAccepted(2)
	d.waitForPoReps(2)

	check(d.command.Process.Signal(syscall.SIGTERM))
	s.waitUntil("the sealing worker was disabled", func() bool { return !m.isEnabled(sealing) })
	m.waitForWorkers(winning)
	m.order(loadCase(winningCase)).expectProof()
	d.releaseSealing()
	s.waitForSuccess(d.process)
	d.expectStored(2, 2)
	s.expectUnfinished(commits...)

	d.start()
	s.expectProofs(commits...)
	d.waitForStored(0, 0)
}
