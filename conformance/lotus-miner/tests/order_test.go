package tests

import (
	"os/exec"
	"slices"
	"strings"

	curio "curio-client"

	"lotus-miner/job"
)

// order is a proof that has been asked for. Each expect method waits for its end.
type order struct {
	scene  *scene
	job    job.Job
	ended  chan struct{}
	result job.Result
	err    error
}

func (s *scene) order(j job.Job, prove func() (job.Result, error)) *order {
	o := &order{scene: s, job: j, ended: make(chan struct{})}
	go func() {
		defer close(o.ended)
		o.result, o.err = prove()
	}()
	return o
}

func (o *order) hasEnded() bool { return isClosed(o.ended) }

func (o *order) wait() {
	o.scene.Helper()
	o.scene.waitUntil("the "+o.job.Kind+" had ended", o.hasEnded)
}

func (o *order) expectProof() {
	o.scene.Helper()
	if o.wait(); o.err != nil || o.result.Skipped != nil {
		o.scene.Fatalf("%s: error %v, skipped %v", o.job.Kind, o.err, o.result.Skipped)
	}
	o.scene.verify(o.job, o.result.Proof)
}

func (o *order) expectSkipped(sectors ...job.Sector) {
	o.scene.Helper()
	var numbers []uint64
	for _, sector := range sectors {
		numbers = append(numbers, sector.Number)
	}
	if o.wait(); !slices.Equal(o.result.Skipped, numbers) {
		o.scene.Fatalf("expected %v to be skipped, and got %v, error %v", numbers, o.result.Skipped, o.err)
	}
}

func (o *order) expectError(words string) {
	o.scene.Helper()
	if o.wait(); o.err == nil || !strings.Contains(o.err.Error(), words) {
		o.scene.Fatalf("%s: expected an error with %q, and got %v, skipped %v", o.job.Kind, words, o.err, o.result.Skipped)
	}
}

func (s *scene) expectProofs(orders ...*order) {
	s.Helper()
	for _, o := range orders {
		o.expectProof()
	}
}

func (s *scene) expectUnfinished(orders ...*order) {
	s.Helper()
	for _, o := range orders {
		if o.hasEnded() {
			s.Fatalf("the %s has ended already, with error %v", o.job.Kind, o.err)
		}
	}
}

// verify asks the Rust library.
func (s *scene) verify(j job.Job, proof []byte) {
	s.Helper()
	c := curio.Case{Kind: j.Kind, ProofType: uint64(j.ProofType), Miner: j.Miner, Files: j.Files, Randomness: curio.Hex(j.Randomness),
		CommROld: curio.Hex(j.CommROld), CommRNew: curio.Hex(j.CommRNew), CommDNew: curio.Hex(j.CommDNew)}
	for _, sector := range j.Sectors {
		c.Files = append(c.Files, sector.Vanilla)
	}
	s.expectAccepted(append(c.Claim(), "--proof", write(s.T, "proof", proof))...)
}

func (s *scene) expectAccepted(claim ...string) {
	s.Helper()
	if output, err := exec.Command(*verifier, append([]string{"verify", "--params", *keys}, claim...)...).CombinedOutput(); err != nil {
		s.Errorf("%v: %v: %s", claim, err, output)
	}
}
