#include "cli/stored_post.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/log.hpp"
#include "cli/progress_display.hpp"
#include "service/readiness.hpp"
#include "storage/post_task.hpp"

namespace filprove::cli {
namespace {

storage::PostTask task_of(const RequestFlags& request, const StorageFlags& storage) {
  const filecoin::Request& given = request.given().request;
  if (given.sector_size == 0 && !given.proof_type) fail(Fault::usage, "--size or --proof-type is required");
  const filecoin::ProofType type = filecoin::stated_type(given);
  const std::optional miner = request.given().has_miner ? std::optional(given.miner) : std::nullopt;

  const StorageFlags::Choice choice = storage.choose(request.paths(), miner, true);
  if (!choice.unread.empty()) fail(Fault::system, "{}", choice.unread.front().cause);
  if (!choice.absent.empty()) {
    fail(Fault::input, "none of the folders holds sector{} {}", choice.absent.size() == 1 ? "" : "s",
         fmt::join(choice.absent, ", "));
  }
  if (given.kind == filecoin::Kind::winning_post &&
      choice.sectors.front().sector.number != choice.sectors.back().sector.number) {
    fail(Fault::usage, "a WinningPoSt is about one sector: choose it with --sector");
  }
  std::vector<storage::StoredSector> sectors;
  sectors.reserve(choice.sectors.size());
  for (const storage::FoundSector& found : choice.sectors) sectors.push_back(found.sector);
  return {type, choice.sectors.front().miner, filecoin::require_32_bytes(given.randomness, "the randomness"),
          std::move(sectors), given.partition_index};
}

// Each cause gets a line, and the error lists the numbers, so that the provider can leave them out.
[[noreturn]] void fail_for(const storage::PostTask& task, const std::vector<storage::BadSector>& bad) {
  std::vector<uint64_t> numbers;
  for (const storage::BadSector& one : bad) {
    numbers.push_back(task.challenges[one.index].sector.number);
    log::warn("sector {} {}: {}", numbers.back(), one.is_damaged ? "cannot be proved" : "could not be read", one.cause);
  }
  fail(std::ranges::all_of(bad, &storage::BadSector::is_damaged) ? Fault::input : Fault::system,
       "{} of {} sectors cannot be proved: {}", bad.size(), task.challenges.size(), fmt::join(numbers, ", "));
}

}  // namespace

bool proves_from_storage(const RequestFlags& request, const StorageFlags& storage) {
  if (!service::is_post(request.kind())) return false;
  if (storage.names_sectors()) return true;
  return std::ranges::any_of(request.paths(), [](const auto& path) { return storage::is_storage_folder(path); });
}

std::vector<filecoin::Request> read_stored_post(const RequestFlags& request, const StorageFlags& storage) {
  const storage::PostTask task = task_of(request, storage);
  storage::ReadThreads threads(storage.reads());
  if (request.kind() == filecoin::Kind::winning_post) {
    return {storage::read_winning_post(threads, task, storage::kRulesForACommand.read_timeout, {})};
  }

  std::vector<filecoin::Request> partitions(task.partitions());
  const auto keep = [&](size_t partition, filecoin::Request whole) { partitions[partition] = std::move(whole); };
  storage::StorageReader reader(threads, storage::kRulesForACommand);
  std::optional<ProgressDisplay> display(std::in_place);
  const std::vector<storage::BadSector> bad =
      storage::read_window_post(reader, task, keep, {.progress = display->progress_of("reading the sectors")}, {});
  display.reset();
  if (!bad.empty()) fail_for(task, bad);
  return partitions;
}

Prover::Reply prove_partitions(Prover& prover, std::vector<filecoin::Request> partitions) {
  ThreadPool pool(1);
  Prover::Reply whole;
  for (filecoin::Request& request : partitions) {
    const filecoin::Statement statement = filecoin::decode(request, pool)->statement();
    const Prover::Reply part = prove_showing_progress(prover, std::move(request));
    if (!whole.statement) {
      whole = part;
      whole.statement = statement;
      continue;
    }
    std::ranges::copy(part.proof, std::back_inserter(whole.proof));
    std::ranges::copy(statement.sectors, std::back_inserter(whole.statement->sectors));
    for (size_t i = 0; i < whole.stages.size(); ++i) whole.stages[i].second += part.stages.at(i).second;
  }
  return whole;
}

}  // namespace filprove::cli
