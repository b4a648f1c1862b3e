// The flags that choose stored sectors, and say how they are read. `check`, `prove` and `damocles` share them.
#pragma once

#include "cli/command.hpp"
#include "storage/folders.hpp"
#include "storage/read_threads.hpp"
#include "storage/sector_list.hpp"

namespace filprove::cli {

void declare_parallel_reads(Command& command, storage::ReadOptions& options);

class StorageFlags {
 public:
  void declare(Command& command);

  bool names_sectors() const { return !named_.empty() || list_file_; }
  const std::optional<std::filesystem::path>& list_file() const { return list_file_; }
  const storage::ReadOptions& reads() const { return reads_; }

  struct Choice : storage::Listing {
    std::vector<uint64_t> absent;  // They are named, and no folder holds them.
  };

  // The named sectors with their comm_r, or else all. Sectors of several miners are a Fault::usage if any are named, or
  // with `is_one_miners`.
  Choice choose(std::span<const std::filesystem::path> folders, std::optional<uint64_t> miner,
                bool is_one_miners) const;

 private:
  storage::SectorList all_named() const;

  storage::SectorList named_;
  std::optional<std::filesystem::path> list_file_;
  storage::ReadOptions reads_;
};

}  // namespace filprove::cli
