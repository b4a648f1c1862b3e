// Reads many sectors at once, from mounts that may hang.
//
// A read of a dead mount cannot be interrupted. So each sector is read on a thread of its own, which is left behind if
// its time runs out. A store is a pair of folders, of replicas and of caches, and no store waits for another:
//
//   - It has `parallel_reads` at once, or its equal share of 256 if that is less.
//   - After a timeout each caller tries one read of it at a time, until some read returns.
//   - It has at most `parallel_reads` + 96 threads. The last 64 are for sectors that have none yet, so that a few stuck
//     sectors do not shut out the others. A store without a thread to spare fails at once.
//   - Such a store starts afresh when the system's mounts have changed, since its folders may now lead elsewhere.
//
// Only `cores` threads hash at once. Their time for that does not count towards a timeout.
#pragma once

#include <memory>
#include <stop_token>
#include <utility>

#include "base/resources.hpp"
#include "storage/sector_files.hpp"

namespace filprove::storage {

// By the names alone, since even a look at a dead mount would hang.
using Store = std::pair<std::filesystem::path, std::filesystem::path>;
inline Store store_of(const SectorFiles& files) { return {files.replica.parent_path(), files.cache.parent_path()}; }

std::string system_mounts();

struct ReadOptions {
  size_t parallel_reads = 32;
  size_t cores = usable_cores();

  std::function<SectorReply(const Challenge&, const Compute&)> read_sector = storage::read_sector;
  std::function<std::string()> mounts = system_mounts;
};

// Any thread may call read().
class ReadThreads {
 public:
  explicit ReadThreads(ReadOptions options);
  ~ReadThreads();  // Waits for the hashing that is under way, and for no file.

  struct Order {
    const Challenge* challenge;
    Clock::duration timeout;
  };
  using OnReply = std::function<void(size_t order, SectorReply reply, Clock::time_point began)>;

  // All orders are for one store, and begin in turn. Those that have not begun by the first timeout are left out.
  // `on_reply` runs on the caller's thread. `stop` is a Fault::cancelled.
  void read(std::span<const Order> orders, const OnReply& on_reply, const std::stop_token& stop);

 private:
  struct Shared;
  class Batch;

  std::shared_ptr<Shared> shared_;  // with the threads that are left behind
};

}  // namespace filprove::storage
