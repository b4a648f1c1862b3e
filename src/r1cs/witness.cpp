#include "r1cs/witness.hpp"

#include <algorithm>
#include <atomic>

#include "base/huge_pages.hpp"

namespace filprove::r1cs {
namespace {

uint64_t next_serial() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

Witness::Witness(std::shared_ptr<const Mask> wide_mask)
    : wide_mask_(std::move(wide_mask)),
      bits_(wide_mask_->size()),
      wide_(make_huge_for_overwrite<Fr>(wide_mask_->count())),
      serial_(next_serial()) {}

void Witness::reset() {
  std::ranges::fill(bits_.words(), 0);
  serial_ = next_serial();
}

}  // namespace filprove::r1cs
