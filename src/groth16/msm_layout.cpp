#include "groth16/msm_layout.hpp"

#include <algorithm>
#include <cmath>

#include "base/sizes.hpp"

namespace filprove::groth16 {
namespace {

constexpr uint64_t kCoordinateBytes = 48;
constexpr uint64_t kAllowanceBytes = 96 * kKiB;  // for aligning arrays, and for those that are nearly empty

// A larger table would save under 1% of the time.
constexpr uint64_t kMostRecords = 48 << 20, kFewestTerms = 64;

// An entry takes 4 bytes, and 6 more to sort. The affine rounds reuse those 6, and gain from some more.
constexpr uint64_t kEntryBytes = 10, kRoundsEntryBytes = 8, kMostRoundsBytes = kGiB;
constexpr uint64_t kPassBucketBytes = 24;

// In multiplications, on a card with that many processors. An addition includes its share of the sort, and a visit is a
// bucket's way from memory and back. A round takes its inversion's time at least.
constexpr double kProcessors = 132;
constexpr double kAffineAddition = 6.6, kXyzzAddition = 10.6, kXyzzToXyzzAddition = 15;
constexpr double kAffineVisit = 3.5, kXyzzVisit = 2, kAffineCrowding = 70;
constexpr double kPassLaunches = 12e6, kRoundInversions = 1e6, kRoundLatency = 2.5e6, kTailRounds = 4;
constexpr double kStaging = 4.5;

// How many slices keep such a card busy.
constexpr double kXyzzSlices = 2e5, kAffineSlices = 3e6;

constexpr auto kAllWindows = [] {
  std::array<Windows, Windows::kMost - Windows::kFewest + 1> all{};
  for (uint32_t i = 0; i < all.size(); ++i) all[i] = Windows::of(Windows::kFewest + i);
  return all;
}();

static_assert(std::ranges::all_of(kAllWindows, [](Windows cut) { return cut.planes() <= Windows::kMostPlanes; }));

// The largest x up to `most` for which `fits` holds, or zero.
template <class Fits>
uint64_t largest(uint64_t most, const Fits& fits) {
  if (fits(most)) return most;
  uint64_t x = 0;
  for (uint64_t step = std::bit_floor(most); step != 0; step /= 2) x += x + step < most && fits(x + step) ? step : 0;
  return x;
}

}  // namespace

uint64_t pass_bytes(uint64_t entries, uint64_t buckets, uint32_t degree) {
  return kEntryBytes * entries + std::min(kRoundsEntryBytes * entries, kMostRoundsBytes) + kPassBucketBytes * buckets +
         degree * kAllowanceBytes;
}

uint64_t most_pass_entries(uint64_t bytes, uint64_t buckets, uint32_t degree) {
  return largest(uint64_t{1} << 30, [&](uint64_t entries) { return pass_bytes(entries, buckets, degree) <= bytes; });
}

uint32_t longest_slice(bool affine, double entries, double buckets, uint32_t degree) {
  const double mean = entries / buckets, slices = (affine ? kAffineSlices : kXyzzSlices) / degree;
  const bool is_whole = mean < kLongestSlice && (affine || buckets >= slices);
  const double length = is_whole ? mean + 3.5 * std::sqrt(mean) + 2 : std::max(entries / slices, affine ? 32.0 : 0.0);
  return uint32_t(std::clamp<double>(length, 8, kLongestSlice));
}

double Adders::cost(bool affine, double entries, double buckets, uint32_t degree) const {
  const double mean = entries / buckets, visits = buckets * -std::expm1(-mean);
  const double launches = kPassLaunches / degree;
  if (!affine) return launches + kXyzzAddition * entries + kXyzzVisit * visits;

  const double scale = affine_processors / kProcessors / degree, rounds = longest_slice(true, entries, buckets, degree);
  const double crowding = mean < 0.8 * kLongestSlice ? 0 : kAffineCrowding * buckets + kXyzzAddition * entries / rounds;
  const double work = kAffineAddition * entries + kAffineVisit * visits + crowding;
  const double full_rounds = std::min(rounds, mean + std::sqrt(mean) + kTailRounds);
  return launches + std::max(work, scale * kRoundLatency * full_rounds) + scale * kRoundInversions * full_rounds;
}

bool Adders::prefers_affine(uint64_t entries, uint64_t buckets, uint32_t degree) const {
  if (affine_processors == 0 || always_affine) return always_affine;
  const auto cost_of = [&](bool affine) { return cost(affine, double(entries), double(buckets), degree); };
  return cost_of(true) < cost_of(false);
}

uint64_t MsmLayout::bucket_bytes(MsmSize size) const {
  return uint64_t{size.sets} * windows.buckets() * (affine ? 2 : 4) * size.degree * kCoordinateBytes;
}

uint64_t MsmLayout::table_bytes(MsmSize size) const {
  return uint64_t{capacity} * (4 * kCoordinateBytes * size.sets * size.degree + sizeof(uint32_t)) + kKiB;
}

// For a pass over the table, or for the one that adds the buckets to their lines.
uint64_t MsmLayout::scratch_bytes(MsmSize size) const {
  const uint64_t rows = uint64_t{size.sets} * windows.count, buckets = rows * windows.buckets_each();
  const uint64_t lines = 2 * rows << windows.line_bits(), chosen = sizeof(uint32_t) * size.sets * capacity;
  return std::max(chosen + pass_bytes(rows * capacity, buckets, size.degree),
                  pass_bytes(3 * buckets, lines, size.degree) + lines * 6 * size.degree * kCoordinateBytes);
}

// The first entry of a bucket is only copied.
double MsmLayout::cost(MsmSize size, Adders adders) const {
  const double terms = double(size.terms) * size.sets, buckets = double(size.sets) * windows.buckets();
  const auto passes = double(ceil_div(std::max<uint64_t>(size.terms, 1), capacity));
  const double entries = terms * windows.count, filled = buckets * -std::expm1(-entries / passes / buckets);
  const double reduction = 2 * buckets * (affine ? 1.2 * kAffineAddition : kXyzzToXyzzAddition);
  return passes * adders.cost(affine, entries / passes, buckets, size.degree) - filled * (affine ? 6 : 10) + reduction +
         kStaging * terms / size.degree;
}

std::optional<MsmLayout> best_layout(MsmSize size, uint64_t bytes, Adders adders) {
  const uint64_t terms = std::max<uint64_t>(size.terms, 1), most = std::min(terms, kMostRecords / size.sets);
  std::optional<MsmLayout> best;
  double least_cost = 0;
  for (const bool affine : {false, true}) {
    if (affine ? adders.affine_processors == 0 : adders.always_affine) continue;
    double last_cost = HUGE_VAL;
    for (const Windows windows : kAllWindows) {
      const auto fits = [&](uint64_t some) { return MsmLayout{windows, affine, uint32_t(some)}.bytes(size) <= bytes; };
      if (!fits(std::min(most, kFewestTerms))) continue;
      const MsmLayout layout{windows, affine, uint32_t(ceil_div(terms, ceil_div(terms, largest(most, fits))))};
      const double cost = layout.cost(size, adders);
      if (!best || cost < least_cost) best = layout, least_cost = cost;
      if (cost > 1.05 * last_cost) break;
      last_cost = std::min(cost, last_cost);
    }
  }
  return best;
}

uint64_t least_msm_bytes(MsmSize size) {
  const auto capacity = uint32_t(std::clamp<uint64_t>(size.terms, 1, kFewestTerms));
  return MsmLayout{kAllWindows.back(), false, capacity}.bytes(size);
}

}  // namespace filprove::groth16
