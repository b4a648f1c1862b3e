package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/filecoin-project/lotus/storage/sealer/sealtasks"

	"lotus-miner/job"
)

var taskOf = map[string]sealtasks.TaskType{
	"porep":   sealtasks.TTCommit2,
	"snap":    sealtasks.TTProveReplicaUpdate2,
	"wpost":   sealtasks.TTGenerateWindowPoSt,
	"winning": sealtasks.TTGenerateWinningPoSt,
}

// timeProof measures from the call of Lotus's manager to its return, so Lotus's own encoding of the request counts.
func (m *miner) timeProof(ctx context.Context, folder string) error {
	j, err := job.Load(folder)
	if err != nil {
		return err
	}
	place, err := m.prepare(ctx, j)
	if err != nil {
		return err
	}
	saved := filepath.Join(folder, "proof.bin")
	if err := os.RemoveAll(saved); err != nil { // An earlier proof must not pass for this one.
		return err
	}
	for !m.hasWorkerFor(ctx, taskOf[j.Kind]) {
		time.Sleep(100 * time.Millisecond)
	}

	start := time.Now()
	result, err := place(ctx)
	if err != nil {
		return err
	}
	if len(result.Skipped) > 0 {
		return fmt.Errorf("the worker skipped sectors %v", result.Skipped)
	}
	fmt.Printf("%s: %.3f s\n", folder, time.Since(start).Seconds())
	return os.WriteFile(saved, result.Proof, 0o644)
}

func (m *miner) hasWorkerFor(ctx context.Context, task sealtasks.TaskType) bool {
	for _, worker := range m.manager.WorkerStats(ctx) {
		if worker.Enabled && slices.Contains(worker.Tasks, task) {
			return true
		}
	}
	return false
}
