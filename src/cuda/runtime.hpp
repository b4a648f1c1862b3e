// Owners of the CUDA runtime's resources. Each is made on the calling thread's current device.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "base/sizes.hpp"
#include "cuda/check.hpp"

namespace filprove::cuda {

// Makes a card the calling thread's current one. Do so before any other call, a release too: the default is card 0, and
// a call on that would open a context there.
void use_device(int ordinal);

// The same for a destructor, which cannot report that the card is lost.
inline void use_device_unchecked(int ordinal) { static_cast<void>(cudaSetDevice(ordinal)); }

template <class Handle, auto kRelease>
struct Releaser {
  void operator()(Handle handle) const { static_cast<void>(kRelease(handle)); }
};

template <class Handle, auto kRelease>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Handle, kRelease>>;

// Freeing either kind of memory waits for the device, so it is safe while kernels still use it, and slow.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  explicit DeviceMemory(size_t bytes);

  std::span<std::byte> bytes() const { return {as<std::byte>(), size_}; }

  template <class T>
  T* as() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  Owned<void*, cudaFree> memory_;
  size_t size_ = 0;
};

// Host memory that the device can copy asynchronously, and that kernels can address.
class PinnedMemory {
 public:
  explicit PinnedMemory(size_t bytes);

  template <class T>
  T* as() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  Owned<void*, cudaFreeHost> memory_;
};

// Hands out consecutive parts of some device memory. A copy hands out the same parts again, which is how one phase of a
// step reuses what the last one borrowed.
class Arena {
 public:
  static constexpr size_t kAlignment = 256;

  explicit Arena(std::span<std::byte> memory) : free_(memory) {}

  template <class T>
  T* take(size_t count) {
    return reinterpret_cast<T*>(take_bytes(count * sizeof(T)));
  }

  Arena part(size_t bytes) { return Arena({take_bytes(bytes), round_up(bytes, kAlignment)}); }

  size_t left() const { return free_.size(); }

 private:
  std::byte* take_bytes(size_t bytes);

  std::span<std::byte> free_;
};

// A point in a stream. Until it is first recorded, it counts as reached.
class Event {
 public:
  Event();

  void record(cudaStream_t stream);
  void wait() const;                         // sleeps until it is reached
  void hold(cudaStream_t stream) const;      // keeps that stream's later work back until it is reached
  double since(const Event& earlier) const;  // in seconds; both must have been reached

 private:
  Owned<cudaEvent_t, cudaEventDestroy> event_;
};

// A card starts the waiting thread blocks of the highest rank first.
enum class Rank { steps, transfers, urgent };

class Stream {
 public:
  explicit Stream(Rank rank);

  operator cudaStream_t() const { return stream_.get(); }

  void copy(void* to, const void* from, size_t bytes) const;
  void clear(void* memory, size_t bytes) const;

  // Sleeps until all work so far is done.
  void finish();

  // The card's seconds for the work that `launch` puts on this stream. It sleeps until that is done.
  double time(const std::function<void()>& launch) const;

  // Call it after every few dozen launches. It sleeps while many such groups wait, because once the driver's queue is
  // full a launch spins, and holds up other threads' launches.
  void pace();

 private:
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  std::array<Event, 16> marks_;
  size_t next_mark_ = 0;
};

// Brings small results to the host in the middle of a step.
class Mailbox {
 public:
  // Sleeps until the stream has come that far.
  template <class T>
  T fetch(Stream& stream, const T* value) {
    static_assert(sizeof(T) <= kBytes);
    stream.copy(memory_.as<T>(), value, sizeof(T));
    stream.finish();
    return *memory_.as<T>();
  }

 private:
  static constexpr size_t kBytes = 1024;

  PinnedMemory memory_{kBytes};
};

}  // namespace filprove::cuda
