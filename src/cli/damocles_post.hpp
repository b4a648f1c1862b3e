// Damocles' PoSt tasks: their sectors are read here, where Damocles has them mounted, and a daemon proves them.
//
// An error loses a WindowPoSt's whole message, and `faults` makes sectors faulty. So trouble with storage is waited
// for until the last resort, and a daemon until the deadline is over. Both count from the first task with that seed.
#pragma once

#include <map>
#include <mutex>

#include "cli/command.hpp"
#include "storage/post_task.hpp"

namespace filprove::cli {

struct PostFlags {
  static constexpr std::chrono::milliseconds kMainnetBlockTime = std::chrono::seconds(30);

  std::chrono::milliseconds block_time = kMainnetBlockTime;
  storage::ReadOptions reads;

  void declare(Command& command);
};

// Any thread may call answer().
class PostTasks {
 public:
  // Waits for a daemon's proof, through whatever may pass, but not beyond `until`.
  using Prove = std::function<std::string(uint64_t id, filecoin::Request request, Clock::time_point until,
                                          const std::stop_token& stop)>;

  PostTasks(filecoin::Kind kind, const PostFlags& flags, Prove prove)
      : kind_(kind), block_time_(flags.block_time), prove_(std::move(prove)), threads_(flags.reads) {}

  // The reply's `output`, in JSON.
  std::string answer(uint64_t id, Bytes line, const std::stop_token& stop);

 private:
  std::string answer_window(uint64_t id, const storage::PostTask& task, const std::stop_token& stop);
  std::string answer_winning(uint64_t id, const storage::PostTask& task, const std::stop_token& stop);

  std::shared_ptr<storage::StorageReader> reader_for(const Bytes32& seed);
  Clock::time_point end_of(const storage::StorageReader& deadline) const;

  const filecoin::Kind kind_;
  const Clock::duration block_time_;
  const Prove prove_;
  storage::ReadThreads threads_;

  std::mutex mutex_;
  std::map<Bytes32, std::shared_ptr<storage::StorageReader>> deadlines_;
};

}  // namespace filprove::cli
