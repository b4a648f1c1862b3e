#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "filecoin/endian.hpp"
#include "filecoin/post/post.hpp"

namespace filprove::filecoin::post {
namespace {

// All that is wrong with a request's vanilla proofs, so that the provider can skip every bad one in a single retry.
class Faults {
 public:
  // `fault` is in words that follow "the vanilla proof".
  void of_sector(uint64_t number, const std::string& fault) { sectors_[fault].insert(number); }
  void of_place(size_t place, const std::string& fault) { places_[fault].insert(place + 1); }

  bool empty() const { return sectors_.empty() && places_.empty(); }

  [[noreturn]] void report(const Request& request = {}) const {
    std::vector<std::string> parts;
    std::string origins;
    for (const auto& [fault, numbers] : sectors_) {
      const bool one = numbers.size() == 1;
      parts.push_back(fmt::format("{} {}: {} vanilla proof {}", one ? "sector" : "sectors", fmt::join(numbers, ", "),
                                  one ? "its" : "each one's", fault));
    }
    for (const auto& [fault, places] : places_) {
      parts.push_back(fmt::format("{} {} of {} {}", places.size() == 1 ? "vanilla proof" : "each of vanilla proofs",
                                  fmt::join(places, ", "), request.vanilla.size(), fault));
      for (const size_t place : places) origins += request.origin_of(place);
    }
    fail(Fault::input, "{}{}", fmt::join(parts, "; "), origins);
  }

 private:
  std::map<std::string, std::set<uint64_t>> sectors_, places_;
};

class PostTask final : public Task {
 public:
  PostTask(Statement statement, std::vector<SectorProof> sectors)
      : Task(std::move(statement)), sectors_(std::move(sectors)) {}

 private:
  void assign(size_t /*partition*/, r1cs::Witness& witness, ThreadPool& pool,
              const r1cs::FinalRange& report) const override {
    const Shape shape(circuit_id());
    const auto synthesis = [&](r1cs::Composer& composer) { synthesize(composer, shape, sectors_); };
    Faults faults;
    for (const r1cs::Violation& violation : r1cs::assign(*circuit(circuit_id()), witness, pool, synthesis, report)) {
      faults.of_sector(sectors_[*violation.copy / shape.copies_per_sector].number, violation.what);
    }
    if (!faults.empty()) faults.report();
  }

  std::vector<SectorProof> sectors_;
};

void check_count(size_t given, CircuitId id) {
  const std::string_view title = names(id.kind).title;
  if (given == 0) fail(Fault::input, "the list of vanilla proofs is empty: a {} needs at least one sector", title);
  if (given > id.max_sectors()) {
    fail(Fault::input, "{} vanilla proofs are too many: one {} proof of {} sectors takes at most {}", given, title,
         format_size(id.sector_size), id.max_sectors());
  }
}

// A proof begins with its sector's number, a hash and the count 1. Sectors are numbered one by one, while text, a hash
// or a file of zeros would give a number that no provider has.
std::optional<uint64_t> sector_number(ByteView proof) {
  if (proof.size() < 8) return std::nullopt;
  const uint64_t number = little_endian_word(proof);
  const bool has_count = proof.size() >= 48 && little_endian_word(proof, 5) == 1;
  return has_count || (number != 0 && number >> 48 == 0) ? std::optional(number) : std::nullopt;
}

struct Numbered {
  uint64_t number;
  ByteView bytes;
};

// The vanilla proofs in the order of their sectors. Those that name none go to `faults` instead.
std::vector<Numbered> sorted_proofs(const std::vector<Bytes>& given, Faults& faults) {
  std::vector<Numbered> proofs;
  for (size_t i = 0; i < given.size(); ++i) {
    if (const std::optional<uint64_t> number = sector_number(given[i])) {
      proofs.push_back({*number, given[i]});
    } else if (given[i].size() < 8) {
      faults.of_place(i, fmt::format("is cut short: it has {} bytes", given[i].size()));
    } else {
      faults.of_place(i, "is not a PoSt's vanilla proof in raw bincode");
    }
  }
  std::ranges::sort(proofs, {}, &Numbered::number);
  return proofs;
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
  check_count(request.vanilla.size(), type.circuit);
  Statement statement = begin_statement(request, type);
  statement.randomness = require_32_bytes(request.randomness, "the randomness");
  statement.partition_index = request.partition_index;

  // V1's challenges depend on positions. With a sector unknown or listed twice, they would blame the good ones.
  Faults all;
  const std::vector<Numbered> proofs = sorted_proofs(request.vanilla, all);
  const auto twice = std::ranges::adjacent_find(proofs, {}, &Numbered::number);
  const bool positions_hold = all.empty() && twice == proofs.end();
  const bool knows_challenges = positions_hold || type.version() != kWindowV1;

  std::vector<SectorProof> sectors(proofs.size());
  std::vector<std::string> faults(proofs.size());
  const uint64_t first = first_position(type.circuit, request.partition_index);
  pool.for_each(proofs.size(), [&](size_t i) {
    try {
      sectors[i] = read_sector_proof(proofs[i].bytes, type.circuit);
      if (knows_challenges) faults[i] = challenge_fault(sectors[i], type, statement.randomness, first + i);
    } catch (const Error& error) {
      faults[i] = error.what();
    }
  });

  if (all.empty() && std::ranges::all_of(faults, &std::string::empty)) {
    if (twice != proofs.end()) fail(Fault::input, "sector {} is listed twice", twice->number);
    for (const SectorProof& sector : sectors) statement.sectors.push_back({sector.number, sector.comm_r.le_bytes()});
    return std::make_shared<const PostTask>(std::move(statement), std::move(sectors));
  }

  // There will be no witness to find the other bad sectors, so hash their paths now.
  pool.for_each(proofs.size(), [&](size_t i) {
    if (faults[i].empty()) faults[i] = first_violation(Shape(type.circuit), sectors[i]);
  });
  for (size_t i = 0; i < proofs.size(); ++i) {
    if (!faults[i].empty()) all.of_sector(proofs[i].number, faults[i]);
  }
  all.report(request);
}

}  // namespace filprove::filecoin::post
