#include "cli/damocles_post.hpp"

#include <absl/cleanup/cleanup.h>
#include <fmt/ranges.h>

#include <future>

#include "base/log.hpp"
#include "cli/storage_flags.hpp"
#include "settings/value.hpp"
#include "storage/damocles_task.hpp"

namespace filprove::cli {
namespace {

constexpr int kBlocksForAWindowPost = 80;  // A deadline has 60, and its challenge is known 20 before it opens.
constexpr int kWinningReadsInABlock = 3;
constexpr size_t kPartitionsAtOnce = 4;  // Each call holds a copy of its request.

storage::sector_policy::Rules rules_for(Clock::duration block_time) {
  storage::sector_policy::Rules rules = storage::kRulesForADeadline;
  const double scale = std::chrono::duration<double>(block_time) / PostFlags::kMainnetBlockTime;
  for (Clock::duration* time :
       {&rules.read_timeout, &rules.retry_for, &rules.last_resort, &rules.last_retry_for, &rules.if_nothing_reads}) {
    *time = std::chrono::duration_cast<Clock::duration>(*time * scale);
  }
  rules.pause = std::min(rules.pause, block_time / 30);
  return rules;
}

std::vector<uint64_t> faults_of(uint64_t id, const storage::PostTask& task,
                                const std::vector<storage::BadSector>& bad) {
  std::vector<uint64_t> numbers;
  for (const storage::BadSector& one : bad) {
    numbers.push_back(task.challenges[one.index].sector.number);
    log::warn("request {} names sector {} as faulty{}: {}", id, numbers.back(),
              one.is_damaged ? "" : ", as the last resort, to save the other sectors", one.cause);
  }
  return numbers;
}

}  // namespace

void PostFlags::declare(Command& command) {
  declare_parallel_reads(command, reads);
  command.option("--block-time", "TIME", "For a network whose blocks are not 30s apart. All time limits follow it",
                 [this](const std::string& text) {
                   block_time = settings::Value{text}.duration();
                   if (block_time.count() == 0) fail(Fault::usage, "it must be longer than 0");
                 });
}

std::string PostTasks::answer(uint64_t id, Bytes line, const std::stop_token& stop) {
  const storage::PostTask task = storage::damocles_post_task(kind_, std::move(line));
  return kind_ == filecoin::Kind::window_post ? answer_window(id, task, stop) : answer_winning(id, task, stop);
}

// Each partition goes to the daemon as soon as it is read. If a sector is faulty, their jobs are cancelled.
std::string PostTasks::answer_window(uint64_t id, const storage::PostTask& task, const std::stop_token& stop) {
  const std::shared_ptr<storage::StorageReader> reader = reader_for(task.randomness);
  std::stop_source hang_up;
  const std::stop_callback hangs_up_on_stop(stop, [&] { hang_up.request_stop(); });
  ThreadPool callers(std::min(task.partitions(), kPartitionsAtOnce));
  const absl::Cleanup hangs_up_at_the_end = [&] { hang_up.request_stop(); };

  std::vector<std::future<std::string>> proofs(task.partitions());
  const auto send = [&](size_t partition, filecoin::Request request) {
    const auto call = std::make_shared<std::packaged_task<std::string()>>([&, whole = std::move(request)]() mutable {
      return prove_(id, std::move(whole), end_of(*reader), hang_up.get_token());
    });
    proofs[partition] = call->get_future();
    callers.submit([call] { (*call)(); });
  };
  const auto warn = [&](const std::string& cause) { log::warn("request {} waits for its storage: {}", id, cause); };
  const std::vector<storage::BadSector> bad = read_window_post(*reader, task, send, {.on_trouble = warn}, stop);
  if (!bad.empty()) return fmt::format(R"({{"proofs":[],"faults":[{}]}})", fmt::join(faults_of(id, task, bad), ","));

  std::string joined;
  for (std::future<std::string>& proof : proofs) joined += proof.get();
  return fmt::format(R"({{"proofs":[[{}]],"faults":[]}})", fmt::join(as_bytes(joined), ","));
}

std::string PostTasks::answer_winning(uint64_t id, const storage::PostTask& task, const std::stop_token& stop) {
  const Clock::time_point next_block = Clock::now() + block_time_;
  const Clock::duration read_timeout = block_time_ / kWinningReadsInABlock;
  const std::string proof = prove_(id, read_winning_post(threads_, task, read_timeout, stop), next_block, stop);
  return fmt::format(R"({{"proofs":[[{}]]}})", fmt::join(as_bytes(proof), ","));
}

std::shared_ptr<storage::StorageReader> PostTasks::reader_for(const Bytes32& seed) {
  const std::lock_guard lock(mutex_);
  std::erase_if(deadlines_, [&](const auto& entry) { return end_of(*entry.second) < Clock::now(); });
  const auto known = deadlines_.find(seed);
  if (known != deadlines_.end()) return known->second;
  return deadlines_.emplace(seed, std::make_shared<storage::StorageReader>(threads_, rules_for(block_time_)))
      .first->second;
}

Clock::time_point PostTasks::end_of(const storage::StorageReader& deadline) const {
  return deadline.began() + kBlocksForAWindowPost * block_time_;
}

}  // namespace filprove::cli
