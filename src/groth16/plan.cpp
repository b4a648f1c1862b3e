// The planner lists every way to size the buffers, fills what is left of each budget with the key, and takes the way
// that a rough model of a card finds fastest. The model need only rank plans.
#include "groth16/plan.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "base/error.hpp"
#include "groth16/msm_layout.hpp"
#include "r1cs/witness.hpp"

namespace filprove::groth16 {
namespace {

constexpr uint64_t kWindowValues = uint64_t{1} << 23;
constexpr uint64_t kPaddingBytes = 16 * kKiB;  // for aligning the arrays of one step, section or witness
constexpr uint64_t kMostChunkBytes = 384 * kMiB;
constexpr unsigned kChunkSizes = 5, kArenaSizes = 12;

// The model: a fast card on PCIe 4, and a key file in the page cache or on a fast disk.
constexpr Adders kAdders{.affine_processors = 132};
constexpr double kMultiplicationsPerSecond = 25e9, kBusBytesPerSecond = 24e9, kFileBytesPerSecond = 5e9;
constexpr double kStreamingHandicap = 1.05;  // Pinned RAM and the time to pin it must buy more than a trifle.
constexpr double kShareWithScalar = 0.7;     // of the small rows, under a derived key

constexpr uint32_t degree(List list) { return list == List::b_g2 ? 2 : 1; }
constexpr uint64_t less(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

// One way to size the buffers, but for the arena.
struct Choice {
  uint32_t batch, witness_slots;
  bool parks;
  uint64_t chunk_bytes;
};

class Planner {
 public:
  Planner(const r1cs::Circuit& circuit, Budget budget)
      : circuit_(circuit),
        budget_(budget),
        n_(uint64_t{1} << circuit.domain_log2()),
        witness_bytes_(r1cs::Witness::bytes(*circuit.wide()) + kPaddingBytes) {
    const uint64_t mask_words = circuit.wide()->words().size() + 1;
    const bool is_derived = budget.form == Form::derived;
    constexpr uint64_t kMasks = 7;
    matrix_bytes_ = (kMasks * 12 + (circuit.has_usual_bits() ? 8 : 0)) * mask_words + kPaddingBytes;
    uint64_t window = std::min(kWindowValues, circuit.wide()->count() / 8), small_rows = 0;
    for (const r1cs::Section& section : circuit.sections()) {
      const r1cs::Block& block = *section.block;
      matrix_bytes_ += 9 * (uint64_t{block.rows()} + 1) +
                       sizeof(r1cs::Term) * (block.a.terms.size() + block.b.terms.size()) +
                       (sizeof(Fr) + 1) * block.coefficients.size() + 4 * section.imports.size() +
                       (4 + (is_derived ? sizeof(RowOffset) : 0)) * section.wide_rows.size() + kPaddingBytes;
      window = std::max(window, Mask(block.wide_aux).count());
      small_rows += section.copies * (block.rows() - section.wide_rows.size());
    }
    window_values_ = uint32_t(std::max<uint64_t>(window, 1));
    window_bytes_ = 8 * mask_words + sizeof(Fr) * (shared_wide_values(circuit) + window_values_);

    const uint64_t h_points = length(circuit, List::h, budget.form);
    scalar_bytes_ = std::max(n_, h_points) * sizeof(Fr) + (is_derived ? 12 * (h_points / 64 + 1) : 0);
    terms_[size_t(List::h)] = h_points - (is_derived ? uint64_t((1 - kShareWithScalar) * double(small_rows)) : 0);
    for (const List list : std::span(kLists).subspan(1)) {
      terms_[size_t(list)] = (density(circuit, list) & *circuit.wide()).count();
    }
  }

  // The plainer ones first, since they win a tie.
  std::vector<Choice> choices(uint32_t most_batch) const {
    std::vector<uint64_t> chunks{0};
    const uint64_t largest = std::min(kMostChunkBytes, (circuit_.variables() / 32 + 1) * point_bytes(List::h));
    for (unsigned halvings = 0; halvings < kChunkSizes; ++halvings) {
      chunks.push_back(round_up(largest >> halvings, piece_bytes()));
    }
    chunks.erase(std::unique(chunks.begin(), chunks.end()), chunks.end());

    std::vector<Choice> list;
    for (const uint64_t chunk : chunks) {
      for (const bool parks : {false, true}) {
        for (uint32_t batch = most_batch; batch > 0; batch /= 2) {
          for (const uint32_t slots : {batch + 1, 2U, 1U, 0U}) list.push_back({batch, slots, parks, chunk});
        }
      }
    }
    return list;
  }

  // With the least arena first, if that is all that fits. A larger arena leaves less room for the key.
  std::vector<Plan> plans(const Choice& choice) const {
    Plan plan{.batch = choice.batch,
              .form = budget_.form,
              .with_b1 = budget_.with_b1,
              .chunk_bytes = choice.chunk_bytes,
              .piece_bytes = choice.chunk_bytes != 0 ? piece_bytes() : 0,
              .witness_slots = choice.witness_slots,
              .window_values = choice.witness_slots == 0 ? window_values_ : 0,
              .parks = choice.parks};
    plan.circuit_bytes = matrix_bytes_ + plan.witness_slots * witness_bytes_;
    const auto ample_msm_bytes = [](MsmSize size) { return best_layout(size, kTiB, kAdders)->bytes(size); };
    const uint64_t least = arena_bytes(plan, least_msm_bytes), ample = arena_bytes(plan, ample_msm_bytes);

    std::vector<Plan> plans{with_arena(plan, least)};
    const uint64_t taken = plan.streams() ? plan.circuit_bytes + least : plans[0].device_bytes;
    const uint64_t more = std::min(less(ample, least), less(budget_.device_bytes, taken));
    for (unsigned size = plan.streams() ? 1 : kArenaSizes; size <= kArenaSizes && more != 0; ++size) {
      plans.push_back(with_arena(plan, least + more * size / kArenaSizes));
    }
    return plans;
  }

  bool fits(const Plan& plan) const {
    return plan.device_bytes <= budget_.device_bytes && plan.host_bytes <= budget_.host_bytes;
  }

  // For one partition.
  double seconds(const Plan& plan) {
    double total = 0;
    for (const List list : kLists) total += list_seconds(plan, list);

    // Copies that no kernel overlaps.
    const uint64_t row_passes = plan.parks ? 3 : 2;
    uint64_t bytes = plan.parks ? 4 * n_ * sizeof(Fr) : 0;
    if (plan.witness_slots == 0) bytes += row_passes * witness_bytes_;
    if (plan.witness_slots < plan.batch) bytes += witness_bytes_;
    if (plan.witness_slots <= plan.batch) bytes += witness_bytes_ / (plan.witness_slots <= 1 ? 1 : plan.batch);
    return (total + double(bytes) / kBusBytesPerSecond) * (plan.streams() ? kStreamingHandicap : 1);
  }

 private:
  // It depends on the circuit alone, so that all cards can share their pinned pieces.
  uint64_t piece_bytes() const {
    return std::min(kMaxPieceBytes, (circuit_.variables() / 1024 + 1) * 2 * point_bytes(List::b_g2));
  }

  MsmSize msm_size(const Plan& plan, List list) const {
    return {terms_[size_t(list)], list == List::h ? 1 : plan.batch, degree(list)};
  }

  // What a step holds of the arena beside a list's MSM.
  uint64_t beside_msm(const Plan& plan, List list) const {
    const uint64_t witnesses = plan.witness_slots < plan.batch ? plan.batch * witness_bytes_ : 0;
    const uint64_t bit_sums = 3 * point_bytes(list) << plan.batch;
    return (list == List::h ? scalar_bytes_ : witnesses + bit_sums) + plan.buffer_bytes() + kPaddingBytes;
  }

  // The transforms have the rows' codes beside their vectors.
  template <class MsmBytes>
  uint64_t arena_bytes(const Plan& plan, const MsmBytes& msm_bytes) const {
    uint64_t bytes = scalar_bytes_ + (plan.parks ? 0 : n_ * sizeof(Fr)) + n_ +
                     (plan.witness_slots == 0 ? window_bytes_ : 0) + kPaddingBytes;
    for (const List list : kLists) bytes = std::max(bytes, beside_msm(plan, list) + msm_bytes(msm_size(plan, list)));
    return bytes;
  }

  // The key goes in the file's order, which puts h first: every partition reads it, while a batch reads the other lists
  // once.
  Plan with_arena(Plan plan, uint64_t arena_bytes) const {
    plan.arena_bytes = arena_bytes;
    plan.device_bytes = plan.circuit_bytes + plan.arena_bytes;
    plan.host_bytes = plan.parks ? n_ * sizeof(Fr) : 0;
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
    return plan;
  }

  // For a partition's share of one pass over a list. Uploads go on beside the kernels, but during one of the MSM's
  // passes they get only as far as the free buffers reach.
  double list_seconds(const Plan& plan, List list) {
    const uint64_t points = plan.points(circuit_, list);
    if (points == 0) return 0;
    const MsmSize size = msm_size(plan, list);
    const uint64_t room = plan.arena_bytes - beside_msm(plan, list);
    auto [known, is_new] = layouts_.try_emplace({list, plan.batch, room});
    if (is_new) known->second = *best_layout(size, room, kAdders);
    const MsmLayout& layout = known->second;

    const auto pinned = double(plan[list].pinned * point_bytes(list)),
               reread = double(plan[list].reread * point_bytes(list));
    const double uploads = pinned / kBusBytesPerSecond + reread / kFileBytesPerSecond;
    const double chunks = plan.streams() ? (pinned + reread) / double(plan.chunk_bytes) : 0;
    const double bits = list == List::h ? 0 : double(points - size.terms) / (chunks + 1);
    const double bit_sums =
        list == List::h ? 0 : (chunks + 1) * kAdders.cost(false, bits, 1U << plan.batch, size.degree);
    const double per_second = kMultiplicationsPerSecond / (size.degree == 2 ? 3 : 1);
    const double msm = layout.cost(size, kAdders) / per_second;

    const double passes = double(ceil_div(size.terms + 1, layout.capacity));
    const double ahead = chunks == 0 ? 0 : uploads / chunks * (kChunkBuffers - 1) * std::max(passes - 1, 0.0);
    const double kernels = msm + bit_sums / per_second, waits = std::min(uploads, msm) / passes;
    return std::max({kernels + waits / 2, uploads + msm / passes, uploads + msm - ahead}) / size.sets;
  }

  const r1cs::Circuit& circuit_;
  Budget budget_;
  uint64_t n_, witness_bytes_;
  uint64_t matrix_bytes_ = 0, window_bytes_ = 0, scalar_bytes_ = 0;
  uint32_t window_values_ = 0;
  std::array<uint64_t, kLists.size()> terms_{};  // of each list's MSM
  std::map<std::tuple<List, uint32_t, uint64_t>, MsmLayout> layouts_;
};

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
  Planner planner(circuit, budget);
  const auto excess = [&](const Plan& plan) {
    return std::pair(less(plan.device_bytes, budget.device_bytes), less(plan.host_bytes, budget.host_bytes));
  };

  std::optional<Plan> best, nearest;
  double best_seconds = 0;
  for (const Choice& choice : planner.choices(std::clamp(batch, 1U, kMaxBatch))) {
    for (const Plan& plan : planner.plans(choice)) {
      if (!nearest || excess(plan) < excess(*nearest)) nearest = plan;
      if (!planner.fits(plan)) continue;
      if (const double seconds = planner.seconds(plan); !best || seconds < best_seconds) {
        best = plan;
        best_seconds = seconds;
      }
    }
  }
  if (best) return *best;
  fail(Fault::memory, "this key needs {} of VRAM and {} of RAM, but {} and {} are available",
       format_size(nearest->device_bytes), format_size(nearest->host_bytes), format_size(budget.device_bytes),
       format_size(budget.host_bytes));
}

}  // namespace filprove::groth16
