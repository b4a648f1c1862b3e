package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	ffi "github.com/filecoin-project/filecoin-ffi"
	commcid "github.com/filecoin-project/go-fil-commcid"
	"github.com/filecoin-project/go-state-types/abi"
	"github.com/filecoin-project/go-state-types/proof"
	"github.com/filecoin-project/lotus/storage/sealer/storiface"

	"lotus-miner/job"
)

// An order makes the one call of Lotus's manager that the sealing pipeline, a deadline or a won block would make.
type order func(context.Context) (job.Result, error)

func (m *miner) prove(ctx context.Context, j job.Job) (job.Result, error) {
	place, err := m.prepare(ctx, j)
	if err != nil {
		return job.Result{}, err
	}
	return place(ctx)
}

// prepare does all that a real miner would have done before.
func (m *miner) prepare(ctx context.Context, j job.Job) (order, error) {
	switch j.Kind {
	case "porep":
		return m.commit(j)
	case "snap":
		return m.update(j)
	case "wpost":
		return m.windowPoSt(ctx, j)
	case "winning":
		return m.winningPoSt(ctx, j)
	}
	return nil, fmt.Errorf("%q is no kind of proof", j.Kind)
}

func (m *miner) commit(j job.Job) (order, error) {
	if len(j.Files) != 1 {
		return nil, fmt.Errorf("a PoRep has one C1 output, not %d", len(j.Files))
	}
	c1, err := os.ReadFile(j.Files[0])
	return func(ctx context.Context) (job.Result, error) {
		sealed, err := m.manager.SealCommit2(ctx, sectorRef(j), c1)
		return job.Result{Proof: sealed}, err
	}, err
}

func (m *miner) update(j job.Job) (order, error) {
	partitions, readErr := readAll(j.Files)
	oldSealed, oldErr := commcid.ReplicaCommitmentV1ToCID(j.CommROld)
	newSealed, newErr := commcid.ReplicaCommitmentV1ToCID(j.CommRNew)
	newData, dataErr := commcid.DataCommitmentV1ToCID(j.CommDNew)
	return func(ctx context.Context) (job.Result, error) {
		updated, err := m.manager.ProveReplicaUpdate2(ctx, sectorRef(j), oldSealed, newSealed, newData, partitions)
		return job.Result{Proof: updated}, err
	}, errors.Join(readErr, oldErr, newErr, dataErr)
}

func (m *miner) windowPoSt(ctx context.Context, j job.Job) (order, error) {
	sectors, err := m.storeSectors(ctx, j)
	return func(ctx context.Context) (result job.Result, err error) {
		proofs, skipped, err := m.manager.GenerateWindowPoSt(ctx, abi.ActorID(j.Miner), abi.RegisteredPoStProof(j.ProofType),
			sectors, abi.PoStRandomness(j.Randomness))
		for _, sector := range skipped {
			if sector.Miner != abi.ActorID(j.Miner) {
				return result, fmt.Errorf("a sector of miner %d was skipped", sector.Miner)
			}
			result.Skipped = append(result.Skipped, uint64(sector.Number))
		}
		if len(skipped) > 0 { // As in a real miner, they outrank an error.
			slices.Sort(result.Skipped)
			return result, nil
		}
		return postResult(j, proofs, err)
	}, err
}

func (m *miner) winningPoSt(ctx context.Context, j job.Job) (order, error) {
	sectors, err := m.storeSectors(ctx, j)
	return func(ctx context.Context) (job.Result, error) {
		proofs, err := m.manager.GenerateWinningPoSt(ctx, abi.ActorID(j.Miner), sectors, abi.PoStRandomness(j.Randomness))
		return postResult(j, proofs, err)
	}, err
}

func postResult(j job.Job, proofs []proof.PoStProof, err error) (job.Result, error) {
	if err != nil {
		return job.Result{}, err
	}
	if len(proofs) != 1 || int64(proofs[0].PoStProof) != j.ProofType {
		return job.Result{}, fmt.Errorf("expected one proof of type %d, and got %v", j.ProofType, proofs)
	}
	return job.Result{Proof: proofs[0].ProofBytes}, nil
}

// storeSectors puts a PoSt's sectors into the index, and gives them as the chain lists them.
func (m *miner) storeSectors(ctx context.Context, j job.Job) ([]proof.ExtendedSectorInfo, error) {
	var listed []proof.ExtendedSectorInfo
	for _, sector := range j.Sectors {
		sealed, err := commcid.ReplicaCommitmentV1ToCID(sector.CommR)
		if err != nil {
			return nil, err
		}
		info := proof.ExtendedSectorInfo{SealProof: sealType(j), SectorNumber: abi.SectorNumber(sector.Number), SealedCID: sealed}
		files := storiface.FTSealed | storiface.FTCache
		if sector.Snapped {
			info.SectorKey, files = &sealed, storiface.FTUpdate|storiface.FTUpdateCache
		}
		listed = append(listed, info)
		if sector.Vanilla == "" {
			continue
		}
		id := abi.SectorID{Miner: abi.ActorID(j.Miner), Number: info.SectorNumber}
		ffi.Provide(abi.RegisteredPoStProof(j.ProofType), id.Number, sector.Vanilla)
		if err := m.index.StorageDeclareSector(ctx, folderID(sector.Folder), id, files, true); err != nil {
			return nil, err
		}
	}
	return listed, nil
}

func sectorRef(j job.Job) storiface.SectorRef {
	return storiface.SectorRef{ID: abi.SectorID{Miner: abi.ActorID(j.Miner), Number: abi.SectorNumber(j.SectorNumber)}, ProofType: sealType(j)}
}

// Proof types of every kind come in runs of the five sector sizes.
func sealType(j job.Job) abi.RegisteredSealProof {
	if j.Kind == "porep" {
		return abi.RegisteredSealProof(j.ProofType)
	}
	return abi.RegisteredSealProof_StackedDrg2KiBV1_1 + abi.RegisteredSealProof(j.ProofType%5)
}

func readAll(files []string) (contents [][]byte, err error) {
	contents = make([][]byte, len(files))
	for i, file := range files {
		if contents[i], err = os.ReadFile(file); err != nil {
			return nil, err
		}
	}
	return contents, nil
}
