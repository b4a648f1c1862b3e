// The public values that a proof is about, and the Groth16 inputs that follow from them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.hpp"
#include "filecoin/circuit_id.hpp"
#include "math/fr.hpp"
#include "snarkpack/context.hpp"

namespace filprove::filecoin {

struct SealedSector {
  uint64_t number = 0;
  Bytes32 comm_r{};

  bool operator==(const SealedSector&) const = default;
};

// All that a verifier knows. A kind ignores the fields that it has no use for.
struct Statement {
  Kind kind = Kind::porep;
  std::optional<uint64_t> proof_type;  // as in Request, but PoRep too needs a type or a size, and 0 is a type
  uint64_t sector_size = 0;
  uint64_t miner = 0;  // not for SnapDeals

  // PoRep and WinningPoSt: one. WindowPoSt: any number in any order, which fill partitions in the order of their
  // numbers.
  std::vector<SealedSector> sectors;

  Bytes32 comm_d{}, ticket{}, seed{};  // PoRep
  bool is_mock_up = false;             // as in Request

  Bytes32 randomness{};          // PoSt
  uint32_t partition_index = 0;  // WindowPoSt: that of the first partition

  Bytes32 comm_r_old{}, comm_r_new{}, comm_d_new{};  // SnapDeals

  bool operator==(const Statement&) const = default;
};

struct PublicInputs {
  CircuitId circuit;
  std::vector<std::vector<Fr>> partitions;        // one list for each Groth16 proof, without the constant one
  std::optional<snarkpack::Context> aggregation;  // if the chain takes those proofs as one aggregate
};

// Fails with Fault::input. Needs no circuit, and takes milliseconds.
PublicInputs public_inputs(const Statement& statement);

}  // namespace filprove::filecoin
