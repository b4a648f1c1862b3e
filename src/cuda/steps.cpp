#include "cuda/steps.hpp"

namespace filprove::cuda {

using groth16::List;
using groth16::Windows;

static_assert(groth16::kMaxBatch <= BatchBits::kCapacity);
static_assert(groth16::kMaxGpuDomainLog2 <= Twiddles::kMaxLog2);

namespace {

// a·b = c + h·(Xⁿ − 1), so a·b is c modulo Xⁿ − 1, and p = c − 2h modulo Xⁿ + 1. Hence h = (c − p)/2, in six
// transforms. Evaluating the rows a second time for c is quick, and spares a third vector.
Scalar* quotient_coefficients(Stream& stream, const DeviceCircuit& circuit, const TwiddleTables& twiddles,
                              WitnessView witness, Arena& arena) {
  const uint32_t log2 = circuit.host().domain_log2(), n = 1U << log2;
  auto* a = arena.take<Scalar>(n);
  auto* b = Arena(arena).take<Scalar>(n);  // The MSM takes this room next.

  circuit.evaluate(stream, witness, {a, b, log2});
  for (Scalar* vector : {a, b}) {
    interpolate(stream, vector, log2, Points::domain, twiddles.inverse());
    evaluate(stream, vector, log2, Points::coset, twiddles.forward());
  }
  multiply_pointwise(stream, a, b, n);
  interpolate(stream, a, log2, Points::coset, twiddles.inverse());  // n³·p

  circuit.evaluate(stream, witness, {b, nullptr, log2});
  interpolate(stream, b, log2, Points::domain, twiddles.inverse());  // n·c

  const Fr over_2n = Fr(2 * uint64_t{n}).inverse();
  combine(stream, a, to_device(-over_2n * Fr(n).square().inverse()), b, to_device(over_2n), n);
  stream.pace();
  return a;
}

// One pass over a list: the bits of all witnesses together, and an MSM for each one's wide values.
template <int D>
Later<std::vector<HostPoint<D>>> start_list(Stream& stream, DeviceKey& key, List list,
                                            std::span<const WitnessView> witnesses, groth16::VariableRange range,
                                            Arena& results) {
  const auto& [all, wide] = key.circuit.density(list);
  const auto wide_count = [&wide](uint32_t begin, uint32_t end) {
    return uint32_t(wide.host->rank(end) - wide.host->rank(begin));
  };

  Arena arena(key.arena.bytes());
  Accumulator accumulator(stream, arena, key.plan.sort_entries);
  auto* picks = arena.take<Pick>(std::min<size_t>(accumulator.capacity(), wide.host->count()));

  BatchBits batch{};
  for (const WitnessView& witness : witnesses) batch.bits[batch.count++] = witness.bits;
  BitSums<D> bit_sums(accumulator, arena, batch);

  const uint64_t max_buckets = key.plan.sums_bucket_bytes / (witnesses.size() * sizeof(StoredXyzz<D>));
  const Windows windows = Windows::best(wide_count(range.begin, range.end), max_buckets);
  std::vector<Msm<D>> msms;
  msms.reserve(witnesses.size());
  for (size_t w = 0; w < witnesses.size(); ++w) msms.emplace_back(accumulator, arena, windows);

  const auto add_chunk = [&](uint64_t first, uint32_t count, const void* chunk) {
    const auto* points = static_cast<const StoredAffine<D>*>(chunk);
    const Stretch stretch{uint32_t(all.host->select(first)), uint32_t(all.host->select(first + count)), all.device,
                          uint32_t(first)};
    bit_sums.add(stretch, count, points);
    pick_wide(stream, stretch, key.circuit.wide(), wide.device, picks);
    for (size_t w = 0; w < witnesses.size(); ++w) {
      msms[w].add({witnesses[w].wide, picks, 0, wide_count(stretch.begin, stretch.end)}, points);
    }
  };
  key.bases.for_chunks(stream, list, all.host->rank(range.begin), all.host->rank(range.end), accumulator.capacity(),
                       add_chunk);

  std::vector<Later<HostPoint<D>>> wide_sums;
  wide_sums.reserve(msms.size());
  for (Msm<D>& msm : msms) wide_sums.push_back(msm.finish(results));
  return [bits = bit_sums.finish(results), wide_sums = std::move(wide_sums)] {
    std::vector<HostPoint<D>> sums = bits();
    for (size_t w = 0; w < sums.size(); ++w) sums[w] += wide_sums[w]();
    return sums;
  };
}

}  // namespace

Later<G1> start_quotient(Stream& stream, DeviceKey& key, const TwiddleTables& twiddles, WitnessView witness,
                         Arena results) {
  Arena arena(key.arena.bytes());
  const Scalar* h = quotient_coefficients(stream, key.circuit, twiddles, witness, arena);

  const uint64_t points = length(key.circuit.host(), List::h);
  Accumulator accumulator(stream, arena, key.plan.sort_entries);
  Msm<1> msm(accumulator, arena, Windows::best(points, key.plan.quotient_bucket_bytes / sizeof(StoredXyzz<1>)));
  key.bases.for_chunks(stream, List::h, 0, points, accumulator.capacity(),
                       [&](uint64_t first, uint32_t count, const void* chunk) {
                         msm.add({h + first, nullptr, 0, count}, static_cast<const StoredAffine<1>*>(chunk));
                       });
  return msm.finish(results);
}

Later<std::vector<groth16::Sums>> start_sums(Stream& stream, DeviceKey& key, std::span<const WitnessView> witnesses,
                                             groth16::VariableRange range, Arena results) {
  auto l = start_list<1>(stream, key, List::l, witnesses, range, results);
  auto a = start_list<1>(stream, key, List::a, witnesses, range, results);
  auto b1 = start_list<1>(stream, key, List::b_g1, witnesses, range, results);
  auto b2 = start_list<2>(stream, key, List::b_g2, witnesses, range, results);
  return [l = std::move(l), a = std::move(a), b1 = std::move(b1), b2 = std::move(b2)] {
    const std::vector<G1> ls = l(), as = a(), b1s = b1();
    const std::vector<G2> b2s = b2();
    std::vector<groth16::Sums> sums(ls.size());
    for (size_t w = 0; w < sums.size(); ++w) sums[w] = {ls[w], as[w], b1s[w], b2s[w]};
    return sums;
  };
}

}  // namespace filprove::cuda
