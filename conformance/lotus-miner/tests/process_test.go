package tests

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// A wait that takes this long will never end.
const patience = 8 * time.Minute

// scene is one test and the programs that it runs. If one of them ends unasked, the test fails.
type scene struct {
	*testing.T
	processes []*process
}

func parallelScene(t *testing.T) *scene {
	t.Parallel()
	return &scene{T: t}
}

type process struct {
	command *exec.Cmd
	log     string // a file, with both its outputs
	ended   chan struct{}
	mayEnd  bool
}

func (s *scene) start(command *exec.Cmd) *process {
	p := &process{command: command, log: write(s.T, "log", nil), ended: make(chan struct{})}
	log := must(os.OpenFile(p.log, os.O_WRONLY|os.O_APPEND, 0))
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	check(command.Start())
	go func() {
		defer close(p.ended)
		command.Wait()
	}()

	s.processes = append(s.processes, p)
	s.Cleanup(func() {
		if p.hasCrashed() {
			s.Errorf("%s has ended: %v", command.Path, command.ProcessState)
		}
		p.kill()
		if s.Failed() {
			s.Logf("the log of %v:\n%s", command.Args, p.logged())
		}
	})
	return p
}

func (p *process) hasEnded() bool { return isClosed(p.ended) }

func (p *process) hasCrashed() bool { return p.hasEnded() && !p.mayEnd }

func (p *process) kill() {
	p.mayEnd = true
	p.command.Process.Kill()
	<-p.ended
}

func (p *process) logged() string { return string(must(os.ReadFile(p.log))) }

func isClosed(channel chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

func (s *scene) waitUntil(what string, holds func() bool) {
	s.Helper()
	for giveUp := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		for _, p := range s.processes {
			if p.hasCrashed() {
				s.Fatalf("a program ended before %s", what)
			}
		}
		if time.Now().After(giveUp) {
			s.Fatalf("it never came true that %s", what)
		}
	}
}

// waitForLog gives the pattern's one group.
func (s *scene) waitForLog(p *process, pattern string) string {
	s.Helper()
	expression := regexp.MustCompile(pattern)
	s.waitUntil("the log had "+pattern, func() bool { return expression.MatchString(p.logged()) })
	return expression.FindStringSubmatch(p.logged())[1]
}

func (s *scene) waitForSuccess(p *process) {
	s.Helper()
	p.mayEnd = true
	s.waitUntil("the program had ended", p.hasEnded)
	if !p.command.ProcessState.Success() {
		s.Fatalf("%s ended with %v", p.command.Path, p.command.ProcessState)
	}
}

func (s *scene) expectWords(text string, words ...string) {
	s.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			s.Errorf("expected %q in: %s", word, text)
		}
	}
}
