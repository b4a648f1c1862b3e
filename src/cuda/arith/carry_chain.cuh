// Additions that pass a carry from one to the next, on PTX's carry flag.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#define DEVICE __device__ __forceinline__
#define OUTLINED [[maybe_unused]] static __device__ __noinline__

namespace filprove::cuda {

// The first operation takes no carry, and each later one takes the last one's. There is only one flag, so chains must
// not interleave, and a chain either adds or subtracts. Once loops are unrolled nothing is left of this object.
// On the host, where tests run the kernels, a member stands in for the flag.
class CarryChain {
 public:
#ifdef __CUDA_ARCH__
  DEVICE uint32_t add(uint32_t a, uint32_t b) {
    if (begin()) {
      asm volatile("add.cc.u32 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
    } else {
      asm volatile("addc.cc.u32 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
    }
    return a;
  }

  DEVICE uint32_t subtract(uint32_t a, uint32_t b) {
    if (begin()) {
      asm volatile("sub.cc.u32 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
    } else {
      asm volatile("subc.cc.u32 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
    }
    return a;
  }

  // (high, low) += a·b. The pair becomes one IMAD.WIDE, if low and high can be neighbouring registers.
  DEVICE void multiply_add(uint32_t& low, uint32_t& high, uint32_t a, uint32_t b) {
    if (begin()) {
      asm volatile("mad.lo.cc.u32 %0, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1;"
                   : "+r"(low), "+r"(high)
                   : "r"(a), "r"(b));
    } else {
      asm volatile("madc.lo.cc.u32 %0, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1;"
                   : "+r"(low), "+r"(high)
                   : "r"(a), "r"(b));
    }
  }

 private:
  DEVICE bool begin() {
    const bool first = !begun_;
    begun_ = true;
    return first;
  }

  bool begun_ = false;
#else
  DEVICE uint32_t add(uint32_t a, uint32_t b) { return keep_carry(uint64_t{a} + b + flag_); }
  DEVICE uint32_t subtract(uint32_t a, uint32_t b) { return keep_carry(uint64_t{a} - b - flag_); }

  DEVICE void multiply_add(uint32_t& low, uint32_t& high, uint32_t a, uint32_t b) {
    const uint64_t product = uint64_t{a} * b;
    low = add(low, uint32_t(product));
    high = add(high, uint32_t(product >> 32));
  }

 private:
  DEVICE uint32_t keep_carry(uint64_t result) {
    flag_ = uint32_t(result >> 32) & 1;
    return uint32_t(result);
  }

  uint32_t flag_ = 0;
#endif

 public:
  DEVICE uint32_t carry() { return add(0, 0); }             // 0 or 1
  DEVICE uint32_t borrow_mask() { return subtract(0, 0); }  // no bits or all
};

}  // namespace filprove::cuda
