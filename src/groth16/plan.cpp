// The planner lists every way to size the buffers, fills what is left of each budget with the key, and takes the way
// that a rough model of a card finds fastest. The model need only rank plans.
#include "groth16/plan.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "groth16/windows.hpp"
#include "r1cs/witness.hpp"

namespace filprove::groth16 {
namespace {

constexpr uint64_t kPickBytes = 8;
constexpr uint64_t kMinEntries = 256;
constexpr uint64_t kMaxChunkPoints = uint64_t{1} << 23;
constexpr uint64_t kWindowValues = uint64_t{1} << 23;
constexpr uint64_t kPaddingBytes = 16 * kKiB;  // for aligning the arrays of one step, section or witness
constexpr unsigned kMaxThrift = 8;

// The model: a fast card on PCIe 4, and a key file in the page cache or on a fast disk.
constexpr double kMultiplicationsPerSecond = 25e9, kBusBytesPerSecond = 24e9, kFileBytesPerSecond = 5e9;
constexpr double kStreamingHandicap = 1.05;  // Pinned RAM and the time to pin it must buy more than a trifle.
constexpr double kSecondsPerSort = 3e-3;     // its launches, and the tails of its kernels

constexpr uint64_t bucket_bytes(List list) { return 2 * point_bytes(list); }
constexpr uint64_t less(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

// One way to size the buffers. Each step of a thrift halves what it concerns.
struct Choice {
  uint32_t batch, witness_slots;
  bool streams, parks;
  unsigned sort_thrift, bucket_thrift;
};

class Planner {
 public:
  Planner(const r1cs::Circuit& circuit, Budget budget)
      : circuit_(circuit),
        budget_(budget),
        n_(uint64_t{1} << circuit.domain_log2()),
        witness_bytes_(r1cs::Witness::bytes(*circuit.wide()) + kPaddingBytes) {
    for (const List list : kLists) {
      const uint64_t points =
          list == List::h ? length(circuit, list, budget.form) : (density(circuit, list) & *circuit.wide()).count();
      msm_points_[size_t(list)] = points;
      const uint64_t best = Windows::best(points, ~uint64_t{0}).buckets();
      for (unsigned thrift = 0; thrift <= kMaxThrift; ++thrift) {
        windows_[size_t(list)][thrift] = Windows::best(points, best >> thrift);
      }
    }

    constexpr uint64_t kMasks = 7;
    matrix_bytes_ = kMasks * 12 * (circuit.wide()->words().size() + 1) + kPaddingBytes;
    uint64_t window = std::min(kWindowValues, circuit.wide()->count() / 8);
    for (const r1cs::Section& section : circuit.sections()) {
      const r1cs::Block& block = *section.block;
      matrix_bytes_ += 8 * (uint64_t{block.rows()} + 1) +
                       sizeof(r1cs::Term) * (block.a.terms.size() + block.b.terms.size()) +
                       sizeof(Fr) * block.coefficients.size() + 4 * section.imports.size() + kPaddingBytes;
      window = std::max(window, Mask(block.wide_aux).count());
    }
    window_values_ = uint32_t(std::max<uint64_t>(window, 1));
    window_bytes_ = 8 * circuit.wide()->words().size() + sizeof(Fr) * (shared_wide_values(circuit) + window_values_);
  }

  Plan plan(const Choice& choice) const {
    Plan plan{.batch = choice.batch,
              .form = budget_.form,
              .with_b1 = budget_.with_b1,
              .witness_slots = choice.witness_slots,
              .parks = choice.parks};
    if (plan.witness_slots == 0) plan.window_values = window_values_;
    size_msms(plan, choice);
    plan.circuit_bytes = matrix_bytes_ + plan.witness_slots * witness_bytes_;
    plan.arena_bytes = arena_bytes(plan);
    plan.device_bytes = plan.circuit_bytes + plan.arena_bytes;
    plan.host_bytes = plan.parks ? n_ * sizeof(Fr) : 0;
    place_key(plan);
    return plan;
  }

  bool fits(const Plan& plan) const {
    return plan.device_bytes <= budget_.device_bytes && plan.host_bytes <= budget_.host_bytes;
  }

  // For one partition.
  double seconds(const Plan& plan, const Choice& choice) const {
    double total = 0;
    for (const List list : kLists) total += list_seconds(plan, list, windows_[size_t(list)][choice.bucket_thrift]);

    // Copies that no kernel overlaps.
    const uint64_t row_passes = plan.parks ? 3 : 2;
    uint64_t bytes = plan.parks ? 4 * n_ * sizeof(Fr) : 0;
    if (plan.witness_slots == 0) bytes += row_passes * witness_bytes_;
    if (plan.witness_slots < plan.batch) bytes += witness_bytes_;
    if (plan.witness_slots <= plan.batch) bytes += witness_bytes_ / (plan.witness_slots <= 1 ? 1 : plan.batch);
    return (total + double(bytes) / kBusBytesPerSecond) * (plan.streams() ? kStreamingHandicap : 1);
  }

 private:
  void size_msms(Plan& plan, const Choice& choice) const {
    const uint64_t digits = std::max<uint64_t>(n_, circuit_.variables()) * windows_[size_t(List::h)][0].count;
    plan.sort_entries = uint32_t(std::max(std::min(digits, kMaxSortEntries) >> choice.sort_thrift, kMinEntries));
    for (const List list : kLists) {
      const uint64_t bytes = windows_[size_t(list)][choice.bucket_thrift].buckets() * bucket_bytes(list);
      if (list == List::h) {
        plan.quotient_bucket_bytes = bytes;
      } else {
        plan.sums_bucket_bytes = std::max(plan.sums_bucket_bytes, plan.batch * bytes);
      }
    }
    if (!choice.streams) return;
    const uint64_t points = std::min<uint64_t>({plan.sort_entries / 4, kMaxChunkPoints, circuit_.variables() / 16 + 1});
    plan.piece_bytes = std::min(kMaxPieceBytes, round_up(points * point_bytes(List::h), point_bytes(List::b_g2)));
    plan.chunk_bytes = round_up(points * point_bytes(List::h), plan.piece_bytes);
  }

  uint64_t arena_bytes(const Plan& plan) const {
    const uint64_t vector = std::max(n_, msm_points_[size_t(List::h)]) * sizeof(Fr);
    const uint64_t msm = kSortEntryBytes * plan.sort_entries + scratch_bytes(plan.sort_entries) + 2 * plan.chunk_bytes;
    const uint64_t transforms = (plan.parks ? 0 : vector) + (plan.witness_slots == 0 ? window_bytes_ : 0);
    const uint64_t quotient = vector + std::max(transforms, msm + plan.quotient_bucket_bytes);

    const uint64_t picks = kPickBytes * std::min<uint64_t>(plan.sort_entries, circuit_.wide()->count());
    const uint64_t witnesses = plan.witness_slots < plan.batch ? plan.batch * witness_bytes_ : 0;
    const uint64_t sums = witnesses + msm + picks + plan.sums_bucket_bytes + (bucket_bytes(List::b_g2) << plan.batch);
    return std::max(quotient, sums) + 3 * kPaddingBytes;
  }

  // In the file's order, which puts h first: every partition reads it, while a batch reads the other lists once.
  void place_key(Plan& plan) const {
    for (const List list : kLists) {
      uint64_t left = plan.points(circuit_, list) * point_bytes(list);
      const auto take = [&](uint64_t& used, uint64_t budget, bool all) {
        const uint64_t room = less(budget, used);
        const uint64_t bytes = all || left <= room ? left : room - room % plan.piece_bytes;
        used += bytes;
        left -= bytes;
        return bytes / point_bytes(list);
      };
      Placement& placement = plan.lists[size_t(list)];
      placement.resident = take(plan.device_bytes, budget_.device_bytes, !plan.streams());
      placement.pinned = take(plan.host_bytes, budget_.host_bytes, !budget_.may_reread);
      placement.reread = left / point_bytes(list);
    }
  }

  // Kernels and uploads overlap, all but the first and last chunk's.
  double list_seconds(const Plan& plan, List list, Windows windows) const {
    if (plan.points(circuit_, list) == 0) return 0;
    const double share = list == List::h ? 1.0 : 1.0 / plan.batch;
    const auto digits = double(msm_points_[size_t(list)] * windows.count);
    const double bit_sums = list == List::h ? 0 : share * double(length(circuit_, list));
    const double multiplications = (10 * (digits + bit_sums) + 28.0 * windows.buckets()) * (list == List::b_g2 ? 3 : 1);

    const auto pinned = double(plan[list].pinned * point_bytes(list)),
               reread = double(plan[list].reread * point_bytes(list));
    const double chunks = plan.streams() ? (pinned + reread) / double(plan.chunk_bytes) : 0;
    const double sorts = (digits + bit_sums) / plan.sort_entries + chunks;
    const double visits = std::min(digits, chunks * windows.buckets());  // Each chunk loads and stores its buckets.
    const double kernels = (multiplications + 2 * visits) / kMultiplicationsPerSecond + sorts * kSecondsPerSort;
    const double uploads = share * (pinned / kBusBytesPerSecond + reread / kFileBytesPerSecond);
    return std::max(kernels, uploads) + std::min(kernels, uploads) / 8;
  }

  const r1cs::Circuit& circuit_;
  Budget budget_;
  uint64_t n_, witness_bytes_;
  uint64_t matrix_bytes_ = 0, window_bytes_ = 0;
  uint32_t window_values_ = 0;
  std::array<uint64_t, kLists.size()> msm_points_{};
  std::array<std::array<Windows, kMaxThrift + 1>, kLists.size()> windows_{};
};

// The plainer ones first, since they win a tie.
std::vector<Choice> choices(uint32_t most_batch) {
  std::vector<Choice> list;
  for (const bool streams : {false, true}) {
    for (const bool parks : {false, true}) {
      for (uint32_t batch = most_batch; batch > 0; batch /= 2) {
        for (const uint32_t slots : {batch + 1, 2U, 1U, 0U}) {
          for (unsigned sort = 0; sort <= kMaxThrift; ++sort) {
            for (unsigned buckets = 0; buckets <= kMaxThrift; ++buckets) {
              list.push_back({batch, slots, streams, parks, sort, buckets});
            }
          }
        }
      }
    }
  }
  return list;
}

}  // namespace

Placement Plan::key_bytes() const {
  Placement bytes;
  for (const List list : kLists) {
    bytes.resident += (*this)[list].resident * point_bytes(list);
    bytes.pinned += (*this)[list].pinned * point_bytes(list);
    bytes.reread += (*this)[list].reread * point_bytes(list);
  }
  return bytes;
}

uint32_t shared_wide_values(const r1cs::Circuit& circuit) {
  uint32_t end = circuit.inputs();
  for (const r1cs::Section& section : circuit.sections()) {
    for (const uint32_t variable : section.imports) end = std::max(end, variable + 1);
  }
  return uint32_t(circuit.wide()->rank(end));
}

void require_form(const KeySource& source, const Plan& plan) {
  if (source.form() != plan.form) fail(Fault::internal, "{} came with the other form's plan", source.description());
}

void require_official(Form form) {
  if (form != Form::official) fail(Fault::internal, "a derived key needs the matrices, not the rows' values");
}

Plan plan_for_gpu(const r1cs::Circuit& circuit, uint32_t batch, Budget budget) {
  if (circuit.domain_log2() > kMaxGpuDomainLog2) {
    fail(Fault::memory, "a circuit of {} rows is too large for a GPU: the limit is 2^{}", circuit.rows(),
         kMaxGpuDomainLog2);
  }
  const Planner planner(circuit, budget);
  const auto excess = [&](const Plan& plan) {
    return std::pair(less(plan.device_bytes, budget.device_bytes), less(plan.host_bytes, budget.host_bytes));
  };

  std::optional<Plan> best, nearest;
  double best_seconds = 0;
  for (const Choice& choice : choices(std::clamp(batch, 1U, kMaxBatch))) {
    const Plan plan = planner.plan(choice);
    if (!nearest || excess(plan) < excess(*nearest)) nearest = plan;
    if (!planner.fits(plan)) continue;
    if (const double seconds = planner.seconds(plan, choice); !best || seconds < best_seconds) {
      best = plan;
      best_seconds = seconds;
    }
  }
  if (best) return *best;
  fail(Fault::memory, "this key needs {} of VRAM and {} of RAM, but {} and {} are available",
       format_size(nearest->device_bytes), format_size(nearest->host_bytes), format_size(budget.device_bytes),
       format_size(budget.host_bytes));
}

}  // namespace filprove::groth16
