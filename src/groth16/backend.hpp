// The heavy arithmetic of a proof. With the key's lists h, l, a, b_g1 and b_g2, and the witness z:
//
//   H = Σ h_i · h[i]   where h(X) = (a(X)·b(X) − c(X)) / (Xⁿ − 1), and a, b, c interpolate A z, B z, (A z)∘(B z)
//   L = Σ z_j · l[j]     A = Σ z_j · a[j]     B1 = Σ z_j · b_g1[j]     B2 = Σ z_j · b_g2[j]
//
// Under a derived key, H and L are other points with the same sum, which is all that a proof uses. See derived.hpp.
//
// A backend never sees a proof's r and s.
#pragma once

#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/progress.hpp"
#include "groth16/key_source.hpp"
#include "groth16/pinned_points.hpp"
#include "r1cs/witness.hpp"

namespace filprove::groth16 {

struct Sums {
  G1 l, a;
  std::optional<G1> b1;  // only under a plan with_b1
  G2 b2;

  Sums& operator+=(const Sums& other) {
    l += other.l, a += other.a, b2 += other.b2;
    if (other.b1) b1 = b1.value_or(G1{}) + *other.b1;
    return *this;
  }
};

// Indices into z.
struct VariableRange {
  uint32_t begin = 0;
  uint32_t end = 0;
};

// A z, B z and C z, from a caller that has evaluated them: a value for each of the circuit's rows.
struct RowValues {
  std::span<const Fr> a, b, c;
};

// The result of one step, and how long the device worked on it. Waiting for earlier steps is not counted.
template <class T>
struct Timed {
  T value;
  double seconds = 0;
};

// A key that a backend has placed. Only that backend can use it, and must outlive it. Destroying it frees its memory.
class LoadedKey {
 public:
  virtual ~LoadedKey() = default;

  // Whether its steps use a method that is faster than the plain one, unless they are told not to.
  virtual bool has_fast_methods() const { return false; }
};

// One lane of work: its steps run one after another, in the order of the calls.
//
// quotient() and sums() are steps. Call them from one thread at a time. They may return while the device still works,
// so calling the next before taking the result of the last keeps it busy. The witnesses are read only during the call;
// the key must live until the result has been taken or dropped. Any thread may take it, with get(): the future may be
// a deferred one, which wait_for() never finds ready. Errors come from the call or from get().
//
// All else may be called from any thread, also while steps run.
class Backend {
 public:
  virtual ~Backend() = default;

  // "NVIDIA H100 80GB HBM3", "CPU (16 threads)".
  virtual std::string name() const = 0;

  // The methods that its kernels use, where it has a choice: "affine,tensor", or "auto" while it has made none.
  // A load makes that choice, and this call may wait for it.
  virtual std::string kernels() { return {}; }
  static constexpr const char* kPlainKernels = "xyzz,plain";

  // The device's memory, as all processes see it. Zeros for the CPU.
  struct Memory {
    uint64_t total = 0;
    uint64_t free = 0;
  };
  virtual Memory memory() const = 0;

  // All that has crossed the bus so far, in both directions. It does not call the driver.
  virtual uint64_t bytes_moved() const { return 0; }

  // Whether the process has met an error after which CUDA serves it on no card. Only a new process can go on.
  virtual bool is_lost() const { return false; }

  // How this backend would place a key within the budget, for batches of up to `batch` witnesses. Throws
  // Fault::memory, with the numbers, if it cannot.
  virtual Plan plan(const r1cs::Circuit& circuit, uint32_t batch, Budget budget) const = 0;

  // Reads the key, checks that each point is on the curve, and places it. Progress is in bytes.
  //
  // Given `shared`, it pins nothing. Its steps take the plan's pinned points from there as soon as they have arrived,
  // and until then from the source. Such points, and those of Plan::rereads(), are checked at each use, and the source
  // must outlive the key.
  virtual std::unique_ptr<LoadedKey> load(const KeySource& source, std::shared_ptr<const r1cs::Circuit> circuit,
                                          const Plan& plan, const Progress& progress,
                                          std::shared_ptr<const PinnedPoints> shared = nullptr) = 0;

  // Reads, checks and pins the pieces of those ranges that `points` lacks, for all backends of its kind. It needs no
  // loaded key, and takes kPinningVram, which it keeps. If `progress` stops it, the pieces so far stay. Call it
  // from one thread at a time.
  virtual void pin(const KeySource& /*source*/, const PinnedRanges& /*ranges*/, PinnedPoints& /*points*/,
                   const Progress& /*progress*/) {}

  // For the steps that begin from now on. Call it, and the next, as you would a step.
  virtual void keep_to_plain_methods(bool /*plain*/) {}

  // Runs every kernel that its steps use at present, on made-up data. Throws Fault::device if a result is wrong.
  virtual void test_kernels() {}

  // H for one witness.
  virtual std::future<Timed<G1>> quotient(LoadedKey& key, const r1cs::Witness& witness) = 0;

  // The same step from the rows' values. It needs no matrices, and an official key.
  virtual std::future<Timed<G1>> quotient_of_rows(LoadedKey& key, const RowValues& rows) = 0;

  // The share of a range of variables in L, A, B1 and B2, for each of 1 to Plan::batch witnesses. They share one pass
  // over the key, so a batch costs far less than its witnesses one by one. Of a witness it reads only the range's wide
  // values, and the words of bits that the range touches: the rest may still be in the making. Shares are meant to be
  // added up: that of the circuit's usual bits may come with variable 0, wherever those lie.
  virtual std::future<Timed<std::vector<Sums>>> sums(LoadedKey& key, std::span<const r1cs::Witness* const> witnesses,
                                                     VariableRange range) = 0;

  // Writes scalar·G for each scalar, encoded as in a key file, where G generates the list's group. It makes test keys.
  virtual void multiply_generator(List list, std::span<const Fr> scalars, std::span<uint8_t> encoded) = 0;
};

}  // namespace filprove::groth16
