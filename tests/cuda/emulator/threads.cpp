// A block's threads as coroutines. One runs until it ends or must wait for another.
#include <cuda_runtime.h>

#include <array>
#include <mutex>
#include <numeric>

// Saves the callee-saved registers and the stack pointer, and resumes another stack. swapcontext() would make a system
// call each time, and G2 switches at every word that its threads exchange.
extern "C" void switch_stack(void** save, void* resume);
asm(R"(
  .pushsection .text
switch_stack:
  .irp register, rbx, rbp, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbp, rbx
  pop %\register
  .endr
  pop %rax
  jmp *%rax
  .popsection
)");

namespace {

struct Thread {
  alignas(16) std::array<void*, 8192> stack;
  void* resume;
  bool ended;
  uint32_t barriers, shuffles;      // how many it has reached
  std::array<uint32_t, 8> offered;  // A partner may be a whole scan ahead.
};

std::array<Thread, 256> threads;
void* scheduler;
const std::function<void()>* body;

void run_thread() {
  (*body)();
  threads[threadIdx.x].ended = true;
  switch_stack(&threads[threadIdx.x].resume, scheduler);
}

// Each round takes every thread to its next barrier.
void run_block() {
  for (unsigned t = 0; t < blockDim.x; ++t) {
    Thread& thread = threads[t];
    thread.ended = false;
    thread.barriers = thread.shuffles = 0;
    *(thread.stack.end() - 2) = reinterpret_cast<void*>(run_thread);
    thread.resume = static_cast<void*>(thread.stack.end() - 8);
  }
  for (uint32_t round = 0, running = blockDim.x; running > 0; ++round) {
    running = 0;
    for (unsigned t = 0; t < blockDim.x; ++t) {
      while (!threads[t].ended && threads[t].barriers == round) {
        threadIdx.x = t;
        switch_stack(&scheduler, threads[t].resume);
      }
      running += threads[t].ended ? 0 : 1;
    }
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
void __syncthreads() {
  ++threads[threadIdx.x].barriers;
  switch_stack(&threads[threadIdx.x].resume, scheduler);
}

uint32_t __shfl_xor_sync(uint32_t, uint32_t value, int lanes) {
  Thread &self = threads[threadIdx.x], &partner = threads[threadIdx.x ^ lanes];
  const uint32_t number = self.shuffles++;
  self.offered[number % self.offered.size()] = value;
  while (partner.shuffles <= number) {
    if (partner.ended) std::abort();  // The two took different branches.
    threadIdx.x ^= lanes;
    switch_stack(&self.resume, partner.resume);
  }
  return partner.offered[number % self.offered.size()];
}
// NOLINTEND(bugprone-reserved-identifier)

// All of a block's warps must make the same calls, since the operands are passed at a barrier.
void emulate_mma(uint32_t (&sums)[4], const uint32_t (&upper)[3], const uint32_t (&lower)[3],
                 const uint32_t (&column)[3]) {
  struct Warp {
    uint8_t rows[16][48], columns[8][48];
  };
  static Warp operands[2][threads.size() / 32];
  Warp& warp = operands[threads[threadIdx.x].barriers % 2][threadIdx.x / 32];
  const unsigned quad = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
  std::memcpy(&warp.rows[quad][12 * member], upper, sizeof upper);
  std::memcpy(&warp.rows[quad + 8][12 * member], lower, sizeof lower);
  std::memcpy(&warp.columns[quad][12 * member], column, sizeof column);
  __syncthreads();
  for (unsigned i = 0; i < 4; ++i) {
    const uint8_t* row = warp.rows[quad + 8 * (i / 2)];
    sums[i] = std::inner_product(row, row + 48, warp.columns[2 * member + i % 2], sums[i]);
  }
}

void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  body = &thread;
  blockDim = config.blockDim, gridDim = config.gridDim;
  for (blockIdx.y = 0; blockIdx.y < config.gridDim.y; ++blockIdx.y) {
    for (blockIdx.x = 0; blockIdx.x < config.gridDim.x; ++blockIdx.x) run_block();
  }
}
