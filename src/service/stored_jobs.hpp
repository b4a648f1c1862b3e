// Jobs whose requests are on disk, and which are tried again until they have a result. Their caller waits for ever, and
// pays dearly for an error. So only bad input and a cancellation are errors, and any other trouble is waited out.
#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include "service/failure_class.hpp"
#include "service/service.hpp"

namespace filprove::service {

// Any thread may call add(). Destroying it cancels its jobs, which then have no result. None begins during a drain.
class StoredJobs {
 public:
  // A job is also tried at once when readiness improves.
  static constexpr Backoff kAfterAFault{std::chrono::seconds(2), std::chrono::minutes(10)};
  static constexpr Backoff kForRoom{std::chrono::seconds(2), std::chrono::seconds(8)};

  // The functions run on the threads of this object. Only `read` may throw.
  struct Job {
    std::string label, peer;
    std::function<filecoin::Request()> read;  // for each try
    std::function<void(const std::string& cause)> on_passing_failure;
    std::function<void(Bytes proof, const std::string& error)> on_result;  // One of the two is empty.
  };

  // At most `at_once` jobs are in memory, the oldest first.
  StoredJobs(Service& service, size_t at_once);
  ~StoredJobs();

  void add(Job job);

 private:
  struct Entry {
    Job job;
    bool is_being_tried = false, has_failed = false;
    unsigned tries = 0;
    Clock::time_point due;
    uint64_t improvements = 0;  // readiness's, when its last try began
  };
  using Position = std::list<Entry>::iterator;

  void work(const std::stop_token& stop);
  std::optional<Position> take(const std::stop_token& stop);
  Bytes prove(const Entry& entry, const std::stop_token& stop);
  void put_back(Entry& entry, const Backoff& pauses);

  Service& service_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::list<Entry> entries_;
  std::vector<std::jthread> threads_;
};

}  // namespace filprove::service
