// Package ffi stands in for filecoin-ffi, so that Lotus builds without Rust. It does the little that a miner does
// itself when workers make all its proofs.
package ffi

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/filecoin-project/go-state-types/abi"
	"github.com/filecoin-project/go-state-types/proof"
)

type PrivateSectorInfo struct {
	proof.SectorInfo
	CacheDirPath     string
	PoStProofType    abi.RegisteredPoStProof
	SealedSectorPath string
}

type FallbackChallenges struct {
	Sectors    []abi.SectorNumber
	Challenges map[abi.SectorNumber][]uint64
}

type PartitionProof proof.PoStProof

// GeneratePoStFallbackSectorChallenges is right for a WinningPoSt of one sector, and for WindowPoSt V1_2. Challenge i is
// SHA-256(randomness, sector, i) modulo the number of leaves, with each number in 8 bytes, little-endian.
func GeneratePoStFallbackSectorChallenges(proofType abi.RegisteredPoStProof, _ abi.ActorID, randomness abi.PoStRandomness,
	sectors []abi.SectorNumber) (*FallbackChallenges, error) {
	size, err := proofType.SectorSize()
	if err != nil {
		return nil, err
	}
	leaves, count := uint64(size)/32, uint64(10)
	if proofType <= abi.RegisteredPoStProof_StackedDrgWinning64GiBV1 {
		count = 66
	}

	challenges := map[abi.SectorNumber][]uint64{}
	for _, sector := range sectors {
		prefix := binary.LittleEndian.AppendUint64(slices.Clone(randomness), uint64(sector))
		for i := range count {
			digest := sha256.Sum256(binary.LittleEndian.AppendUint64(prefix, i))
			challenges[sector] = append(challenges[sector], binary.LittleEndian.Uint64(digest[:])%leaves)
		}
	}
	return &FallbackChallenges{sectors, challenges}, nil
}

// The file of each vanilla proof.
var answers sync.Map

type question struct {
	proofType abi.RegisteredPoStProof
	sector    abi.SectorNumber
}

// Provide is not in filecoin-ffi. It names the file that stands in for reading a sector, at whatever leaves.
func Provide(proofType abi.RegisteredPoStProof, sector abi.SectorNumber, file string) {
	answers.Store(question{proofType, sector}, file)
}

func GenerateSingleVanillaProof(sector PrivateSectorInfo, _ []uint64) ([]byte, error) {
	file, found := answers.Load(question{sector.PoStProofType, sector.SectorNumber})
	if !found {
		return nil, fmt.Errorf("sector %d has no such vanilla proof", sector.SectorNumber)
	}
	return os.ReadFile(file.(string))
}

func MergeWindowPoStPartitionProofs(proofType abi.RegisteredPoStProof, partitions []PartitionProof) (*proof.PoStProof, error) {
	merged := proof.PoStProof{PoStProof: proofType}
	for _, partition := range partitions {
		merged.ProofBytes = append(merged.ProofBytes, partition.ProofBytes...)
	}
	return &merged, nil
}

func GetGPUDevices() ([]string, error) { return nil, nil }
