package tests

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"lotus-miner/job"
)

const (
	porepCase   = "porep-2k-v1_1"
	snapCase    = "snap-2k"
	windowCase  = "wpost-2k-v1_2"
	winningCase = "winning-2k"
)

func loadCase(name string) job.Job { return must(job.Load(filepath.Join(*cases, name))) }

// commits gives C2s that the miner and the daemon take for different ones. They differ only in white space, so rigged
// cards can recite them all.
func (s *scene) commits(count int) (jobs []job.Job) {
	for i := range count {
		j := loadCase(porepCase)
		c1 := append(must(os.ReadFile(j.Files[0])), bytes.Repeat([]byte(" "), i+1)...)
		j.Files = []string{write(s.T, "c1.json", c1)}
		jobs = append(jobs, j)
	}
	return jobs
}

func (s *scene) badCommit() job.Job {
	j := loadCase(porepCase)
	j.Files = []string{s.firstHalfOf(j.Files[0])}
	return j
}

func (s *scene) firstHalfOf(file string) string {
	whole := must(os.ReadFile(file))
	return write(s.T, "half", whole[:len(whole)/2])
}

// savedWindow is the folder of a synthetic WindowPoSt of miner 1000: three partitions, of two sectors each.
var savedWindow = sync.OnceValue(func() string {
	bench := exec.Command(*filprove, "bench", "wpost-2k", "--count=1", "--sectors=6", "--save", scratch,
		"--params", *keys, "--test-keys", "--backend=cpu")
	if output, err := bench.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	return filepath.Join(scratch, "wpost-2k-0")
})

const syntheticActor = "-actor=1000"

func syntheticWindow() job.Job { return must(job.Load(savedWindow())) }
