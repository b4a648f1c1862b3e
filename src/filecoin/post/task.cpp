#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "filecoin/endian.hpp"
#include "filecoin/post/post.hpp"

namespace filprove::filecoin::post {
namespace {

// For each fault, in words that follow "the vanilla proof", the sectors that have it.
using Faults = std::map<std::string, std::set<uint64_t>>;

// Names every bad sector, so that the provider can skip them all in one retry.
[[noreturn]] void report(const Faults& faults) {
  std::vector<std::string> parts;
  for (const auto& [fault, sectors] : faults) {
    const bool one = sectors.size() == 1;
    parts.push_back(fmt::format("{} {}: {} vanilla proof {}", one ? "sector" : "sectors", fmt::join(sectors, ", "),
                                one ? "its" : "each one's", fault));
  }
  fail(Fault::input, "{}", fmt::join(parts, "; "));
}

class PostTask final : public Task {
 public:
  PostTask(Statement statement, std::vector<SectorProof> sectors)
      : Task(std::move(statement)), sectors_(std::move(sectors)) {}

 private:
  void assign(size_t /*partition*/, r1cs::Witness& witness, ThreadPool& pool) const override {
    const Shape shape(circuit_id());
    const auto synthesis = [&](r1cs::Composer& composer) { synthesize(composer, shape, sectors_); };
    Faults faults;
    for (const r1cs::Violation& violation : r1cs::assign(*circuit(circuit_id()), witness, pool, synthesis)) {
      faults[violation.what].insert(sectors_[*violation.copy / shape.copies_per_sector].number);
    }
    if (!faults.empty()) report(faults);
  }

  std::vector<SectorProof> sectors_;
};

// The vanilla proofs in the order of their sector numbers, which they begin with.
std::vector<ByteView> sorted_proofs(const Request& request, CircuitId id) {
  const std::string_view title = names(id.kind).title;
  const std::vector<ByteView> given(request.vanilla.begin(), request.vanilla.end());
  if (given.empty()) fail(Fault::input, "the list of vanilla proofs is empty: a {} needs at least one sector", title);
  if (given.size() > id.max_sectors()) {
    fail(Fault::input, "{} vanilla proofs are too many: one {} proof of {} sectors takes at most {}", given.size(),
         title, format_size(id.sector_size), id.max_sectors());
  }
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i].size() >= 8) continue;
    fail(Fault::input, "vanilla proof {} of {} is cut short: it has {} bytes", i + 1, given.size(), given[i].size());
  }
  std::vector<ByteView> sorted = given;
  std::ranges::sort(sorted, {}, [](ByteView proof) { return little_endian_word(proof); });
  return sorted;
}

// Why the openings are not at this request's challenges, or nothing if they are.
std::string challenge_fault(const SectorProof& sector, ProofType type, const Bytes32& randomness, uint64_t position) {
  const auto matches = [&](ProofType under) {
    const std::vector<uint64_t> leaves = challenges(under, randomness, sector.number, position);
    size_t count = 0;
    for (size_t i = 0; i < leaves.size(); ++i) count += leaves[i] == sector.openings[i].index ? 1 : 0;
    return count;
  };
  const size_t all = sector.openings.size(), matching = matches(type);
  if (matching == all) return {};
  if (2 * matching > all) return "has a Merkle path to a leaf that was not challenged";
  if (type.circuit.kind == Kind::winning_post) return "was made for other randomness";

  const bool is_v1 = type.version() == kWindowV1;
  const uint64_t other = is_v1 ? type.number + kSectorSizes.size() : type.number - kSectorSizes.size();
  if (matches({other, type.circuit}) == all)
    return fmt::format("was made for proof type {}, not {}", other, type.number);
  if (is_v1) return "was made for other randomness, or for another position in the list or another partition";
  return fmt::format("was made for other randomness, or for proof type {} at another position", other);
}

}  // namespace

std::shared_ptr<const Task> decode(const Request& request, ThreadPool& pool) {
  const ProofType type = stated_type(request);
  const std::vector<ByteView> proofs = sorted_proofs(request, type.circuit);
  Statement statement = begin_statement(request, type);
  statement.randomness = require_32_bytes(request.randomness, "the randomness");
  statement.partition_index = request.partition_index;

  std::vector<SectorProof> sectors(proofs.size());
  std::vector<std::string> faults(proofs.size());
  const uint64_t first = first_position(type.circuit, request.partition_index);
  pool.for_each(proofs.size(), [&](size_t i) {
    try {
      sectors[i] = read_sector_proof(proofs[i], type.circuit);
      faults[i] = challenge_fault(sectors[i], type, statement.randomness, first + i);
    } catch (const Error& error) {
      faults[i] = error.what();
    }
  });

  if (std::ranges::all_of(faults, &std::string::empty)) {
    for (const SectorProof& sector : sectors) statement.sectors.push_back({sector.number, sector.comm_r.le_bytes()});
    return std::make_shared<const PostTask>(std::move(statement), std::move(sectors));
  }

  // There will be no witness to find the other bad sectors, so hash their paths now.
  pool.for_each(proofs.size(), [&](size_t i) {
    if (faults[i].empty()) faults[i] = first_violation(Shape(type.circuit), sectors[i]);
  });
  Faults grouped;
  for (size_t i = 0; i < proofs.size(); ++i) {
    if (!faults[i].empty()) grouped[faults[i]].insert(little_endian_word(proofs[i]));
  }
  report(grouped);
}

}  // namespace filprove::filecoin::post
