#include "groth16/plan.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "base/error.hpp"
#include "base/sizes.hpp"
#include "groth16/windows.hpp"
#include "r1cs/witness.hpp"

namespace filprove::groth16 {
namespace {

constexpr uint64_t kG1BucketBytes = 2 * G1Affine::kEncodedBytes, kG2BucketBytes = 2 * G2Affine::kEncodedBytes;
constexpr uint64_t kEntryBytes = 23;  // a key and an index, twice over, and a share of the slices' carries
constexpr uint64_t kPickBytes = 8;
constexpr uint64_t kMaxEntries = uint64_t{1} << 27, kMinEntries = 256;
constexpr uint64_t kMaxChunkPoints = uint64_t{1} << 23;
constexpr uint64_t kPaddingBytes = 16 * kKiB;  // for aligning the arrays of one step, section or witness

uint64_t circuit_bytes(const r1cs::Circuit& circuit, uint32_t witness_slots) {
  constexpr uint64_t kMasks = 7;
  uint64_t bytes = kMasks * 12 * (circuit.wide()->words().size() + 1) + kPaddingBytes;
  for (const r1cs::Section& section : circuit.sections()) {
    const r1cs::Block& block = *section.block;
    bytes += 8 * (uint64_t{block.rows()} + 1) + sizeof(r1cs::Term) * (block.a.terms.size() + block.b.terms.size()) +
             sizeof(Fr) * block.coefficients.size() + 4 * section.imports.size() + kPaddingBytes;
  }
  return bytes + witness_slots * (r1cs::Witness::bytes(*circuit.wide()) + kPaddingBytes);
}

// The buckets of the best windows, cut to 1/2^thrift of them.
uint64_t buckets(uint64_t points, unsigned thrift) {
  return Windows::best(points, Windows::best(points, ~uint64_t{0}).buckets() >> thrift).buckets();
}

class Planner {
 public:
  Planner(const r1cs::Circuit& circuit, Budget budget) : circuit_(circuit), budget_(budget) {
    for (const List list : kLists) {
      key_bytes_ += length(circuit, list) * point_bytes(list);
      wide_points_[size_t(list)] = list == List::h ? 0 : (density(circuit, list) & *circuit.wide()).count();
    }
  }

  // All but the key. Each step of `thrift` halves the buffers of the MSMs, at a few percent of their speed.
  Plan workspace(uint32_t batch, unsigned thrift) const {
    const uint64_t n = uint64_t{1} << circuit_.domain_log2();
    Plan plan{.batch = batch, .witness_slots = thrift == 0 ? batch + 1 : batch};
    plan.circuit_bytes = circuit_bytes(circuit_, plan.witness_slots);

    const uint64_t digits = std::max<uint64_t>(n, circuit_.variables()) * Windows::best(n, ~uint64_t{0}).count;
    plan.sort_entries = uint32_t(std::max(std::min(digits, kMaxEntries) >> thrift, kMinEntries));
    plan.quotient_bucket_bytes = buckets(n - 1, thrift) * kG1BucketBytes;
    for (const List list : kLists) {
      const uint64_t bytes = buckets(wide_points_[size_t(list)], thrift) * 2 * point_bytes(list);
      plan.sums_bucket_bytes = std::max(plan.sums_bucket_bytes, batch * bytes);
    }

    const uint64_t sorting = kEntryBytes * plan.sort_entries + sort_scratch_bytes(plan.sort_entries);
    const uint64_t picks = kPickBytes * std::min<uint64_t>(plan.sort_entries, circuit_.wide()->count());
    const uint64_t quotient = n * sizeof(Fr) + std::max(n * sizeof(Fr), sorting + plan.quotient_bucket_bytes);
    const uint64_t sums = sorting + picks + plan.sums_bucket_bytes + (kG2BucketBytes << batch);
    plan.arena_bytes = std::max(quotient, sums) + kPaddingBytes;
    plan.device_bytes = plan.circuit_bytes + plan.arena_bytes;
    return plan;
  }

  std::optional<Plan> resident(Plan plan) const {
    for (const List list : kLists) plan.resident[size_t(list)] = length(circuit_, list);
    plan.device_bytes += key_bytes_;
    return fits(plan) ? std::optional(plan) : std::nullopt;
  }

  // h comes first: every partition reads it, while a batch reads the other lists once.
  Plan streamed(Plan plan) const {
    const uint64_t chunk_points =
        std::min<uint64_t>({plan.sort_entries, kMaxChunkPoints, circuit_.variables() / 4 + 1});
    plan.chunk_bytes = round_up(chunk_points * G1Affine::kEncodedBytes, G2Affine::kEncodedBytes);
    plan.device_bytes += 2 * plan.chunk_bytes;
    plan.host_bytes = key_bytes_;
    for (const List list : kLists) {
      const uint64_t room = budget_.device_bytes - std::min(budget_.device_bytes, plan.device_bytes);
      const uint64_t points = plan.resident[size_t(list)] = std::min(length(circuit_, list), room / point_bytes(list));
      plan.device_bytes += points * point_bytes(list);
      plan.host_bytes -= points * point_bytes(list);
    }
    return plan;
  }

  bool fits(const Plan& plan) const {
    return plan.device_bytes <= budget_.device_bytes && plan.host_bytes <= budget_.host_bytes;
  }

 private:
  const r1cs::Circuit& circuit_;
  Budget budget_;
  uint64_t key_bytes_ = 0;
  std::array<uint64_t, kLists.size()> wide_points_{};
};

}  // namespace

Plan plan_for_gpu(const r1cs::Circuit& circuit, uint32_t batch, Budget budget) {
  if (circuit.domain_log2() > kMaxGpuDomainLog2) {
    fail(Fault::memory, "a circuit of {} rows is too large for a GPU: the limit is 2^{}", circuit.rows(),
         kMaxGpuDomainLog2);
  }
  const Planner planner(circuit, budget);
  batch = std::clamp(batch, 1U, kMaxBatch);

  constexpr unsigned kMildThrift = 2, kMaxThrift = 6;
  for (unsigned thrift = 0; thrift <= kMildThrift; ++thrift) {
    if (const auto plan = planner.resident(planner.workspace(batch, thrift))) return *plan;
  }
  for (;; batch /= 2) {
    Plan plan;
    for (unsigned thrift = 1; thrift <= kMaxThrift; ++thrift) {
      plan = planner.streamed(planner.workspace(batch, thrift));
      if (planner.fits(plan)) return plan;
    }
    if (batch == 1) {
      fail(Fault::memory, "this key needs {} of VRAM and {} of RAM, but {} and {} are available",
           format_size(plan.device_bytes), format_size(plan.host_bytes), format_size(budget.device_bytes),
           format_size(budget.host_bytes));
    }
  }
}

}  // namespace filprove::groth16
