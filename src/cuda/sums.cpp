// L, A, B1 and B2 for a batch of witnesses.
//
// The share of the circuit's usual bits is summed once, when the key is loaded. A step sums the witnesses' differences
// from them, and needs no point where there is none.
#include <algorithm>

#include "cuda/bit_sums.hpp"
#include "cuda/steps.hpp"

namespace filprove::cuda {

using groth16::List;
using groth16::VariableRange;

namespace {

// A smaller MSM waits for its launches, and not for its additions.
constexpr uint64_t kLeastTermsToMatch = 1 << 19;

// For a batch that the slots cannot hold. The arena is free only once the last step has ended.
std::vector<WitnessView> upload_witnesses(const Step& step, VariableRange range, Arena& arena) {
  step.stream.finish();
  std::vector<WitnessView> views;
  views.reserve(step.witnesses.size());
  for (const r1cs::Witness* witness : step.witnesses) {
    views.push_back(DeviceWitness(witness->wide_mask(), arena).fetch(*witness, range, step.bus));
  }
  return views;
}

// What is summed over each list.
struct Summands {
  Needs variables;
  BatchBits bits;
  std::vector<const Scalar*> wide;  // for each witness, or none at all
};

// The lists one after another. Each begins to arrive while the one before it has its last pass.
class ListSums {
 public:
  ListSums(const Summing& on, DeviceKey& key, const Summands& summands, Arena arena, Arena& results)
      : on_(on),
        key_(key),
        summands_(summands),
        buffers_(arena.part(key.plan.buffer_bytes())),
        arena_(arena),
        results_(results) {}

  // G2 has the longest last pass, so it comes first.
  Later<std::vector<groth16::Sums>> start() {
    begin_sweep(List::b_g2);
    auto b2 = sum<2>(List::b_g2, key_.plan.with_b1 ? List::b_g1 : List::a);
    auto b1 = key_.plan.with_b1 ? sum<1>(List::b_g1, List::a) : nullptr;
    auto a = sum<1>(List::a, List::l);
    auto l = sum<1>(List::l, {});
    return [l = std::move(l), a = std::move(a), b1 = std::move(b1), b2 = std::move(b2)] {
      const std::vector<G1> ls = l(), as = a(), b1s = b1 ? b1() : std::vector<G1>();
      const std::vector<G2> b2s = b2();
      std::vector<groth16::Sums> sums(ls.size());
      for (size_t w = 0; w < sums.size(); ++w) sums[w] = {.l = ls[w], .a = as[w], .b2 = b2s[w]};
      for (size_t w = 0; w < b1s.size(); ++w) sums[w].b1 = b1s[w];
      return sums;
    };
  }

 private:
  uint64_t members(const SharedMask& mask) const {
    uint64_t count = 0;
    for (const auto [begin, end] : summands_.variables) count += mask.rank(end) - mask.rank(begin);
    return count;
  }

  void begin_sweep(List list) {
    const SharedMask& points = key_.circuit.wide_terms(list).points;
    Needs needs;
    for (const auto [begin, end] : summands_.variables) {
      if (points.rank(begin) != points.rank(end)) needs.push_back({points.rank(begin), points.rank(end)});
    }
    sweep_.emplace(key_.bases, on_.stream, buffers_, list, needs);
  }

  // The bits of all witnesses together, and an MSM for each one's wide values.
  template <int D>
  Later<std::vector<HostPoint<D>>> sum(List list, std::optional<List> next) {
    const Terms& terms = key_.circuit.wide_terms(list);
    const uint64_t wide = members(terms.terms), bits = members(terms.points) - wide;
    Arena arena = arena_;
    BitSums<D> bit_sums(on_, arena, summands_.bits, bits / std::max<size_t>(sweep_->chunks(), 1));
    std::optional<Msm<D>> msm;
    const Repeats repeats = wide >= kLeastTermsToMatch || on_.at_any_size ? Repeats::likely : Repeats::unlikely;
    if (!summands_.wide.empty()) msm.emplace(on_, arena, summands_.wide, wide, repeats);

    sweep_->run([&](uint64_t first, uint32_t count, const void* chunk) {
      const auto* points = static_cast<const StoredAffine<D>*>(chunk);
      bit_sums.add(terms.points, first, count, count - (terms.before(first + count) - terms.before(first)), points,
                   arena);
      if (msm) msm->add(terms, first, count, points);
    });
    if (next) begin_sweep(*next);

    return [of_bits = bit_sums.finish(results_), of_wide = msm ? msm->finish(results_) : nullptr] {
      std::vector<HostPoint<D>> sums = of_bits();
      if (of_wide) std::ranges::transform(sums, of_wide(), sums.begin(), std::plus());
      return sums;
    };
  }

  Summing on_;
  DeviceKey& key_;
  const Summands& summands_;
  Arena buffers_, arena_;
  Arena& results_;
  std::optional<Bases::Sweep> sweep_;
};

}  // namespace

groth16::Sums sum_usual_bits(DeviceKey& key) {
  Stream stream(Rank::transfers);
  Mailbox mailbox;
  const PinnedMemory pinned(kMiB);
  Arena results({pinned.as<std::byte>(), kMiB});
  const BitVector& usual = key.circuit.host().usual_bits();
  const Summands summands{needs_of(0, usual.size(), [&](size_t word) { return usual.words()[word] != 0; }),
                          {{key.circuit.usual_bits()}, 1, nullptr}};
  const auto sums = ListSums({stream, mailbox}, key, summands, Arena(key.arena.bytes()), results).start();
  stream.finish();
  return sums()[0];
}

Later<std::vector<groth16::Sums>> start_sums(Step step, VariableRange range) {
  Arena arena(step.key.arena.bytes());
  if (step.views.empty()) step.views = upload_witnesses(step, range, arena);

  const r1cs::Circuit& circuit = step.key.circuit.host();
  const auto has_a_term = [&](size_t word) {
    const uint64_t usual = circuit.has_usual_bits() ? circuit.usual_bits().words()[word] : 0;
    return circuit.wide()->words()[word] != 0 || std::ranges::any_of(step.witnesses, [&](const r1cs::Witness* w) {
             return w->bits().words()[word] != usual;
           });
  };
  Summands summands{needs_of(range.begin, range.end, has_a_term), {.usual = step.key.circuit.usual_bits()}};
  for (const WitnessView& witness : step.views) {
    summands.bits.bits[summands.bits.count++] = witness.bits;
    summands.wide.push_back(witness.wide);
  }

  const bool has_first_variable = range.begin == 0 && range.end != 0;
  return [differences = ListSums(step.summing(), step.key, summands, arena, step.results).start(),
          usual = has_first_variable ? step.key.usual_sums : groth16::Sums{}] {
    std::vector<groth16::Sums> sums = differences();
    for (groth16::Sums& one : sums) one += usual;
    return sums;
  };
}

}  // namespace filprove::cuda
