#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "filecoin/endian.hpp"
#include "filecoin/porep/chacha.hpp"
#include "filecoin/porep/porep.hpp"
#include "gadgets/sha256.hpp"

namespace filprove::filecoin::porep {
namespace {

// Any node but the first, from a little-endian number of 32 bytes.
uint64_t to_node(ByteView number, uint64_t nodes) {
  uint64_t remainder = 0;
  for (size_t i = 4; i-- > 0;) remainder = (__uint128_t{remainder} << 64 | little_endian_word(number, i)) % (nodes - 1);
  return remainder + 1;
}

// ChaCha20, keyed with the keyed BLAKE2b-256 of two values.
ChaCha synthetic_stream(std::string_view purpose, const Bytes32& first, const Bytes32& second) {
  ChaCha stream{.rounds = 20, .nonce = {'s', 'y', 'n', 't', 'h', '-', 'p', 'o', 'r', 'e', 'p', 0}};
  const std::string key = fmt::format("filecoin.io|PoRep|1|Synthetic|1|{}", purpose);
  const auto message = std::bit_cast<std::array<uint8_t, 64>>(std::array{first, second});
  size_t size = stream.key.size();
  const std::array parameters{OSSL_PARAM_construct_size_t(OSSL_MAC_PARAM_SIZE, &size), OSSL_PARAM_construct_end()};
  if (EVP_Q_mac(nullptr, "BLAKE2BMAC", nullptr, nullptr, parameters.data(), key.data(), key.size(), message.data(),
                message.size(), stream.key.data(), stream.key.size(), nullptr) == nullptr) {
    fail(Fault::system, "OpenSSL could not compute a keyed BLAKE2b");
  }
  return stream;
}

// comm_r fixes a list of up to 2^18 nodes, and the seed picks from that list.
std::vector<uint64_t> synthetic_challenges(const Statement& statement, const Bytes32& replica, uint64_t nodes,
                                           size_t first, size_t count) {
  const ChaCha list = synthetic_stream("Generation", replica, statement.sectors[0].comm_r);
  const ChaCha picks = synthetic_stream("Selection", replica, statement.seed);
  std::vector<uint64_t> result;
  for (size_t i = first; i < first + count; ++i) {
    const uint64_t pick = uint32_t(little_endian_word(picks.read(4 * i, 8))) % std::min(nodes, uint64_t{1} << 18);
    result.push_back(to_node(list.read(32 * pick, 32), nodes));
  }
  return result;
}

}  // namespace

Bytes32 prover_id(uint64_t miner) {
  Bytes32 id{};
  for (size_t i = 0; miner != 0; ++i, miner >>= 7) id[i] = uint8_t((miner & 0x7f) | (miner > 0x7f ? 0x80 : 0));
  return id;
}

Fr replica_id(const Statement& statement, ProofType type) {
  return gadgets::sha256_to_field({prover_id(statement.miner), big_endian(statement.sectors[0].number),
                                   statement.ticket, statement.comm_d, porep_id(type)});
}

std::vector<uint64_t> challenges(const Statement& statement, ProofType type, size_t partition) {
  const size_t count = Shape(type.circuit).challenges, first = partition * count;
  const uint64_t nodes = node_count(type.circuit.sector_size);
  const Bytes32 replica = replica_id(statement, type).le_bytes();
  if (type.version() == kSynthetic) return synthetic_challenges(statement, replica, nodes, first, count);

  const std::string_view tag = is_non_interactive(type) ? "filecoin.io|PoRep|1|NonInteractive|1" : "";
  const bool is_from_comm_r = is_non_interactive(type) && !statement.is_mock_up;
  const Bytes32& source = is_from_comm_r ? statement.sectors[0].comm_r : statement.seed;
  std::vector<uint64_t> result;
  for (size_t i = first; i < first + count; ++i) {
    result.push_back(to_node(sha256({as_bytes(tag), replica, source, little_endian(uint32_t(i))}), nodes));
  }
  return result;
}

// The replica id, comm_d and comm_r; then for each challenge the node, its parents, and the node three times more.
InputLists public_inputs(const Statement& statement, ProofType type) {
  if (statement.sectors.size() != 1)
    fail(Fault::input, "a PoRep is about one sector, not {}", statement.sectors.size());
  const std::vector head{replica_id(statement, type), require_field_element(statement.comm_d, "comm_d"),
                         require_field_element(statement.sectors[0].comm_r, "comm_r")};
  const Graph graph(type);
  InputLists lists(partitions(type), head);
  for (size_t k = 0; k < lists.size(); ++k) {
    for (const uint64_t node : challenges(statement, type, k)) {
      lists[k].emplace_back(node);
      for (const uint64_t parent : graph.parents(node)) lists[k].emplace_back(parent);
      lists[k].insert(lists[k].end(), 3, Fr(node));
    }
  }
  return lists;
}

Bytes aggregated_values(const Statement& statement, ProofType type) {
  Bytes values;
  if (!is_non_interactive(type)) std::ranges::copy(statement.seed, std::back_inserter(values));
  std::ranges::copy(statement.sectors[0].comm_r, std::back_inserter(values));
  return values;
}

std::optional<snarkpack::Context> aggregation(const Statement& statement, ProofType type) {
  if (!is_non_interactive(type)) return std::nullopt;
  return snarkpack::Context{snarkpack::Version::v2, sha256({aggregated_values(statement, type)})};
}

}  // namespace filprove::filecoin::porep
