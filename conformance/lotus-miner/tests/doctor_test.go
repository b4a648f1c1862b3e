package tests

import (
	"strings"
	"testing"
)

func (d *daemon) expectDoctor(status int, words ...string) string {
	d.scene.Helper()
	doctor := d.subcommand("doctor", "wpost-2k")
	output, _ := doctor.CombinedOutput()
	if doctor.ProcessState.ExitCode() != status {
		d.scene.Errorf("expected status %d, and got %v: %s", status, doctor.ProcessState, output)
	}
	d.scene.expectWords(string(output), words...)
	return string(output)
}

func TestDoctorPassesAGoodMinerAndLeavesItsWorkersAlone(t *testing.T) {
	s := parallelScene(t)
	m := s.startMiner()
	d := s.newDaemon("", m.apiInfo())
	output := d.expectDoctor(0, "f01976196", "the token is an admin's", "it can call back")
	if strings.Contains(output, m.token) || len(m.workers()) != 0 {
		t.Errorf("it has shown the token, or left the workers %v: %s", m.workers(), output)
	}

	d.start()
	m.waitForWorkers()
	m.order(loadCase(windowCase)).expectProof()
	session := sessionOf(m.workerURL(sealing))
	d.expectDoctor(0, "it can call back on "+d.listen, "sectors can be read from "+m.storageURL())
	if workers := m.workers(); len(workers) != 3 || !workers[session].Enabled {
		t.Errorf("beside a daemon, it has left the workers %v", workers)
	}
}

func TestDoctorNamesWhatKeepsADaemonFromItsMiner(t *testing.T) {
	s := parallelScene(t)
	m, dead := s.startMiner(), deadAddress()
	s.newDaemon("", apiInfo(m.token, dead)).expectDoctor(1, dead, "it cannot be used")
	s.newDaemon("", s.startMiner().token+":"+m.relay.URL).expectDoctor(1, "it refuses our token")
	s.newDaemon("", m.mint("read", "write")+":"+m.relay.URL).expectDoctor(1, "the token is not an admin's")
	s.newDaemon("lotus.advertise = '"+dead+"'", m.apiInfo()).expectDoctor(1, "it cannot call back on "+dead)
}
