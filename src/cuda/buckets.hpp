// Buckets, which last while runs of entries are added to them pass by pass. They have the coordinates of their method.
#pragma once

#include <functional>

#include "cuda/affine_adder.hpp"
#include "cuda/host_types.hpp"
#include "cuda/runtime.hpp"

namespace filprove::cuda {

// What a sum leaves for the host. Call it once the stream has come that far.
template <class T>
using Later = std::function<T()>;

// Where a step's sums are made, and by which methods.
struct Summing {
  Stream& stream;
  Mailbox& mailbox;
  AffineAdder* affine = nullptr;  // null for XYZZ alone
  bool at_any_size = false;       // as KernelChoice's

  groth16::Adders adders() const {
    return {affine != nullptr ? affine->processors() : 0, affine != nullptr && at_any_size};
  }
};

// Counts on the card, in `counters`, and waits for the stream.
Census count_slices(const Summing& on, const Runs& runs, Cut cut, Census* counters);

template <int D>
class Buckets {
 public:
  static constexpr size_t bytes_each(bool affine) { return affine ? sizeof(StoredAffine<D>) : sizeof(StoredXyzz<D>); }

  // All are infinity.
  Buckets(const Summing& on, Arena& arena, uint32_t count, bool affine);

  // There is a run for each bucket, and they have about that many entries in all. Affine buckets take no XYZZ points.
  // It waits for the stream to count the runs' slices, unless the caller can.
  using Count = std::function<Census(Cut)>;
  void add(const Runs& runs, uint64_t entries, Addends<D> addends, Arena scratch, const Count& count = {});

  bool is_affine() const { return affine_ != nullptr; }
  Addends<D> as_addends() const { return is_affine() ? Addends<D>(affine_) : Addends<D>(xyzz_); }
  const StoredAffine<D>* as_affine(Arena scratch) const;

  // As BucketKernels::reduce, of all the buckets. `results` is pinned host memory.
  const StoredJacobian<D>* reduce(uint32_t bits, Arena scratch, Arena& results);

 private:
  size_t scratch_bytes(const Census& census) const;

  Summing on_;
  uint32_t count_;
  StoredAffine<D>* affine_ = nullptr;
  StoredXyzz<D>* xyzz_ = nullptr;
  bool is_fresh_ = true;
};

}  // namespace filprove::cuda
