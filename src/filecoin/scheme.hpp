// All that sets one kind of proof apart. Each kind's folder defines a Scheme, and scheme.cpp lists them.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "filecoin/synthetic.hpp"
#include "filecoin/task.hpp"
#include "r1cs/composer.hpp"

namespace filprove::filecoin {

// A registered proof type. Its number, modulo 5, gives the sector size; each run of five is a version.
struct ProofType {
  uint64_t number;
  CircuitId circuit;

  uint64_t version() const { return number / kSectorSizes.size(); }
};

using InputLists = std::vector<std::vector<Fr>>;

struct Scheme {
  struct AtSize {
    size_t partitions;
    size_t max_sectors;
    std::string_view file_suffix;
    std::string_view vk_digest, params_digest;
  };

  uint64_t first_version, last_version, mainnet_version;
  std::string_view file_prefix;
  std::array<AtSize, kSectorSizes.size()> sizes;

  void (*synthesize_blank)(r1cs::Composer&, CircuitId);
  InputLists (*public_inputs)(const Statement&, ProofType);
  std::shared_ptr<const Task> (*decode)(const Request&, ThreadPool&);

  // Completes a request that has its kind, type, size and miner.
  void (*make_synthetic)(Request&, ProofType, const SyntheticOptions&, ThreadPool&);

  // For a kind with types whose partitions the chain takes as one aggregate.
  std::optional<snarkpack::Context> (*aggregation)(const Statement&, ProofType) = nullptr;
};

const Scheme& scheme(Kind kind);

// From a number, a size or both, by the rules of Request::proof_type. Fails with Fault::input.
ProofType resolve_type(Kind kind, std::optional<uint64_t> number, uint64_t sector_size);

// Every type that is proved with this circuit, in the order of their numbers.
std::vector<ProofType> types_of(CircuitId id);

// For the kinds whose vanilla proofs do not name their type.
ProofType stated_type(const Request& request);

// A statement with the request's kind and miner, and both the number and the size of `type`.
Statement begin_statement(const Request& request, ProofType type);

// These fail with Fault::input, and name `what`.
Bytes32 require_32_bytes(ByteView bytes, std::string_view what);
Fr require_field_element(const Bytes32& bytes, std::string_view what);

}  // namespace filprove::filecoin
