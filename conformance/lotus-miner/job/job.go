// Package job describes a proof for the test miner to get from its workers.
package job

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Job has the names that case.json and public.json share.
type Job struct {
	Kind         string // porep, snap, wpost or winning
	ProofType    int64  `json:"registered_proof"`
	Miner        uint64 `json:"miner_id"`
	SectorNumber uint64 `json:"sector_number"`
	SectorSize   uint64 `json:"sector_size"`
	Randomness   Hex
	CommROld     Hex `json:"comm_r_old"`
	CommRNew     Hex `json:"comm_r_new"`
	CommDNew     Hex `json:"comm_d_new"`

	Files   []string // a PoRep's C1 output, or a SnapDeals update's partitions
	Sectors []Sector // a PoSt's
}

type Sector struct {
	Number  uint64
	CommR   Hex    `json:"comm_r"`
	Vanilla string // the file that its storage host answers with. With none, no host has the sector
	Snapped bool
	Folder  int // which of the miner's storage folders has it
}

// Result has a proof, or else the sectors that a WindowPoSt's worker has skipped.
type Result struct {
	Proof   []byte
	Skipped []uint64
}

// Hex is bytes that JSON holds as hex digits.
type Hex []byte

func (h Hex) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h), nil }

func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

// Load reads a folder that `filprove bench --save` wrote, or one of tests/data/cases.
func Load(folder string) (Job, error) {
	j, err := loadSaved(folder)
	if errors.Is(err, fs.ErrNotExist) {
		j, err = loadCase(folder)
	}
	if err != nil {
		return j, fmt.Errorf("%s is neither a saved bench nor a case: %w", folder, err)
	}
	if j.Kind == "porep" || j.Kind == "snap" {
		return j, nil
	}

	j.Sectors = make([]Sector, len(j.Files))
	for i, file := range j.Files {
		if j.Sectors[i], err = sectorOf(file); err != nil {
			return j, err
		}
	}
	j.Files = nil
	return j, nil
}

func loadSaved(folder string) (j Job, err error) {
	if err := readJSON(filepath.Join(folder, "public.json"), &j); err != nil {
		return j, err
	}
	if len(j.Sectors) > 0 {
		j.SectorNumber = j.Sectors[0].Number
	}
	j.Files, err = filepath.Glob(filepath.Join(folder, "vanilla*", "*"))
	return j, err
}

func loadCase(folder string) (j Job, err error) {
	err = readJSON(filepath.Join(folder, "case.json"), &j)
	for i, name := range j.Files {
		j.Files[i] = filepath.Join(folder, name)
	}
	return j, err
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// A PoSt's vanilla proof begins with its sector's number and comm_r.
func sectorOf(vanilla string) (Sector, error) {
	file, err := os.Open(vanilla)
	if err != nil {
		return Sector{}, err
	}
	defer file.Close()
	var head struct {
		Number uint64
		CommR  [32]byte
	}
	if err := binary.Read(file, binary.LittleEndian, &head); err != nil {
		return Sector{}, fmt.Errorf("%s: %w", vanilla, err)
	}
	return Sector{Number: head.Number, CommR: head.CommR[:], Vanilla: vanilla}, nil
}
