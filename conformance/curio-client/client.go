// Package curio dials a proving daemon and fills its requests as Curio does, so that its tests meet what Curio would.
package curio

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"curio-client/pb"
)

const (
	service    = "/cuzk.v1.ProvingEngine/"
	maxMessage = 256 << 20
	deadline   = 30 * time.Minute
)

// Client is one plaintext connection. Its calls neither wait for a daemon that is not there nor try again.
type Client struct{ *grpc.ClientConn }

// Dial takes unix://PATH or HOST:PORT.
func Dial(address string) (Client, error) {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallSendMsgSize(maxMessage), grpc.MaxCallRecvMsgSize(maxMessage)))
	return Client{conn}, err
}

// Prove is one of Curio's attempts. Anything but a completed proof is an error.
func (c Client) Prove(request *pb.SubmitProofRequest) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), deadline)
	defer cancel()
	var reply pb.ProveResponse
	if err := c.Invoke(ctx, service+"Prove", &pb.ProveRequest{Submit: request}, &reply); err != nil {
		return nil, err
	}
	result := reply.GetResult()
	if result.GetStatus() != pb.AwaitProofResponse_COMPLETED {
		return nil, fmt.Errorf("%v: %s", result.GetStatus(), result.GetErrorMessage())
	}
	return result.GetProof(), nil
}

// Curio makes this many attempts at a task, and then never another. It pauses only between a PoRep's.
var attemptsAt = map[pb.ProofKind]int{
	pb.ProofKind_WINDOW_POST_PARTITION: 5,
	pb.ProofKind_SNAP_DEALS_UPDATE:     3,
	pb.ProofKind_WINNING_POST:          1,
}

// RunTask spends a PoSt's or an update's attempts with no pause. It gives the proof, or nil, and each failure.
func (c Client) RunTask(request *pb.SubmitProofRequest) (proof []byte, failures []error) {
	for range attemptsAt[request.GetProofKind()] {
		proof, err := c.Prove(request)
		if err == nil {
			return proof, failures
		}
		failures = append(failures, err)
	}
	return nil, failures
}

// Case is a folder of vanilla proofs with its case.json.
type Case struct {
	Kind         string
	ProofType    uint64 `json:"registered_proof"`
	Miner        uint64 `json:"miner_id"`
	SectorNumber uint64 `json:"sector_number"`
	SectorSize   uint64 `json:"sector_size"`
	Randomness   Hex
	CommROld     Hex `json:"comm_r_old"`
	CommRNew     Hex `json:"comm_r_new"`
	CommDNew     Hex `json:"comm_d_new"`
	Files        []string

	vanilla [][]byte
}

// Hex is bytes that JSON holds as hex digits.
type Hex []byte

func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

func (h Hex) String() string { return hex.EncodeToString(h) }

// LoadCase leaves whole paths in Files.
func LoadCase(folder string) (*Case, error) {
	text, err := os.ReadFile(filepath.Join(folder, "case.json"))
	if err != nil {
		return nil, err
	}
	var c Case
	if err := json.Unmarshal(text, &c); err != nil {
		return nil, err
	}
	for i, name := range c.Files {
		c.Files[i] = filepath.Join(folder, name)
		proof, err := os.ReadFile(c.Files[i])
		if err != nil {
			return nil, err
		}
		c.vanilla = append(c.vanilla, proof)
	}
	return &c, nil
}

// Request sets the fields that Curio sets for the case's kind, and no others.
func (c *Case) Request() *pb.SubmitProofRequest {
	r := &pb.SubmitProofRequest{MinerId: c.Miner, RegisteredProof: c.ProofType, SectorSize: c.SectorSize}
	switch c.Kind {
	case "porep":
		r.RequestId = fmt.Sprintf("porep-%d-%d", c.Miner, c.SectorNumber)
		r.ProofKind, r.Priority = pb.ProofKind_POREP_SEAL_COMMIT, pb.Priority_NORMAL
		r.VanillaProof, r.SectorNumber = c.vanilla[0], c.SectorNumber
	case "snap":
		r.RequestId = fmt.Sprintf("snap-%d-%d", c.Miner, c.SectorNumber)
		r.ProofKind, r.Priority = pb.ProofKind_SNAP_DEALS_UPDATE, pb.Priority_NORMAL
		r.VanillaProofs, r.SectorNumber = c.vanilla, c.SectorNumber
		r.CommROld, r.CommRNew, r.CommDNew = c.CommROld, c.CommRNew, c.CommDNew
	case "wpost":
		r.RequestId = fmt.Sprintf("wdpost-%d-0-%v", c.Miner, []byte(c.Randomness[:8]))
		r.ProofKind, r.Priority = pb.ProofKind_WINDOW_POST_PARTITION, pb.Priority_HIGH
		r.VanillaProofs, r.Randomness = c.vanilla, c.Randomness
	case "winning":
		r.RequestId = fmt.Sprintf("winpost-%d-%v", c.Miner, c.Randomness[:8])
		r.ProofKind, r.Priority = pb.ProofKind_WINNING_POST, pb.Priority_CRITICAL
		r.VanillaProofs, r.Randomness = c.vanilla, c.Randomness
	}
	return r
}

// Claim is what the Rust program's `verify` must be told, beside the keys and the proof.
func (c *Case) Claim() []string {
	miner, proofType := fmt.Sprint("--miner=", c.Miner), fmt.Sprint("--proof-type=", c.ProofType)
	post := append([]string{miner, proofType, "--randomness=" + c.Randomness.String()}, c.Files...)
	return map[string][]string{
		"porep": {"porep", c.Files[0], miner},
		"snap": {"snap", proofType, "--comm-r-old=" + c.CommROld.String(), "--comm-r-new=" + c.CommRNew.String(),
			"--comm-d-new=" + c.CommDNew.String()},
		"wpost":   append([]string{"window-post"}, post...),
		"winning": append([]string{"winning-post"}, post...),
	}[c.Kind]
}
