// Just enough of CUDA to run src/cuda on the host, so that a machine without a GPU still tests the kernels' logic.
//
// Every call is synchronous, and a kernel's blocks run one after another, their threads as coroutines. So this finds
// wrong arithmetic and wrong indices, but no race, and nothing in the PTX of carry_chain.cuh.
#pragma once

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <set>
#include <string>
#include <type_traits>
#include <utility>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
#define CUDART_VERSION 12090
#define __device__
#define __global__
#define __grid_constant__
#define __shared__ static
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)

struct dim3 {
  dim3(unsigned x_ = 1, unsigned y_ = 1, unsigned z_ = 1) : x(x_), y(y_), z(z_) {}
  unsigned x, y, z;
};

inline dim3 threadIdx(0, 0, 0), blockIdx, blockDim, gridDim;

void __syncthreads();
uint32_t __shfl_xor_sync(uint32_t mask, uint32_t value, int lanes);

// The lane's four sums of a warp's m16n8 product of bytes, from its three words of two rows and of one column.
void emulate_mma(uint32_t (&sums)[4], const uint32_t (&upper)[3], const uint32_t (&lower)[3],
                 const uint32_t (&column)[3]);

struct [[gnu::may_alias]] uint2 {
  uint32_t x, y;
};

inline uint32_t __funnelshift_l(uint32_t low, uint32_t high, uint32_t shift) {
  return uint32_t((uint64_t{high} << 32 | low) << shift >> 32);
}

using std::abs, std::max, std::min;
inline int __popcll(uint64_t x) { return std::popcount(x); }
template <class T>
T __ldg(const T* value) {
  return *value;
}
inline void __trap() { std::abort(); }
inline int __clz(int x) { return std::countl_zero(uint32_t(x)); }

inline uint32_t __brev(uint32_t x) {
  uint32_t reversed = 0;
  for (int i = 0; i < 32; ++i) reversed |= (x >> i & 1) << (31 - i);
  return reversed;
}

inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector) {
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i)
    result |= uint32_t{uint8_t((uint64_t{high} << 32 | low) >> 8 * (selector >> 4 * i & 7))} << 8 * i;
  return result;
}
// NOLINTEND(bugprone-reserved-identifier)

template <class T>
T atomicAdd(T* counter, std::type_identity_t<T> value) {
  return std::exchange(*counter, *counter + value);
}

inline uint32_t atomicCAS(uint32_t* word, uint32_t expected, uint32_t value) {
  return std::exchange(*word, *word == expected ? value : *word);
}

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInsufficientDriver,
  cudaErrorNoDevice,
  cudaErrorNotReady
};
enum { cudaHostAllocPortable, cudaEventBlockingSync, cudaStreamNonBlocking, cudaMemcpyDefault };
using cudaStream_t = struct EmulatedStream*;
using cudaEvent_t = struct EmulatedEvent*;

struct cudaDeviceProp {
  const char* name = "emulated GPU";
  int major = 9, minor = 0, multiProcessorCount = 1;
  struct {
    char bytes[16];
  } uuid{};
  size_t totalGlobalMem = size_t{1} << 32;
  int pciDomainID = 0, pciBusID = 0, pciDeviceID = 0;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream;
};

void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread);

struct cudaFuncAttributes {};
inline std::set<const void*> loaded_kernels;
inline std::atomic<size_t> launches_unloaded = 0;  // A card would load those kernels then.

inline cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void* kernel) {
  return loaded_kernels.insert(kernel), cudaSuccess;
}

// A test breaks the kernels whose signature has this in it: they do nothing.
inline std::string broken_kernels;

template <class Kernel, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, Kernel kernel, const Arguments&... arguments) {
  if (!loaded_kernels.contains(reinterpret_cast<const void*>(kernel))) ++launches_unloaded;
  if (!broken_kernels.empty() && std::strstr(__PRETTY_FUNCTION__, broken_kernels.c_str()) != nullptr)
    return cudaSuccess;
  run_grid(*config, [&] { kernel(arguments...); });
  return cudaSuccess;
}

template <class T>
cudaError_t answer(T* out, const T& value) {
  *out = value;
  return cudaSuccess;
}

// Fresh memory is filled with a pattern, since a kernel must not count on zeros.
inline cudaError_t cudaHostAlloc(void** out, size_t bytes, int) {
  if (posix_memalign(out, 256, bytes) != 0) return cudaErrorMemoryAllocation;
  std::memset(*out, 0x5a, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaFreeHost(void* memory) { return std::free(memory), cudaSuccess; }

inline std::atomic<size_t> device_bytes_taken = 0;

inline cudaError_t cudaMalloc(void** out, size_t bytes) {
  const cudaError_t status = cudaHostAlloc(out, bytes, 0);
  if (status == cudaSuccess) device_bytes_taken += malloc_usable_size(*out);
  return status;
}

inline cudaError_t cudaFree(void* memory) {
  device_bytes_taken -= malloc_usable_size(memory);
  return cudaFreeHost(memory);
}

inline cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *total = cudaDeviceProp{}.totalGlobalMem;
  return answer(free, *total - device_bytes_taken);
}

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, int, cudaStream_t) {
  return std::memcpy(to, from, bytes), cudaSuccess;
}

inline cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t) {
  return std::memset(memory, value, bytes), cudaSuccess;
}

inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t) { return "emulated error"; }
inline cudaError_t cudaDriverGetVersion(int* version) { return answer(version, CUDART_VERSION); }

// A test adds it after the one that works.
inline int card_that_does_not_answer = -1;
inline cudaError_t cudaGetDeviceCount(int* count) { return answer(count, std::max(1, card_that_does_not_answer + 1)); }
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* card, int ordinal) {
  return ordinal == card_that_does_not_answer ? cudaErrorNoDevice : answer(card, {});
}

inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }
inline cudaError_t cudaDeviceGetStreamPriorityRange(int*, int*) { return cudaSuccess; }
inline cudaError_t cudaStreamCreateWithPriority(cudaStream_t*, int, int) { return cudaSuccess; }
inline cudaError_t cudaLaunchHostFunc(cudaStream_t, void (*call)(void*), void* data) { return call(data), cudaSuccess; }
inline cudaError_t cudaStreamQuery(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, int) { return cudaSuccess; }
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t*, int) { return cudaSuccess; }
inline cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }
inline cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
inline cudaError_t cudaEventElapsedTime(float*, cudaEvent_t, cudaEvent_t) { return cudaSuccess; }
