#include "cli/storage_flags.hpp"

#include <fmt/ranges.h>

#include <set>

#include "base/file.hpp"

namespace filprove::cli {
namespace {

constexpr uint64_t kMostListBytes = kGiB, kMostParallelReads = 256;

void require_one_miner(const std::vector<storage::FoundSector>& sectors) {
  std::set<uint64_t> miners;
  for (const storage::FoundSector& found : sectors) miners.insert(found.miner);
  if (miners.size() < 2) return;
  fail(Fault::usage, "the folders hold sectors of the miners f0{}: choose one with --miner", fmt::join(miners, ", f0"));
}

}  // namespace

void declare_parallel_reads(Command& command, storage::ReadOptions& options) {
  command.option(
      "--parallel-reads", "N",
      fmt::format("How many sectors of one storage folder are read at once. Default: {}", options.parallel_reads),
      [&options](const std::string& text) { options.parallel_reads = parse_number(text, 1, kMostParallelReads); });
}

void StorageFlags::declare(Command& command) {
  command
      .option("--sector", "N[:COMM_R]",
              "A sector in the storage folders, and its SealedCID on the chain. Repeat it for each. Default: all",
              [this](const std::string& text) { storage::add_sector(named_, text); })
      .repeated();
  command.option("--sector-list", "FILE", "The same from a file, with one sector on each line", list_file_);
  declare_parallel_reads(command, reads_);
}

storage::SectorList StorageFlags::all_named() const {
  storage::SectorList named = named_;
  if (!list_file_) return named;
  const Bytes file = read_file(*list_file_, kMostListBytes);
  try {
    storage::add_sectors(named, as_text(file));
  } catch (const Error& error) {
    fail(error.fault(), "cannot use {}: {}", list_file_->string(), error.what());
  }
  return named;
}

StorageFlags::Choice StorageFlags::choose(std::span<const std::filesystem::path> folders, std::optional<uint64_t> miner,
                                          bool is_one_miners) const {
  const storage::SectorList named = all_named();
  Choice choice{storage::list_sectors(folders)};
  if (miner) std::erase_if(choice.sectors, [&](const auto& found) { return found.miner != miner; });
  if (is_one_miners || !named.empty()) require_one_miner(choice.sectors);
  if (named.empty()) {
    if (!choice.sectors.empty() || !choice.unread.empty()) return choice;
    fail(Fault::input, "there is no sector{} in {}", miner ? fmt::format(" of miner f0{}", *miner) : "",
         folders.size() == 1 ? folders.front().string() : "those folders");
  }

  std::erase_if(choice.sectors, [&](const auto& found) { return !named.contains(found.sector.number); });
  storage::SectorList absent = named;
  for (storage::FoundSector& found : choice.sectors) {
    found.sector.comm_r = named.at(found.sector.number);
    absent.erase(found.sector.number);
  }
  for (const auto& [number, comm_r] : absent) choice.absent.push_back(number);
  return choice;
}

}  // namespace filprove::cli
