#include "cuda/runtime.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/sizes.hpp"

namespace filprove::cuda {

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // Else the next call that asks for it would fail too.
  fail(status == cudaErrorMemoryAllocation ? Fault::memory : Fault::device, "CUDA failed while {}: {}", doing,
       cudaGetErrorString(status));
}

void use_device(int ordinal) { check(cudaSetDevice(ordinal), "choosing a GPU"); }

DeviceMemory::DeviceMemory(size_t bytes) : size_(bytes) {
  void* memory = nullptr;
  if (bytes != 0) check(cudaMalloc(&memory, bytes), ("allocating " + format_size(bytes) + " of VRAM").c_str());
  memory_.reset(memory);
}

PinnedMemory::PinnedMemory(size_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable), "pinning host memory");
  memory_.reset(memory);
}

std::byte* Arena::take_bytes(size_t bytes) {
  bytes = round_up(bytes, kAlignment);
  if (bytes > free_.size()) fail(Fault::internal, "the memory plan is {} bytes short", bytes - free_.size());
  std::byte* part = free_.data();
  free_ = free_.subspan(bytes);
  return part;
}

Event::Event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync), "making an event");
  event_.reset(event);
}

void Event::record(cudaStream_t stream) { check(cudaEventRecord(event_.get(), stream), "recording an event"); }

void Event::wait() const { check(cudaEventSynchronize(event_.get()), "running kernels"); }

void Event::hold(cudaStream_t stream) const { check(cudaStreamWaitEvent(stream, event_.get(), 0), "ordering streams"); }

double Event::since(const Event& earlier) const {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, earlier.event_.get(), event_.get()), "reading a timer");
  return milliseconds / 1e3;
}

Stream::Stream(Rank rank) {
  int least = 0, greatest = 0;
  check(cudaDeviceGetStreamPriorityRange(&least, &greatest), "making a stream");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, std::max(least - int(rank), greatest)),
        "making a stream");
  stream_.reset(stream);
}

void Stream::copy(void* to, const void* from, size_t bytes) const {
  if (bytes != 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, *this), "copying");
}

void Stream::clear(void* memory, size_t bytes) const {
  check(cudaMemsetAsync(memory, 0, bytes, *this), "clearing VRAM");
}

void Stream::finish() {
  marks_[next_mark_].record(*this);
  marks_[next_mark_].wait();
}

double Stream::time(const std::function<void()>& launch) const {
  Event began, ended;
  began.record(*this);
  launch();
  ended.record(*this);
  ended.wait();
  return ended.since(began);
}

void Stream::pace() {
  marks_[next_mark_].record(*this);
  next_mark_ = (next_mark_ + 1) % marks_.size();
  marks_[next_mark_].wait();
}

}  // namespace filprove::cuda
