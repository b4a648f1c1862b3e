package ffi

// What Lotus names, and the test miner must never reach.

import (
	"github.com/filecoin-project/go-state-types/abi"
	"github.com/filecoin-project/go-state-types/proof"
	"github.com/ipfs/go-cid"
)

const absent = "the test miner neither seals, proves nor verifies"

type SortedPrivateSectorInfo struct{}

func AggregateSealProofs(...any) ([]byte, error)                                   { panic(absent) }
func ClearCache(...any) error                                                      { panic(absent) }
func ClearSyntheticProofs(...any) error                                            { panic(absent) }
func GenerateSDR(...any) error                                                     { panic(absent) }
func GenerateSinglePartitionWindowPoStWithVanilla(...any) (*PartitionProof, error) { panic(absent) }
func GenerateSynthProofs(...any) error                                             { panic(absent) }
func GenerateWindowPoSt(...any) ([]proof.PoStProof, []abi.SectorNumber, error)     { panic(absent) }
func GenerateWinningPoSt(...any) ([]proof.PoStProof, error)                        { panic(absent) }
func GenerateWinningPoStSectorChallenge(...any) ([]uint64, error)                  { panic(absent) }
func GenerateWinningPoStWithVanilla(...any) ([]proof.PoStProof, error)             { panic(absent) }
func NewSortedPrivateSectorInfo(...PrivateSectorInfo) SortedPrivateSectorInfo      { panic(absent) }
func SealCommitPhase1(...any) ([]byte, error)                                      { panic(absent) }
func SealCommitPhase2(...any) ([]byte, error)                                      { panic(absent) }
func SealPreCommitPhase1(...any) ([]byte, error)                                   { panic(absent) }
func SealPreCommitPhase2(...any) (cid.Cid, cid.Cid, error)                         { panic(absent) }
func UnsealRange(...any) error                                                     { panic(absent) }
func VerifyAggregateSeals(...any) (bool, error)                                    { panic(absent) }
func VerifySeal(...any) (bool, error)                                              { panic(absent) }
func VerifyWindowPoSt(...any) (bool, error)                                        { panic(absent) }
func VerifyWinningPoSt(...any) (bool, error)                                       { panic(absent) }

type sectorUpdate struct{}

var SectorUpdate sectorUpdate

func (sectorUpdate) DecodeFrom(...any) error                               { panic(absent) }
func (sectorUpdate) EncodeInto(...any) (cid.Cid, cid.Cid, error)           { panic(absent) }
func (sectorUpdate) GenerateUpdateProofWithVanilla(...any) ([]byte, error) { panic(absent) }
func (sectorUpdate) GenerateUpdateVanillaProofs(...any) ([][]byte, error)  { panic(absent) }
func (sectorUpdate) RemoveData(...any) error                               { panic(absent) }
func (sectorUpdate) VerifyUpdateProof(...any) (bool, error)                { panic(absent) }
