#include "storage/read_threads.hpp"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <fstream>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "base/error.hpp"

namespace filprove::storage {
namespace {

constexpr size_t kReadsOfAllStores = 256, kThreadsForRetries = 32, kThreadsForOthers = 64;
constexpr std::chrono::milliseconds kLeastWait{10};

struct StoreThreads {
  std::string mounts;                             // as they were before its first thread
  std::multiset<std::filesystem::path> replicas;  // one for each thread, also for those left behind
  size_t batches = 0;
  bool is_silent = false;  // No read has returned since its last timeout.
};

struct SectorRead {
  size_t order;
  Challenge challenge;
  Clock::time_point began, due;
  std::optional<Clock::time_point> hashing_since;
  std::optional<SectorReply> reply;
  std::condition_variable_any* replied;  // null once it is left behind

  Clock::duration time_left(Clock::time_point now) const { return due - hashing_since.value_or(now); }
};

SectorReply failure_of(const Challenge& challenge, Outcome outcome, std::string_view words) {
  const std::filesystem::path& replica = challenge.sector.files.replica;
  return {outcome, {}, replica, fmt::format("cannot read {} and its cache: {}", replica.string(), words)};
}

}  // namespace

std::string system_mounts() {
  std::string table;
  std::getline(std::ifstream("/proc/self/mountinfo"), table, '\0');
  return table;
}

// `mutex` guards it, and every StoreThreads and SectorRead.
struct ReadThreads::Shared {
  void hash(SectorRead& read, const std::function<void()>& hashing) {
    std::unique_lock lock(mutex);
    read.hashing_since = Clock::now();
    core_freed.wait(lock, [&] { return busy_cores < options.cores; });
    if (read.replied == nullptr) {
      core_freed.notify_one();
      fail(Fault::cancelled, "the read was given up");
    }
    ++busy_cores;
    lock.unlock();
    const absl::Cleanup frees_the_core = [&] {
      lock.lock();
      read.due += Clock::now() - *std::exchange(read.hashing_since, {});
      if (--busy_cores == 0) all_cores_freed.notify_all();
      core_freed.notify_one();
    };
    hashing();
  }

  // A thread's whole life.
  void run(StoreThreads& store, SectorRead& read) {
    SectorReply reply;
    try {
      reply = options.read_sector(read.challenge, [&](const auto& hashing) { hash(read, hashing); });
    } catch (const std::exception& error) {
      reply = failure_of(read.challenge, Outcome::unreachable, error.what());
    }
    const std::lock_guard lock(mutex);
    store.replicas.erase(store.replicas.find(read.challenge.sector.files.replica));
    store.is_silent = false;
    read.reply = std::move(reply);
    if (read.replied != nullptr) read.replied->notify_one();
  }

  const ReadOptions options;
  std::mutex mutex;
  std::condition_variable core_freed, all_cores_freed;
  size_t busy_cores = 0, batches = 0;
  std::map<Store, std::shared_ptr<StoreThreads>> stores;
};

// One call of read(). It holds the lock, except while it waits or reports.
class ReadThreads::Batch {
 public:
  Batch(std::shared_ptr<Shared> shared, std::span<const Order> orders, const OnReply& on_reply)
      : shared_(std::move(shared)), orders_(orders), on_reply_(on_reply), lock_(shared_->mutex), store_(find_store()) {
    ++shared_->batches;
    ++store_->batches;
  }
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  ~Batch() {
    for (const auto& read : reads_) read->replied = nullptr;
    --shared_->batches;
    --store_->batches;
  }

  void run(const std::stop_token& stop) {
    while (next_ < orders_.size() || !reads_.empty()) {
      if (stop.stop_requested()) fail(Fault::cancelled, "the reading was cancelled");
      if (may_begin_next()) {
        begin_next();
      } else if (!end_one()) {
        wait(stop);
      }
    }
  }

 private:
  size_t threads_for_retries() const { return shared_->options.parallel_reads + kThreadsForRetries; }

  std::shared_ptr<StoreThreads> find_store() const {
    std::erase_if(shared_->stores, [](const auto& entry) { return entry.second.use_count() == 1; });
    std::shared_ptr<StoreThreads>& store = shared_->stores[store_of(orders_.front().challenge->sector.files)];
    if (store && store->replicas.size() < threads_for_retries()) return store;
    std::string mounts = shared_->options.mounts();
    if (!store || store->mounts != mounts) store = std::make_shared<StoreThreads>(StoreThreads{std::move(mounts)});
    return store;
  }

  bool has_thread_for_next() const {
    const bool is_retry = store_->replicas.contains(orders_[next_].challenge->sector.files.replica);
    return store_->replicas.size() < threads_for_retries() + (is_retry ? 0 : kThreadsForOthers);
  }

  // A batch waits only for its own reads.
  bool may_begin_next() const {
    if (next_ == orders_.size()) return false;
    const size_t share =
        std::min(shared_->options.parallel_reads / store_->batches, kReadsOfAllStores / shared_->batches);
    return reads_.empty() || (reads_.size() < share && !store_->is_silent && has_thread_for_next());
  }

  void begin_next() {
    const bool has_thread = has_thread_for_next();
    const Order& order = orders_[next_];
    const Clock::time_point now = Clock::now();
    const auto read = std::make_shared<SectorRead>(
        SectorRead{next_++, *order.challenge, now, now + order.timeout, {}, {}, &replied_});
    reads_.push_back(read);
    if (!has_thread) {
      const std::string words = fmt::format("{} earlier reads of that storage still hang", store_->replicas.size());
      read->reply = failure_of(read->challenge, Outcome::unreachable, words);
      return;
    }
    const auto entry = store_->replicas.insert(read->challenge.sector.files.replica);
    try {
      std::thread([shared = shared_, store = store_, read] { shared->run(*store, *read); }).detach();
    } catch (const std::system_error& error) {
      store_->replicas.erase(entry);
      read->reply = failure_of(read->challenge, Outcome::unreachable, fmt::format("no thread: {}", error.what()));
    }
  }

  // Reports a read that has returned, or whose time has run out. False if there is none.
  bool end_one() {
    const Clock::time_point now = Clock::now();
    const auto ended = std::ranges::find_if(
        reads_, [&](const auto& read) { return read->reply || read->time_left(now) <= Clock::duration(); });
    if (ended == reads_.end()) return false;
    const std::shared_ptr<SectorRead> read = std::move(*ended);
    reads_.erase(ended);
    read->replied = nullptr;
    if (!read->reply) {
      store_->is_silent = true;
      next_ = orders_.size();
      const double seconds = std::chrono::duration<double>(orders_[read->order].timeout).count();
      read->reply = failure_of(read->challenge, Outcome::timed_out, fmt::format("no answer in {:.3g} s", seconds));
    }
    SectorReply reply = std::move(*read->reply);
    lock_.unlock();
    const absl::Cleanup locks_again = [&] { lock_.lock(); };
    on_reply_(read->order, std::move(reply), read->began);
    return true;
  }

  void wait(const std::stop_token& stop) {
    const Clock::time_point now = Clock::now();
    Clock::duration time = Clock::duration::max();
    for (const auto& read : reads_) time = std::min(time, read->time_left(now));
    replied_.wait_for(lock_, stop, std::max<Clock::duration>(time, kLeastWait), [&] {
      return std::ranges::any_of(reads_, [](const auto& read) { return read->reply.has_value(); });
    });
  }

  const std::shared_ptr<Shared> shared_;
  const std::span<const Order> orders_;
  const OnReply& on_reply_;
  std::unique_lock<std::mutex> lock_;
  const std::shared_ptr<StoreThreads> store_;

  size_t next_ = 0;
  std::list<std::shared_ptr<SectorRead>> reads_;  // that have begun, and are not yet reported
  std::condition_variable_any replied_;
};

ReadThreads::ReadThreads(ReadOptions options) : shared_(std::make_shared<Shared>(std::move(options))) {}

// The program may now end, and free the hash's constants.
ReadThreads::~ReadThreads() {
  std::unique_lock lock(shared_->mutex);
  shared_->all_cores_freed.wait(lock, [&] { return shared_->busy_cores == 0; });
}

void ReadThreads::read(std::span<const Order> orders, const OnReply& on_reply, const std::stop_token& stop) {
  if (!orders.empty()) Batch(shared_, orders, on_reply).run(stop);
}

}  // namespace filprove::storage
