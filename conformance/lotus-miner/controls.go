package main

import (
	"context"

	"github.com/filecoin-project/lotus/storage/sealer"

	"lotus-miner/job"
)

// controls are the methods that the tests call, in the place of a chain.
type controls struct{ miner *miner }

func (c controls) Prove(ctx context.Context, j job.Job) (job.Result, error) {
	return c.miner.prove(context.WithoutCancel(ctx), j)
}

// Store puts a PoSt's sectors into the index, as they would be long before their deadline.
func (c controls) Store(ctx context.Context, j job.Job) error {
	_, err := c.miner.storeSectors(ctx, j)
	return err
}

// Accepted counts the sealing calls that a worker has acknowledged and not returned, as a restart would find them.
func (c controls) Accepted() (count int, err error) {
	var records []sealer.WorkState
	err = c.miner.records.List(&records)
	for _, record := range records {
		if record.Status == "running" {
			count++
		}
	}
	return count, err
}
