// L, A, B1 and B2 for a batch of witnesses.
#include <algorithm>
#include <optional>

#include "cuda/steps.hpp"

namespace filprove::cuda {

using groth16::List;
using groth16::Windows;

static_assert(groth16::kMaxBatch <= BatchBits::kCapacity);

namespace {

// For a batch that the slots cannot hold. The arena is free only once the last step has ended.
std::vector<WitnessView> upload_witnesses(const Step& step, groth16::VariableRange range, Arena& arena) {
  step.stream.finish();
  std::vector<WitnessView> views;
  views.reserve(step.witnesses.size());
  for (const r1cs::Witness* witness : step.witnesses) {
    views.push_back(DeviceWitness(witness->wide_mask(), arena).fetch(*witness, range, step.bus));
  }
  return views;
}

// One witness's wide values times the points of one list, within room for `max_buckets`.
template <int D>
class WideSum {
 public:
  // `terms` are the wide variables that the list has a point for.
  WideSum(Accumulator& accumulator, Arena& arena, const r1cs::Witness& witness, const Scalar* values, const Mask& terms,
          groth16::VariableRange range, uint64_t max_buckets, Windows::Costs costs)
      : values_(values), terms_(terms) {
    const auto [begin, stride, end] = witness.padding();
    const auto first = uint32_t(witness.wide_mask().rank(begin));
    const auto period = uint32_t(witness.wide_mask().rank(begin + stride) - first);
    const uint32_t padded = count(std::clamp(begin, range.begin, range.end), std::clamp(end, range.begin, range.end));
    const uint64_t room = RepeatedTerms<D>::room(period);

    uint32_t msm_terms = count(range.begin, range.end);
    if (padded > period && room + Windows{Windows::kMost}.buckets() <= max_buckets / 2) {
      padding_ = {begin, end};
      repeated_.emplace(accumulator, arena, values, first, period);
      msm_terms -= padded - period;
      max_buckets -= room;
    }
    msm_.emplace(accumulator, arena, Windows::best(msm_terms, max_buckets, costs));
  }

  // `picks` are the stretch's terms, in order.
  void add(const Stretch& stretch, const Pick* picks, const StoredAffine<D>* points) {
    const auto before = [&](uint32_t v) { return count(stretch.begin, std::clamp(v, stretch.begin, stretch.end)); };
    const uint32_t low = before(padding_.begin), high = before(padding_.end);
    msm_->add({values_, picks, 0, low}, points);
    if (repeated_) repeated_->add(picks + low, high - low, points);
    msm_->add({values_, picks, high, before(stretch.end) - high}, points);
  }

  Later<HostPoint<D>> finish(Arena& results) {
    if (repeated_) repeated_->finish_into(*msm_);
    return msm_->finish(results);
  }

 private:
  uint32_t count(uint32_t begin, uint32_t end) const { return uint32_t(terms_.rank(end) - terms_.rank(begin)); }

  const Scalar* values_;
  const Mask& terms_;
  groth16::VariableRange padding_;  // empty unless its terms go to repeated_
  std::optional<RepeatedTerms<D>> repeated_;
  std::optional<Msm<D>> msm_;
};

// One pass over a list: the bits of all witnesses together, and an MSM for each one's wide values.
template <int D>
Later<std::vector<HostPoint<D>>> start_list(const Step& step, List list, groth16::VariableRange range, Arena arena,
                                            Arena& results) {
  Stream& stream = step.stream;
  DeviceKey& key = step.key;
  const std::vector<WitnessView>& witnesses = step.views;
  const auto& [all, wide] = key.circuit.density(list);

  Accumulator accumulator(stream, arena, key.plan.sort_entries, key.methods.affine.get());
  auto* picks = arena.take<Pick>(std::min<size_t>(accumulator.capacity(), wide.host->count()));

  BatchBits batch{};
  for (const WitnessView& witness : witnesses) batch.bits[batch.count++] = witness.bits;
  BitSums<D> bit_sums(accumulator, arena, batch);

  const uint64_t max_buckets = key.plan.sums_bucket_bytes / (witnesses.size() * sizeof(StoredXyzz<D>));
  const uint64_t begin = all.host->rank(range.begin), end = all.host->rank(range.end);
  const uint64_t terms = witnesses.size() * (wide.host->rank(range.end) - wide.host->rank(range.begin));
  const Windows::Costs costs = accumulator.costs(terms, key.bases.count_chunks(list, begin, end));
  std::vector<WideSum<D>> msms;
  msms.reserve(witnesses.size());
  for (size_t w = 0; w < witnesses.size(); ++w) {
    msms.emplace_back(accumulator, arena, *step.witnesses[w], witnesses[w].wide, *wide.host, range, max_buckets, costs);
  }

  const auto add_chunk = [&](uint64_t first, uint32_t count, const void* chunk) {
    const auto* points = static_cast<const StoredAffine<D>*>(chunk);
    const Stretch stretch{uint32_t(all.host->select(first)), uint32_t(all.host->select(first + count)), all.device,
                          uint32_t(first)};
    bit_sums.add(stretch, count, points);
    pick_wide(stream, stretch, key.circuit.wide(), wide.device, picks);
    accumulator.together([&] {
      for (WideSum<D>& msm : msms) msm.add(stretch, picks, points);
    });
  };
  key.bases.for_chunks(stream, arena, list, begin, end, add_chunk);

  std::vector<Later<HostPoint<D>>> wide_sums;
  wide_sums.reserve(msms.size());
  for (WideSum<D>& msm : msms) wide_sums.push_back(msm.finish(results));
  return [bits = bit_sums.finish(results), wide_sums = std::move(wide_sums)] {
    std::vector<HostPoint<D>> sums = bits();
    for (size_t w = 0; w < sums.size(); ++w) sums[w] += wide_sums[w]();
    return sums;
  };
}

}  // namespace

Later<std::vector<groth16::Sums>> start_sums(Step step, groth16::VariableRange range) {
  Arena arena(step.key.arena.bytes());
  if (step.views.empty()) step.views = upload_witnesses(step, range, arena);

  auto l = start_list<1>(step, List::l, range, arena, step.results);
  auto a = start_list<1>(step, List::a, range, arena, step.results);
  auto b1 = step.key.plan.with_b1 ? start_list<1>(step, List::b_g1, range, arena, step.results) : nullptr;
  auto b2 = start_list<2>(step, List::b_g2, range, arena, step.results);
  return [l = std::move(l), a = std::move(a), b1 = std::move(b1), b2 = std::move(b2)] {
    const std::vector<G1> ls = l(), as = a(), b1s = b1 ? b1() : std::vector<G1>();
    const std::vector<G2> b2s = b2();
    std::vector<groth16::Sums> sums(ls.size());
    for (size_t w = 0; w < sums.size(); ++w) sums[w] = {.l = ls[w], .a = as[w], .b2 = b2s[w]};
    for (size_t w = 0; w < b1s.size(); ++w) sums[w].b1 = b1s[w];
    return sums;
  };
}

}  // namespace filprove::cuda
