#include "cpu/backend.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <mutex>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/huge_pages.hpp"
#include "base/sizes.hpp"
#include "cpu/derived_quotient.hpp"
#include "cpu/fixed_base.hpp"
#include "cpu/msm.hpp"
#include "cpu/quotient.hpp"

namespace filprove::cpu {
namespace {

using groth16::List;
using groth16::Timed;
using groth16::VariableRange;

constexpr size_t kLoadPoints = 1 << 17;       // points read at a time
constexpr uint32_t kSumVariables = 1 << 16;   // variables whose bits one task sums
constexpr uint32_t kMsmVariables = 1U << 22;  // variables whose wide values go into one MSM

template <class Group>
using Points = std::unique_ptr<Affine<Group>[]>;

struct CpuKey final : groth16::LoadedKey {
  std::shared_ptr<const r1cs::Circuit> circuit;
  groth16::Form form = groth16::Form::official;
  std::optional<groth16::Offsets> offsets;
  Points<Group1> h, l, a, b_g1;  // b_g1 may be null
  Points<Group2> b_g2;
};

uint64_t key_bytes(const r1cs::Circuit& circuit, const groth16::Plan& plan) {
  uint64_t bytes = 0;
  for (const List list : groth16::kLists) bytes += plan.points(circuit, list) * point_bytes(list);
  return bytes;
}

class Loader {
 public:
  Loader(const groth16::KeySource& source, const r1cs::Circuit& circuit, uint64_t total, ThreadPool& pool,
         const Progress& progress)
      : source_(source), circuit_(circuit), total_(total), pool_(pool), progress_(progress) {}

  // A point takes as many bytes decoded as encoded, so each is read into its place and converted there.
  template <class Group>
  Points<Group> load(List list) {
    constexpr size_t kBytes = Affine<Group>::kEncodedBytes;
    static_assert(sizeof(Affine<Group>) == kBytes);
    const uint64_t count = length(circuit_, list, source_.form());
    auto points = make_huge_for_overwrite<Affine<Group>>(count);
    pool_.for_ranges(count, kLoadPoints, [&](size_t begin, size_t end) {
      const std::span bytes(reinterpret_cast<uint8_t*>(&points[begin]), (end - begin) * kBytes);
      source_.read(list, begin, bytes);
      for (size_t i = begin; i < end; ++i) {
        const auto point =
            Affine<Group>::decode_unchecked(bytes.subspan((i - begin) * kBytes).template first<kBytes>());
        if (!point) reject_point(source_, list, i);
        points[i] = *point;
      }
      const std::scoped_lock lock(mutex_);
      done_ += bytes.size();
      if (progress_) progress_(done_, total_);
    });
    return points;
  }

 private:
  const groth16::KeySource& source_;
  const r1cs::Circuit& circuit_;
  uint64_t total_;  // bytes
  ThreadPool& pool_;
  const Progress& progress_;
  std::mutex mutex_;
  uint64_t done_ = 0;
};

// Calls `visit` on each variable of the range that is in both sets.
template <class Visit>
void for_each_in_both(std::span<const uint64_t> x, std::span<const uint64_t> y, VariableRange range,
                      const Visit& visit) {
  for (size_t w = range.begin / 64; 64 * w < range.end; ++w) {
    for (uint64_t word = x[w] & y[w]; word != 0; word &= word - 1) {
      const size_t variable = 64 * w + std::countr_zero(word);
      if (variable >= range.begin && variable < range.end) visit(variable);
    }
  }
}

// Σ z_j·point(j) over the variables of a range that have a point in one list.
template <class Group>
struct ListSum {
  const Points<Group>& points;
  const Mask& density;
  const r1cs::Witness& witness;
  ThreadPool& pool;

  Jacobian<Group> over(VariableRange range) const {
    Jacobian<Group> sum = bits(range);
    for (uint64_t begin = range.begin; begin < range.end; begin += kMsmVariables) {
      sum += wide({uint32_t(begin), uint32_t(std::min<uint64_t>(range.end, begin + kMsmVariables))});
    }
    return sum;
  }

  Jacobian<Group> bits(VariableRange range) const {
    Jacobian<Group> sum;
    std::mutex mutex;
    pool.for_ranges(range.end - range.begin, kSumVariables, [&](uint32_t begin, uint32_t end) {
      std::vector<const Affine<Group>*> chosen;
      for_each_in_both(density.words(), witness.bits().words(), {range.begin + begin, range.begin + end},
                       [&](size_t variable) { chosen.push_back(&points[density.rank(variable)]); });
      const Jacobian<Group> part = sum_vartime<Group>(chosen);
      const std::scoped_lock lock(mutex);
      sum += part;
    });
    return sum;
  }

  Jacobian<Group> wide(VariableRange range) const {
    const Mask& mask = witness.wide_mask();
    std::vector<Affine<Group>> bases;
    std::vector<Fr> scalars;
    bases.reserve(mask.rank(range.end) - mask.rank(range.begin));
    scalars.reserve(bases.capacity());
    for_each_in_both(density.words(), mask.words(), range, [&](size_t variable) {
      bases.push_back(points[density.rank(variable)]);
      scalars.push_back(witness.wide()[mask.rank(variable)]);
    });
    return msm_vartime<Group>(bases, scalars, pool);
  }
};

// The tables for one group, each made when it is first needed. The wide one saves 10 additions of 25 a point, but takes
// half a million to make.
template <class Group>
class Generator {
 public:
  void multiply(std::span<const Fr> scalars, std::span<uint8_t> encoded, ThreadPool& pool) {
    const bool wide = scalars.size() >= kLoadPoints;
    std::optional<GeneratorTable<Group>>& table = wide ? wide_ : narrow_;
    {
      const std::scoped_lock lock(mutex_);
      if (!table) table.emplace(wide ? 16 : 10, pool);
    }
    table->multiply_vartime(scalars, encoded, pool);
  }

 private:
  std::mutex mutex_;
  std::optional<GeneratorTable<Group>> narrow_, wide_;
};

// A step ends before its call returns, because the witness may be read only until then.
template <class Step>
auto run_now(const Step& step) {
  const auto start = std::chrono::steady_clock::now();
  auto value = step();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::promise<Timed<decltype(value)>> result;
  result.set_value({std::move(value), elapsed.count()});
  return result.get_future();
}

class CpuBackend final : public groth16::Backend {
 public:
  explicit CpuBackend(ThreadPool& pool) : pool_(pool) {}

  std::string name() const override {
    return "CPU (" + std::to_string(pool_.size()) + (pool_.size() == 1 ? " thread)" : " threads)");
  }

  Memory memory() const override { return {}; }

  groth16::Plan plan(const r1cs::Circuit& circuit, uint32_t batch, groth16::Budget budget) const override {
    // The quotient holds a, b, c and half as many roots. An MSM holds its bases, and its scalars in two forms.
    const uint64_t quotient_bytes = (7 * sizeof(Fr) / 2) << circuit.domain_log2();
    const uint64_t msm_bytes =
        std::min<uint64_t>(circuit.wide()->count(), kMsmVariables) * (sizeof(G2Affine) + 2 * sizeof(Fr));
    const uint64_t scratch = std::max(quotient_bytes, msm_bytes);
    groth16::Plan plan{
        .batch = std::clamp(batch, 1U, groth16::kMaxBatch), .form = budget.form, .with_b1 = budget.with_b1};
    const uint64_t bytes = plan.host_bytes = key_bytes(circuit, plan) + scratch;
    if (bytes > budget.host_bytes) {
      fail(Fault::memory, "proving on the CPU takes {} of RAM ({} for the key, {} to work in), and {} is available",
           format_size(bytes), format_size(bytes - scratch), format_size(scratch), format_size(budget.host_bytes));
    }
    return plan;
  }

  std::unique_ptr<groth16::LoadedKey> load(const groth16::KeySource& source,
                                           std::shared_ptr<const r1cs::Circuit> circuit, const groth16::Plan& plan,
                                           const Progress& progress,
                                           std::shared_ptr<const groth16::PinnedPoints>) override {
    require_form(source, plan);
    Loader loader(source, *circuit, key_bytes(*circuit, plan), pool_, progress);
    auto key = std::make_unique<CpuKey>();
    key->form = plan.form;
    key->offsets = source.offsets();
    key->h = loader.load<Group1>(List::h);
    key->l = loader.load<Group1>(List::l);
    key->a = loader.load<Group1>(List::a);
    if (plan.with_b1) key->b_g1 = loader.load<Group1>(List::b_g1);
    key->b_g2 = loader.load<Group2>(List::b_g2);
    key->circuit = std::move(circuit);
    return key;
  }

  std::future<Timed<G1>> quotient(groth16::LoadedKey& loaded, const r1cs::Witness& witness) override {
    const CpuKey& key = dynamic_cast<const CpuKey&>(loaded);
    return run_now([&] {
      if (key.offsets) return sum_h(key, derived_quotient(*key.circuit, *key.offsets, witness, pool_));
      return sum_h(key, cpu::quotient(evaluate_rows(*key.circuit, witness, pool_), pool_));
    });
  }

  std::future<Timed<G1>> quotient_of_rows(groth16::LoadedKey& loaded, const groth16::RowValues& rows) override {
    const CpuKey& key = dynamic_cast<const CpuKey&>(loaded);
    require_official(key.form);
    const auto padded = [&](std::span<const Fr> values) {
      std::vector<Fr> vector(size_t{1} << key.circuit->domain_log2());
      std::ranges::copy(values, vector.begin());
      return vector;
    };
    return run_now([&] { return sum_h(key, cpu::quotient({padded(rows.a), padded(rows.b)}, pool_)); });
  }

  std::future<Timed<std::vector<groth16::Sums>>> sums(groth16::LoadedKey& loaded,
                                                      std::span<const r1cs::Witness* const> witnesses,
                                                      VariableRange range) override {
    const CpuKey& key = dynamic_cast<const CpuKey&>(loaded);
    return run_now([&] {
      std::vector<groth16::Sums> result;
      for (const r1cs::Witness* witness : witnesses) {
        const auto sum = [&]<class Group>(List list, const Points<Group>& points) {
          return ListSum<Group>{points, density(*key.circuit, list), *witness, pool_}.over(range);
        };
        result.push_back({.l = sum(List::l, key.l), .a = sum(List::a, key.a), .b2 = sum(List::b_g2, key.b_g2)});
        if (key.b_g1) result.back().b1 = sum(List::b_g1, key.b_g1);
      }
      return result;
    });
  }

  void multiply_generator(List list, std::span<const Fr> scalars, std::span<uint8_t> encoded) override {
    if (list == List::b_g2) return g2_.multiply(scalars, encoded, pool_);
    g1_.multiply(scalars, encoded, pool_);
  }

 private:
  G1 sum_h(const CpuKey& key, std::span<const Fr> scalars) {
    return msm_vartime<Group1>({key.h.get(), scalars.size()}, scalars, pool_);
  }

  ThreadPool& pool_;
  Generator<Group1> g1_;
  Generator<Group2> g2_;
};

}  // namespace

std::unique_ptr<groth16::Backend> make_backend(ThreadPool& pool) { return std::make_unique<CpuBackend>(pool); }

}  // namespace filprove::cpu
